"""Superdiversity results: the job's rolling windows, and the last study that a user asked for."""

from collections.abc import Iterable
from datetime import date
from typing import Literal

import polars as pl
from msgspec import Struct

from moodwatch.analyses import Gauge
from moodwatch.index.tally import ALL_REGIONS
from moodwatch.storage.records import Records, as_table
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


Outcome = tuple[Result, pl.DataFrame | None]  # With the valences behind its figure.
_Word = tuple[str, float, float, int]

_WORD_SCHEMA = {"word": pl.String, "valence": pl.Float64, "standard": pl.Float64, "posts": pl.Int64}


def save_window(store: Store, outcomes: Iterable[Outcome]) -> None:
    """Add some regions of the job's latest window. Only figures enter the history."""
    change = Change()
    for result, words in outcomes:
        key, is_measured = _key(result.region, result.last_day), result.si is not None
        _history(result.definition).put(change, key, result if is_measured else None)
        _results("job").put(change, result.region, result)
        _words("job").put(change, result.region, _commonest(words))
    store.apply(change)


def save_study(store: Store, outcomes: Iterable[Outcome]) -> None:
    """Keep every region and period of a study, in place of the last one."""
    change = Change()
    for records in (_results("command"), _words("command")):
        change.put |= {(records.collection, key): None for key in records.all(store)}
    for result, words in outcomes:
        key = _key(result.region, result.last_day)
        _results("command").put(change, key, result)
        _words("command").put(change, key, _commonest(words))
    store.apply(change)


def regions(store: Store) -> list[str]:
    """The regions that the job has a result for."""
    return list(_results("job").all(store))


def latest(store: Store, origin: Origin) -> list[Result]:
    """A study's results, or the job's latest for each region, the newest last.

    Regions that still wait to be measured under a new definition are left out.
    """
    results = sorted(_results(origin).all(store).values(), key=lambda result: result.computed)
    return [result for result in results if result.definition == results[-1].definition]


def all_periods(store: Store, origin: Origin) -> pl.DataFrame:
    """`latest`, with the earlier figures that can be compared with it, in order of period."""
    results = latest(store, origin)
    if results and (origin == "job" or _is_by_region(store)):
        results = [*_history(results[0].definition).all(store).values(), *results]
    table = as_table(Result, results).unique(["region", "last_day"], keep="last")
    return table.sort(
        "last_day", "si", "posts", "region", descending=[False, True, True, False], nulls_last=True
    )


def valences(store: Store, origin: Origin, region: str, last_day: date | None) -> pl.DataFrame:
    """`word, valence, standard, posts` behind a figure, commonest first.

    Of the job's windows, only the latest keeps them.
    """
    rows = _words(origin).get(store, _key(region, last_day))
    if (newest := _results(origin).get(store, region)) and newest.last_day == last_day:
        rows = _words(origin).get(store, region)
    return pl.DataFrame(rows or [], _WORD_SCHEMA, orient="row")


def gauges(store: Store) -> list[Gauge]:
    """For `/metrics`: the job's latest figures, or with none, the study's latest."""
    table = as_table(Result, latest(store, "job")).drop_nulls("si")
    if table.is_empty():
        table = as_table(Result, latest(store, "command")).drop_nulls("si")
        table = table.filter(pl.col("last_day").eq_missing(pl.max("last_day")))
    values = dict(table.top_k(_MOST_GAUGES, by="posts")["region", "si"].rows())
    return [("superdiversity", "The latest superdiversity index.", "region", values)]


def _is_by_region(store: Store) -> bool:
    """Whether the study was stored as the job's results are, which was so until 0.2.0."""
    return _results("command").get(store, ALL_REGIONS) is not None


def _key(region: str, last_day: date | None) -> str:
    return f"{region}\t{last_day}"


def _commonest(words: pl.DataFrame | None) -> list[_Word] | None:
    if words is None:
        return None
    tested = words.drop_nulls("standard").sort("posts", "word").tail(_KEPT_WORDS).reverse()
    return tested.select(list(_WORD_SCHEMA)).with_columns(pl.col(pl.Float64).round(3)).rows()


def _results(origin: Origin) -> Records[Result]:
    return Records(f"superdiversity/{origin}/latest", Result)


def _words(origin: Origin) -> Records[list[_Word]]:
    return Records(f"superdiversity/{origin}/words", list[_Word])


def _history(definition: str) -> Records[Result]:
    return Records(f"superdiversity/history/{definition}", Result)
