"""Alerts, the explanation of any day, and verdicts."""

from datetime import date, datetime
from typing import Annotated, Literal

import polars as pl
from fastapi import HTTPException, Query
from msgspec import Struct
from pydantic import BaseModel, Field

from moodwatch.alerts import evidence, review
from moodwatch.alerts.explanation import Explanation
from moodwatch.alerts.staleness import StaleVerdictError, day_state
from moodwatch.alerts.tables import (
    alert_table,
    history_table,
    notable_table,
    tested_table,
    verdict_table,
)
from moodwatch.errors import MoodwatchError
from moodwatch.index.tally import ALL_REGIONS
from moodwatch.interface.responses import Number, Routes, columns
from moodwatch.interface.site import Day, Name, SiteDep
from moodwatch.sources.decode import MAX_POST_BYTES
from moodwatch.storage.verdicts import DayState, Verdict

routes = Routes("Alerts and review")

_MOST_EXCLUDED = 10_000
_MOST_CHANGES = 1000

Alerts = Annotated[
    pl.DataFrame,
    columns(
        id=str,
        topic=str | None,
        region=str,
        measure=str,
        direction=str,
        day=date,
        peak_day=date,
        last_day=date,
        observed=Number,
        expected=Number,
        reading=str | None,
        rule=str,
        start=datetime | None,
        end=datetime | None,
        words=str | None,
        state=str,
        review=str | None,
        open=bool,
    ),
]
Log = Annotated[
    pl.DataFrame,
    columns(
        number=int, time=datetime, topic=str, day=date, action=str, who=str, why=str, in_force=bool
    ),
]
History = Annotated[pl.DataFrame, columns(id=str, time=datetime, change=str, reason=str | None)]
Texts = Annotated[pl.DataFrame, columns(text=str, posts=int)]
Measure = Literal["mood", "volume", "tendency"]
Entry = Annotated[int, Field(ge=1, le=2**31)]
Effect = Annotated[pl.DataFrame, columns(version=str, posts=int | None, mood=Number)]


class Notable(Struct):
    """How many days of each topic the daily rule tested, and those that stood out most."""

    tested: Annotated[pl.DataFrame, columns(topic=str, days=int, tested=int)]
    days: Annotated[
        pl.DataFrame, columns(topic=str, rank=int, day=date, measure=str, score=float, alert=bool)
    ]


class Proposal(BaseModel):
    """A verdict on one day of a topic. Only an exclusion names texts (or their keys) or authors."""

    topic: Name
    day: Day
    action: Literal["accept", "exclude", "impute"]
    texts: Annotated[
        tuple[Annotated[str, Field(max_length=MAX_POST_BYTES)], ...],
        Field(max_length=_MOST_EXCLUDED),
    ] = ()
    authors: Annotated[tuple[Name, ...], Field(max_length=_MOST_EXCLUDED)] = ()
    measures: Annotated[tuple[Measure, ...], Field(max_length=3)] = ()
    burst: Name | None = None


class Seen(BaseModel):
    """A day's state, as /api/day-state gave it."""

    posts: int | None
    mood: Annotated[float, Field(allow_inf_nan=False)] | None
    verdict: int
    alerts: Annotated[tuple[Name, ...], Field(max_length=_MOST_EXCLUDED)]
    days: Annotated[tuple[Day, ...], Field(max_length=_MOST_EXCLUDED)]


class Signature(BaseModel):
    """Who decided, and why."""

    who: Annotated[str, Field(min_length=1, max_length=200)]
    why: Annotated[str, Field(min_length=1, max_length=2000)]


class Decision(Proposal, Signature):
    """A verdict, to be recorded unless its day is no longer as it was `seen`."""

    seen: Seen | None = None


class Reversal(Signature):
    """The undoing of the verdict with this number."""

    number: Entry


class Recorded(Struct):
    """The new entry's number in the log."""

    number: int


@routes.get("/alerts")
def alerts(site: SiteDep, topic: Name | None = None, region: Name | None = None) -> Alerts:
    """The alerts, newest first. One is `open` until it is reviewed; an outage, while it lasts."""
    return _narrowed(alert_table(site.workspace.store), topic=topic, region=region)


@routes.get("/alerts/history")
def alert_history(site: SiteDep, topic: Name | None = None, day: Day | None = None) -> History:
    """Each change to an alert with its reason, newest first; with `day`, to that day's alerts."""
    table = history_table(site.workspace.store)
    if day:
        table = table.filter(pl.col("days").str.contains(str(day)).any().over("id"))
    return _narrowed(table, topic=topic).head(_MOST_CHANGES)


@routes.get("/notable")
def notable(site: SiteDep, topic: Name | None = None) -> Notable:
    """The most notable days of each topic, with an alert or without."""
    tables = tested_table(site.workspace.store), notable_table(site.workspace.store)
    return Notable(*(_narrowed(table, topic=topic).reverse() for table in tables))


@routes.get("/explanation")
def explanation(
    site: SiteDep,
    topic: Name,
    day: Day | None = None,
    region: Name = ALL_REGIONS,
    measure: Measure | None = None,
    start: Annotated[datetime | None, Query(alias="from")] = None,
    end: Annotated[datetime | None, Query(alias="to")] = None,
) -> Explanation:
    """The words, texts and authors behind a `day`, or the window `from` one time `to` another."""
    first = day or start
    if first is None or not (bool(start) == bool(end) != bool(day)):
        raise MoodwatchError("give a day, or both from and to")
    with site.heavy() as workspace:
        return evidence.explain(workspace, topic, first, end, region, measure)


@routes.get("/day-state")
def state_of_day(site: SiteDep, topic: Name, day: Day) -> DayState:
    """A day as it stands. Send it back with a verdict, as `seen`."""
    figures = site.figures()
    return day_state(figures, figures.reviews, topic, day)


@routes.get("/verdicts/excluded")
def excluded(site: SiteDep, number: Entry) -> Texts:
    """The commonest texts that a verdict excludes."""
    with site.heavy() as workspace:
        return review.excluded_posts(workspace, number)


@routes.get("/verdicts")
def verdicts(site: SiteDep, topic: Name | None = None, day: Day | None = None) -> Log:
    """The review log, newest first; with `day`, the entries that bear on it."""
    table = verdict_table(site.workspace.store)
    if day:
        bears = pl.col("days").str.contains(str(day)).fill_null(False) | (pl.col("day") == day)
        table = table.filter(
            bears | pl.col("undoes").is_in(pl.col("number").filter(bears).implode())
        )
    return _narrowed(table, topic=topic)


@routes.post("/verdicts/preview")
def preview_verdict(site: SiteDep, proposal: Proposal) -> Effect:
    """The day's total `now` and `after` a verdict. Nothing is changed."""
    with site.heavy() as workspace:
        return review.preview(workspace, Verdict(**proposal.model_dump()))


@routes.post("/verdicts")
def record_verdict(site: SiteDep, decision: Decision) -> Recorded:
    """Record a verdict, and recompute its day. Sent twice, it counts once. 409 if it is stale."""
    with site.heavy() as workspace:
        verdict = Verdict(**decision.model_dump(exclude={"seen"}))
        seen = DayState(**decision.seen.model_dump()) if decision.seen else None
        try:
            return Recorded(review.record(workspace, verdict, seen))
        except StaleVerdictError as error:
            raise HTTPException(409, str(error)) from None


@routes.post("/verdicts/undo")
def undo_verdict(site: SiteDep, reversal: Reversal) -> Recorded:
    """Reverse a verdict. The log keeps both."""
    with site.heavy() as workspace:
        return Recorded(review.undo(workspace, reversal.number, reversal.who, reversal.why))


def _narrowed(table: pl.DataFrame, **wanted: str | date | None) -> pl.DataFrame:
    tests = (pl.col(name) == pl.lit(value) for name, value in wanted.items() if value is not None)
    return table.filter(True, *tests).reverse()
