"""The indices against a user's own daily series."""

from moodwatch.analyses import Analysis

ANALYSIS = Analysis(forget=None)  # It stores daily series, and no author.
