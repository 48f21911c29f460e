"""Two ways to give words a valence from their neighbours'."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, sparray

from moodwatch.analyses.superdiversity.method.graph import Valences
from moodwatch.native import kernel

Estimator = Callable[[Valences], Valences]  # From seeds to modelled valences.

_BINS = 10
# The weight of the corpus mean in each round. A word with little evidence stays near it.
_PRIOR_WEIGHT = 200
# Shrunk means huddle together. This spreads the first round's out, to count beside the seeds.
_STRETCH = 5


@dataclass(frozen=True)
class Thresholds:
    """A word is infected only if its neighbours' valences are below both."""

    range: float
    entropy: float


def weighted(weights: csr_array, is_standard: NDArray[np.bool_]) -> Estimator:
    """Two rounds of weighted means, from seeds to ordinary words and from both to the rest.

    `weights` needs rows for the seeds and for the words wanted. Test words pass nothing on.
    """

    def estimate(seeds: Valences) -> Valences:
        first, mean = _shrunk_means(weights.T, seeds, ~is_standard)
        is_fixed = is_standard | np.isfinite(seeds)
        known = np.where(is_fixed, seeds, mean + _STRETCH * (first - mean))
        return _shrunk_means(weights, known, is_standard)[0]

    return estimate


def _shrunk_means(
    weights: sparray, known: Valences, among: NDArray[np.bool_]
) -> tuple[Valences, float]:
    """Each row's weighted mean of the known valences, shrunk to the mean `among` some rows."""
    sums, evidence = weights @ np.nan_to_num(known), weights @ np.isfinite(known)
    total = evidence[among].sum()
    mean = sums[among].sum() / total if total else np.nan
    means = (sums + _PRIOR_WEIGHT * mean) / (evidence + _PRIOR_WEIGHT)
    return np.where(evidence > 0, means, np.nan), mean


def published(edges: csr_array, thresholds: Thresholds) -> Estimator:
    """The paper's Algorithms 2 and 3."""
    limits = float(thresholds.range), float(thresholds.entropy)
    return lambda seeds: _spread(edges.indptr, edges.indices, seeds.copy(), *limits)


@kernel()
def _spread(
    starts: NDArray[np.int32],
    neighbours: NDArray[np.int32],
    valences: Valences,
    max_range: float,
    max_entropy: float,
) -> Valences:
    """Each newly valued word adds itself to its neighbours' histograms; only those are retried."""
    histograms = np.zeros((len(valences), _BINS), np.int32)
    scratch = np.empty(len(valences))
    fresh = np.flatnonzero(~np.isnan(valences))
    while len(fresh):
        touched = np.zeros(len(valences), np.bool_)
        for word in fresh:
            place = _bin(valences[word])
            for other in neighbours[starts[word] : starts[word + 1]]:
                histograms[other, place] += 1
                touched[other] = True
        tried = np.flatnonzero(touched & np.isnan(valences))
        found = np.full(len(tried), np.nan)
        for number, word in enumerate(tried):
            if _entropy(histograms[word]) < max_entropy:
                count = 0
                for other in neighbours[starts[word] : starts[word + 1]]:
                    scratch[count] = valences[other]
                    count += not np.isnan(valences[other])
                found[number] = _mode(scratch[:count], histograms[word].argmax(), max_range)
        valences[tried] = found  # Only now, so that the round is synchronous.
        fresh = tried[~np.isnan(found)]
    return valences


@kernel()
def _bin(valence: float) -> int:
    return min(int(valence), _BINS - 1)


@kernel()
def _entropy(histogram: NDArray[np.int32]) -> float:
    total, entropy = histogram.sum(), 0.0
    for count in histogram:
        if count:
            entropy -= count / total * np.log(count / total)
    return entropy


@kernel()
def _mode(values: Valences, fullest: np.intp, max_range: float) -> float:
    """The mean within the fullest bin, or NaN if the values range too widely."""
    values.sort()
    if _quantile(values, 0.9) - _quantile(values, 0.1) >= max_range:
        return np.nan
    total, count = 0.0, 0
    for value in values:
        if _bin(value) == fullest:
            total, count = total + value, count + 1
    return total / count


@kernel()
def _quantile(ordered: Valences, share: float) -> float:
    place = share * (len(ordered) - 1)
    below, above = ordered[int(place)], ordered[min(int(place) + 1, len(ordered) - 1)]
    value: float = below + (above - below) * (place - int(place))
    return value
