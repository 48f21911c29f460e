"""Emotions, the sentiment models, and an author's posts."""

from datetime import date, datetime
from typing import Annotated

import polars as pl
from msgspec import Struct

from moodwatch.index.tally import ALL_REGIONS
from moodwatch.interface.responses import Routes, columns
from moodwatch.interface.site import MAX_DAYS, Day, Name, SiteDep, check_region, period
from moodwatch.services.sentiment import models_in_use
from moodwatch.storage.definitions import current_definitions
from moodwatch.storage.evaluations import Evaluation, last_evaluation
from moodwatch.streaming.emotions import (
    blank_emotions,
    daily_emotions,
    example_posts,
    needs_archive,
)

routes = Routes("Posts and their scores")

_LATEST_POSTS = 6

_RECOUNTED = 92  # The most days that one request may count from the archive.

Emotions = Annotated[pl.DataFrame, columns(day=date, posts=int | None, status=str)]
Examples = Annotated[pl.DataFrame, columns(emotion=str, text=str, probability=float)]


class EmotionCoverage(Struct):
    """The days that one request may ask for, the languages with word lists, and the blanks."""

    most_days: int
    word_lists: list[str]
    blank: Annotated[pl.DataFrame, columns(lang=str, emotion=str, reason=str)]


class Models(Struct):
    """The sentiment model of each language, and the last evaluation that was saved."""

    in_use: Annotated[pl.DataFrame, columns(lang=str, file=str, fingerprint=str, shipped=bool)]
    evaluation: Evaluation | None


@routes.get("/models")
def models(site: SiteDep) -> Models:
    """What scores the posts, and how well."""
    store = site.workspace.store
    return Models(models_in_use(current_definitions(store).models), last_evaluation(store))


@routes.get("/emotions")
def emotions(
    site: SiteDep,
    topic: Name,
    region: Name = ALL_REGIONS,
    first: Day | None = None,
    last: Day | None = None,
) -> Emotions:
    """The daily share of posts with each emotion, with its interval.

    With word lists of your own, or between an upgrade and the rebuilding of the topics, they are
    counted from the archive, for up to 92 days.
    """
    figures = site.figures()
    check_region(figures, topic, region)
    if not needs_archive(site.workspace):
        return daily_emotions(site.workspace, [topic], region, *period(figures, first, last))
    with site.heavy() as workspace:
        return daily_emotions(workspace, [topic], region, *period(figures, first, last, _RECOUNTED))


@routes.get("/emotions/about")
def about_emotions(site: SiteDep) -> EmotionCoverage:
    """How the shares are made, and which emotions are left out in which language, and why."""
    lists = site.workspace.config.emotions
    blank = blank_emotions(current_definitions(site.workspace.store), lists)
    return EmotionCoverage(
        _RECOUNTED if needs_archive(site.workspace) else MAX_DAYS, sorted(lists), blank
    )


@routes.get("/emotions/posts")
def emotion_posts(site: SiteDep, topic: Name, day: Day, region: Name = ALL_REGIONS) -> Examples:
    """For each emotion, a random few of a day's posts that show it."""
    check_region(site.figures(), topic, region)
    with site.heavy() as workspace:
        return example_posts(workspace, topic, region, day)


@routes.get("/authors/posts")
def author_posts(
    site: SiteDep, author: Name
) -> Annotated[pl.DataFrame, columns(time=datetime, text=str)]:
    """An author's latest posts in the archive, newest first."""
    with site.heavy() as workspace:
        parts = workspace.archive.snapshot().parts()
        found = [part.read(["time", "text"], pl.col("author") == author) for part in parts]
    return (
        pl.concat(found).sort("time", "text", descending=True).head(_LATEST_POSTS)
        if found
        else pl.DataFrame()
    )
