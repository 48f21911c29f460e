"""The Superdiversity Index: how far a community's valences are from the standard ones."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from moodwatch.analyses.superdiversity.method.graph import Corpus, Valences
from moodwatch.analyses.superdiversity.method.spreading import (
    Estimator,
    Thresholds,
    published,
    weighted,
)
from moodwatch.index.interval import Z


@dataclass(frozen=True)
class Method:
    """Everything that decides SI but the posts. Lexicons are sorted tables of lemmas' valences."""

    standard: pl.DataFrame
    auxiliary: pl.DataFrame
    thresholds: Thresholds | None = None  # With them, the published spreading.
    splits: int = 10
    seed: int = 0

    @cached_property
    def test_halves(self) -> list[NDArray[np.bool_]]:
        """The standard words that each split holds out, which are the same for every corpus.

        Splits come in complementary pairs, so that each word is tested equally often.
        """
        random, count = np.random.default_rng(self.seed), self.standard.height
        halves = [random.permutation(count) < count // 2 for _ in range((self.splits + 1) // 2)]
        return [side for half in halves for side in (half, ~half)][: self.splits]

    def seeds(self, corpus: Corpus) -> Iterator[tuple[Valences, NDArray[np.bool_]]]:
        """For each split, the seeds and the test words. No list seeds a test word."""
        standard = corpus.valences(self.standard)
        listed = np.where(np.isnan(standard), corpus.valences(self.auxiliary), standard)
        in_corpus = self.standard["word"].is_in(corpus.words.implode()).to_numpy()
        for half in self.test_halves:
            tested = np.isfinite(standard)
            tested[tested] = half[in_corpus]  # Both lists of words are sorted.
            yield np.where(tested, np.nan, listed), tested

    def estimator(self, corpus: Corpus, *, every_word: bool = False) -> Estimator:
        """What models the standard words' valences, or those of every word."""
        if self.thresholds:
            return published(corpus.edges(), self.thresholds)
        is_standard = np.isfinite(corpus.valences(self.standard))
        seedable = is_standard | np.isfinite(corpus.valences(self.auxiliary))
        return weighted(corpus.associations(seedable | every_word), is_standard)


@dataclass(frozen=True)
class Fit:
    """How the modelled valences of held-out words agree with the standard ones."""

    r: float  # The mean over the splits; NaN if one of them has no correlation.
    words: float  # Test words reached, in the mean split.
    # `word, valence, standard, posts`, for each word that was given a valence.
    valences: pl.DataFrame

    @property
    def si(self) -> float:
        return (1 - self.r) / 2

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% interval of SI. Further splits reuse the words, so only two halves count."""
        words = min(self.valences["standard"].count(), 2 * self.words)
        low, high = correlation_interval(self.r, words)
        return (1 - high) / 2, (1 - low) / 2


def fit(corpus: Corpus, method: Method, estimator: Estimator | None = None) -> Fit:
    """The paper's Algorithm 4. A standard word's valence is its mean while it was held out."""
    estimate = estimator or method.estimator(corpus)
    standard = corpus.valences(method.standard)
    sums, counts = np.zeros((2, len(standard)))
    correlations, reached = [], []
    for seeds, tested in method.seeds(corpus):
        modelled = estimate(seeds)
        found = np.isfinite(modelled) & (tested | np.isnan(standard))
        sums[found] += modelled[found]
        counts += found
        correlations.append(pearson(modelled[found & tested], standard[found & tested]))
        reached.append((found & tested).sum())
    columns = {"valence": sums / counts.clip(1), "standard": standard, "posts": corpus.frequencies}
    valences = pl.DataFrame({"word": corpus.words, **columns}, nan_to_null=True).filter(counts > 0)
    if not method.thresholds:
        valences = _on_standard_scale(valences)
    return Fit(float(np.mean(correlations)), float(np.mean(reached)), valences)


def _on_standard_scale(valences: pl.DataFrame) -> pl.DataFrame:
    """Shrunk means huddle together: give them the standard valences' mean and spread."""
    valence, standard = pl.col("valence"), pl.col("standard")
    tested = valence.filter(standard.is_not_null())
    stretched = standard.mean() + (valence - tested.mean()) * standard.std() / tested.std()
    return valences.with_columns(valence=stretched.fill_nan(None).fill_null(valence).clip(0, 10))


def pearson(first: NDArray[np.float64], second: NDArray[np.float64]) -> float:
    """Pearson's r; NaN for fewer than three pairs, or if either side is constant."""
    if len(first) < 3 or min(np.ptp(first), np.ptp(second)) < 1e-12:
        return np.nan
    return float(np.corrcoef(first, second)[0, 1])


def correlation_interval(r: float, pairs: float) -> tuple[float, float]:
    """Fisher's 95% interval."""
    if pairs <= 3:
        return -1, 1
    margin = np.tanh(Z / np.sqrt(pairs - 3))
    return float((r - margin) / (1 - r * margin)), float((r + margin) / (1 + r * margin))
