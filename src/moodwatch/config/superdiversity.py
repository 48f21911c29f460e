"""Moved to `moodwatch.analyses.superdiversity.settings`."""

from moodwatch.analyses.superdiversity.settings import Superdiversity

__all__ = ["Superdiversity"]
