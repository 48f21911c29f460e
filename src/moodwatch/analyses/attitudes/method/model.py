"""Fitting the attitude model (Freire and Graells-Garrido 2019) to a corpus."""

import logging
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy import sparse

from moodwatch.analyses.attitudes.method import seeds as seeding
from moodwatch.analyses.attitudes.method.corpus import Corpus
from moodwatch.analyses.attitudes.method.ngrams import Spellings, count_ngrams
from moodwatch.analyses.attitudes.method.nmf import Factors, Matrix, factorise, row_squares
from moodwatch.analyses.attitudes.method.seeds import UNLABELLED, Labels, Seeds
from moodwatch.analyses.attitudes.settings import Method
from moodwatch.errors import MoodwatchError
from moodwatch.models.term_weights import TermWeights, term_keys, word_keys

log = logging.getLogger(__name__)


class Departures(NamedTuple):
    """Where a fit departs from the paper. docs/attitudes.md measures each."""

    sublinear: bool = True  # A term's count enters by its logarithm.
    relative_labels: bool = True  # Seed use is compared between the sides, not with a threshold.
    vetted_labels: bool = True
    background: bool = True  # A third topic, open to all, takes up what everybody says.
    balanced: bool = True  # Each side's labelled authors together weigh half as much as everybody.
    rarity_in_posts: bool = True  # A term counts in a post as it does in a document: times IDF.
    centred: bool = True  # A post's zero lies midway between those of the labelled sides.


METHODS: dict[Method, Departures] = {
    "default": Departures(),
    "paper": Departures._make(False for _ in Departures._fields),
}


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
    objective: list[float]


def fit(corpus: Corpus, seeds: Seeds, how: Departures) -> Model:
    """Raises `MoodwatchError` if the seeds leave a side without authors."""
    seed_counts = seeds.count(corpus)
    spellings, table = count_ngrams(corpus)
    rarity = _to_tf_idf(table, sublinear=how.sublinear)
    lengths = np.sqrt(row_squares(table))
    table.data /= lengths.astype(np.float32)[table.indices]

    seed_table = seed_counts.copy()
    _to_tf_idf(seed_table, sublinear=False)
    scores = seeds.by_side(seed_table) / np.maximum(lengths, 1)[:, None]
    labels = seeding.label_by_margin(scores) if how.relative_labels else _label_as_paper(scores)
    if how.vetted_labels:
        labels = seeding.vetted(labels, table)
    report = seeds.report(seed_counts, labels)
    if not seeding.has_both_sides(labels):
        raise MoodwatchError(seeding.shortfall(report, corpus.posts.height))

    factors = _factorise(table, labels, how)
    keys = term_keys(spellings, word_keys(corpus.tokens.words))
    sides = factors.topics[:2].T * (rarity[:, None] if how.rarity_in_posts else 1)
    weights = _scaled(TermWeights(keys, sides.astype(np.float32)), corpus, labels, how.centred)
    table.data[:] = 1
    users = table.T @ np.eye(3, dtype=np.float32)[labels]
    authors = factors.documents[:, :2]
    return Model(seeds, report, labels, authors, spellings, users, weights, factors.objective)


def _to_tf_idf(counts: sparse.csc_array, *, sublinear: bool) -> Matrix:
    """Weight counts in place. Returns the terms' smoothed inverse document frequencies."""
    users = np.diff(counts.indptr)
    rarity: Matrix = np.log((1 + counts.shape[0]) / (1 + users)) + 1
    if sublinear:
        np.log(counts.data, out=counts.data)
        counts.data += 1
    counts.data *= rarity.astype(np.float32).repeat(users)
    return rarity


def _label_as_paper(scores: Matrix) -> Labels:
    labels = seeding.label_by_threshold(scores)
    if not seeding.has_both_sides(labels):
        labels = seeding.label_by_threshold(scores / np.maximum(scores.max(axis=0), 1e-30))
        log.warning(
            "The paper's threshold of %s leaves a side without authors: "
            "it is taken as a share of each side's highest score instead.",
            seeding.PAPER_THRESHOLD,
        )
    return labels


def _factorise(table: sparse.csc_array, labels: Labels, how: Departures) -> Factors:
    everybody = [np.ones(len(labels), np.bool_)] if how.background else []
    members = np.column_stack([labels == 0, labels == 1, *everybody])
    mask = members | (labels == UNLABELLED)[:, None]
    start = (table.T @ members.astype(np.float32)).T.astype(np.float64)
    if not start.any(axis=1).all():
        raise MoodwatchError("there is too little to fit: a side shares no word with other authors")
    per_label = np.ones(3)
    if how.balanced:
        per_label[:2] = len(labels) / 2 / members[:, :2].sum(axis=0)
    # Topics are solved for in turn. The data sets the order, so that swapping the sides only
    # swaps the results.
    order = ([0, 1, 2] if start[0].sum() >= start[1].sum() else [1, 0, 2])[: len(start)]
    documents, topics, objective = factorise(table, mask[:, order], start[order], per_label[labels])
    return Factors(documents[:, order], topics[order], objective)


def _scaled(weights: TermWeights, corpus: Corpus, labels: Labels, centred: bool) -> TermWeights:
    """Put weights on the scale that every fit shares: the mean post has polarity 1."""
    sums = weights.sums(corpus.tokens).astype(np.float64)
    scale = np.ones(2)
    if centred:
        scale /= sum(sums[labels[corpus.writers] == side].mean(axis=0) for side in (0, 1))
    scale /= sums.mean(axis=0) @ scale
    return TermWeights(weights.keys, (weights.sides * scale).astype(np.float32))
