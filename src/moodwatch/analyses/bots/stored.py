"""Where bot scores are kept: one Parquet table, and the suspected authors again on their own."""

import polars as pl

from moodwatch.storage.bots import BOTS, SUSPECTED
from moodwatch.storage.store import Change, Store

SCHEMA = pl.Schema(
    {"author": str, "posts": int, "bot_score": float, "suspected": bool, "reasons": str}
)
_SCORES = "scores"


def scores(store: Store) -> pl.DataFrame:
    """The authors who had enough posts for a score, highest first; empty before any scoring."""
    table = BOTS.get(store, _SCORES)
    # An older table may lack some columns.
    return (
        SCHEMA.to_frame()
        if table is None
        else pl.concat([SCHEMA.to_frame(), table], how="diagonal")
    )


def put(change: Change, table: pl.DataFrame) -> None:
    """Add the replacing of all the scores to a change."""
    table = table.select(SCHEMA.names()).drop_nulls("bot_score")
    BOTS.put(change, _SCORES, table)
    BOTS.put(change, SUSPECTED, table.filter("suspected").select("author").sort("author"))


def forget(store: Store, change: Change, authors: list[str]) -> None:
    """Add the removal of these authors' scores to a change."""
    table = scores(store)
    if table["author"].is_in(authors).any():
        put(change, table.filter(~pl.col("author").is_in(authors)))
