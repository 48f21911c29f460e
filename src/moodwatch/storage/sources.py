"""Each source's position, row account, coverage and rejected rows."""

import time
from collections.abc import Sequence
from datetime import timedelta

import numpy as np
import polars as pl
from msgspec import Struct

from moodwatch.index.coverage import NO_SPANS, Spans, merge
from moodwatch.sources.counts import RowCounts
from moodwatch.sources.decode import REJECTED_SCHEMA
from moodwatch.sources.posts import Reading
from moodwatch.storage.definitions import Keep
from moodwatch.storage.records import Records, to_parquet
from moodwatch.storage.store import SUM_TYPE, Change, Range, Store, get

RAW_ROW_LIFETIME = timedelta(days=7)


class Source(Struct, frozen=True):
    """A file or a feed. It is saved in the same commit as its posts."""

    name: str
    keep: Keep = ()
    live: bool = False
    reading: Reading = Reading()
    zone: str = "UTC"  # The zone that times without one were read in.
    account: RowCounts = RowCounts()  # For a file, the rows read are also its position.
    position: str = ""  # A feed's own cursor.
    # A feed has delivered everything before this, in seconds since 1970.
    watermark: float = 0
    finished: bool = False
    withdrawn: bool = False  # Its posts are being taken out, to be read another way.


SOURCES = Records("sources", Source)
_COVERAGE = "coverage"
_REJECTED = "rejected"
_EXPIRING = "rejected/expiring"


def watermark(store: Store) -> float | None:
    """The time that live collection has reached, or None if there is none.

    Sources that share a name are partitions of one feed, which is as far on as the slowest.
    """
    feeds: dict[str, float] = {}
    for source in SOURCES.all(store).values():
        if source.live and not source.finished:
            feeds[source.name] = min(source.watermark, feeds.get(source.name, source.watermark))
    return max(feeds.values(), default=None)


def add_coverage(store: Store, change: Change, source: str, spans: Spans) -> None:
    """Extend a source's coverage. Only the holder of its position may."""
    known = _to_spans(get(store, (_COVERAGE, source)))
    change.put[_COVERAGE, source] = merge(np.concatenate([known, spans])).astype(SUM_TYPE).tobytes()


def coverage(store: Store) -> list[tuple[Source, Spans]]:
    """When each source was collecting."""
    sources, spans = store.read(Range(SOURCES.collection), Range(_COVERAGE))
    return [(source, _to_spans(spans.get(key))) for key, source in SOURCES.decode(sources).items()]


def _to_spans(stored: bytes | None) -> Spans:
    return np.frombuffer(stored, SUM_TYPE).reshape(-1, 2) if stored else NO_SPANS


def add_rejected(change: Change, source: str, rows_before: int, rejected: pl.DataFrame) -> None:
    """Keep rejected rows under the place in the source where their batch began."""
    if not rejected.is_empty():
        key = f"{source}/{rows_before:015}"
        change.put[_REJECTED, key] = to_parquet(rejected)
        change.put[_EXPIRING, f"{int(time.time())}/{key}"] = b"1"


def rejected(store: Store, keys: Sequence[str] | None = None) -> pl.DataFrame:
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


def remove(store: Store, source: str) -> None:
    """Delete the record of a source."""
    change = Change(put={(_REJECTED, key): None for key in store.read(_rejected_range(source))[0]})
    change.put[_COVERAGE, source] = None
    store.apply(SOURCES.put(change, source, None))


def _rejected_range(source: str) -> Range:
    return Range(_REJECTED, f"{source}/", f"{source}/:")
