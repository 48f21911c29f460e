"""The dashboard and the JSON API."""

from pathlib import Path

STATIC = Path(__file__).with_name("static")
