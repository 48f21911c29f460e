"""Moved to `moodwatch.section`."""

from moodwatch.section import Section, beside, check_encoding

__all__ = ["Section", "beside", "check_encoding"]
