"""The seed terms, who uses them, and what a fit says of each."""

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
        found = [(batch.text, batch.term) for batch in corpus.matches(self.terms)]
        posts, seeds = map(np.concatenate, zip(*found, strict=True))
        cells = np.ones(len(posts), np.float32), (corpus.writers[posts], seeds)
        return sparse.csc_array(cells, (len(corpus.authors), len(self.terms)))

    def by_side(self, table: sparse.csc_array) -> NDArray[np.float64]:
        """For each author, the sum of each side's columns."""
        return np.asarray(table @ np.eye(2)[self.side])

    def check_found(self, counts: sparse.csc_array, posts: int) -> None:
        """Refuse a side whose seeds nobody uses, saying what each seed found."""
        table = self._uses(counts)
        sides = table.partition_by("side", maintain_order=True)
        if empty := " or ".join(f"'{side['side'][0]}'" for side in sides if not side["uses"].sum()):
            raise MoodwatchError(
                f"the seeds label no author as {empty}. Uses in {posts:,} posts: "
                f"{'; '.join(map(_listed, sides))}. Add terms that only that side uses"
            )

    def report(
        self,
        counts: sparse.csc_array,
        labels: Labels,
        tendency: NDArray[np.float64],
        changed: NDArray[np.float64] | None,
    ) -> pl.DataFrame:
        """For each seed, its uses and authors, and how far the fit bears it out or hangs on it."""
        cells = counts.tocoo()
        side = self.side[cells.col]
        agrees = np.sign(tendency[cells.row]) == 1 - 2 * side
        return (
            self._uses(counts)
            .with_columns(
                labelled=np.bincount(
                    cells.col[labels[cells.row] == side], minlength=len(self.terms)
                ),
                on_its_side=pl.lit(np.bincount(cells.col, agrees, len(self.terms)))
                / pl.col("authors"),
                change_without=pl.lit(changed, pl.Float64),
            )
            .fill_nan(None)
        )

    def _uses(self, counts: sparse.csc_array) -> pl.DataFrame:
        return pl.DataFrame(
            {
                "side": [self.sides[number].name for number in self.side],
                "seed": self._spellings,
                "uses": counts.sum(axis=0, dtype=np.int64),
                "authors": np.diff(counts.indptr).astype(np.int64),
            }
        )


def label(first: NDArray[np.bool_], second: NDArray[np.bool_]) -> Labels:
    """Labels, from who is on each side."""
    return np.select([first, second], [0, 1], UNLABELLED).astype(np.int8)


def _listed(side: pl.DataFrame) -> str:
    rows = sorted(side.select("seed", "uses").rows(), key=lambda row: -row[1])
    listed = [f"{seed!r} {uses:,}" for seed, uses in rows[:_SEEDS_SHOWN]]
    if rest := rows[_SEEDS_SHOWN:]:
        listed.append(f"the other {len(rest)} seeds {sum(uses for _, uses in rest):,}")
    return f"{side['side'][0]}: {', '.join(listed)}"
