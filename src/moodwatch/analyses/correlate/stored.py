"""The outside series that were added on the dashboard."""

from moodwatch.storage.records import Tables

SERIES = Tables("correlate/series")  # By file name: its `day`, `region` and numeric columns.
