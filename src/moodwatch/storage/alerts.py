"""Alerts as they stand, and the log of their changes. `alerts.log` alone writes them."""

from datetime import date, datetime
from typing import Literal

from msgspec import Struct

from moodwatch.index.tally import ALL_REGIONS
from moodwatch.storage.records import Log, Records

Measure = Literal["mood", "volume", "tendency", "collection"]
DAILY, BURST = "daily", "burst"


class Finding(Struct, frozen=True):
    """The figures with which an alert was raised."""

    day: date
    observed: float | None
    expected: float | None
    score: float | None


class Alert(Struct, frozen=True, kw_only=True):
    """One incident: some unusual days, a burst within a day, or an outage.

    Its figures are those of its `peak` day or, for a burst, of its most unusual window.
    """

    # An outage has no topic and the measure `collection`; its region names the feed.
    # With the region `all`, it is a change in how much is collected.
    topic: str | None
    region: str
    measure: Measure
    days: tuple[date, ...]  # Its unusual days, in order.
    peak: date
    rule: str = DAILY  # Or `BURST`, or the wording of a threshold rule.
    # A burst's extent so far, and how far the posts had come when it was raised.
    start: datetime | None = None
    end: datetime | None = None
    raised: datetime | None = None
    minutes: int | None = None  # The length of the window that a burst's figures are for.
    since: int | None = None  # When a feed fell silent, in seconds since 1970.
    # Provisional while its day is open, or its burst or outage goes on.
    state: Literal["provisional", "confirmed", "withdrawn"] = "confirmed"
    direction: Literal["up", "down"] = "down"
    observed: float | None = None
    expected: float | None = None
    score: float | None = None
    limit: float | None = None  # The score that it had to pass.
    posts: int | None = None
    regions: tuple[str, ...] = ()  # For the total: the regions that show it too.
    reading: str | None = None
    story: str | None = None  # The id of the story behind it.
    words: tuple[str, ...] = ()  # What it is about.
    announced: bool = False  # It was raised while it was news, so its changes are sent on.
    # These two are set by the log.
    first: Finding | None = None
    reason: str | None = None  # Why it was last revised or withdrawn.

    @property
    def day(self) -> date:
        """Its first day."""
        return self.days[0]

    @property
    def is_daily(self) -> bool:
        """Whether it is about whole days of a topic."""
        return self.topic is not None and self.rule == DAILY

    @property
    def is_outage(self) -> bool:
        """Whether it is a gap in collection."""
        return self.topic is None and self.region != ALL_REGIONS

    @property
    def as_raised(self) -> Finding:
        """Its first figures, whatever has happened since."""
        return self.first or Finding(self.peak, self.observed, self.expected, self.score)


class AlertEvent(Struct, frozen=True):
    """An alert as it was raised, or as a change left it."""

    id: str
    time: float
    alert: Alert
    raised: bool  # Whether this is the first that is heard of it.
    revised: bool = False  # Whether its state stayed as it was.


class NotableDay(Struct, frozen=True):
    """A day of a topic's total, with the figures of its most unusual measure."""

    day: date
    measure: Measure
    observed: float
    expected: float
    score: float
    notability: float  # The root of the sum of the squares of all its measures' scores.


class Survey(Struct, frozen=True):
    """What the daily rule made of a topic's closed days."""

    days: int
    tested: int
    notable: list[NotableDay]  # The most notable first, whether or not they raised an alert.


SURVEYS = Records("alerts/surveys", Survey)  # By topic.
ALERTS = Records("alerts", Alert)  # By id, which begins with the day on which it was raised.
ALERT_EVENTS = Log("alerts/events", AlertEvent)
