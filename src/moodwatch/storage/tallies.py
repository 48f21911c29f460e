"""Where tallies are kept: a collection for each series and region, and a key for each day."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from itertools import chain

import numpy as np
import polars as pl
from numpy.typing import NDArray

from moodwatch.index.tally import ALL_REGIONS, TALLY
from moodwatch.storage.store import (
    SUM_TYPE,
    Address,
    Change,
    Range,
    Store,
    add_vectors,
    from_vector,
)

CELL = ("series", "region", "day", "hour")
_VECTOR_BYTES = len(TALLY) * SUM_TYPE.itemsize
_SLICE_CELLS = 20_000
_UNSETTLED = "unsettled"


def add(change: Change, tallies: pl.DataFrame) -> None:
    """Add to the cells of a table that has each cell once. Columns that it lacks add nothing."""
    change.add.update(_vectors(tallies))
    _note_regions(change, tallies)


def correct(
    change: Change,
    tallies: pl.DataFrame,
    ranges: Sequence[Range],
    entries: Sequence[dict[str, bytes]],
) -> None:
    """Add what turns the `entries` that were read from some ranges into these tallies."""
    wanted = dict(_vectors(tallies))
    for where, found in zip(ranges, entries, strict=True):
        for key, stored in found.items():
            address = where.collection, key
            if (vector := wanted.pop(address, b"")) != stored:
                negated = -np.frombuffer(stored, SUM_TYPE)
                change.add[address] = add_vectors(vector, negated.tobytes())
    change.add |= wanted
    _note_regions(change, tallies)


def _vectors(tallies: pl.DataFrame) -> Iterator[tuple[Address, bytes]]:
    amounts = [pl.col(name) if name in tallies else pl.lit(0).alias(name) for name in TALLY]
    hour = pl.col("hour").cast(pl.String).str.zfill(2)
    for some in tallies.iter_slices(_SLICE_CELLS):
        vectors = some.with_columns(amounts).select(TALLY).fill_null(0).to_numpy(order="c")
        addresses = some.select(
            collection=pl.when(hour.is_null())
            .then(pl.format("days/{}/{}", "series", "region"))
            .otherwise(pl.format("hours/{}", "series")),
            key=pl.concat_str(
                pl.col("day").cast(pl.String), hour, separator="T", ignore_nulls=True
            ),
        )
        yield from zip(addresses.iter_rows(), _trimmed(vectors), strict=True)


def _note_regions(change: Change, tallies: pl.DataFrame) -> None:
    for series, region in tallies.select("series", "region").unique().iter_rows():
        change.put[f"regions/{series}", region] = b"1"


def _trimmed(vectors: NDArray[np.int64]) -> list[bytes]:
    """Each row without the zeros at its end, which are most of it where there are no attitudes."""
    data = vectors.astype(SUM_TYPE, copy=False).tobytes()
    sizes = ((vectors != 0) * np.arange(1, len(TALLY) + 1, dtype=np.uint8)).max(axis=1)
    starts = np.arange(len(vectors)) * _VECTOR_BYTES
    ends = starts + sizes.astype(np.int64) * SUM_TYPE.itemsize
    return [data[start:end] for start, end in zip(starts.tolist(), ends.tolist(), strict=True)]


def regions(store: Store, series: str) -> list[str]:
    """The total, then each region that has had a post."""
    return [ALL_REGIONS, *sorted(store.read(Range(f"regions/{series}"))[0].keys() - {ALL_REGIONS})]


def day_range(series: str, region: str, first: date = date.min, last: date = date.max) -> Range:
    """The daily tallies of one region."""
    return Range(f"days/{series}/{region}", first.isoformat(), last.isoformat())


def hour_range(series: str, first: date = date.min, last: date = date.max) -> Range:
    """The hourly tallies, which are kept for the total only."""
    return Range(f"hours/{series}", first.isoformat(), f"{last.isoformat()}T24")


def read(store: Store, ranges: Sequence[Range]) -> pl.DataFrame:
    """The cells in some of these ranges, with their tallies."""
    entries = store.read(*ranges)
    names = pl.Series([wanted.collection for wanted in ranges], dtype=pl.String)
    owners = names.str.splitn("/", 3).struct.rename_fields(["grain", "series", "region"])
    counts = np.array([len(found) for found in entries], np.int64)
    keys = pl.Series(list(chain.from_iterable(entries)), dtype=pl.String)
    stored = list(chain.from_iterable(found.values() for found in entries))
    sizes = np.fromiter(map(len, stored), np.int64, len(stored)) // SUM_TYPE.itemsize
    vectors = np.zeros((len(stored), len(TALLY)), SUM_TYPE)
    vectors[np.arange(len(TALLY)) < sizes[:, None]] = np.frombuffer(b"".join(stored), SUM_TYPE)
    cells = owners.struct.unnest()[np.arange(len(ranges)).repeat(counts)].with_columns(
        pl.col("region").fill_null(ALL_REGIONS),
        day=keys.str.head(10).str.to_date("%Y-%m-%d"),
        hour=keys.str.slice(11).cast(pl.Int8, strict=False),
    )
    return cells.select(CELL).hstack(pl.from_numpy(vectors, TALLY, orient="row"))


def drop(store: Store, series: str) -> None:
    """Delete all of a series."""
    ranges = [day_range(series, region) for region in regions(store, series)]
    for wanted in [*ranges, hour_range(series), Range(f"regions/{series}")]:
        store.apply(Change(put={(wanted.collection, key): None for key in store.read(wanted)[0]}))


def mark_unsettled(change: Change, days: Iterable[date], times: int = 1) -> None:
    """Count a change to these local days. Settling takes off the changes that it saw."""
    for day in days:
        change.count((_UNSETTLED, day.isoformat()), times)


def unsettled(store: Store) -> dict[date, int]:
    """The days that have changed since they were settled, and how often."""
    entries = store.read(Range(_UNSETTLED))[0]
    return {date.fromisoformat(day): from_vector(count)[0] for day, count in entries.items()}
