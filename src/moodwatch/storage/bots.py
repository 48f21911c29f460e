"""What settling needs of the bot scores: who is suspected."""

import polars as pl

from moodwatch.storage.records import Tables
from moodwatch.storage.store import Change, Store

BOTS = Tables("bots")
SUSPECTED = "suspected"


def suspected(store: Store, *, unchanged_in: Change | None = None) -> pl.Series:
    """The suspected authors. The change `unchanged_in` will only apply while they stay so."""
    table = BOTS.get(store, SUSPECTED, unchanged_in=unchanged_in)
    return pl.Series("author", dtype=pl.String) if table is None else table["author"]
