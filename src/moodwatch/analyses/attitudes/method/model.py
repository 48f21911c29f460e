"""Fitting the attitude model (Freire and Graells-Garrido 2019) to a corpus."""

import logging
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse

from moodwatch.analyses.attitudes.method.corpus import Corpus
from moodwatch.analyses.attitudes.method.ngrams import Spellings, count_ngrams
from moodwatch.analyses.attitudes.method.nmf import Factors, Matrix, factorise, row_squares
from moodwatch.analyses.attitudes.method.propagation import author_weights, propagate, seed_use
from moodwatch.analyses.attitudes.method.seeds import UNLABELLED, Labels, Seeds, label
from moodwatch.analyses.attitudes.settings import Method
from moodwatch.errors import MoodwatchError
from moodwatch.models.term_weights import TermWeights, term_keys, word_keys

_LABELLED = 0.4  # A lean of this many standard deviations is clear, and labels a seed's user.
_PAPER_THRESHOLD = 0.25
_TESTED_SEEDS = 15
_SHRINKAGE = 5  # In uses of the median term.
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Model:
    """A fit. Columns of two are the first side and the second."""

    seeds: Seeds
    seed_report: pl.DataFrame
    labels: Labels
    authors: Matrix  # Each author's association with each side, from 0 to about 1.
    spellings: Spellings
    users: Matrix  # For each term, its authors on each side by label, then the unlabelled.
    weights: TermWeights
    posts: Matrix  # The sum of each post's weights on each side.
    objective: list[float]


def fit(corpus: Corpus, seeds: Seeds, method: Method = "default") -> Model:
    """Label authors from the seeds, then factorise their terms into the two sides' topics.

    Raises `MoodwatchError` if the seeds leave a side without authors.
    """
    is_paper, seed_counts = method == "paper", seeds.count(corpus)
    seeds.check_found(seed_counts, corpus.posts.height)
    spellings, table = count_ngrams(corpus)
    uses = sparse.csc_array((np.ones_like(table.data), table.indices, table.indptr), table.shape)
    rarity = _to_tf_idf(table, sublinear=not is_paper)
    lengths = np.sqrt(row_squares(table))
    table.data /= lengths.astype(np.float32)[table.indices]

    if is_paper:
        labels, changed = _label_as_paper(seeds, seed_counts, lengths), None
        factors = _factorise(table, labels, np.ones(len(labels)), background=False)
        authors, terms = factors.documents, factors.topics.T
    else:
        lean, changed = _lean(corpus, seeds, seed_counts, uses)
        has_seed = seed_counts.sum(axis=1) > 0
        labels = label(has_seed & (lean > _LABELLED), has_seed & (lean < -_LABELLED))
        weight, vote = author_weights(has_seed), np.tanh(lean)
        factors = _factorise(table, labels, weight, background=True)
        # The topics drift to what each side talks of most, so they say only how much an author or
        # a term takes part. The propagation says for which side.
        part = factors.topics.sum(axis=0, dtype=np.float32)
        authors = _shared_out(table @ part, vote)
        terms = _shared_out(part * rarity, _term_leans(table, weight * vote))

    keys = term_keys(spellings, word_keys(corpus.tokens.words))
    sums = TermWeights(keys, terms.astype(np.float32)).sums(corpus.tokens).astype(np.float64)
    scale = _scale(sums, labels[corpus.writers], centred=not is_paper)
    weights = TermWeights(keys, (terms.astype(np.float32) * scale).astype(np.float32))
    users = uses.T @ np.eye(3, dtype=np.float32)[labels]
    report = seeds.report(seed_counts, labels, authors @ [1, -1], changed)
    return Model(
        seeds, report, labels, authors, spellings, users, weights, sums * scale, factors.objective
    )


def _lean(
    corpus: Corpus, seeds: Seeds, counts: sparse.csc_array, uses: sparse.csc_array
) -> tuple[Matrix, Matrix]:
    """Each author's lean; and for each seed, the share of authors who change side without it.

    Only the seeds with the most users are left out in turn. The others' share is NaN.
    """
    users = np.diff(counts.indptr)
    tested = np.argsort(-users, kind="stable")[: min(_TESTED_SEEDS, np.count_nonzero(users))]
    choices = np.arange(len(users))[:, None] != [-1, *tested]
    words = np.bincount(corpus.writers, corpus.tokens.lengths).astype(np.float64)
    uses_of_sides = (seed_use(counts, words, choices & (seeds.side == n)[:, None]) for n in (0, 1))
    leans = propagate(uses, *uses_of_sides)
    changed = np.where(users, np.nan, 0)
    placed = leans[np.abs(leans[:, 0]) > _LABELLED]
    changed[tested] = (placed[:, 1:] * placed[:, :1] < 0).sum(axis=0) / max(len(placed), 1)
    return leans[:, 0].astype(np.float64), changed


def _term_leans(table: sparse.csc_array, votes: NDArray[np.floating]) -> Matrix:
    """From 1 for a term that only the first side uses, to -1. A rare term is shrunk towards 0."""
    sides = np.maximum(np.outer(votes, [1, -1]), 0)
    first, second = (table.T @ (sides / sides.sum(axis=0)).astype(np.float32)).T
    return np.asarray((first - second) / (first + second + _SHRINKAGE * np.median(first + second)))


def _shared_out(polarity: Matrix, lean: Matrix) -> Matrix:
    """A column for each side. They sum to the polarity, and differ by it times the lean."""
    return polarity[:, None] * (1 + np.outer(lean, [1, -1])) / 2


def _to_tf_idf(counts: sparse.csc_array, *, sublinear: bool) -> Matrix:
    """Weight counts in place. Returns the terms' smoothed inverse document frequencies."""
    users = np.diff(counts.indptr)
    rarity: Matrix = np.log((1 + counts.shape[0]) / (1 + users)) + 1
    if sublinear:
        np.log(counts.data, out=counts.data)
        counts.data += 1
    counts.data *= rarity.astype(np.float32).repeat(users)
    return rarity


def _label_as_paper(seeds: Seeds, counts: sparse.csc_array, lengths: Matrix) -> Labels:
    """An author who passes the threshold on both sides is open to both."""
    weighted = counts.copy()
    _to_tf_idf(weighted, sublinear=False)
    scores = seeds.by_side(weighted) / np.maximum(lengths, 1)[:, None]
    if not (scores > _PAPER_THRESHOLD).any(axis=0).all():
        scores /= scores.max(axis=0)
        log.warning(
            "The paper's threshold of %s leaves a side without authors: "
            "it is taken as a share of each side's highest score instead.",
            _PAPER_THRESHOLD,
        )
    first, second = (scores > _PAPER_THRESHOLD).T
    return label(first & ~second, second & ~first)


def _factorise(
    table: sparse.csc_array, labels: Labels, weights: NDArray[np.floating], *, background: bool
) -> Factors:
    """The two sides' factors. A `background` topic, open to all, takes up what everybody says."""
    everybody = [np.ones(len(labels), np.bool_)] if background else []
    members = np.column_stack([labels == 0, labels == 1, *everybody])
    mask = members | (labels == UNLABELLED)[:, None]
    start = (table.T @ (members * weights[:, None]).astype(np.float32)).T.astype(np.float64)
    if not start.any(axis=1).all():
        raise MoodwatchError(
            "the seeds do not tell two groups of authors apart: add terms that only one side uses"
        )
    # Topics are solved for in turn. The data sets the order, so that swapping the sides only
    # swaps the results.
    order = ([0, 1, 2] if start[0].sum() >= start[1].sum() else [1, 0, 2])[: len(start)]
    documents, topics, objective = factorise(
        table, mask[:, order], start[order], weights.astype(np.float64)
    )
    return Factors(documents[:, order[:2]], topics[order[:2]], objective)


def _scale(sums: Matrix, labels: Labels, *, centred: bool) -> Matrix:
    """The factor for each side's weights that gives the mean post a polarity of 1.

    If `centred`, a tendency of 0 also lies midway between the posts of the two labelled sides.
    """
    scale = np.ones(2)
    if centred:
        scale /= sum(sums[labels == side].mean(axis=0) for side in (0, 1))
    return np.asarray(scale / (sums.mean(axis=0) @ scale))
