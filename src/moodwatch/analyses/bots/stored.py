"""Where bot scores are kept: one Parquet table, and the suspected authors again on their own."""

import polars as pl

from moodwatch.storage.bots import SUSPECTED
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


def scores(store: Store) -> pl.DataFrame:
    """The authors who had enough posts for a score, highest first; empty before any scoring."""
    data = get(store, _SCORES)
    if data is None:
        return SCHEMA.to_frame()
    return pl.read_parquet(data, schema=SCHEMA, missing_columns="insert")


def put(change: Change, table: pl.DataFrame) -> None:
    """Add the replacing of all the scores to a change."""
    table = table.select(SCHEMA.names()).drop_nulls("bot_score")
    change.put[_SCORES] = to_parquet(table)
    change.put[SUSPECTED] = to_parquet(table.filter("suspected").select("author").sort("author"))


def forget(store: Store, change: Change, authors: list[str]) -> None:
    """Add the removal of these authors' scores to a change."""
    table = scores(store)
    if table["author"].is_in(authors).any():
        put(change, table.filter(~pl.col("author").is_in(authors)))
