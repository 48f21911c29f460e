"""The user's own columns, which the archive keeps with each post as a JSON object."""

import json
from collections.abc import Collection, Sequence

import polars as pl

from moodwatch.storage.archive import Snapshot


def carried_names(snapshot: Snapshot, until: Collection[str] = ()) -> list[str]:
    """The names of the carried columns. The search stops once it has all of those in `until`."""
    names: set[str] = set()
    for part in snapshot.parts():
        names.update(*map(json.loads, part.read(["carried"])["carried"].drop_nulls().unique()))
        if until and names.issuperset(until):
            break
    return sorted(names)


def carried_columns(carried: pl.Series, names: Sequence[str]) -> list[pl.Series]:
    """Some of the columns, as texts. Posts share few objects, so each is decoded once."""
    distinct = carried.fill_null("{}").unique()
    places = carried.fill_null("{}").cast(pl.Enum(distinct)).to_physical()
    objects = [json.loads(text) for text in distinct]
    return [
        pl.Series(name, [found.get(name) for found in objects], pl.String).gather(places)
        for name in names
    ]
