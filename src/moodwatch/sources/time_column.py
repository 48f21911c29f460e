"""Which column says when a post was made."""

import re
from collections.abc import Callable, Sequence
from datetime import timedelta

import polars as pl

from moodwatch.sources.evidence import Column, Precision
from moodwatch.sources.names import is_elsewhere
from moodwatch.sources.times import ONLY_CLOCK, DateOrder, parse_times

_ZONES_APART = timedelta(hours=39)  # The most that a local day and an instant in it can differ.


def pick_time(
    named: Sequence[Column], usual: Sequence[Column], others: Sequence[Column]
) -> dict[str, Column]:
    """The columns for `time` and `date`.

    `named` are those whose names suggest a time, the likeliest first; the `usual` among them leave
    no doubt. One of the `others` is taken only if nothing else could be the time.
    """
    dated = [column for column in named if column.precision]
    if not dated:
        lone = [
            column for column in others if not is_elsewhere(column.name) and holds_times(column)
        ]
        if len(lone) != 1 or any(column.values for column in usual):
            fallback = [*usual, *(column for column in named if not column.values)]
            return {"time": fallback[0]} if fallback else {}
        dated, named = lone, [*named, *filter(_is_time_of_day, others)]
    first = dated[0]
    finer = [own for own in dated if own.precision > first.precision and _agree(own, first)]
    best = max([first, *finer], key=lambda column: column.precision)
    if best.precision == Precision.DAY or best.mostly(lambda value: value.endswith("00:00:00")):
        for column in named:
            if not column.precision and column.mostly(re.compile(ONLY_CLOCK).match):
                return {"date": best, "time": column}
    spare = [column for column in dated if column is not best and column in usual]
    if spare and len(best.values) < len(best.cells):  # A row with no time may still have a date.
        return {"time": best, "date": spare[0]}
    return {"time": best}


def holds_times(column: Column) -> bool:
    """Whether its values make it a time. A number could be anything, unless its name helps."""
    is_named = re.search("time|date|epoch|utc|_at$|_ts$", column.name, re.IGNORECASE)
    return bool(is_named or not column.is_numeric) and bool(column.precision)


def _is_time_of_day(column: Column) -> bool:
    is_length = re.search("dur|length", column.name, re.IGNORECASE)
    return not is_length and all(re.match(r"([01]\d|2[0-3]):\d\d", own) for own in column.values)


def _agree(one: Column, other: Column) -> bool:
    """Whether two columns give the same times, in whatever zone and order of day and month."""
    pairs = [pair for pair in zip(one.cells, other.cells, strict=False) if all(pair)][:5]
    written = pl.Series([cell for pair in pairs for cell in pair], dtype=pl.String)
    orders: list[Callable[[], DateOrder]] = [lambda: "dmy", lambda: "mdy"]
    readings = (parse_times(written, "UTC", order).values for order in orders)
    return any(
        2 * ((times[::2] - times[1::2]).abs() < _ZONES_APART).sum() > len(pairs)
        for times in readings
    )
