"""How unusual each day of a series is, judged on the days before it."""

from datetime import date
from statistics import NormalDist
from typing import Literal, NamedTuple

import numpy as np

from moodwatch.alerts.baseline import Baseline, Flags, Floats
from moodwatch.alerts.holidays import Holidays
from moodwatch.alerts.noise import CLIP, Noise
from moodwatch.index.days import DAY

Kind = Literal["level", "count"]

WARM_UP_DAYS = 7
_JUDGED_FROM = 3  # Days; before that, the noise is too little known to tell the filters apart.
_ODD = 2.5  # Days beyond this score, on one side, may be the start of a lasting shift...
_SHIFT_DAYS = 3  # ...and this many in a row are one.
_ANOMALOUS = 3.5  # A day beyond this score stays out of the baseline.
_RETURN_DAYS = 21  # For this long after a shift, going back to the old level is no news.


class Forecasts(NamedTuple):
    """Arrays shaped like the values. They are NaN until a series has a week of history."""

    expected: Floats
    score: Floats  # Signed, and standard normal on ordinary days.


def threshold(false_alerts_per_year: float, series: int = 1) -> float:
    """The score that this many ordinary series, all together, pass so often."""
    chance = min(false_alerts_per_year / 365.25 / max(series, 1), 1)
    return -NormalDist().inv_cdf(chance / 2)


def score_days(
    first: date,
    values: Floats,
    kind: Kind,
    errors: Floats | None = None,
    exposure: Floats | None = None,
) -> Forecasts:
    """Score a row of consecutive days for each series. NaN is a day that was not observed.

    `errors` are the standard errors of levels; counts bring their own. With an `exposure`, it is
    a count's ratio to that which is forecast.
    """
    if kind == "count":
        exposure = np.ones_like(values) if exposure is None else exposure
        scaled, sample = np.log((values + 0.5) / exposure), exposure
    else:
        scaled, sample = values, np.zeros_like(values) if errors is None else errors**2
    result = np.full((2, *values.shape), np.nan)
    if (rows := (~np.isnan(scaled)).sum(axis=1) >= WARM_UP_DAYS).any():
        scaled = _without_first_spike(scaled[rows], kind)
        detector = _Detector(len(scaled), kind)
        days = zip(scaled.T, sample[rows].T, _least_noise(scaled, kind).T, strict=True)
        for number, today in enumerate(days):
            result[:, rows, number] = detector.step(first + DAY * number, *today)
    expected, scores = result
    return Forecasts(np.exp(expected) * sample if kind == "count" else expected, scores)


def _without_first_spike(values: Floats, kind: Kind) -> Floats:
    """Nothing is known yet in the first week, so a spike then would pass for a weekday's effect.

    A day that lies far outside the other six is drawn in. A count may still drop once a week.
    """
    values, is_observed = values.copy(), ~np.isnan(values)
    is_first = is_observed & (is_observed.cumsum(axis=1) <= WARM_UP_DAYS)
    weeks = values[is_first].reshape(-1, WARM_UP_DAYS)
    ordered = np.sort(weeks, axis=1)
    lowest, low, high, highest = (ordered[:, [place]] for place in (0, 1, -2, -1))
    floor = -np.inf if kind == "count" else 2 * low - highest
    values[is_first] = weeks.clip(floor, 2 * high - lowest).ravel()
    return values


class _Detector:
    def __init__(self, series: int, kind: Kind) -> None:
        self._counts = kind == "count"
        self._baseline, self._noise = Baseline(series), Noise(series)
        self._holidays, self._shifts = Holidays(), _Shifts(series)
        self._weekday_runs = np.zeros((7, series))
        self._days = np.zeros(series)  # The days observed.

    def step(
        self, day: date, value: Floats, sample: Floats, floor: Floats
    ) -> tuple[Floats, Floats]:
        """Forecast and score a day, then learn from it.

        `sample` is a level's sampling variance, or a count's exposure.
        """
        baseline, shifts, observed = self._baseline, self._shifts, ~np.isnan(value)
        baseline.advance(day.weekday())
        baseline.start(observed & (self._days == 0), value)
        self._noise.estimate(floor)
        ordinary, doubt = baseline.expected, baseline.doubt * (self._days > 0)

        def score_against(expected: Floats) -> Floats:
            error, own = self._error(value, expected, sample, doubt)
            variance = self._noise.unsampled(doubt) + own
            score = _normal(error / np.sqrt(variance), self._noise.freedom(variance / (1 + doubt)))
            return np.where(self._days >= WARM_UP_DAYS, score, np.nan)

        score = score_against(ordinary)
        if (odd := (shifts.recent != 0) & (np.abs(score) > _ODD)).any():
            undone = _towards(value - ordinary, -shifts.recent)
            returned = odd & (np.abs(score_against(ordinary + undone)) < _ODD)
            baseline.move(returned, undone)
            shifts.recent[returned] += undone[returned]
            ordinary = baseline.expected
            score = score_against(ordinary)
        departure = value - ordinary
        holiday = np.nan_to_num(self._holidays.allowance(day, departure))
        self._holidays.remember(day, departure, score)
        usual = observed & ~(np.abs(score) > np.where(holiday != 0, _ODD, _ANOMALOUS))
        if holiday.any():
            score = score_against(ordinary + holiday)

        shifted, shift = shifts.follow(departure, score)
        baseline.move(shifted, shift)
        baseline.move(self._recurs_weekly(day, score) & ~shifted, departure, weekday_only=True)
        error, own = self._error(value, ordinary, sample, doubt)
        own = np.where(observed, own, 1)
        self._learn(usual | shifted, value, own, doubt)
        is_noise = observed & (self._days > 0) & (usual | (holiday == 0))
        self._noise.learn(is_noise, error, own, doubt)
        expected = np.where(self._days >= WARM_UP_DAYS, ordinary + holiday, np.nan)
        self._days += observed
        return expected, score

    def _error(
        self, value: Floats, expected: Floats, sample: Floats, doubt: Floats
    ) -> tuple[Floats, Floats]:
        """A day's departure from a forecast, on a scale where it is normal; and its variance
        from sampling.
        """
        if not self._counts:
            return value - expected, sample
        mean = (np.exp(expected) * sample).clip(1e-3)
        dispersion = np.maximum(self._noise.unsampled(doubt), 1e-6)
        residual = deviance_residual(np.exp(value) * sample - 0.5, mean, dispersion)
        return residual * np.sqrt(dispersion + 1 / mean), 1 / mean

    def _learn(self, series: Flags, value: Floats, sampling: Floats, doubt: Floats) -> None:
        """Until there is some evidence on the noise, every day is taken as a usual one."""
        noise, is_young = self._noise, self._days < WARM_UP_DAYS
        variance = noise.unsampled(doubt) + sampling
        limit = CLIP * np.sqrt(variance)
        self._baseline.judge(series & (self._days >= _JUDGED_FROM), value, variance, limit)
        relative = ((noise.excess + sampling) / noise.usual).clip(0.05)
        self._baseline.learn(
            series, value, np.where(is_young, 1, relative), np.where(is_young, np.inf, limit)
        )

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


def _towards(departure: Floats, bound: Floats) -> Floats:
    """As much of a departure as lies between nothing and a bound."""
    return departure.clip(np.minimum(bound, 0), np.maximum(bound, 0))


class _Shifts:
    """Runs of odd days, and the lasting shifts that they have become."""

    def __init__(self, series: int) -> None:
        self._run, self._total, self._age = np.zeros((3, series))
        self.recent = np.zeros(series)  # The sum of the shifts that may yet be undone.

    def follow(self, departure: Floats, score: Floats) -> tuple[Flags, Floats]:
        """The series whose run has today become a shift, and its size."""
        run = _extended(self._run, score)
        earlier = np.where(run * self._run > 0, self._total, 0)
        self._run, self._total = run, earlier + np.where(np.abs(score) > _ODD, departure, 0)
        shifted: Flags = np.abs(self._run) >= _SHIFT_DAYS
        size = np.where(shifted, self._total / _SHIFT_DAYS, 0)
        self._age = np.where(shifted, 0, self._age + 1)
        self.recent = np.where(self._age < _RETURN_DAYS, self.recent + size, 0)
        self._run[shifted] = self._total[shifted] = 0
        return shifted, size


def _normal(ratio: Floats, freedom: Floats) -> Floats:
    """The normal score that is as unlikely as a value of Student's t (Wallace's approximation)."""
    return np.sign(ratio) * np.sqrt((freedom - 0.5) * np.log1p(ratio**2 / freedom))


def deviance_residual(count: Floats, mean: Floats, dispersion: Floats) -> Floats:
    """A count's signed root deviance, which is about standard normal if the count is negative
    binomial with variance mean + dispersion * mean².
    """
    count, size = np.maximum(count, 0.15), 1 / dispersion  # A zero gets about its true chance.
    spread = (count + size) * np.log((count + size) / (mean + size))
    deviance = 2 * (count * np.log(count / mean) - spread).clip(0)
    return np.asarray(np.sign(count - mean) * np.sqrt(deviance))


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
