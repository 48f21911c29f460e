"""From the authors who use a seed to all authors: label propagation through shared terms.

A term takes the mean vote of those who use it, and an author the mean of their terms. Their own
vote is left out, so a seed that someone merely quotes cannot hold them on the wrong side.

A matrix here has a row for each author, and a column for each choice of seeds to try.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

Matrix = NDArray[np.float32]

# More rounds, or more weight for the authors with no seed, and the result drifts from the seeds to
# whatever else divides the authors most, such as their language or a copied text.
_ROUNDS = 2
_SEEDLESS_WEIGHT = 0.5  # Of all those authors together, at most, beside all who use a seed.
_SHARPNESS = 2  # A lean of one standard deviation is then nearly a whole vote.
_SEEDS_IN_VOTE, _SEEDS_IN_RESULT = 0.5, 0.1
_TINY = 1e-7  # Smaller is rounding error.


def seed_use(
    counts: sparse.csc_array, words: NDArray[np.float64], chosen: NDArray[np.bool_]
) -> Matrix:
    """How much each author uses the `chosen` seeds, where the mean author has 1.

    `counts` is authors by seeds, and `chosen` seeds by choices. Each seed's rate enters by its
    root and over its spread, so that a common seed does not drown the rest.
    """
    rates = (sparse.diags_array(1 / np.maximum(words, 1)) @ counts).sqrt()
    spread = np.sqrt(np.maximum(rates.power(2).mean(axis=0) - rates.mean(axis=0) ** 2, 0))
    use = rates @ _ratio(chosen, spread[:, None])
    return _ratio(use, use.mean(axis=0))


def author_weights(has_seed: NDArray[np.bool_]) -> Matrix:
    """1 for an author who uses a seed, and no more for one who does not."""
    seedless = _ratio(_SEEDLESS_WEIGHT * has_seed.sum(axis=0), (~has_seed).sum(axis=0))
    return np.maximum(has_seed, np.minimum(seedless, 1))


def propagate(uses: sparse.csc_array, first: Matrix, second: Matrix) -> Matrix:
    """Each author's lean to the first side, in standard deviations.

    `uses` has a 1 where an author uses a term; `first` and `second` are each side's `seed_use`.
    Zero lies midway between the users of the two sides' seeds.
    """
    has_seed = first + second > 0
    weights = author_weights(has_seed)
    seeded = _standardised(first - second, weights) * has_seed
    ends = [np.maximum(sign * seeded, 0) for sign in (1, -1)]
    neighbours = _Neighbours(uses)

    def lean(votes: Matrix) -> Matrix:
        leans = neighbours.mean_vote(votes)
        leans -= (_mean(leans, ends[0]) + _mean(leans, ends[1])) / 2
        return _scaled(leans, weights)

    leans = lean(seeded)
    for _ in range(_ROUNDS):
        votes = np.tanh(_SHARPNESS * (leans + _SEEDS_IN_VOTE * seeded))
        leans = lean(weights * _standardised(votes, weights))
    return leans * neighbours.has_any + _SEEDS_IN_RESULT * seeded


class _Neighbours:
    """Authors as linked by the terms that they share. A rare term is a stronger link."""

    def __init__(self, uses: sparse.csc_array) -> None:
        self._uses = uses
        self._per_user = _ratio(1, np.diff(uses.indptr))[:, None]
        self._own = uses @ self._per_user
        terms = np.bincount(uses.indices, minlength=uses.shape[0])[:, None]
        self._influence = _ratio(
            1, np.sqrt(terms)
        )  # So that a prolific author does not outvote all.
        self._total = self._received(np.ones_like(self._influence))
        self.has_any = terms > 0

    def mean_vote(self, votes: Matrix) -> Matrix:
        """For each author, the mean vote of their neighbours, less that of everybody else."""
        reach = self._influence * self._total
        everybody = _mean(votes, reach) - _ratio(reach * votes, reach.sum())
        return _ratio(self._received(votes), self._total) - everybody

    def _received(self, votes: Matrix) -> Matrix:
        weighted = self._influence * votes
        received: Matrix = (
            self._uses @ (self._per_user * (self._uses.T @ weighted)) - self._own * weighted
        )
        return received


def _ratio(top: ArrayLike, bottom: ArrayLike) -> Matrix:
    """Zero where there is nothing to divide by."""
    return np.asarray(
        np.divide(top, np.where(np.greater(bottom, _TINY), bottom, np.inf)), np.float32
    )


def _mean(values: Matrix, weights: Matrix) -> Matrix:
    return _ratio((values * weights).sum(axis=0, dtype=float), weights.sum(axis=0, dtype=float))


def _scaled(values: Matrix, weights: Matrix) -> Matrix:
    return _ratio(values, np.sqrt(_mean(values**2, weights)))


def _standardised(values: Matrix, weights: Matrix) -> Matrix:
    return _scaled(values - _mean(values, weights), weights)
