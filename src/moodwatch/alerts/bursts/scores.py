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
    known_or_zero,
    sums_before,
    window_sums,
)
from moodwatch.alerts.bursts.usual import USUAL_DAYS, mean_before, usual_counts, usual_levels

WINDOWS = (5 * MINUTE, 15 * MINUTE, HOUR, 3 * HOUR)
MONTH_DAYS = 28
# All that a score and its limit depend on: the limit's month and the spread's week, too.
HISTORY_DAYS = MONTH_DAYS + 7 + USUAL_DAYS
_LOOKS_A_DAY = 600  # The windows that end each minute are about this many independent chances.
_NOISE_SHARE = 0.05  # Of the budget, for plain noise. The rest is for series that are wilder.
_VOTE_SPREAD = 0.9  # Not every post is at an end of the scale.
_LEAST_MOOD_SHIFT, _LEAST_MOOD_WEIGHT = 20.0, 12.0
_SKIPPED_HOURS = 3  # The last hours may hold the start of the burst.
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
    so_far = sums_before(hourly)
    until = np.interp(series.ends, series.edges, so_far)
    for length in _lengths(series):
        firsts, starts = series.firsts(length), series.ends - length
        observed = window_sums(series.counts, firsts)
        is_known = np.isfinite(hourly)[((starts - series.edges[0]) // HOUR).clip(0)]
        expected = np.where(is_known, until - np.interp(starts, series.edges, so_far), np.nan)
        score = _deviance(observed, expected)
        score /= np.fmax(1, _spread(series, score))
        matters = (observed >= 2 * expected) & (observed >= expected + 10)
        yield Windows(length, firsts, observed, expected, score, matters)


def score_moods(series: Series) -> Iterator[Windows]:
    """Score a mood from -100 to 100. One matters at 20 points from the usual, from about 20 posts.

    Posts are taken as votes for either end of the scale, so a few that agree are no surprise.
    """
    fortnight = mean_before(series, 14 * 24)[series.hours]
    for length, firsts, observed, lately, size in _levels(series, _LEAST_MOOD_WEIGHT, True):
        # The return to normal after an odd day is no news, so anything between the two is usual.
        expected = observed.clip(np.minimum(lately, fortnight), np.maximum(lately, fortnight))
        halves = [
            ((100 + side * observed) / 200, (100 + side * expected) / 200) for side in (1, -1)
        ]
        squares = sum(
            _deviance(size * seen, size * usual.clip(0.02)) ** 2 for seen, usual in halves
        )
        score = np.sign(observed - expected) * np.sqrt(squares) / _VOTE_SPREAD
        score /= np.fmax(1, _spread(series, score))
        matters = np.abs(observed - expected) >= _LEAST_MOOD_SHIFT
        yield Windows(length, firsts, observed, expected, score, matters)


def score_levels(series: Series) -> Iterator[Windows]:
    """Score a level on any scale, by how much it has varied in the last week."""
    for length, firsts, observed, expected, size in _levels(series, 1, False):
        departure = (observed - expected) * np.sqrt(size)
        squares, hours = _hourly_squares(series, departure)
        variance = before(squares, 7 * 24, _SKIPPED_HOURS) / np.where(hours >= 3, hours, np.nan)
        # A few hours tell little of the spread, and a flat series may step by a hundredth.
        spread = (np.sqrt(variance) * (1 + (6 + 3 * length / HOUR) / hours.clip(1)))[series.hours]
        score = departure / np.maximum(spread, np.abs(expected) / 100 + 1e-12)
        yield Windows(length, firsts, observed, expected, score, np.isfinite(score))


def _levels(
    series: Series, least_weight: float, is_sampled: bool
) -> Iterator[tuple[int, Ints, Floats, Floats, Floats]]:
    """For each length: the windows' first steps, their levels, those expected, and the size of
    sample that tells these apart.
    """
    usual, evidence = (hourly[series.hours] for hourly in usual_levels(series, is_sampled))
    is_known = np.isfinite(usual)
    for length in _lengths(series):
        firsts = series.firsts(length)
        weight = window_sums(series.weights * is_known, firsts)
        weight = np.where(weight >= least_weight, weight, np.nan)
        observed = window_sums(series.signed * is_known, firsts) / weight
        expected = window_sums(series.weights * known_or_zero(usual), firsts) / weight
        yield length, firsts, observed, expected, 1 / (1 / weight + 1 / evidence)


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
    return np.array(np.maximum(of_noise, np.minimum(reached, extrapolated))[days])


def _lengths(series: Series) -> list[int]:
    return sorted({-(-length // series.step) * series.step for length in WINDOWS})


def _deviance(observed: Floats, expected: Floats) -> Floats:
    """The signed root of the Poisson deviance, which is about standard normal."""
    count, mean = observed.clip(1e-9), expected.clip(1e-3)
    half = count * np.log(count / mean) - count + mean
    return np.array(np.sign(count - mean) * np.sqrt(2 * half.clip(0)))


def _spread(series: Series, scores: Floats) -> Floats:
    """The root mean square of standard scores in the week before each step, bursts aside."""
    squares, hours = _hourly_squares(series, scores)
    total = before(np.minimum(squares, _CLIP**2), 7 * 24, _SKIPPED_HOURS)
    return np.array(np.sqrt((total + 6) / (hours + 6))[series.hours])


def _hourly_squares(series: Series, scores: Floats) -> tuple[Floats, Floats]:
    """Each hour's mean square, and how many hours of the week before it have one."""
    is_known = np.isfinite(scores)
    steps = series.by_hour(is_known.astype(np.float64))
    squares = series.by_hour(np.where(is_known, scores, 0) ** 2) / np.maximum(steps, 1)
    return squares, before(np.sign(steps), 7 * 24, _SKIPPED_HOURS)
