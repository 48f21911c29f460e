"""Moved to `moodwatch.analyses.attitudes.settings`."""

from moodwatch.analyses.attitudes.settings import Attitudes

__all__ = ["Attitudes"]
