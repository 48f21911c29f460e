"""What a daily series is expected to do next, learnt from its past alone.

A value is a level with a slope, plus a weekday effect, plus noise. Several Kalman filters run side
by side: from a steady level to a wandering one, and from no weekly pattern to one in which every
day differs. Each is trusted by how well it has forecast, so a series gets weekday effects only as
far as they have helped. All series advance together, along the last axis of every array.
"""

from itertools import product

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

# Variances are in units of a usual day's noise, and penalties in log likelihood.
# A day's change of level and of slope, and a penalty for each day. The quickest level forecasts
# well by following the very events that it should stand apart from.
_LEVELS = [(0.005, 1e-5, 0.03), (0.12, 0, 0), (1.5, 1e-4, 0.1)]
# The weekend's effect, each day's own, and a penalty to overcome once.
_WEEKS = [(0, 0, 0), (6, 0.4, 0), (6, 8, 3)]
_WEEKDAY_DRIFT = 0.003  # The share of those variances by which the effects change in a day.
_UNKNOWN = 1e4  # The variance of a level about which nothing is known.
_TRUST_MEMORY = 0.97  # What is left, a day later, of the evidence on which filter is best.
_LEVEL, _SLOPE, _WEEKDAYS = 0, 1, slice(2, 9)


def _filters() -> list[Floats]:
    """For each filter: its first covariance, a day's drift, and its daily and single penalty."""
    weekend = np.array([-2, -2, -2, -2, -2, 5, 5]) / 7
    filters = []
    for (level, slope, daily), (weekends, days, once) in product(_LEVELS, _WEEKS):
        prior = np.zeros((9, 9))
        prior[_WEEKDAYS, _WEEKDAYS] = weekends * np.outer(weekend, weekend)
        prior[_WEEKDAYS, _WEEKDAYS] += days * (np.eye(7) - 1 / 7)
        drift = prior * _WEEKDAY_DRIFT
        drift[_LEVEL, _LEVEL], drift[_SLOPE, _SLOPE] = level, slope
        prior[_LEVEL, _LEVEL], prior[_SLOPE, _SLOPE] = _UNKNOWN, 100 * slope
        filters.append((prior, drift, daily, once))
    return [np.stack(part, axis=-1)[..., None] for part in zip(*filters, strict=True)]


_PRIOR, _DRIFT, _DAILY_PENALTY, _PENALTY = _filters()


class Baseline:
    """For each day: `advance`, read `expected` and `doubt`, then `judge` and `learn`."""

    def __init__(self, series: int) -> None:
        self._misfit = np.zeros((len(_PENALTY), series))
        self._state = np.zeros((9, *self._misfit.shape))
        self._covariance = _PRIOR.repeat(series, axis=-1)

    def advance(self, weekday: int) -> None:
        """Move on a day."""
        self._weekday = _WEEKDAYS.start + weekday
        covariance = self._covariance
        self._state[_LEVEL] += self._state[_SLOPE]
        covariance[_LEVEL] += covariance[_SLOPE]
        covariance[:, _LEVEL] += covariance[:, _SLOPE]
        covariance += _DRIFT
        misfit = self._misfit + _PENALTY
        trust = np.exp(misfit.min(axis=0) - misfit)
        self._trust = trust / trust.sum(axis=0)

    def start(self, series: Flags, values: Floats) -> None:
        """Begin some series at their first value."""
        if series.any():
            self._state[_LEVEL][:, series] = values[series]
            self._covariance[..., series] = _PRIOR

    @property
    def expected(self) -> Floats:
        """Today's forecast."""
        return np.asarray((self._trust * self._today(self._state)).sum(axis=0))

    @property
    def doubt(self) -> Floats:
        """The variance of today's forecast, in units of a usual day's noise."""
        return np.asarray((self._trust * self._today(self._today(self._covariance))).sum(axis=0))

    def move(self, series: Flags, shift: Floats, *, weekday_only: bool = False) -> None:
        """Start some series again from another level, or with another effect for this weekday."""
        if series.any():
            part = self._weekday if weekday_only else _LEVEL
            self._state[part][:, series] += shift[series]
            self._covariance[part, part][:, series] += 1

    def judge(self, series: Flags, values: Floats, variance: Floats, limit: Floats) -> None:
        """Weigh the filters of some series by today's errors, clipped at a `limit`."""
        misfit = self._errors(series, values, limit) ** 2 / (2 * variance)
        faded = _TRUST_MEMORY * self._misfit + misfit + _DAILY_PENALTY
        self._misfit = np.where(series, faded, self._misfit)

    def learn(self, series: Flags, values: Floats, noise: Floats, limit: Floats) -> None:
        """Take in the values of some series, whose `noise` today is so many times the usual."""
        direction = self._today(self._covariance)
        gain = direction * (series / (self._today(direction) + noise))
        self._state += gain * self._errors(series, values, limit)
        for row, share in zip(self._covariance, gain, strict=True):  # A row stays in the cache.
            row -= share * direction

    def _errors(self, series: Flags, values: Floats, limit: Floats) -> Floats:
        return np.where(series, values - self._today(self._state), 0).clip(-limit, limit)

    def _today(self, parts: Floats) -> Floats:
        """The level plus this weekday's effect, of the state or of what covaries with it."""
        return np.asarray(parts[_LEVEL] + parts[self._weekday])
