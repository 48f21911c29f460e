"""Rejected rows, by source."""

import time
from collections.abc import Sequence
from datetime import timedelta

import polars as pl

from moodwatch.sources.decode import REJECTED_SCHEMA
from moodwatch.storage.records import to_parquet
from moodwatch.storage.sources import SOURCES
from moodwatch.storage.store import Change, Range, Store, get

RAW_ROW_LIFETIME = timedelta(days=7)


_REJECTED = "rejected"
_EXPIRING = "rejected/expiring"


def add(change: Change, source: str, rows_before: int, rejected: pl.DataFrame) -> None:
    """Keep rejected rows under the place in the source where their batch began."""
    if not rejected.is_empty():
        key = f"{source}/{rows_before:015}"
        change.put[_REJECTED, key] = to_parquet(rejected)
        change.put[_EXPIRING, f"{int(time.time())}/{key}"] = b"1"


def table(store: Store, keys: Sequence[str] | None = None) -> pl.DataFrame:
    """The `source`, `line`, `reason` and, until it expires, the `raw` text of rejected rows."""
    ranges = [Range(_REJECTED)] if keys is None else map(_rejected_range, keys)
    sources, *found = store.read(Range(SOURCES.collection), *ranges)
    names = {key: source.name for key, source in SOURCES.decode(sources).items()}
    tables = [
        pl.read_parquet(data).select(
            pl.lit(names[key.rpartition("/")[0]]).alias("source"), pl.all()
        )
        for batches in found
        for key, data in batches.items()
    ]
    empty = pl.DataFrame(schema={"source": pl.String, **REJECTED_SCHEMA})
    return pl.concat([empty, *tables]).sort("source", maintain_order=True)


def expire_raw_rows(store: Store, now: float) -> None:
    """Raw rows are not pseudonymised, so after a while only their place and reason stay."""
    cutoff = int(now - RAW_ROW_LIFETIME.total_seconds())
    for note in store.read(Range(_EXPIRING, last=str(cutoff)))[0]:
        change = Change(put={(_EXPIRING, note): None})
        address = _REJECTED, note.partition("/")[2]
        if data := get(store, address):
            blanked = pl.read_parquet(data).with_columns(raw=pl.lit(None, pl.String))
            change.put[address] = to_parquet(blanked)
        store.apply(change)


def blank_raw_rows(store: Store, names: Sequence[str]) -> None:
    """Drop the raw text of the rejected rows that hold any of these names."""
    names = [name.removeprefix("@") for name in names]
    clean = ~pl.col("raw").str.contains_any(names, ascii_case_insensitive=True)
    for key, data in store.read(Range(_REJECTED))[0].items():
        rows = pl.read_parquet(data)
        if not (blanked := rows.with_columns(pl.when(clean).then("raw"))).equals(rows):
            store.apply(Change(put={(_REJECTED, key): to_parquet(blanked)}))


def drop(store: Store, change: Change, source: str) -> Change:
    """Add to a change the deletion of a source's rejected rows."""
    change.put |= {(_REJECTED, key): None for key in store.read(_rejected_range(source))[0]}
    return change


def _rejected_range(source: str) -> Range:
    return Range(_REJECTED, f"{source}/", f"{source}/:")
