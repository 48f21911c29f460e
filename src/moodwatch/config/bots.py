"""Moved to `moodwatch.analyses.bots.settings`."""

from moodwatch.analyses.bots.settings import Bots

__all__ = ["Bots"]
