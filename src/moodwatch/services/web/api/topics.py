"""Trying a query against the archive, and saving it."""

from datetime import date, datetime
from typing import Annotated

import polars as pl
from msgspec import Struct
from pydantic import BaseModel, Field

from moodwatch.alerts.monitor import check
from moodwatch.interface.answers import Number, Routes, columns
from moodwatch.interface.site import Day, Here, Name
from moodwatch.services.preview import compare
from moodwatch.storage.definitions import Definitions, current_definitions
from moodwatch.streaming.define import set_topic
from moodwatch.streaming.settle import settle
from moodwatch.text.query import MAX_LENGTH

routes = Routes("Topics")

_SIDES = {
    f"{side}_{name}": kind
    for side in ("current", "proposed")
    for name, kind in (("posts", int | None), ("mood", Number), ("status", str))
}


class TopicQuery(BaseModel):
    """A new topic, or a new query for one that exists."""

    name: Name
    query: Annotated[str, Field(max_length=MAX_LENGTH)]


class Trial(TopicQuery):
    """A query, and the days to try it on."""

    first: Day | None = None
    last: Day | None = None


class TopicVersion(Struct):
    """A topic's definition. `since` is set where earlier days have another."""

    name: str
    query: str
    keep: str | None
    definition: str
    built: bool
    since: date | None


class Comparison(Struct):
    """The current definition beside the proposed one, with posts that only one of them has."""

    kept: int
    gained: int
    lost: int
    days: Annotated[pl.DataFrame, columns(day=date, **_SIDES)]
    examples: Annotated[pl.DataFrame, columns(change=str, time=datetime, text=str)]


@routes.get("/topics")
def topics(site: Here) -> list[TopicVersion]:
    """What is measured."""
    return _versions(current_definitions(site.workspace.store))


@routes.post("/topics/preview")
def try_query(site: Here, trial: Trial) -> Comparison:
    """Try a query on up to two million archived posts. Nothing is changed."""
    with site.heavy() as workspace:
        it = compare(workspace, trial.name, trial.query, trial.first, trial.last)
    return Comparison(it.kept, it.gained, it.lost, it.day_table, it.example_table)


@routes.post("/topics")
def save_topic(site: Here, topic: TopicQuery) -> list[TopicVersion]:
    """Give a topic a new definition, and rebuild its series from the archive."""
    with site.heavy() as workspace:
        set_topic(workspace, topic.name, topic.query)
        settle(workspace)
        check(workspace)
    return topics(site)


def _versions(definitions: Definitions) -> list[TopicVersion]:
    return [
        TopicVersion(
            name,
            it.query.text,
            " OR ".join(part.text for part in it.within) or None,
            it.series,
            it.built,
            it.since if it.before else None,
        )
        for name, it in definitions.topics.items()
    ]
