"""How far ordinary days stray from their forecasts, with spikes left out.

The errors of the last weeks are kept and weighed again each day, so that a spike which came
before anything was known is set aside once the series shows what is usual.
"""

import numpy as np

from moodwatch.alerts.baseline import Flags, Floats

CLIP = 2.5  # No day counts for more than one this many deviations away...
_SPIKE = 4.5  # ...and over the last deviation before this many, it comes to count for nothing.
_CLIPPED_VARIANCE = 0.9776  # Of a normal variable clipped at `CLIP`.
_MEDIAN_SQUARE = 0.455  # Of a normal variable.
_FADING = 0.97 ** np.arange(84)  # The weight of a day, by its age.
_RECENT = 11
_INHERITED = 0.6  # The share of a forecast's doubt that comes from earlier noise, not from drift.


class Noise:
    """The noise of some series. Call `estimate`, then `learn`, once for each day."""

    def __init__(self, series: int) -> None:
        # Newest first: each day's squared error, and the part of it that sampling accounts for.
        self._squares, self._sampling = np.zeros((2, series, len(_FADING)))
        self._days = np.zeros(series, int)
        # A usual day's variance, and the part of it that is not sampling error.
        self.usual, self.excess = np.zeros((2, series))

    def estimate(self, least: Floats) -> None:
        """Estimate the variance by weighted moments, taking it to be at least `least`."""
        fading = _FADING * (np.arange(len(_FADING)) < self._days[:, None])
        # What most recent days do is no spike, so a series that turns noisy is soon followed.
        recent = self._recent_median()[:, None] / _MEDIAN_SQUARE
        variances = np.maximum(self.excess[:, None] + self._sampling, least[:, None])
        scales = np.maximum(variances, recent)
        kept = (_SPIKE - np.sqrt(self._squares / scales)).clip(0, 1)
        squares = np.minimum(self._squares, CLIP**2 * scales) / _CLIPPED_VARIANCE
        weights = fading * kept * (variances[:, :1] / variances) ** 2
        total = np.maximum(weights.sum(axis=1), 1e-9)
        sampling = (weights * self._sampling).sum(axis=1) / total
        unsampled = np.maximum((weights * squares).sum(axis=1) / total - sampling, 0)
        self.usual = np.maximum(unsampled + sampling, least)
        self.excess = self.usual - sampling
        self._latest = np.maximum(unsampled + self._sampling[:, 0], least)
        days = total**2 / np.maximum((weights * fading).sum(axis=1), 1e-9)
        # Sampling error is known, so the more of the noise it makes, the surer the whole is.
        self._freedom = days / (2 * unsampled / self.usual).clip(0.2, 1)

    def unsampled(self, doubt: Floats) -> Floats:
        """The variance of today's error apart from its own sampling, given the forecast's doubt."""
        return (1 + doubt) * self.excess + _INHERITED * doubt * (self.usual - self.excess)

    def freedom(self, variance: Floats) -> Floats:
        """The degrees of freedom of a day's variance. A thin day's is mostly sampling error."""
        thinness = np.minimum(variance / self._latest, 100)
        return np.asarray(self._freedom * thinness**2).clip(1, 1e4)

    def learn(self, series: Flags, errors: Floats, sampling: Floats, doubt: Floats) -> None:
        """Add the errors of some series today, with their sampling variance and doubt."""
        earlier = np.where(self._days > 0, self.usual - self.excess, sampling)
        squares = errors**2 / (1 + doubt)
        sampling = (sampling + _INHERITED * doubt * earlier) / (1 + doubt)
        for history, today in ((self._squares, squares), (self._sampling, sampling)):
            history[series] = np.column_stack([today[series], history[series, :-1]])
        self._days += series

    def _recent_median(self) -> Floats:
        count = np.minimum(self._days, _RECENT)
        ordered = np.sort(self._squares[:, :_RECENT], axis=1)  # Days not yet seen are zeros.
        return np.asarray(ordered[np.arange(len(count)), _RECENT - 1 - count // 2])
