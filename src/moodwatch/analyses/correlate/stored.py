"""The outside series that were added on the dashboard, by the name of their file."""

import polars as pl

from moodwatch.storage.records import to_parquet
from moodwatch.storage.store import Change, Range, Store

_SERIES = "correlate/series"


def load(store: Store) -> dict[str, pl.DataFrame]:
    """Each file's `day`, `region` and numeric columns."""
    return {name: pl.read_parquet(data) for name, data in store.read(Range(_SERIES))[0].items()}


def save(store: Store, name: str, table: pl.DataFrame | None) -> None:
    """Add or replace a file's series; None removes them."""
    store.apply(Change(put={(_SERIES, name): None if table is None else to_parquet(table)}))
