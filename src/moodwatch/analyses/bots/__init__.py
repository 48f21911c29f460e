"""Automated or templated posting, scored by author."""

from moodwatch.analyses import Analysis

ANALYSIS = Analysis(forget="stored:forget", jobs="job:jobs")
