"""`export`: what the store holds, as tables."""

from collections.abc import Iterator, Sequence
from datetime import date
from functools import reduce
from typing import TYPE_CHECKING

import polars as pl

from moodwatch.config import Config
from moodwatch.errors import MoodwatchError
from moodwatch.index.days import with_local_time
from moodwatch.models.sentiment import LABELS
from moodwatch.storage import rejected_rows
from moodwatch.storage.definitions import current_definitions
from moodwatch.storage.workspace import Workspace, open_workspace
from moodwatch.streaming.define import stored_pipeline
from moodwatch.streaming.figures import Figures
from moodwatch.streaming.history import local_days_with_posts, read_posts, spans_of

if TYPE_CHECKING:
    import pandas as pd

_POST_COLUMNS = ("id", "time", "author", "text", "lang", "repost", "repost_of", "reply_to")


def export_index(
    config: Config | None = None,
    *,
    topics: Sequence[str] = (),
    regions: Sequence[str] = (),
    first: date | None = None,
    last: date | None = None,
) -> "pd.DataFrame":
    """The daily index, by topic and region. Region `all` is the total."""
    with open_workspace(config or Config()) as workspace:
        return pl.concat(index_tables(workspace, topics, regions, first, last)).to_pandas()


def export_posts(
    config: Config | None = None,
    *,
    topics: Sequence[str] = (),
    first: date | None = None,
    last: date | None = None,
    sample: int | None = None,
) -> "pd.DataFrame":
    """The kept posts in time order, with their topics and scores; or a random `sample` of them."""
    with open_workspace(config or Config()) as workspace:
        return pl.concat(post_tables(workspace, topics, first, last, sample)).to_pandas()


def export_rejected(config: Config | None = None) -> "pd.DataFrame":
    """The rejected rows, with their place and reason."""
    with open_workspace(config or Config()) as workspace:
        return rejected_rows.table(workspace.store).to_pandas()


def index_tables(
    workspace: Workspace,
    topics: Sequence[str] = (),
    regions: Sequence[str] = (),
    first: date | None = None,
    last: date | None = None,
) -> Iterator[pl.DataFrame]:
    """`export_index`, a few topics at a time."""
    figures = Figures(workspace.store)
    definitions = figures.definitions
    if not definitions.topics:
        raise MoodwatchError("the store has no topics yet: fill it with `moodwatch run`")
    chosen = {name: definitions.topic(name) for name in topics or sorted(definitions.topics)}
    known = {region for name in definitions.topics for region in figures.regions(name)}
    if unknown := set(regions) - known:
        raise MoodwatchError(f"there is no region '{min(unknown)}'")
    yield from figures.tables(list(chosen), regions, first, last)


def post_tables(
    workspace: Workspace,
    topics: Sequence[str] = (),
    first: date | None = None,
    last: date | None = None,
    sample: int | None = None,
) -> Iterator[pl.DataFrame]:
    """`export_posts`, a few days at a time."""
    tables = _keyed_posts(workspace, topics, first, last)
    if sample is not None:
        # Each post draws its lot from its key, so a store always gives the same sample.
        lot = pl.col("key").hash(seed=0)
        drawn = reduce(
            lambda held, posts: pl.concat([held, posts]).bottom_k(sample, by=lot),
            tables,
            next(tables).bottom_k(sample, by=lot),
        )
        tables = iter([drawn.sort("time", "key")])
    return (table.drop("key") for table in tables)


def _keyed_posts(
    workspace: Workspace, topics: Sequence[str], first: date | None, last: date | None
) -> Iterator[pl.DataFrame]:
    definitions = current_definitions(workspace.store)
    pipeline, snapshot = stored_pipeline(workspace.store, definitions), workspace.archive.snapshot()
    wanted = [definitions.topic(name).series for name in topics]
    names = {topic.series: name for name, topic in definitions.topics.items()}
    parts = snapshot.contents.values()
    days = [it for it in local_days_with_posts(parts) if (first or it) <= it <= (last or it)]
    columns = ["key", *_POST_COLUMNS, "regions", "located_by", "series", *LABELS]
    for span in list(spans_of(days, parts)) or [[first or last or date(1970, 1, 1)]]:
        posts = pl.concat(read_posts(snapshot, pipeline, columns, span[0], span[-1]))
        if wanted:
            posts = posts.filter(pl.col("series").list.eval(pl.element().is_in(wanted)).list.any())
        yield with_local_time(posts.sort("time", "key"), definitions.timezone).select(
            "key",
            *_POST_COLUMNS,
            "day",
            pl.col("regions").list.first().alias("region"),
            "located_by",
            pl.col("series").list.eval(pl.element().replace(names)).list.join("|").alias("topics"),
            *LABELS,
        )
