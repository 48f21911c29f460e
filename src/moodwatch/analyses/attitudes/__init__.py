"""Attitudes: where authors stand between two sides of a topic."""

from moodwatch.analyses import Analysis

ANALYSIS = Analysis(forget="stored:forget", jobs="job:jobs", after_run="job:refit_due")
