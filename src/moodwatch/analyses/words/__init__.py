"""Word vectors, and the vetting of a topic's keywords."""

from moodwatch.analyses import Analysis

ANALYSIS = Analysis(forget="stored:forget")
