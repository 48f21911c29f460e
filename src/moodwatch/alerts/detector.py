"""How unusual each day of a series is, judged on the days before it."""

from datetime import date
from statistics import NormalDist
from typing import Literal, NamedTuple

import numpy as np

from moodwatch.alerts.baseline import WARM_UP_DAYS, Baseline, Flags, Floats
from moodwatch.alerts.holidays import Holidays
from moodwatch.index.days import DAY

Kind = Literal["level", "count"]

_ODD = 2.5  # Days beyond this score, on one side, may be the start of a lasting shift...
_SHIFT_DAYS = 3  # ...and this many in a row are one.
_ANOMALOUS = 3.2  # A day beyond this score stays out of the baseline.
_RETURN_DAYS = 21  # For this long after a shift, going back to the old level is no news.


class Forecasts(NamedTuple):
    """Arrays shaped like the values. They are NaN until a series has a week of history."""

    expected: Floats
    score: Floats  # Signed, and standard normal on ordinary days.


def threshold(false_alerts_per_year: float, series: int = 1) -> float:
    """The score that this many ordinary series, all together, pass so often."""
    chance = min(false_alerts_per_year / 365.25 / max(series, 1), 1)
    return -NormalDist().inv_cdf(chance / 2)


def score_days(first: date, values: Floats, kind: Kind, errors: Floats | None = None) -> Forecasts:
    """Score a row of consecutive days for each series. NaN is a day that was not observed.

    `errors` are the standard errors of levels; counts bring their own.
    """
    scaled = np.log(values + 0.5) if kind == "count" else values
    sampling = np.zeros_like(values) if errors is None else errors**2
    detector, floors = _Detector(len(values), kind), _least_noise(scaled, kind)
    result = np.full((2, *values.shape), np.nan)
    for number, today in enumerate(zip(scaled.T, sampling.T, floors.T, strict=True)):
        result[..., number] = detector.step(first + DAY * number, *today)
    expected, scores = result
    return Forecasts(np.exp(expected) if kind == "count" else expected, scores)


class _Detector:
    def __init__(self, series: int, kind: Kind) -> None:
        self._counts = kind == "count"
        self._baseline, self._holidays, self._shifts = Baseline(series), Holidays(), _Shifts(series)
        self._weekday_runs = np.zeros((7, series))

    def step(
        self, day: date, value: Floats, sampling: Floats, floor: Floats
    ) -> tuple[Floats, Floats]:
        """Forecast and score a day, then learn from it."""
        baseline, shifts = self._baseline, self._shifts
        baseline.advance(day.weekday())
        observed, ready = ~np.isnan(value), baseline.days >= WARM_UP_DAYS
        variance, freedom = baseline.spread(floor)

        def score_against(expected: Floats) -> Floats:
            own = _count_variance(value, expected) if self._counts else sampling
            score = _normal((value - expected) / np.sqrt(variance + own), freedom)
            return np.where(ready, score, np.nan)

        score = score_against(baseline.expected)
        if (odd := shifts.may_return(score)).any():
            back = odd & (np.abs(score_against(baseline.expected - shifts.last)) < _ODD)
            baseline.move(back, -shifts.last)
            shifts.forget(back)
            score = score_against(baseline.expected)
        ordinary = baseline.expected
        departure = value - ordinary
        holiday = np.nan_to_num(self._holidays.allowance(day, departure))
        self._holidays.remember(day, departure, score)
        usual = observed & ~(np.abs(score) > np.where(holiday != 0, _ODD, _ANOMALOUS))
        score = score_against(ordinary + holiday)

        shifted = shifts.follow(departure, score)
        baseline.move(shifted, shifts.last)
        weekly = self._recurs_weekly(day, score) & ~shifted
        baseline.move_weekday(weekly, departure)
        if self._counts:
            sampling = np.exp(-np.where(baseline.days > 0, ordinary, value))
        is_noise = observed & (usual | (holiday == 0))
        baseline.learn(value, sampling, floor, usual | shifted, is_noise)
        return np.where(ready, ordinary + holiday, np.nan), score

    def _recurs_weekly(self, day: date, score: Floats) -> Flags:
        """The series in which this weekday has now been odd, on one side, too often for chance."""
        run = self._weekday_runs[day.weekday()]
        run[:] = _extended(run, score)
        recurs: Flags = np.abs(run) >= _SHIFT_DAYS
        run[recurs] = 0
        return recurs


def _extended(run: Floats, score: Floats) -> Floats:
    """A signed count of odd days in a row, after one more. An unobserved day leaves it as it is."""
    side = np.where(np.abs(score) > _ODD, np.sign(score), 0)
    return np.where(np.isnan(score) | (side * run > 0), run + side, side)


class _Shifts:
    """Runs of odd days, and the last lasting shift of each series."""

    def __init__(self, series: int) -> None:
        self._run, self._total, self.last = np.zeros((3, series))
        self._age = np.full(series, np.inf)

    def follow(self, departure: Floats, score: Floats) -> Flags:
        """The series whose run has today become a shift."""
        run = _extended(self._run, score)
        earlier = np.where(run * self._run > 0, self._total, 0)
        self._run, self._total = run, earlier + np.where(np.abs(score) > _ODD, departure, 0)
        shifted: Flags = np.abs(self._run) >= _SHIFT_DAYS
        self.last = np.where(shifted, self._total / _SHIFT_DAYS, self.last)
        self._age = np.where(shifted, 0, self._age + 1)
        self._run[shifted] = self._total[shifted] = 0
        return shifted

    def may_return(self, score: Floats) -> Flags:
        """The series that have shifted lately, and are odd today."""
        return (self._age < _RETURN_DAYS) & (np.abs(score) > _ODD)

    def forget(self, series: Flags) -> None:
        self._age[series] = np.inf


def _normal(ratio: Floats, freedom: Floats) -> Floats:
    """The normal score that is as unlikely as a value of Student's t (Wallace's approximation)."""
    return np.sign(ratio) * np.sqrt((freedom - 0.5) * np.log1p(ratio**2 / freedom))


def _count_variance(scaled: Floats, expected: Floats) -> Floats:
    """The variance, on the log scale, that gives a count its Poisson deviance as its score."""
    count, mean = np.exp(scaled) - 0.5, np.exp(expected)
    corrected = np.maximum(count, 0.15)  # So that a zero gets about its true chance.
    deviance = 2 * (corrected * np.log(corrected / mean) - corrected + mean)
    return np.where(
        deviance > 1e-6, (scaled - expected) ** 2 / np.maximum(deviance, 1e-6), 1 / mean
    )


def _least_noise(values: Floats, kind: Kind) -> Floats:
    """A floor for the variance, so that the smallest step after a flat run is no alert.

    It is set by the smallest step seen before each day or, if smaller, by 5% of the value.
    """
    if kind == "count":
        return np.full_like(values, 1e-12)
    steps = np.fmin(np.abs(np.diff(values, axis=1, prepend=np.nan)), np.inf)
    candidates = np.fmin(
        np.where(steps > 0, steps, np.inf), np.where(values != 0, np.abs(values) / 20, np.inf)
    )
    so_far = np.minimum.accumulate(candidates, axis=1)
    before = np.column_stack([np.full(len(values), np.inf), so_far[:, :-1]])
    return np.where(np.isinf(before), 1e-24, np.maximum(before**2 / 4, 1e-24))[:, : values.shape[1]]
