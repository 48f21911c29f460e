"""Daily emotion shares, counted from the archive when they are asked for."""

from collections.abc import Sequence
from datetime import date

import polars as pl

from moodwatch.config.bots import Bots
from moodwatch.errors import MoodwatchError
from moodwatch.index.days import with_local_time
from moodwatch.index.tally import ALL_REGIONS
from moodwatch.sources.emotions import read_emotions
from moodwatch.storage.workspace import Workspace
from moodwatch.streaming.define import stored_pipeline
from moodwatch.streaming.figures import Figures
from moodwatch.streaming.history import read_posts
from moodwatch.text.emotions import EMOTIONS, Emotions
from moodwatch.text.tokens import tokenise

_Z = 1.96


def emotions_of(settings: Bots) -> Emotions:
    """The lexicons that the settings name."""
    return Emotions(read_emotions(settings.emotions, EMOTIONS))


def daily_emotions(
    workspace: Workspace,
    topics: Sequence[str] = (),
    region: str = ALL_REGIONS,
    first: date | None = None,
    last: date | None = None,
) -> pl.DataFrame:
    """For each topic and day, the share of posts with each emotion, and its 95% interval."""
    figures = Figures(workspace.store)
    definitions = figures.definitions
    chosen = {name: definitions.topic(name) for name in topics or sorted(definitions.topics)}
    if not chosen:
        raise MoodwatchError("the store has no topics yet: fill it with `moodwatch run`")
    if not any(region in figures.regions(name) for name in definitions.topics):
        raise MoodwatchError(f"there is no region '{region}'")
    counts = _counts(workspace, figures, region, first, last)
    days = [day for day in figures.days if (first or day) <= day <= (last or day)]
    table = pl.concat(
        figures.calendar(topic, days)
        .with_columns(topic=pl.lit(name))
        .join(counts.filter(series=topic.series), "day", how="left", maintain_order="left")
        for name, topic in chosen.items()
    )
    is_gone = pl.col("day") < definitions.archived_from
    collection = pl.when(is_gone).then(pl.lit("missing")).otherwise("collection")
    posts = pl.when(collection.is_in(["full", "partial"])).then(pl.col("posts").fill_null(0))
    enough = pl.when(posts < definitions.min_posts).then(pl.lit("thin")).otherwise(pl.lit("ok"))
    shares = {name: pl.when(posts > 0).then(pl.col(name) / posts) for name in EMOTIONS}
    return table.select(
        "day",
        "topic",
        region=pl.lit(region),
        posts=posts,
        status=pl.when(collection == "full").then(enough).otherwise(collection),
        **shares,
        **{
            f"{name}_{end}": _wilson(share, posts, z)
            for name, share in shares.items()
            for end, z in (("low", -_Z), ("high", _Z))
        },
    )


def _counts(
    workspace: Workspace, figures: Figures, region: str, first: date | None, last: date | None
) -> pl.DataFrame:
    definitions, emotions = figures.definitions, emotions_of(workspace.config.bots)
    pipeline, tables = stored_pipeline(workspace.store, definitions), []
    counted = ~pl.col("repost") | definitions.reposts_in_mood
    if region != ALL_REGIONS:
        counted &= pl.col("regions").list.contains(pl.lit(region))
    columns = ["time", "text", "lang", "repost", "regions"]
    for batch in read_posts(workspace.archive.snapshot(), pipeline, columns, first, last):
        posts = with_local_time(batch.filter(counted), definitions.timezone)
        tokens = tokenise(posts["text"])
        flags = emotions.flags(tokens, posts["lang"])
        series = pipeline.membership(tokens, attitudes=False)["series"]
        flags = flags.with_columns(series, posts["day"], posts=1)
        tables.append(flags.explode("series").drop_nulls().group_by("series", "day").sum())
    return pl.concat(tables).group_by("series", "day").sum()


def _wilson(share: pl.Expr, size: pl.Expr, z: float) -> pl.Expr:
    spread = (share * (1 - share) / size + z**2 / (4.0 * size * size)).sqrt()
    return ((share + z**2 / (2 * size) + z * spread) / (1 + z**2 / size)).clip(0, 1)
