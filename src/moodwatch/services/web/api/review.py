"""Alerts, the explanation of any day, and verdicts."""

from datetime import date, datetime
from typing import Annotated, Literal

import polars as pl
from msgspec import Struct
from pydantic import BaseModel, Field

from moodwatch.alerts import evidence, review
from moodwatch.alerts.attribution import Group
from moodwatch.alerts.tables import alert_table, verdict_table
from moodwatch.index.tally import ALL_REGIONS
from moodwatch.interface.answers import Number, Routes, columns
from moodwatch.interface.site import Day, Here, Name
from moodwatch.sources.decode import MAX_POST_BYTES
from moodwatch.storage.verdicts import Verdict

routes = Routes("Alerts and review")

_MOST_EXCLUDED = 10_000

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
Effect = Annotated[pl.DataFrame, columns(version=str, posts=int | None, mood=Number)]


class Explanation(Struct):
    """A day against what was expected of it. The words' contributions add up to the difference."""

    topic: str
    region: str
    measure: str
    day: date
    status: str
    posts: int
    observed: float
    expected: float
    score: float | None
    reading: str
    top_text: Group
    top_authors: Group
    suspected_bots: Group
    copied_text: str | None
    words: Annotated[pl.DataFrame, columns(word=str, contribution=float, uses=Number)]
    hashtags: Annotated[pl.DataFrame, columns(hashtag=str, posts=int)]
    links: Annotated[pl.DataFrame, columns(link=str, posts=int)]
    examples: Annotated[pl.DataFrame, columns(time=datetime, text=str, text_key=str, copies=int)]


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


class Signature(BaseModel):
    """Who decided, and why."""

    who: Annotated[str, Field(min_length=1, max_length=200)]
    why: Annotated[str, Field(min_length=1, max_length=2000)]


class Decision(Proposal, Signature):
    """A verdict, to be recorded."""


class Reversal(Signature):
    """The undoing of the verdict with this number."""

    number: Annotated[int, Field(ge=1, le=2**31)]


class Recorded(Struct):
    """The new entry's number in the log."""

    number: int


@routes.get("/alerts")
def alerts(site: Here, topic: Name | None = None, region: Name | None = None) -> Alerts:
    """The alerts, newest first. One is `open` until it is reviewed; an outage, while it lasts."""
    state = pl.col("state")
    stands = pl.when(pl.col("topic").is_null()).then(state == "provisional")
    is_open = stands.otherwise((state != "withdrawn") & pl.col("review").is_null())
    table = alert_table(site.workspace.store).with_columns(open=is_open)
    return _narrowed(table, topic=topic, region=region)


@routes.get("/explanation")
def explanation(
    site: Here,
    topic: Name,
    day: Day,
    region: Name = ALL_REGIONS,
    measure: Literal["mood", "volume", "tendency"] = "mood",
) -> Explanation:
    """The words, texts and authors behind any day."""
    with site.heavy() as workspace:
        found = evidence.explain(workspace, topic, day, region, measure)
    return Explanation(*(getattr(found, name) for name in Explanation.__struct_fields__))


@routes.get("/verdicts")
def verdicts(site: Here, topic: Name | None = None, day: Day | None = None) -> Log:
    """The review log, newest first."""
    return _narrowed(verdict_table(site.workspace.store), topic=topic, day=day)


@routes.post("/verdicts/preview")
def preview_verdict(site: Here, proposal: Proposal) -> Effect:
    """The day's total `now` and `after` a verdict. Nothing is changed."""
    with site.heavy() as workspace:
        return review.preview(workspace, Verdict(**proposal.model_dump()))


@routes.post("/verdicts")
def record_verdict(site: Here, decision: Decision) -> Recorded:
    """Record a verdict, and recompute its day."""
    with site.heavy() as workspace:
        return Recorded(review.record(workspace, Verdict(**decision.model_dump())))


@routes.post("/verdicts/undo")
def undo_verdict(site: Here, reversal: Reversal) -> Recorded:
    """Reverse a verdict. The log keeps both."""
    with site.heavy() as workspace:
        return Recorded(review.undo(workspace, reversal.number, reversal.who, reversal.why))


def _narrowed(table: pl.DataFrame, **wanted: str | date | None) -> pl.DataFrame:
    tests = (pl.col(name) == pl.lit(it) for name, it in wanted.items() if it is not None)
    return table.filter(True, *tests).reverse()
