"""The co-occurrence graph, as products of a sparse matrix of posts by lemmas."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array

Valences = NDArray[np.float64]  # One for each word of a corpus; NaN where it has none.


@dataclass(frozen=True)
class Corpus:
    """Which posts use which lemmas."""

    words: pl.Series  # Sorted.
    uses: csr_array  # 1 where the row's post has the column's word.
    tokens: int  # Lemmas in all, repeats included.

    @staticmethod
    def of(posts: pl.Series) -> "Corpus":
        """From each post's lemmas, separated by spaces."""
        lists = posts.str.split(" ")
        lemmas = lists.explode()
        words = lemmas.unique().sort()
        columns = lemmas.cast(pl.Enum(words)).to_physical().to_numpy().astype(np.int32)
        bounds = np.r_[0, np.cumsum(lists.list.len().to_numpy())].astype(np.int32)
        uses = csr_array((np.ones(len(columns), np.int32), columns, bounds))
        uses.sum_duplicates()
        uses.data[:] = 1
        return Corpus(words, uses, len(columns))

    @cached_property
    def frequencies(self) -> NDArray[np.int64]:
        """The number of posts with each word."""
        return np.bincount(self.uses.indices, minlength=len(self.words))

    def valences(self, entries: pl.DataFrame) -> Valences:
        """What a table of `word` and `valence` gives each word."""
        table = self.words.to_frame("word").join(entries, "word", "left", maintain_order="left")
        return table["valence"].to_numpy()

    def edges(self) -> csr_array:
        """The paper's unweighted graph, with a loop at each word."""
        uses = self.uses.astype(np.bool_)
        return uses.T.tocsr() @ uses

    def associations(self, chosen: NDArray[np.bool_]) -> csr_array:
        """Positive PMI times the root of the joint count, from the chosen words to all others."""
        rows = self.uses.T.tocsr()
        rows.data = np.repeat(chosen, np.diff(rows.indptr)).astype(np.int32)
        rows.eliminate_zeros()
        joint = rows @ self.uses
        words = np.repeat(np.arange(len(chosen), dtype=np.int32), np.diff(joint.indptr))
        pairs = self.uses.T @ (np.diff(self.uses.indptr) - 1.0)  # That each word is part of.
        with np.errstate(divide="ignore", invalid="ignore"):
            weights = np.log(joint.data / pairs[words] / pairs[joint.indices] * pairs.sum())
        weights[(weights < 0) | (words == joint.indices)] = 0
        joint.data = weights * np.sqrt(joint.data)
        joint.eliminate_zeros()
        return joint
