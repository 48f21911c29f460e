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
_FADING = 0.97 ** np.arange(84)[:, None]  # The weight of a day, by its age.
_RECENT = 11
_INHERITED = 0.6  # The share of a forecast's doubt that comes from earlier noise, not from drift.


class Noise:
    """The noise of some series. Call `estimate`, then `learn`, once for each day."""

    def __init__(self, series: int) -> None:
        # A row for each day, newest first: its squared error, the part of that which sampling
        # accounts for, and 1 if there has been such a day.
        self._history = np.zeros((3, len(_FADING), series))
        # A usual day's variance, and the part of it that is not sampling error.
        self.usual, self.excess = np.zeros((2, series))

    def estimate(self, least: Floats) -> None:
        """Estimate the variance by weighted moments, taking it to be at least `least`."""
        squares, samplings, seen = self._history
        fading = _FADING * seen
        variances = np.maximum(self.excess + samplings, least)
        # What most recent days do is no spike, so a series that turns noisy is soon followed.
        scales = np.maximum(variances, self._recent_median() / _MEDIAN_SQUARE)
        kept = (_SPIKE - np.sqrt(squares / scales)).clip(0, 1)
        weights = fading * kept * (variances[0] / variances) ** 2
        total = np.maximum(weights.sum(axis=0), 1e-9)
        sampling, clipped, mean_fading = (
            np.einsum("ds,ds->s", weights, part) / total
            for part in (samplings, np.minimum(squares, CLIP**2 * scales), fading)
        )
        unsampled = np.maximum(clipped / _CLIPPED_VARIANCE - sampling, 0)
        self.usual = np.maximum(unsampled + sampling, least)
        self.excess = self.usual - sampling
        self._latest = np.maximum(unsampled + samplings[0], least)
        days = total / np.maximum(mean_fading, 1e-9)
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
        history = self._history
        earlier = np.where(history[2, 0], self.usual - self.excess, sampling)
        unseen = history[..., ~series]
        history[:, 1:] = history[:, :-1]
        history[:2, 0] = errors**2, sampling + _INHERITED * doubt * earlier
        history[:2, 0] /= 1 + doubt
        history[2, 0] = 1
        history[..., ~series] = unseen

    def _recent_median(self) -> Floats:
        squares, _, seen = self._history[:, :_RECENT]  # Days not yet seen are zeros.
        middle = _RECENT - 1 - seen.sum(axis=0, dtype=int) // 2
        return np.asarray(np.sort(squares, axis=0)[middle, np.arange(len(middle))])
