"""Trying a query against the archive, and saving it."""

from collections.abc import Callable
from datetime import UTC, date, datetime
from typing import Annotated

import polars as pl
from msgspec import Struct
from pydantic import BaseModel, Field

from moodwatch.alerts.bursts.monitor import update_stories
from moodwatch.alerts.monitor import check
from moodwatch.config import Config
from moodwatch.errors import MoodwatchError
from moodwatch.interface.responses import Number, Routes, columns
from moodwatch.interface.site import Day, Name, Site, SiteDep
from moodwatch.services.preview import compare
from moodwatch.storage.definitions import EDITS, Definitions, current_definitions, spelt
from moodwatch.storage.workspace import Workspace
from moodwatch.streaming.define import define, restore_topic, set_topic
from moodwatch.streaming.settle import settle
from moodwatch.text.query import MAX_LENGTH

routes = Routes("Topics")

_SIDES = {
    f"{side}_{name}": kind
    for side in ("current", "proposed")
    for name, kind in (("posts", int | None), ("mood", Number), ("status", str))
}


class TopicName(BaseModel):
    """A topic."""

    name: Name


class Entry(BaseModel):
    """An entry of the topics' history."""

    number: int


class TopicQuery(TopicName):
    """A new topic, or a new query for one that exists."""

    query: Annotated[str, Field(max_length=MAX_LENGTH)]


class PreviewForm(TopicQuery):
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


class TopicEdit(Struct):
    """A query from some time on, or with none, a removal. The oldest may have no time."""

    number: int
    time: datetime | None
    topic: str
    query: str | None
    keep: str | None


class Comparison(Struct):
    """The current definition beside the proposed one, with posts that only one of them has."""

    kept: int
    gained: int
    lost: int
    days: Annotated[pl.DataFrame, columns(day=date, **_SIDES, proposed_unkept=bool)]
    examples: Annotated[pl.DataFrame, columns(change=str, time=datetime, text=str)]


@routes.get("/topics")
def topics(site: SiteDep) -> list[TopicVersion]:
    """What is measured."""
    return _versions(current_definitions(site.workspace.store))


@routes.post("/topics/preview")
def try_query(site: SiteDep, form: PreviewForm) -> Comparison:
    """Try a query on up to two million archived posts. Nothing is changed."""
    with site.heavy() as workspace:
        found = compare(workspace, form.name, form.query, form.first, form.last)
    return Comparison(found.kept, found.gained, found.lost, found.day_table, found.example_table)


@routes.post("/topics")
def save_topic(site: SiteDep, topic: TopicQuery) -> list[TopicVersion]:
    """Give a topic a new definition, and rebuild its series from the archive."""
    return _edited(site, lambda workspace: set_topic(workspace, topic.name, topic.query))


@routes.post("/topics/remove")
def remove_topic(site: SiteDep, topic: TopicName) -> list[TopicVersion]:
    """Stop measuring a topic. Its posts stay in the archive, and its query in the history."""

    def remove(workspace: Workspace) -> None:
        if list(current_definitions(workspace.store).topics) == [topic.name]:
            raise MoodwatchError("this is the only topic: add another before you remove it")
        define(workspace, Config(keep_handles=workspace.config.keep_handles), [topic.name])

    return _edited(site, remove)


@routes.get("/topics/history")
def topic_history(site: SiteDep) -> list[TopicEdit]:
    """Every query that a topic has had, newest first."""
    return [
        TopicEdit(
            number,
            datetime.fromtimestamp(int(edit.time), UTC) if edit.time else None,
            edit.topic,
            edit.query.text if edit.query else None,
            spelt(edit.within) or None,
        )
        for number, edit in reversed(EDITS.read(site.workspace.store).items())
        if edit.topic
    ]


@routes.post("/topics/restore")
def restore_query(site: SiteDep, entry: Entry) -> list[TopicVersion]:
    """Give a topic the query of an entry in the history, and rebuild its series."""
    return _edited(site, lambda workspace: restore_topic(workspace, entry.number))


def _edited(site: Site, edit: Callable[[Workspace], None]) -> list[TopicVersion]:
    """Make an edit, rebuild what follows from it, and list the topics."""
    with site.heavy() as workspace:
        edit(workspace)
        settle(workspace)
        update_stories(workspace, workspace.config.alerts)
        check(workspace)
    return topics(site)


def _versions(definitions: Definitions) -> list[TopicVersion]:
    return [
        TopicVersion(
            name,
            topic.query.text,
            spelt(topic.within) or None,
            topic.series,
            topic.built,
            topic.since if topic.before else None,
        )
        for name, topic in definitions.topics.items()
    ]
