"""`export`: what the store holds, as tables."""

from collections.abc import Iterator, Sequence
from datetime import date
from typing import TYPE_CHECKING

import polars as pl

from moodwatch.config import Config
from moodwatch.errors import MoodwatchError
from moodwatch.index.days import check_order, with_local_time
from moodwatch.index.sampling import RANDOM_RANK, post_names
from moodwatch.index.tally import ALL_REGIONS, EMOTIONS
from moodwatch.interface.carried import carried_columns, carried_names
from moodwatch.interface.loose_posts import read_loose_posts
from moodwatch.interface.results import returns_pandas
from moodwatch.models.sentiment import LABELS
from moodwatch.storage import rejected_rows, validations
from moodwatch.storage.definitions import current_definitions
from moodwatch.storage.workspace import Workspace, open_workspace
from moodwatch.streaming.figures import Figures
from moodwatch.streaming.history import local_days_with_posts, read_posts, spans_of
from moodwatch.streaming.pipeline import stored_pipeline

if TYPE_CHECKING:
    import pandas as pd

_POST_COLUMNS = ("id", "time", "author", "text", "lang", "repost", "repost_of", "reply_to")
_ORIGIN = ("file", "row", "like_count", "repost_count")


@returns_pandas
def export_index(
    config: Config | None = None,
    *,
    topics: Sequence[str] = (),
    regions: Sequence[str] = (),
    first: date | None = None,
    last: date | None = None,
) -> Iterator[pl.DataFrame]:
    """The daily index, by topic and region. Region `all` is the total."""
    with open_workspace(config or Config()) as workspace:
        yield from index_tables(workspace, topics, regions, first, last)


@returns_pandas
def export_posts(
    config: Config | None = None,
    *,
    topics: Sequence[str] = (),
    first: date | None = None,
    last: date | None = None,
    sample: int | None = None,
) -> Iterator[pl.DataFrame]:
    """The kept posts in time order, with their topics, scores, source rows and carried columns.

    A random `sample` comes in random order, so its first rows are a random sample too.
    """
    if sample is not None and sample < 1:
        raise MoodwatchError("a sample has 1 post or more")
    with open_workspace(config or Config()) as workspace:
        tables = _keyed_posts(workspace, topics, first, last)
        for table in tables if sample is None else [_sample(tables, sample)]:
            yield table.drop("key")


def scores_of(frame: "pd.DataFrame", config: Config | None = None) -> "pd.DataFrame":
    """The `topics` and scores of a frame that `run` has read, under the frame's own index.

    Give the same `config` as to `run`. `frame.join(scores_of(frame, config))` adds them to it. A
    row that was rejected, filtered out or a repeat of an earlier row has none.
    """
    config = config or Config()
    with open_workspace(config) as workspace:
        zone = current_definitions(workspace.store).timezone
        batches = read_loose_posts(frame, config.replace(timezone=zone), workspace.pseudonyms())
        rows = pl.concat(posts.select("key", "row", "time") for posts in batches)
        days = with_local_time(rows.drop_nulls("time"), zone)["day"].sort()
        wanted = pl.selectors.by_name(
            "key", "post", "topics", *LABELS, *EMOTIONS, require_all=False
        )
        stored = _keyed_posts(workspace, (), *((days[0], days[-1]) if len(days) else (None, None)))
        found = pl.concat(posts.select(wanted).join(rows.drop("time"), "key") for posts in stored)
    if found.is_empty():
        raise MoodwatchError("the store has none of these posts: `run` the frame with this config")
    every = pl.select(row=pl.int_range(1, len(frame) + 1))
    scores = every.join(found, "row", how="left", maintain_order="left").drop("row", "key")
    return scores.to_pandas().set_index(frame.index)


@returns_pandas
def export_rejected(config: Config | None = None) -> pl.DataFrame:
    """The rejected rows, with their place and reason."""
    with open_workspace(config or Config()) as workspace:
        return rejected_rows.table(workspace.store)


def index_tables(
    workspace: Workspace,
    topics: Sequence[str] = (),
    regions: Sequence[str] = (),
    first: date | None = None,
    last: date | None = None,
) -> Iterator[pl.DataFrame]:
    """The daily index with any saved validations, a few topics at a time."""
    check_order(first, last)
    figures = Figures(workspace.store)
    definitions = figures.definitions
    if not definitions.topics:
        raise MoodwatchError("the store has no topics yet: fill it with `moodwatch run`")
    chosen = {name: definitions.topic(name) for name in topics or sorted(definitions.topics)}
    known = {region for name in definitions.topics for region in figures.regions(name)}
    if unknown := set(regions) - known:
        raise MoodwatchError(f"there is no region '{min(unknown)}'")
    checked = validations.saved(workspace.store, definitions)
    for table in figures.tables(list(chosen), regions, first, last):
        yield _with_checked_level(table, checked) if checked.height else table


def _with_checked_level(index: pl.DataFrame, checked: pl.DataFrame) -> pl.DataFrame:
    """Beside the days that a validation covers, their level as a whole: as it is, and corrected."""
    figures = pl.col("mood", "corrected", "corrected_low", "corrected_high")
    levels = checked.select("topic", "first_day", "last_day", figures.name.prefix("period_"))
    is_covered = pl.col("day").is_between("first_day", "last_day") & (
        pl.col("region") == ALL_REGIONS
    )
    table = index.join(levels, "topic", how="left", maintain_order="left")
    table = table.with_columns(pl.when(is_covered).then(pl.col("^period_.*$")))
    return table.drop("first_day", "last_day")


def _sample(tables: Iterator[pl.DataFrame], size: int) -> pl.DataFrame:
    drawn = pl.DataFrame()
    for posts in tables:
        drawn = pl.concat([drawn, posts], how="diagonal").bottom_k(size, by=RANDOM_RANK)
    # Labels come back by id, so a post that has none goes by its name.
    return drawn.sort(RANDOM_RANK).with_columns(id=pl.coalesce("id", "post"))


def _keyed_posts(
    workspace: Workspace, topics: Sequence[str], first: date | None, last: date | None
) -> Iterator[pl.DataFrame]:
    check_order(first, last)
    definitions = current_definitions(workspace.store)
    pipeline, snapshot = stored_pipeline(workspace.store, definitions), workspace.archive.snapshot()
    wanted = [definitions.topic(name).series for name in topics]
    names = {topic.series: name for name, topic in definitions.topics.items()}
    parts = snapshot.contents.values()
    days = [day for day in local_days_with_posts(parts) if (first or day) <= day <= (last or day)]
    scores = [*LABELS, *EMOTIONS]
    columns = ["key", *_POST_COLUMNS, "regions", "located_by", "series", *scores, *_ORIGIN]
    carried = carried_names(snapshot)
    for span in list(spans_of(days, parts)) or [[first or last or date(1970, 1, 1)]]:
        posts = pl.concat(read_posts(snapshot, pipeline, [*columns, "carried"], span[0], span[-1]))
        if wanted:
            posts = posts.filter(pl.col("series").list.eval(pl.element().is_in(wanted)).list.any())
        posts = with_local_time(posts.sort("time", "key"), definitions.timezone)
        table = posts.select(
            "key",
            *_POST_COLUMNS,
            "day",
            pl.col("regions").list.first().alias("region"),
            "located_by",
            pl.col("series").list.eval(pl.element().replace(names)).list.join("|").alias("topics"),
            *scores,
            *_ORIGIN,
            post=post_names(posts["key"]),
        )
        own = carried_columns(posts["carried"], carried)
        yield table.hstack([column.alias(_apart(column.name, table)) for column in own])


def _apart(name: str, table: pl.DataFrame) -> str:
    """A carried column's name, marked if it is also one of ours."""
    return f"carried.{name}" if name in table else name
