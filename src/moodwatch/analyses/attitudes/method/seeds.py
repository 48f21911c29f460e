"""From seed terms to labelled authors."""

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse

from moodwatch.analyses.attitudes.method.corpus import Corpus, terms_of
from moodwatch.analyses.attitudes.settings import Sides
from moodwatch.errors import MoodwatchError
from moodwatch.text.terms import Term

Labels = NDArray[np.int8]  # For each author: 0 or 1 for a side, or else UNLABELLED.

UNLABELLED = -1
PAPER_THRESHOLD = 0.25
_MARGIN = 2  # How many times more an author must use one side's seeds than the other's.
_FEWEST_VETTED = 3
_SEEDS_SHOWN = 15


class Seeds:
    """Both sides' seed terms, the first side's first. Spellings of one term count once."""

    def __init__(self, sides: Sides) -> None:
        self.sides = sides
        owners: dict[Term, tuple[int, str]] = {}
        for number, side in enumerate(sides):
            for term, seed in zip(terms_of(side.seeds), side.seeds, strict=True):
                if not term.words:
                    raise MoodwatchError(f"the seed {seed!r} has no word in it")
                if owners.setdefault(term, (number, seed))[0] != number:
                    raise MoodwatchError(f"the seed {seed!r} is on both sides")
        self.terms = list(owners)
        self.side = np.array([number for number, _ in owners.values()])
        self._spellings = [seed for _, seed in owners.values()]

    def count(self, corpus: Corpus) -> sparse.csc_array:
        """How often each author uses each seed."""
        found = [(it.text, it.term) for it in corpus.matches(self.terms)]
        posts, seeds = map(np.concatenate, zip(*found, strict=True))
        cells = np.ones(len(posts), np.float32), (corpus.writers[posts], seeds)
        return sparse.csc_array(cells, (len(corpus.authors), len(self.terms)))

    def by_side(self, table: sparse.csc_array) -> NDArray[np.float64]:
        """For each author, the sum of each side's columns."""
        return np.asarray(table @ np.eye(2)[self.side])

    def report(self, counts: sparse.csc_array, labels: Labels) -> pl.DataFrame:
        """For each seed, its uses, its authors, and how many of those its side has labelled."""
        cells = counts.tocoo()
        agrees = labels[cells.row] == self.side[cells.col]
        return pl.DataFrame(
            {
                "side": [self.sides[number].name for number in self.side],
                "seed": self._spellings,
                "uses": counts.sum(axis=0, dtype=np.int64),
                "authors": np.diff(counts.indptr).astype(np.int64),
                "labelled": np.bincount(cells.col[agrees], minlength=len(self.terms)),
            }
        )


def label_by_margin(scores: NDArray[np.float64]) -> Labels:
    """Label those who clearly favour one side's seeds, given how much everybody uses them."""
    first, second = (scores / np.maximum(scores.mean(axis=0), 1e-30)).T
    return _labels(first > _MARGIN * second, second > _MARGIN * first)


def vetted(labels: Labels, table: sparse.csc_array) -> Labels:
    """Unlabel those whose writing is nearer the other side's: people quote their opponents.

    `table` has rows of unit length. Each author is compared with the other labelled authors only.
    """
    members = np.column_stack([labels == 0, labels == 1]).astype(np.float32)
    sizes = members.sum(axis=0)
    if sizes.min() < _FEWEST_VETTED:
        return labels
    likeness = (table @ (table.T @ members) - members) / (sizes - members)
    lean = likeness[:, 0] - likeness[:, 1]
    first, second = lean @ members / sizes
    if first <= second:
        return labels
    leans_first = lean > (first + second) / 2
    return _labels((labels == 0) & leans_first, (labels == 1) & ~leans_first)


def label_by_threshold(scores: NDArray[np.float64]) -> Labels:
    """The paper's rule. An author who passes on both sides is open to both."""
    first, second = (scores > PAPER_THRESHOLD).T
    return _labels(first & ~second, second & ~first)


def _labels(first: NDArray[np.bool_], second: NDArray[np.bool_]) -> Labels:
    return np.select([first, second], [0, 1], UNLABELLED).astype(np.int8)


def has_both_sides(labels: Labels) -> bool:
    """Whether a fit has examples of each side to start from."""
    return bool((labels == 0).any() and (labels == 1).any())


def shortfall(report: pl.DataFrame, posts: int) -> str:
    """Say which side has no author, and what the seeds found."""
    sides = report.partition_by("side", maintain_order=True)
    empty = " or ".join(f"'{it['side'][0]}'" for it in sides if not it["labelled"].sum())
    return (
        f"the seeds label no author as {empty}. Uses in {posts:,} posts: "
        f"{'; '.join(map(_uses, sides))}. Add terms that only that side uses"
    )


def _uses(side: pl.DataFrame) -> str:
    rows = sorted(side.select("seed", "uses").rows(), key=lambda row: -row[1])
    listed = [f"{seed!r} {uses:,}" for seed, uses in rows[:_SEEDS_SHOWN]]
    if rest := rows[_SEEDS_SHOWN:]:
        listed.append(f"the other {len(rest)} seeds {sum(uses for _, uses in rest):,}")
    return f"{side['side'][0]}: {', '.join(listed)}"
