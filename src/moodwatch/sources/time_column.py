"""Which column says when a post was made."""

import re
from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import NamedTuple

import polars as pl

from moodwatch.sources.evidence import EMPTY_MARKERS, Column, Precision
from moodwatch.sources.names import is_elsewhere
from moodwatch.sources.times import ONLY_CLOCK, DateOrder, parse_times

_ZONES_APART = timedelta(hours=39)  # The most that a local day and an instant in it can differ.


class TimeColumns(NamedTuple):
    """The columns of a post's time."""

    time: Column | None
    date: Column | None = None  # The day of a clock, or what stands in for a missing time.
    rival: Column | None = None  # One that tells of another moment, and could be meant.


def pick_time(
    named: Sequence[Column],
    usual: Sequence[Column],
    others: Sequence[Column],
    author: Column | None,
) -> TimeColumns:
    """`named` are the columns whose names suggest a time, the likeliest first.

    The `usual` among them leave no doubt. One of the `others` is taken only if nothing else could
    be the time.
    """
    dated = [column for column in named if column.precision]
    if not dated:
        lone = [own for own in others if not is_elsewhere(own.name) and holds_times(own)]
        lone = lone or [own for own in others if own.name.startswith("updated") and own.precision]
        if len(lone) != 1 or any(column.values for column in usual):
            return TimeColumns(next((own for own in named if own in usual or not own.values), None))
        dated, named = lone, [*named, *filter(_is_time_of_day, others)]
    first = dated[0]
    rivals = [column for column in dated[1:] if not _agree(column, first)]
    # One that an author's posts all share is when the account was made, or the posts collected.
    if rivals and author and first.precision > Precision.DAY and first.follows(author, rivals[0]):
        return pick_time([own for own in named if own is not first], usual, others, author)
    alike, rival = [own for own in dated if own not in rivals], next(iter(rivals), None)
    best = max(alike, key=lambda column: column.precision)
    if best.precision == Precision.DAY or best.mostly(lambda value: value.endswith("00:00:00")):
        for column in named:
            if not column.precision and column.mostly(re.compile(ONLY_CLOCK).match):
                return TimeColumns(column, best, rival)
    has_gaps = len(best.values) < len(best.cells)
    spare = (column for column in alike if has_gaps and column is not best and column in usual)
    return TimeColumns(best, next(spare, None), rival)


def holds_times(column: Column) -> bool:
    """Whether its values make it a time. A number could be anything, unless its name helps."""
    is_named = re.search("time|date|epoch|utc|_at$|_ts$", column.name, re.IGNORECASE)
    return bool(is_named or not column.is_numeric) and bool(column.precision)


def _is_time_of_day(column: Column) -> bool:
    is_length = re.search("dur|length", column.name, re.IGNORECASE)
    return not is_length and all(re.match(r"([01]\d|2[0-3]):\d\d", own) for own in column.values)


def _agree(one: Column, other: Column) -> bool:
    """Whether two columns give the same times, in whatever zone and order of day and month."""
    rows = zip(one.cells, other.cells, strict=False)
    pairs = [pair for pair in rows if EMPTY_MARKERS.isdisjoint(pair)][:5]
    if all(first[:10] == second[:10] for first, second in pairs):
        return True
    written = pl.Series([cell for pair in pairs for cell in pair], dtype=pl.String)
    orders: list[Callable[[], DateOrder]] = [lambda: "dmy", lambda: "mdy"]
    readings = (parse_times(written, "UTC", order).values for order in orders)
    return any(
        2 * ((times[::2] - times[1::2]).abs() < _ZONES_APART).sum() > len(pairs)
        for times in readings
    )
