"""The stored results of the Superdiversity Index."""

from datetime import date
from typing import Annotated

import polars as pl
from msgspec import Struct

from moodwatch.analyses.superdiversity import stored
from moodwatch.index.tally import ALL_REGIONS
from moodwatch.interface.answers import Number, Routes, columns
from moodwatch.interface.site import Here, Name

routes = Routes("Superdiversity")

Results = Annotated[
    pl.DataFrame,
    columns(
        region=str,
        posts=int,
        si=Number,
        si_low=Number,
        si_high=Number,
        words=int | None,
        rate=Number,
        reason=str | None,
        last_day=date | None,
        lexicon=str,
    ),
]


class Superdiversity(Struct):
    """Each region has a figure or a `reason`. `agreement` correlates them with the outside rate."""

    regions: Results
    agreement: Annotated[pl.DataFrame, columns(r=Number, r_low=Number, r_high=Number)]


class Community(Struct):
    """One region's figures by period, and the words behind the latest."""

    history: Results
    valences: Annotated[pl.DataFrame, columns(word=str, valence=float, standard=float, posts=int)]


@routes.get("/superdiversity")
def superdiversity(site: Here) -> Superdiversity:
    """Each region's latest figure."""
    from moodwatch.analyses.superdiversity.method.checks import correlations  # Slow to import.

    latest = stored.latest(site.workspace.store)
    rated = latest.filter(pl.col("region") != ALL_REGIONS).drop_nulls(["si", "rate"])
    return Superdiversity(latest, rated if rated.is_empty() else correlations(rated, ["si"]))


@routes.get("/superdiversity/region")
def community(site: Here, region: Name = ALL_REGIONS) -> Community:
    """One region over time, and its modelled valences beside the standard ones."""
    store = site.workspace.store
    return Community(stored.history(store, region), stored.valences(store, region))
