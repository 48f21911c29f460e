"""What people decided about a topic's days: a log that is only ever added to."""

from datetime import date, datetime
from typing import Literal

from msgspec import Struct

from moodwatch.storage.alerts import Measure
from moodwatch.storage.records import Log
from moodwatch.storage.store import Store

Action = Literal["accept", "exclude", "impute", "undo"]
# What a day is called after each, from the least change to the greatest.
REVIEWED = {"accept": "accepted", "exclude": "excluded", "impute": "imputed"}


class DayState(Struct, frozen=True):
    """A day of a topic's total as a reviewer finds it."""

    posts: int | None = None
    mood: float | None = None
    mood_low: float | None = None
    mood_high: float | None = None
    review: str | None = None
    verdict: int = 0  # The number of the last entry in the log that bears on it.
    alerts: tuple[str, ...] = ()  # The ids of its standing alerts...
    days: tuple[date, ...] = ()  # ...and all their days.


class Verdict(Struct, frozen=True, kw_only=True):
    """A decision on one day of one topic, in all its regions."""

    topic: str
    day: date
    action: Action
    who: str = ""
    why: str = ""
    time: datetime | None = None
    # What is excluded: keys of texts, with their copies, and pseudonyms of authors.
    texts: tuple[str, ...] = ()
    authors: tuple[str, ...] = ()
    undoes: int | None = None
    measures: tuple[Measure, ...] = ()  # What is imputed; mood, if none is named.
    burst: str | None = None  # The id of a burst, where only that is accepted and not its day.
    # The state that it was given on, and the figures that it left. Format 1 has neither.
    before: DayState | None = None
    posts_after: int | None = None
    mood_after: float | None = None


VERDICTS = Log("verdicts", Verdict)


def in_force(store: Store) -> dict[int, Verdict]:
    """The verdicts that have not been undone, oldest first."""
    return standing(VERDICTS.read(store))


def standing(log: dict[int, Verdict]) -> dict[int, Verdict]:
    """The entries of a log that are verdicts, and have not been undone."""
    undone = {verdict.undoes for verdict in log.values()}
    return {n: verdict for n, verdict in log.items() if not (verdict.undoes or n in undone)}
