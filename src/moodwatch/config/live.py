"""The `[live]` table."""

from typing import Annotated

from msgspec import Meta

from moodwatch.section import Section


class Live(Section, frozen=True):
    """Live feeds and retention."""

    # The service's address. Bluesky and X have a default.
    url: str | None = None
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
