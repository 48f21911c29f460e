"""The Superdiversity Index of each region."""

from moodwatch.analyses import Analysis

# It stores figures by region, and no author.
ANALYSIS = Analysis(forget=None, jobs="job:jobs", gauges="stored:gauges")
