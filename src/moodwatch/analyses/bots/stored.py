"""Where bot scores are kept: one Parquet table, and the suspected authors again on their own."""

import io

import polars as pl

from moodwatch.storage.records import to_parquet
from moodwatch.storage.store import Change, Store, get

# Columns may be added: in an older table they read as null.
SCHEMA = pl.Schema(
    {
        "author": pl.String(),
        "posts": pl.Int64(),
        "bot_score": pl.Float64(),
        "suspected": pl.Boolean(),
        "reasons": pl.String(),
    }
)
_SCORES = ("bots", "scores")
_SUSPECTED = ("bots", "suspected")


def scores(store: Store) -> pl.DataFrame:
    """The authors who had enough posts for a score, highest first; empty before any scoring."""
    data = get(store, _SCORES)
    if data is None:
        return SCHEMA.to_frame()
    return pl.read_parquet(io.BytesIO(data), schema=SCHEMA, missing_columns="insert")


def suspected(store: Store, *, unchanged_in: Change | None = None) -> pl.Series:
    """The authors whose score reached the threshold, as `unchanged_in` expects them to stay."""
    data = get(store, _SUSPECTED)
    if unchanged_in is not None:
        unchanged_in.expect[_SUSPECTED] = data
    return pl.read_parquet(io.BytesIO(data))["author"] if data else SCHEMA.to_frame()["author"]


def put(change: Change, table: pl.DataFrame) -> None:
    """Add the replacing of all the scores to a change."""
    table = table.select(SCHEMA.names()).drop_nulls("bot_score")
    change.put[_SCORES] = to_parquet(table)
    change.put[_SUSPECTED] = to_parquet(table.filter("suspected").select("author").sort("author"))


def forget(store: Store, change: Change, authors: list[str]) -> None:
    """Add the removal of these authors' scores to a change."""
    table = scores(store)
    if table["author"].is_in(authors).any():
        put(change, table.filter(~pl.col("author").is_in(authors)))
