"""What is happening now, and the stories of any period."""

from datetime import UTC, datetime, timedelta
from typing import Annotated

import polars as pl
from fastapi import HTTPException
from msgspec import Struct

from moodwatch.alerts.bursts import stored
from moodwatch.alerts.bursts.series import HOUR, MINUTE
from moodwatch.alerts.bursts.timeline import timeline
from moodwatch.alerts.stories.stored import Story, going_on, records, stories_during
from moodwatch.alerts.stories.tables import example_posts, stories_of_days
from moodwatch.index.days import DAY
from moodwatch.interface.responses import Number, Routes, columns
from moodwatch.interface.site import Day, Name, Site, SiteDep
from moodwatch.storage.alerts import ALERTS, Alert
from moodwatch.streaming.figures import Figures

routes = Routes("Stories")

_STEPS = 180
_STEP_LENGTHS = (MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR)
_LATEST = 5

Steps = Annotated[
    pl.DataFrame, columns(time=datetime, posts=int | None, expected=Number, mood=Number)
]
Posts = Annotated[pl.DataFrame, columns(time=datetime, text=str)]


class Timeline(Struct):
    """Some hours of a topic, with the bursts and stories in them."""

    topic: str
    step_minutes: int
    steps: Steps
    bursts: list[Alert]
    stories: list[Story]


class Now(Struct):
    """Where collection has reached. If it is not `live`, that is the end of the archive."""

    live: bool
    until: datetime | None
    timeline: Timeline | None
    going_on: list[Story]  # In every topic, largest first.
    earlier: list[Story]  # The last that have ended.


class StoryDetail(Struct):
    """A story, with its example posts and the hours around it."""

    story: Story
    examples: Posts
    timeline: Timeline


@routes.get("/now")
def now(site: SiteDep, topic: Name | None = None) -> Now:
    """The stories that are going on, and the last hours of a topic; by default, the liveliest."""
    store, figures = site.workspace.store, site.figures()
    names, is_live = list(figures.definitions.topics), bool(figures.reached)
    if not (names and figures.days):
        return Now(is_live, None, None, [], [])
    last_day = figures.days[-1]
    lasts = (stored.read_minutes(store, name, last_day - 2 * DAY, last_day + DAY) for name in names)
    ends = [minutes["last"][-1] + 1 for minutes in lasts if minutes.height]
    if not (end := max(figures.reached or 0, *ends, 0)):
        return Now(is_live, None, None, [], [])
    until = datetime.fromtimestamp(end, UTC)
    going = [story for name in names for story in going_on(store, name, until)] if is_live else []
    going.sort(key=lambda story: -story.posts)
    week = stories_of_days(store, names, last_day - 7 * DAY)
    earlier = [story for story in reversed(week) if story not in going][:_LATEST]
    bursts = _bursts(site, until - timedelta(hours=1), until)
    lively = [alert.topic for alert in bursts] + [story.topic for story in going]
    name = topic or next((name for name in lively if name and name in names), names[0])
    day = stored.read_minutes(store, name, until.date() - DAY, until.date())
    posts = day.filter(pl.col("minute") >= end - 3 * HOUR)["posts"].sum()
    rate = max(posts / 3, day["posts"].sum() / 48) / HOUR
    step = next((length for length in _STEP_LENGTHS if length * rate >= 0.4), HOUR)
    return Now(is_live, until, _timeline(site, figures, name, end, step), going, earlier)


@routes.get("/stories")
def stories(
    site: SiteDep, topic: Name | None = None, first: Day | None = None, last: Day | None = None
) -> list[Story]:
    """The stories that touch some days, newest first."""
    return stories_of_days(site.workspace.store, [topic] if topic else [], first, last)[::-1]


@routes.get("/story")
def story(site: SiteDep, topic: Name, id: Name) -> StoryDetail:
    """One story. Its example posts are read from the archive, so an erased one is not shown."""
    figures = site.figures()
    if (found := records(topic).get(site.workspace.store, id)) is None:
        raise HTTPException(404, f"the topic '{topic}' has no story '{id}'")
    length = (found.end - found.start).total_seconds()
    step = next((size for size in _STEP_LENGTHS if size * _STEPS >= 1.5 * length), HOUR)
    end = found.end.timestamp() + (step * _STEPS - length) / 2
    end = min(end, max(figures.reached or end, found.end.timestamp() + 1))
    with site.heavy() as workspace:
        examples = example_posts(workspace, found)
    return StoryDetail(found, examples, _timeline(site, figures, topic, end, step))


def _timeline(site: Site, figures: Figures, topic: str, end: float, step: int) -> Timeline:
    store = site.workspace.store
    steps = timeline(store, figures, topic, end, step, _STEPS)
    period = steps["time"][0], datetime.fromtimestamp(end, UTC)
    bursts = [alert for alert in _bursts(site, *period) if alert.topic == topic]
    return Timeline(topic, step // MINUTE, steps, bursts, stories_during(store, topic, *period))


def _bursts(site: Site, start: datetime, end: datetime) -> list[Alert]:
    days = (start.date() - 2 * DAY).isoformat(), (end.date() + 2 * DAY).isoformat()
    return [
        alert
        for alert in ALERTS.all(site.workspace.store, *days).values()
        if alert.start and alert.end and alert.start < end and alert.end >= start
        if alert.state != "withdrawn"
    ]
