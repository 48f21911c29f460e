"""How much a difference between periods could owe to days that resemble their neighbours.

News lifts or lowers all the posts of a day, and lingers. That is modelled as an AR(1) effect of
each day. A few weeks of days cannot pin down its size or persistence, so every pair on a grid is
weighted by its restricted likelihood, and the difference is tested against the mixture.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from moodwatch.index.clusters import Floats

_PERSISTENCE = np.array([0, 0.3, 0.5, 0.7, 0.85, 0.95])
_SIZES = np.geomspace(0.1, 1000, 24)  # The effect's variance, over that of a day's sampling.
_MOST_STEPS = 64  # Longer series are taken in blocks of days.


class Prior(NamedTuple):
    """What is supposed of day effects before the days are seen."""

    chance: float  # That there are any.
    persistence: tuple[float, ...]  # The odds of each value of `_PERSISTENCE`, from the first.


OF_PERIODS = Prior(0.25, (2, 2, 2, 2, 2, 1))
# Effects that two groups share cancel out. One that sets them apart for weeks is the very
# difference that is asked about, so only those that fade within days count as chance.
OF_GROUPS = Prior(0.15, (1, 1, 1))


class Mixture(NamedTuple):
    """The variances that day effects may add to a difference, and the probability of each."""

    variances: Floats
    probabilities: Floats


NO_EFFECTS = Mixture(np.zeros(1), np.ones(1))


def day_effects(
    days: NDArray[np.int64],
    stretch: NDArray[np.int64],
    share: Floats,
    residual: Floats,
    noise: Floats,
    prior: Prior,
) -> Mixture:
    """The day effects in a mean over some days, or in that of `stretch` 0 less that of 1.

    Each day has its `share` of its stretch, its `residual` about the stretch's mean times that
    share, and the variance that sampling gives the residual.
    """
    if not len(days):
        return NO_EFFECTS
    width = -(-(np.ptp(days) + 1) // _MOST_STEPS)
    blocks, places = np.unique(2 * ((days - days.min()) // width) + stretch, return_inverse=True)
    sums = np.array([np.bincount(places, values) for values in (share, residual, noise)])
    share, residual, noise = sums
    steps, stretch = np.divmod(blocks, 2)
    stretches = np.unique(stretch)
    if len(blocks) <= len(stretches) or not (noise > 0).all():
        return NO_EFFECTS

    # In units of each block's sampling error, with the stretches' own means projected out.
    precision = share / np.sqrt(noise)
    means = precision[:, None] * (stretch[:, None] == stretches)
    contrasts = np.linalg.qr(means, mode="complete")[0][:, len(stretches) :]
    observed, loadings = contrasts.T @ (residual / np.sqrt(noise)), contrasts.T * precision
    odds = np.array(prior.persistence) / sum(prior.persistence)
    correlations = _PERSISTENCE[: len(odds), None, None] ** np.abs(steps[:, None] - steps)
    roots, vectors = np.linalg.eigh(loadings @ correlations @ loadings.T)
    sizes = _SIZES / np.mean(precision**2)
    variances = 1 + sizes[:, None, None] * roots.clip(0)
    log_likelihood = -0.5 * (np.log(variances) + (observed @ vectors) ** 2 / variances).sum(axis=2)

    log_posterior = np.r_[
        np.log(1 - prior.chance) - 0.5 * observed @ observed,
        (log_likelihood + np.log(prior.chance * odds / len(sizes))).ravel(),
    ]
    odds = np.exp(log_posterior - log_posterior.max())
    signed = share * (1 - 2 * stretch)
    added = np.r_[0, np.outer(sizes, correlations @ signed @ signed).ravel()]
    matters = odds > 1e-6
    return Mixture(added[matters], odds[matters] / odds[matters].sum())
