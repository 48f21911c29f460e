"""Which silences in a stream of rows are gaps in collection, and which are only quiet.

Files, pipes and other programs do not say when they were collecting. A silence is compared with
the same hours on the nearest days that have rows, and is a gap if nearly all of those were busy.
"""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from moodwatch.index.coverage import (
    NO_SPANS,
    Spans,
    in_order,
    seconds_between,
    seconds_until,
    without,
)
from moodwatch.index.days import QUARTER_HOUR

Integers = NDArray[np.int64]
Floats = NDArray[np.float64]

_NEAREST_DAYS = 14
_QUIET_QUANTILE = 0.25  # Low enough to be a weekend or a slow day.
_UNLIKELY_ROWS = 16  # A silence that should have had this many is a gap.
_AROUND_S = 2 * 3600
_FEWEST_WEEKS = 4  # To know that a weekday is usually empty.

_LONE_ROWS = 20
_LONE_SHARE = 0.005
LONE_DAYS = 366


def vouched(active: Spans, edges: Integers, rows: Integers, until: float = np.inf) -> Spans:
    """The time within some days that is no gap.

    `active` are the quarter hours that had rows. `edges` are the starts of the days and the end of
    the last, and `rows` a lower bound on each day's rows. Nothing after `until` is vouched for.
    """
    quarters = seconds_between(active, edges) / QUARTER_HOUR
    if not quarters.any():
        return NO_SPANS
    whole = np.array([[edges[0], min(edges[-1], max(until, active[-1, 1]))]], np.int64)
    silences, rows_a_day = without(whole, active), np.maximum(rows, quarters)
    weight = np.sqrt(rows_a_day / np.maximum(quarters, 1))
    # Most silences of a thin stream are too short to be gaps, however busy their time usually is.
    shortest_s = _UNLIKELY_ROWS / 2 / weight.max() * QUARTER_HOUR
    silences = silences[silences[:, 1] - silences[:, 0] >= shortest_s]
    if np.count_nonzero(quarters) < 2 or not len(silences):
        return whole
    pieces, silence = _split_at(edges, silences)
    day = np.searchsorted(edges, pieces[:, 0], side="right") - 1
    nearest = _nearest_with_rows(quarters)

    shifted = edges[nearest[day]][:, :, None] + (pieces - edges[day][:, None])[:, None, :]
    busy = _busy_quarters(active, np.minimum(shifted, edges[nearest[day] + 1][:, :, None]))
    # Where no quarter hour is empty, each stands for more rows, though they are spread unevenly.
    around = shifted + np.array([-_AROUND_S, _AROUND_S])
    is_dense = _busy_quarters(active, around) * QUARTER_HOUR >= np.diff(around)[:, :, 0]
    expected = _low(busy * np.where(is_dense, weight[nearest[day]], 1))
    is_whole_day = (pieces[:, 0] == edges[day]) & (pieces[:, 1] == edges[day + 1])
    expected[is_whole_day] = _of_empty_days(rows_a_day, nearest)[day[is_whole_day]]
    expected[_is_usually_empty(quarters)[day]] = 0

    # Less will do at either end, since a download is often cut at another zone's midnight.
    is_outer = (pieces[:, 0] == edges[0]) | (pieces[:, 1] == edges[-1])
    is_gap = np.bincount(silence, expected)[silence] >= _UNLIKELY_ROWS / (1 + is_outer)
    is_gap &= (expected >= 1) | (is_whole_day & (expected > 0))
    return without(whole, pieces[is_gap])


def lone_days(rows: Mapping[int, float], today: float) -> set[int]:
    """Of some numbered days with their rows, those that hold a few rows far from all the rest.

    Far is over a year, and further than the rest of the days reach. A day of the last year is
    never one of them, since a live source begins with a few rows.
    """
    days = np.array(sorted(rows), np.int64)
    if not len(days) or days[-1] - days[0] <= LONE_DAYS:
        return set()
    counts = np.array([rows[day] for day in days.tolist()])
    island = np.r_[0, np.cumsum(np.diff(days) > LONE_DAYS)]
    is_few = (np.bincount(island, counts) <= min(_LONE_ROWS, _LONE_SHARE * counts.sum()))[island]
    if is_few.all():
        return set()
    first, last = days[~is_few][[0, -1]]
    is_far = np.maximum(first - days, days - last) > max(LONE_DAYS, last - first)
    return set(days[is_few & is_far & (days < today - LONE_DAYS)].tolist())


def _busy_quarters(active: Spans, windows: Integers) -> Floats:
    """For each pair of a start and an end on the last axis, the quarter hours that had rows."""
    return np.diff(seconds_until(active, windows))[..., 0].round() / QUARTER_HOUR


def _split_at(edges: Integers, silences: Spans) -> tuple[Spans, Integers]:
    """The silences in pieces of at most a day, and the number of the silence that each is from."""
    moments = in_order(silences, edges)
    passed = np.searchsorted(silences.ravel(), moments[:-1], side="right")
    is_silent = passed % 2 == 1
    return np.column_stack([moments[:-1], moments[1:]])[is_silent], passed[is_silent] // 2


def _nearest_with_rows(quarters: Floats) -> Integers:
    """For each day, the numbers of the nearest other days that have rows."""
    with_rows = np.flatnonzero(quarters)
    count, has_rows = min(_NEAREST_DAYS, len(with_rows) - 1), quarters > 0
    place = np.searchsorted(with_rows, np.arange(len(quarters)))
    first = np.clip(place - count // 2, 0, len(with_rows) - count - has_rows)
    places = first[:, None] + np.arange(count)
    nearest: Integers = with_rows[places + (has_rows[:, None] & (places >= place[:, None]))]
    return nearest


def _of_empty_days(rows: Floats, nearest: Integers) -> Floats:
    """The rows that each day should have had. The nearest days were chosen for having one."""
    steps = np.diff(nearest, axis=1, prepend=nearest[:, :1] - 1)
    least: Floats = _QUIET_QUANTILE / np.median(steps, axis=1)
    return np.maximum(_low(rows[nearest]) - 1, least)


def _is_usually_empty(quarters: Floats) -> NDArray[np.bool_]:
    """The days of a weekday that seldom has rows, such as an office's Sundays."""
    weekday = np.arange(len(quarters)) % 7
    weeks = np.bincount(weekday, quarters > 0)
    is_seldom = (weeks <= _QUIET_QUANTILE * weeks.max()) & (weeks.max() >= _FEWEST_WEEKS)
    return np.array(is_seldom[weekday])


def _low(values: Floats) -> Floats:
    return np.sort(values, axis=1)[:, int(_QUIET_QUANTILE * (values.shape[1] - 1))]
