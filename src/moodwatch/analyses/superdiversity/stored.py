"""Superdiversity results: each region's latest, its history, and its modelled valences."""

from collections.abc import Iterable, Mapping
from datetime import date
from typing import Literal

import polars as pl
from msgspec import Struct
from msgspec.structs import astuple

from moodwatch.analyses import Gauge
from moodwatch.storage.records import Records
from moodwatch.storage.store import Change, Store

Origin = Literal["job", "command"]
_KEPT_WORDS = 1500  # Of a region: the commonest.
_MOST_GAUGES = 200  # Regions' names come from the posts, so there may be any number.


class Result(Struct, frozen=True):
    """One region in one period. It has either figures or a `reason`."""

    region: str
    posts: int
    si: float | None = None
    si_low: float | None = None
    si_high: float | None = None
    words: int | None = None
    sample: int | None = None
    authors: int | None = None
    r: float | None = None
    rate: float | None = None
    reason: str | None = None
    first_day: date | None = None
    last_day: date | None = None
    method: str = ""
    language: str = ""
    lexicon: str = ""
    definition: str = ""  # Figures can be compared when this is the same.
    computed: float = 0  # In seconds since 1970.


_SCHEMA = (
    dict.fromkeys(Result.__struct_fields__, pl.String)
    | dict.fromkeys(("posts", "words", "sample", "authors"), pl.Int64)
    | dict.fromkeys(("si", "si_low", "si_high", "r", "rate", "computed"), pl.Float64)
    | dict.fromkeys(("first_day", "last_day"), pl.Date)
)
_WORD_SCHEMA = {"word": pl.String, "valence": pl.Float64, "standard": pl.Float64, "posts": pl.Int64}


def to_table(results: Iterable[Result]) -> pl.DataFrame:
    """Results as rows."""
    return pl.DataFrame([astuple(result) for result in results], _SCHEMA, orient="row")


def save(
    store: Store, origin: Origin, results: Iterable[Result], words: Mapping[str, pl.DataFrame]
) -> None:
    """Keep results, given in order of period, with the valences behind each region's last one.

    The job adds regions one at a time; a command replaces what the last command left.
    """
    change = Change()
    for region in regions(store, origin) if origin == "command" else ():
        _latest(origin).put(change, region, None)
        _words(origin).put(change, region, None)
    for result in results:
        is_measured = result.si is not None
        key = f"{result.region}\t{result.last_day}"
        _history(result.definition).put(change, key, result if is_measured else None)
        _latest(origin).put(change, result.region, result)
        _words(origin).put(change, result.region, None)
    for region, table in words.items():
        tested = table.drop_nulls("standard").sort("posts", "word").tail(_KEPT_WORDS).reverse()
        rows = tested.select(list(_WORD_SCHEMA)).with_columns(pl.col(pl.Float64).round(3)).rows()
        _words(origin).put(change, region, rows)
    store.apply(change)


def regions(store: Store, origin: Origin) -> list[str]:
    """The regions that have a result."""
    return list(_latest(origin).all(store))


def latest(store: Store) -> pl.DataFrame:
    """Each region's latest result, highest SI first and refusals last; empty if there is none."""
    return to_table(_shown(store)[1]).sort("si", "posts", descending=True, nulls_last=True)


def gauges(store: Store) -> list[Gauge]:
    """The latest figures, for `/metrics`."""
    values = dict(
        latest(store).drop_nulls("si").top_k(_MOST_GAUGES, by="posts")["region", "si"].rows()
    )
    return [("superdiversity", "The latest superdiversity index.", "region", values)]


def history(store: Store, region: str) -> pl.DataFrame:
    """A region's figures by period, as far back as they can be compared with the latest."""
    _, shown = _shown(store)
    if not shown:
        return to_table([])
    found = _history(shown[0].definition).all(store, f"{region}\t", f"{region}\n")
    return to_table(result for result in found.values() if result.region == region)


def valences(store: Store, region: str) -> pl.DataFrame:
    """`word, valence, standard, posts` behind a region's latest figure, commonest first."""
    rows = _words(_shown(store)[0]).get(store, region)
    return pl.DataFrame(rows or [], _WORD_SCHEMA, orient="row")


def _shown(store: Store) -> tuple[Origin, list[Result]]:
    """The job's results, unless it has no figure and a command has left some results."""
    by_job, by_command = _current(store, "job"), _current(store, "command")
    if by_command and all(result.si is None for result in by_job):
        return "command", by_command
    return "job", by_job


def _current(store: Store, origin: Origin) -> list[Result]:
    """Regions that still wait to be measured under a new definition are left out."""
    results = sorted(_latest(origin).all(store).values(), key=lambda result: result.computed)
    return [result for result in results if result.definition == results[-1].definition]


def _latest(origin: Origin) -> Records[Result]:
    return Records(f"superdiversity/{origin}/latest", Result)


def _words(origin: Origin) -> Records[list[tuple[str, float, float, int]]]:
    return Records(f"superdiversity/{origin}/words", list[tuple[str, float, float, int]])


def _history(definition: str) -> Records[Result]:
    return Records(f"superdiversity/history/{definition}", Result)
