"""What settling needs of the bot scores: who is suspected."""

import polars as pl

from moodwatch.storage.store import Change, Store, get

SUSPECTED = ("bots", "suspected")


def suspected(store: Store, *, unchanged_in: Change | None = None) -> pl.Series:
    """The authors whose score reached the threshold, as `unchanged_in` expects them to stay."""
    data = get(store, SUSPECTED)
    if unchanged_in is not None:
        unchanged_in.expect[SUSPECTED] = data
    return pl.read_parquet(data)["author"] if data else pl.Series("author", dtype=pl.String)
