"""Word vectors and the questions that they answer. Only training and foreign files need gensim."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from moodwatch.errors import MoodwatchError
from moodwatch.text.terms import FOLD_ALL, Term, spell
from moodwatch.text.tokens import Tokens

Matrix = NDArray[np.float32]
Rows = NDArray[np.int64]

MAX_GRAPH_WORDS = 1000
STABILITY_NEIGHBOURS = 25
STABILITY_WORDS = 20_000
_CELLS = 10_000_000  # Similarities held at once.


def forms(tokens: Tokens) -> pl.Series:
    """Each distinct token as the word that has a vector; null for names, links and the like."""
    words = tokens.lowercase.str.strip_prefix("#")
    is_word = words.str.contains(r"^\p{L}") & ~words.str.contains(r"^(?:h\w+:/|www\.|anon_|rt$)")
    return pl.select(pl.when(is_word).then(words)).to_series()


def unit(matrix: NDArray[np.floating]) -> Matrix:
    """Rows scaled to length 1."""
    lengths = np.linalg.norm(matrix, axis=-1, keepdims=True)
    return np.asarray(matrix / np.maximum(lengths, 1e-12), np.float32)


def best(scores: Matrix, count: int) -> Rows:
    """The places of the highest finite scores, highest first."""
    count = min(count, int(np.isfinite(scores).sum()))
    top = np.argpartition(-scores, count - 1)[: max(count, 0)]
    return top[np.lexsort((top, -scores[top]))]


class Vectors:
    """Words, commonest first, each with a vector of length 1."""

    def __init__(self, words: pl.Series, matrix: NDArray[np.floating]) -> None:
        self.words = words.alias("word")
        self.matrix = unit(matrix.astype(np.float32))
        # After training: for each word that only one author used, that author.
        self.sole_authors: pl.Series | None = None

    @cached_property
    def folded(self) -> pl.Series:
        """The words without case, accents or #."""
        return FOLD_ALL.apply(self.words).str.strip_prefix("#")

    def rows_of(self, term: Term) -> list[Rows]:
        """For each word of a term that is known, the rows that it matches."""
        words = FOLD_ALL.apply(pl.Series(term.words, dtype=pl.String)).str.strip_prefix("#")
        matches = [self.folded == word for word in words]
        if term.prefix:
            matches[-1] = self.folded.str.starts_with(words[-1])
        return [np.flatnonzero(match.to_numpy()) for match in matches if match.any()]

    def find(self, text: str) -> Rows:
        """The row of a word as it is spelt, or else the rows of its words as a query reads them."""
        for spelling in (text, text.lower()):
            if (row := self.words.index_of(spelling)) is not None:
                return np.array([row])
        term = spell([text])[0]
        found = self.rows_of(term)
        if not found or len(found) < sum(not word.isdigit() for word in term.words):
            raise MoodwatchError(f"{text[:60]!r} has no vector: it is too rare, or not a word")
        return np.array([rows[0] for rows in found])

    def nearest(self, plus: Rows, minus: Rows, count: int) -> pl.DataFrame:
        """The `word` and `similarity` of those nearest to some rows less some others."""
        scores = self.matrix @ unit(self.matrix[plus].sum(axis=0) - self.matrix[minus].sum(axis=0))
        scores[plus] = scores[minus] = -np.inf
        rows = best(scores, count)
        similarity = scores[rows].astype(np.float64).round(4)
        return pl.DataFrame({"word": self.words.gather(rows), "similarity": similarity})

    def neighbours(self, word: str, count: int = 25) -> pl.DataFrame:
        """The words used most like this one."""
        rows = self.find(word)
        return self.nearest(rows, rows[:0], count)

    def analogies(self, first: str, second: str, third: str, count: int = 10) -> pl.DataFrame:
        """What is to `third` as `second` is to `first`."""
        return self.nearest(np.r_[self.find(second), self.find(third)], self.find(first), count)

    def graph(self, word: str, count: int = 5, depth: int = 2) -> pl.DataFrame:
        """Edges from a word to its neighbours, from each of those to theirs, and so on."""
        root = " ".join(self.words.gather(self.find(word)))
        reached, level, edges = {root}, [root], []
        for step in range(1, depth + 1):
            found = [
                (node, *edge) for node in level for edge in self.neighbours(node, count).rows()
            ]
            edges += [(*edge, step) for edge in found]
            level = [
                node for node in dict.fromkeys(edge[1] for edge in found) if node not in reached
            ]
            reached.update(level)
            if len(reached) > MAX_GRAPH_WORDS:
                raise MoodwatchError(f"the graph passes {MAX_GRAPH_WORDS:,} words: ask for fewer")
            if not level:
                break
        schema = {"source": pl.String, "target": pl.String, "similarity": pl.Float64}
        return pl.DataFrame(edges, schema | {"step": pl.Int64}, orient="row")


def stability(first: Vectors, second: Vectors, words: Sequence[str] = ()) -> pl.DataFrame:
    """The share of each word's 25 neighbours that two models agree on, among the words of both."""
    tables = [
        model.words.to_frame().with_row_index(f"row{n}") for n, model in enumerate((first, second))
    ]
    shared = tables[0].join(tables[1], "word", maintain_order="left")
    if shared.height <= STABILITY_NEIGHBOURS:
        raise MoodwatchError(f"the two models have only {shared.height} words in common")
    asked = [" ".join(first.words.gather(first.find(word))) for word in words]
    if unknown := set(asked) - set(shared["word"]):
        raise MoodwatchError(f"{min(unknown)!r} is not a word of both models")
    is_asked = pl.col("word").is_in(asked) if asked else pl.lit(True)
    shared = shared.filter((pl.int_range(pl.len()) < STABILITY_WORDS) | pl.col("word").is_in(asked))
    rows = shared.with_row_index().filter(is_asked)["index"].to_numpy()
    ours = _neighbour_rows(first.matrix[shared["row0"].to_numpy()], rows)
    theirs = _neighbour_rows(second.matrix[shared["row1"].to_numpy()], rows)
    agreed = (ours[:, :, None] == theirs[:, None, :]).sum(axis=(1, 2))
    return shared[rows].select("word", stability=agreed / STABILITY_NEIGHBOURS)


def _neighbour_rows(matrix: Matrix, rows: NDArray[np.integer]) -> Rows:
    found = []
    for chunk in np.array_split(rows, 1 + len(rows) * len(matrix) // _CELLS):
        distances = -matrix[chunk] @ matrix.T
        distances[np.arange(len(chunk)), chunk] = np.inf
        nearest = np.argpartition(distances, STABILITY_NEIGHBOURS - 1)
        found.append(nearest[:, :STABILITY_NEIGHBOURS].copy())
    return np.concatenate(found)
