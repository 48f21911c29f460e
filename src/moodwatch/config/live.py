"""The `[live]` table."""

import re
from datetime import timedelta
from typing import Annotated

from msgspec import Meta

from moodwatch.errors import MoodwatchError
from moodwatch.section import Section


class Live(Section, frozen=True):
    """Live feeds and retention."""

    # The service's address. Bluesky and X have a default.
    url: str | None = None
    # How much of Bluesky's past a new store starts with, as 90m, 6h or 1d; 0 for none.
    since: str = "36h"
    # A connection that is silent for this long is opened again. None is the service's default.
    stall_s: Annotated[float, Meta(gt=0)] | None = None
    # Posts leave the archive this many days after their day has closed. None keeps them.
    retention_days: Annotated[int, Meta(ge=1, le=36_500)] | None = None
    # `public`, `local`, or a `#hashtag`.
    mastodon_timeline: str = "public"
    # Rules in X's own syntax, instead of those made from the topics.
    x_rules: tuple[str, ...] = ()
    # X charges for each post read, so a long outage is filled only this far back.
    x_gap_fill_hours: Annotated[float, Meta(ge=0, le=167)] = 24

    @property
    def history(self) -> timedelta:
        """`since` as a length of time. A bare number is hours."""
        given = re.fullmatch(r"(\d{1,5}(?:\.\d+)?) ?([smhd]?)", str(self.since).strip().lower())
        if not given:
            raise MoodwatchError(f"--since takes a length such as 90m, 6h or 0, not {self.since!r}")
        return timedelta(
            seconds=float(given[1]) * {"s": 1, "m": 60, "d": 86_400}.get(given[2], 3600)
        )
