"""What a daily series is expected to do next, learnt from its past alone.

A value is a level with a slope, plus a weekday effect, plus noise. Several Kalman filters, from
a steady level to a wandering one, run side by side, and are trusted by how well they have
forecast. Every array has a row for each series, so that all series advance together.
"""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

# Variances in units of a usual day's noise: a day's change of level and of slope, and the
# weekday effects before any are seen.
_FILTERS = np.array(
    [(0.001, 0, 0.02), (0.003, 1e-5, 4), (0.03, 0, 0.02), (0.03, 1e-5, 4), (1, 1e-3, 1)]
)
# The last one forecasts well by following the very events that it should stand apart from. So
# it pays this much a day, and is trusted only where the others plainly fail.
_HANDICAP = np.array([0, 0, 0, 0, 0.25])
WARM_UP_DAYS = 7
_WEEKDAY_DRIFT = 0.002
_LEVEL, _SLOPE, _WEEKDAYS = 0, 1, np.arange(2, 9)
_UNKNOWN = 1e4  # The variance of a level about which nothing is known.
_NOISE_MEMORY = 0.98  # What is left, a day later, of the evidence on the noise...
_TRUST_MEMORY = 0.99  # ...and on which filter is best.
_CLIP = 2.5  # No day pulls on the baseline harder than one this many deviations away.
_CLIPPED_VARIANCE = 0.9776  # Of a normal variable clipped there.


class Baseline:
    """Call `advance`, then `forecast`, then `learn`, once for each day."""

    def __init__(self, series: int) -> None:
        shape = series, len(_FILTERS)
        self._state = np.zeros((*shape, 9))
        self._prior = np.zeros((len(_FILTERS), 9, 9))
        self._prior[:, _LEVEL, _LEVEL] = _UNKNOWN
        self._prior[:, _SLOPE, _SLOPE] = 100 * _FILTERS[:, 1]
        self._prior[:, _WEEKDAYS, _WEEKDAYS] = _FILTERS[:, 2:]
        self._covariance = np.tile(self._prior, (series, 1, 1, 1))
        self._drift = np.column_stack([_FILTERS[:, :2], _FILTERS[:, [2] * 7] / 4 * _WEEKDAY_DRIFT])
        self._misfit = np.zeros(shape)
        # Fading sums over the days learnt from.
        self._weight, self._weight_squared = np.zeros((2, series, 1))
        self._noise_sum = np.zeros(shape)
        self._precision_sum = np.zeros((series, 1))
        self.days = np.zeros(series)  # The days learnt from.
        self._weekday = 0

    def advance(self, weekday: int) -> None:
        """Move on a day."""
        self._weekday = _WEEKDAYS[weekday]
        covariance = self._covariance
        self._state[..., _LEVEL] += self._state[..., _SLOPE]
        covariance[..., _LEVEL, :] += covariance[..., _SLOPE, :]
        covariance[..., :, _LEVEL] += covariance[..., :, _SLOPE]
        np.einsum("...ii->...i", covariance)[...] += self._drift
        trust = np.exp(self._misfit.min(axis=1, keepdims=True) - self._misfit)
        self._trust = trust / trust.sum(axis=1, keepdims=True)
        self._means = self._state[..., _LEVEL] + self._state[..., self._weekday]

    @property
    def expected(self) -> Floats:
        """Today's forecast."""
        return np.asarray((self._trust * self._means).sum(axis=1))

    def spread(self, least_noise: Floats) -> tuple[Floats, Floats]:
        """The variance of today's value about the forecast, apart from its own sampling error,
        and the degrees of freedom of that estimate.
        """
        unit, unsampled = self._noise(least_noise)
        disagreement = (self._means - self.expected[:, None]) ** 2
        variance = (self._trust * (unit * self._doubt()[1] + unsampled + disagreement)).sum(axis=1)
        days = np.maximum(self._weight**2 / np.maximum(self._weight_squared, 1e-9), 1)[:, 0]
        # Sampling error is known, so the more of the noise it makes, the surer the whole is.
        estimated = (self._trust * unsampled / unit).sum(axis=1)
        return variance, days / (2 * estimated).clip(0.2, 1)

    def move(self, series: Flags, shift: Floats) -> None:
        """Start some series again from another level."""
        self._state[series, :, _LEVEL] += shift[series, None]
        self._covariance[series, :, _LEVEL, _LEVEL] += 1
        self._means[series] += shift[series, None]

    def move_weekday(self, series: Flags, shift: Floats) -> None:
        """Give today's weekday another effect in some series."""
        self._state[series, :, self._weekday] += shift[series, None]
        self._covariance[series, :, self._weekday, self._weekday] += 1
        self._means[series] += shift[series, None]

    def learn(
        self, values: Floats, sampling: Floats, least_noise: Floats, usual: Flags, observed: Flags
    ) -> None:
        """Take in today's values. One that is `observed` but not `usual` moves no forecast: it
        only counts, clipped, towards the noise, so that a series that turns noisy is not
        alerted on for ever.
        """
        first = observed & (self.days == 0)
        self._state[first, :, _LEVEL] = self._means[first] = values[first, None]
        self._covariance[first] = self._prior
        sampling = np.where(observed, sampling, 1)[:, None]
        unit, unsampled = self._noise(least_noise)
        direction, doubt = self._doubt()
        # Until there is some evidence on the noise, every day is taken as a usual one.
        is_young = (self.days < WARM_UP_DAYS)[:, None]
        relative = doubt + np.where(is_young, 1, (unsampled + sampling) / unit)
        error = np.where(observed[:, None], values[:, None] - self._means, 0)
        limit = np.where(is_young, np.inf, _CLIP * np.sqrt(relative * unit))
        error = error.clip(-limit, limit)

        gain = direction * (usual[:, None] / relative)[..., None]
        self._state += gain * error[..., None]
        self._covariance -= gain[..., :, None] * direction[..., None, :]

        counts = (observed & ~first)[:, None]
        fade = np.where(counts, _NOISE_MEMORY, 1)
        surprise = error**2 / relative
        misfit = (np.log(relative * unit) + surprise / unit) / 2 + _HANDICAP
        self._misfit = np.where(
            usual[:, None] & ~is_young, _TRUST_MEMORY * self._misfit + misfit, self._misfit
        )
        self._noise_sum = fade * self._noise_sum + counts * surprise / _CLIPPED_VARIANCE
        self._precision_sum = fade * self._precision_sum + counts / np.maximum(sampling, 1e-200)
        self._weight = fade * self._weight + counts
        self._weight_squared = fade**2 * self._weight_squared + counts
        self.days += observed

    def _noise(self, least: Floats) -> tuple[Floats, Floats]:
        """The variance of a usual day's noise, and the part of it that is not sampling error."""
        weight = np.maximum(self._weight, 1)
        usual_sampling = self._weight / np.maximum(self._precision_sum, 1e-200)
        unit = np.maximum(self._noise_sum / weight, np.maximum(usual_sampling, least[:, None]))
        return unit, unit - usual_sampling

    def _doubt(self) -> tuple[Floats, Floats]:
        """How each part of the state varies with today's forecast, and that forecast's variance."""
        direction = self._covariance[..., _LEVEL] + self._covariance[..., self._weekday]
        return direction, direction[..., _LEVEL] + direction[..., self._weekday]
