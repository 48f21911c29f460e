"""The tallies of days whose posts retention has removed, in a form that checkpoints hold."""

from datetime import date

import polars as pl

from moodwatch.index.days import DAY
from moodwatch.storage import tallies
from moodwatch.storage.definitions import Definitions
from moodwatch.storage.records import Tables
from moodwatch.storage.store import Change, Range, Store

_FINAL = Tables("final-days")  # By the day before which they end, and series.


def keep(store: Store, change: Change, definitions: Definitions, first: date, end: date) -> None:
    """Add to a change a copy of the tallies from `first` until `end`, which are now final."""
    for series in _in_use(definitions):
        ranges = [
            tallies.day_range(series, region, first, end - DAY)
            for region in tallies.regions(store, series)
        ]
        cells = tallies.read(store, [*ranges, tallies.hour_range(series, first, end - DAY)])
        if cells.height:
            _FINAL.put(change, f"{end}/{series}", cells)


def restore(store: Store, definitions: Definitions) -> None:
    """Put the copies back into a store that has no tallies."""
    in_use = _in_use(definitions)
    for key, data in store.read(Range(_FINAL.collection))[0].items():
        if key.partition("/")[2] in in_use:
            tallies.add(change := Change(), pl.read_parquet(data))
            store.apply(change)


def _in_use(definitions: Definitions) -> set[str]:
    return {part.series for topic in definitions.topics.values() for part in topic.lineage}
