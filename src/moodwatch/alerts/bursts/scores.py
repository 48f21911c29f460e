"""How unusual each window of a series is, judged on the hours before it."""

from collections.abc import Iterator
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from moodwatch.alerts.bursts.series import (
    DAY,
    HOUR,
    MINUTE,
    Floats,
    Ints,
    Series,
    before,
    window_sums,
)
from moodwatch.alerts.bursts.usual import usual_counts, usual_levels

WINDOWS = (5 * MINUTE, 15 * MINUTE, HOUR, 3 * HOUR)
MONTH_DAYS = 28
# All that a score and its limit depend on: the limit's month, the spread's week, and three more.
HISTORY_DAYS = MONTH_DAYS + 7 + 22
_LOOKS_A_DAY = 600  # The windows that end each minute are about this many independent chances.
_NOISE_SHARE = 0.05  # Of the budget, for plain noise. The rest is for series that are wilder.
_CLIP = 3.0  # A burst widens the spread no more than a score of this size.


class Windows(NamedTuple):
    """The windows of one length that end with each step."""

    length: int
    firsts: Ints
    observed: Floats
    expected: Floats
    score: Floats  # Signed; NaN where there is too little to go by.
    matters: NDArray[np.bool_]  # Whether it is large enough to tell anyone of.


def score_counts(series: Series) -> Iterator[Windows]:
    """Score the counts. One matters at twice the usual, and ten more."""
    hourly = usual_counts(series)
    so_far = np.r_[0, np.cumsum(np.nan_to_num(hourly))]
    until = np.interp(series.ends, series.edges, so_far)
    for length in _lengths(series):
        firsts, starts = series.firsts(length), series.ends - length
        observed = window_sums(series.counts, firsts)
        is_known = np.isfinite(hourly)[((starts - series.edges[0]) // HOUR).clip(0)]
        expected = np.where(is_known, until - np.interp(starts, series.edges, so_far), np.nan)
        score = _deviance(observed, expected)
        score /= np.fmax(1, _spread(series, score, 1.0))
        matters = (observed >= 2 * expected) & (observed >= expected + 10)
        yield Windows(length, firsts, observed, expected, score, matters)


def score_levels(
    series: Series, spread: float | None = None, least_shift: float = 0, least_weight: float = 1
) -> Iterator[Windows]:
    """Score the levels. `spread` is how much one unit of weight varies, if that is known."""
    usual, evidence = (hourly[series.hours] for hourly in usual_levels(series, spread is not None))
    is_known = np.isfinite(usual)
    for length in _lengths(series):
        firsts = series.firsts(length)
        weight = window_sums(series.weights * is_known, firsts)
        weight = np.where(weight >= least_weight, weight, np.nan)
        observed = window_sums(series.signed * is_known, firsts) / weight
        expected = window_sums(series.weights * np.nan_to_num(usual), firsts) / weight
        score = (observed - expected) / np.sqrt(1 / weight + 1 / evidence)
        if spread is None:
            floor = np.abs(expected) / 100 + 1e-12  # A flat series may step a little.
            score /= np.maximum(floor, _spread(series, score, None))
        else:
            score /= spread * np.fmax(1, _spread(series, score / spread, 1.0))
        matters = np.abs(observed - expected) >= least_shift
        yield Windows(length, firsts, observed, expected, score, matters)


def limits(series: Series, strongest: Floats, per_month: float) -> Floats:
    """The score that each step must pass for a series to have at most this many bursts a month.

    It is what noise alone would seldom reach or, in a series that is wilder than noise, what
    its own `strongest` scores reached so often in the last four weeks.
    """
    chance = per_month / 30 / min(_LOOKS_A_DAY, DAY / series.step) / 2 * _NOISE_SHARE
    of_noise = -NormalDist().inv_cdf(min(chance, 0.25))
    days = series.hours // 24
    peaks = np.zeros(MONTH_DAYS + days[-1] + 1)
    np.fmax.at(peaks, days + MONTH_DAYS, strongest)
    months = -np.sort(-sliding_window_view(peaks, MONTH_DAYS)[:-1], axis=1)
    known = np.minimum(np.arange(len(months)), MONTH_DAYS)
    ranks = np.clip(np.round(per_month * known / 30) - 1, 1, MONTH_DAYS - 1).astype(np.int64)
    rows = np.arange(len(months))
    reached = months[rows, ranks] * min(1, per_month / 2) ** -0.5
    # A few great events must not hide the next one, so the weekly peak bounds it too.
    extrapolated = months[rows, np.maximum(known // 4, 1)] * np.sqrt(16 / per_month)
    return np.maximum(of_noise, np.minimum(reached, extrapolated))[days]


def _lengths(series: Series) -> list[int]:
    return sorted({-(-length // series.step) * series.step for length in WINDOWS})


def _deviance(observed: Floats, expected: Floats) -> Floats:
    """The signed root of the Poisson deviance, which is about standard normal."""
    count, mean = observed.clip(1e-9), expected.clip(1e-3)
    half = count * np.log(count / mean) - count + mean
    return np.array(np.sign(count - mean) * np.sqrt(2 * half.clip(0)))


def _spread(series: Series, scores: Floats, prior: float | None) -> Floats:
    """The root mean square of the scores in the week before each step, bursts aside."""
    is_known = np.isfinite(scores)
    steps = series.by_hour(is_known.astype(np.float64))
    squares = series.by_hour(np.where(is_known, scores, 0) ** 2) / np.maximum(steps, 1)
    hours = before(steps > 0, 7 * 24, 3)
    if prior is None:
        return np.sqrt(before(squares, 7 * 24, 3) / np.where(hours >= 3, hours, np.nan))[
            series.hours
        ]
    total = before(np.minimum(squares, _CLIP**2), 7 * 24, 3)
    return np.sqrt((total + 6 * prior**2) / (hours + 6))[series.hours]
