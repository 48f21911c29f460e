"""Moved to `moodwatch.analyses.attitudes.lexicons`."""

from moodwatch.analyses.attitudes.lexicons import read_empath

__all__ = ["read_empath"]
