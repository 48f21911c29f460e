"""Scoring the authors of an archive, by command or as a job."""

from collections.abc import Iterable

import polars as pl

from moodwatch.analyses.bots import stored
from moodwatch.analyses.bots.by_author import by_author
from moodwatch.analyses.bots.method.classifier import BotModel
from moodwatch.analyses.bots.method.reasons import reasons
from moodwatch.analyses.bots.method.style import is_caseless, latest, style
from moodwatch.analyses.bots.method.timelines import Timelines
from moodwatch.analyses.bots.settings import Bots
from moodwatch.config import Config
from moodwatch.errors import MoodwatchError
from moodwatch.index.days import with_local_time
from moodwatch.storage import bots, tallies, tombstones
from moodwatch.storage.definitions import current_definitions
from moodwatch.storage.store import Change, ConflictError
from moodwatch.storage.workspace import Workspace
from moodwatch.streaming.history import archived_posts
from moodwatch.streaming.jobs import Job

COLUMNS = ("key", "time", "author", "text", "repost", "reply_to")


def jobs(config: Config) -> list[Job]:
    """Score the authors every so often. The job that closes days then revises `mood_clean`."""
    every_s = config.bots.every_hours * 3600
    job = Job("bots", every_s, lambda workspace, _: update(workspace, config.bots), lane="bots")
    return [job] if every_s else []


def score_authors(groups: Iterable[pl.DataFrame], settings: Bots) -> pl.DataFrame:
    """Every author, highest score first. Each group must hold all the posts of its authors."""
    model, tables = BotModel.load(settings.model), [stored.SCHEMA.to_frame()]
    for posts in groups:
        table = posts.group_by("author").agg(posts=pl.len().cast(pl.Int64))
        enough = latest(posts.filter(pl.len().over("author") >= settings.min_posts))
        if not enough.is_empty():
            timelines = Timelines(enough)
            features = style(timelines)
            scores = model.scores(features).round(4)
            scored = timelines.authors.to_frame().with_columns(
                bot_score=scores,
                suspected=scores >= settings.threshold,
                reasons=pl.when(pl.lit(scores >= min(0.5, settings.threshold))).then(
                    reasons(features)
                ),
            )
            if settings.model is None:  # The shipped model has seen only the Latin script.
                scored = scored.filter(~is_caseless(timelines))
            table = table.join(scored, "author", how="left")
        tables.append(table)
    return pl.concat(tables, how="diagonal").sort(
        "bot_score", "posts", "author", descending=[True, True, False], nulls_last=True
    )


def summary(table: pl.DataFrame, settings: Bots) -> str:
    """How many authors there are, how many have a score and how many are suspected."""
    return (
        f"Of {table.height:,} authors, {table['bot_score'].count():,} have the "
        f"{settings.min_posts} posts for a score, and {table['suspected'].sum():,} look automated "
        "or templated."
    )


def update(workspace: Workspace, settings: Bots) -> pl.DataFrame:
    """Score the archive's authors and store the scores.

    The days of authors who become suspected, or cease to be, are marked to be settled again.
    """
    store, change = workspace.store, Change()
    table = score_authors(by_author(archived_posts(workspace, COLUMNS)), settings)
    table = table.filter(~tombstones.is_forgotten(store, table["author"]))  # Erased meanwhile.
    before = bots.suspected(store, unchanged_in=change)
    changed = set(before) ^ set(table.filter("suspected")["author"])
    if changed:
        zone, has_changed = current_definitions(store).timezone, pl.col("author").is_in(changed)
        days = {
            day
            for posts in archived_posts(workspace, ["author", "time"])
            for day in with_local_time(posts.filter(has_changed), zone)["day"].unique()
        }
        tallies.mark_unsettled(change, days)
    stored.put(change, table)
    try:
        store.apply(change)
    except ConflictError:
        raise MoodwatchError("another process is scoring the authors: try again") from None
    return table
