"""Whether the context in which a keyword is used has changed, and which phrase changed it.

Vectors trained on two periods differ a great deal by chance. So one set of vectors is kept, and
a keyword's meaning in a period is the mean vector of the other words in its posts.
"""

from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array

from moodwatch.analyses.words.method.vectors import Matrix, Rows, Vectors, best, forms, unit
from moodwatch.native import running_total
from moodwatch.text.terms import FOLD_ALL, Term
from moodwatch.text.tokens import Tokens

MIN_POSTS = 50  # On each side of a change.
_MAX_POSTS = 5000
_MIN_RISE = 0.15  # In the share of a keyword's posts that have a phrase.
_DAMPING = 1e-3  # Words commoner than this count for less.
_LEAST_LENGTH = 0.02  # Keeps a context that is like any post's from seeming to drift.
_SHOWN = 6


class Matches(NamedTuple):
    """Where a keyword is in some posts: once in each, and in time order."""

    posts: Rows
    starts: Rows
    ends: Rows

    def select(self, wanted: "slice | NDArray[np.bool_]") -> "Matches":
        return Matches(self.posts[wanted], self.starts[wanted], self.ends[wanted])


class Drift(NamedTuple):
    """The greatest change in a keyword's context."""

    size: float  # From 0, for no change, to about 1, for unrelated context.
    day: int
    before: list[str]
    after: list[str]
    phrase: Term | None  # The one that rose, if any.


class Usage:
    """Posts in time order, as sums of their words' vectors."""

    def __init__(self, tokens: Tokens, days: NDArray[np.integer], vectors: Vectors) -> None:
        self.tokens, self._days, self._vectors = tokens, days, vectors
        self._forms = forms(tokens)
        known = vectors.folded.to_frame("word").with_row_index("row").unique("word", keep="first")
        words = FOLD_ALL.apply(self._forms.fill_null("")).to_frame("word")
        rows = words.join(known, "word", how="left", maintain_order="left")["row"]
        self._rows = rows.cast(pl.Int32).fill_null(-1).to_numpy()[tokens.ids]
        is_known = self._rows >= 0
        self.counts = np.bincount(self._rows[is_known], minlength=len(vectors.words))
        shares = self.counts / max(self.counts.sum(), 1)
        weights = (_DAMPING / (_DAMPING + shares)).astype(np.float32)
        # Without the direction that all words share, unrelated words are at right angles.
        self.centred = unit(vectors.matrix - np.average(vectors.matrix, 0, np.sqrt(shares) + 1e-12))
        self._posts = csr_array(
            (
                weights[self._rows[is_known]],
                self._rows[is_known],
                running_total(is_known)[tokens.offsets],
            ),
            shape=(len(tokens), len(weights)),
        )
        self._sample = np.arange(0, len(tokens), 1 + len(tokens) // _MAX_POSTS)
        self._sampled = unit(self._posts[self._sample] @ self.centred)

    def drift(self, term: Term, matches: Matches) -> Drift | None:
        """The greatest change in a keyword's context; None if its posts are too few."""
        usual = self._usual(matches.posts)
        matches = matches.select(slice(None, None, 1 + len(matches.posts) // _MAX_POSTS))
        posts = matches.posts
        days, least = self._days[posts], max(MIN_POSTS, len(posts) // 20)
        splits = np.flatnonzero(np.diff(days)) + 1
        splits = splits[(splits >= least) & (splits <= len(posts) - least)]
        if not len(splits):
            return None
        context = self._contexts(posts, term)
        running = np.cumsum(context - context.mean(axis=0), axis=0)[splits - 1]
        split = splits[np.argmax((running**2).sum(axis=1) / (splits * (len(posts) - splits)))]
        is_later = np.arange(len(posts)) >= split
        before, after = context[:split], context[split:]
        phrase, has_phrase = self._phrase(term, matches, is_later)
        if phrase and has_phrase[split:].sum() >= MIN_POSTS / 2:
            after = self._contexts(posts[has_phrase & is_later], phrase)
        before, after = before - usual, after - usual
        shown = (self._nearest(side.mean(axis=0), term) for side in (before, after))
        return Drift(_distance(before, after), int(days[split]), next(shown), next(shown), phrase)

    def theme(self, posts: Rows, without: Term | None = None) -> Matrix:
        """The direction in which some posts' words differ from those of any post."""
        posts = posts[:: 1 + len(posts) // _MAX_POSTS]
        context = (
            self._contexts(posts, without) if without else unit(self._posts[posts] @ self.centred)
        )
        return unit(context.mean(axis=0) - self._sampled.mean(axis=0))

    def rows_at(self, posts: Rows, places: Rows) -> Rows:
        """The vector's row of the token at each place; -1 if it has none, or is past its post."""
        offsets = self.tokens.offsets
        is_inside = (places >= offsets[posts]) & (places < offsets[posts + 1])
        return np.where(is_inside, self._rows[np.where(is_inside, places, 0)], -1)

    def _usual(self, without: Rows) -> Matrix:
        """The mean of the other posts, which all context has in common."""
        others = ~np.isin(self._sample, without)
        usual: Matrix = others @ self._sampled / np.float32(max(others.sum(), MIN_POSTS))
        return usual

    def _contexts(self, posts: Rows, term: Term) -> Matrix:
        counts = self._posts[posts]
        own = np.concatenate([np.empty(0, np.int64), *self._vectors.rows_of(term)])
        counts.data[np.isin(counts.indices, own)] = 0
        return unit(counts @ self.centred)

    def _nearest(self, direction: Matrix, term: Term) -> list[str]:
        scores = np.where(self.counts >= MIN_POSTS / 5, self.centred @ direction, -np.inf)
        for rows in self._vectors.rows_of(term):
            scores[rows] = -np.inf
        return self._vectors.words.gather(best(scores, _SHOWN)).to_list()

    def _phrase(
        self, term: Term, matches: Matches, is_later: NDArray[np.bool_]
    ) -> tuple[Term | None, NDArray[np.bool_]]:
        """The keyword with the adjacent word that has risen most, and the posts that have it."""
        (posts, starts, ends), rises = matches, []
        for places in (ends, starts - 1):
            rows = self.rows_at(posts, places)
            before, after = (
                np.bincount(rows[side] + 1, minlength=len(self.counts) + 1)[1:] / max(side.sum(), 1)
                for side in (~is_later, is_later)
            )
            rise = np.where(after > 3 * before, after - before, 0)
            rises.append((rise.max(), places, rows == rise.argmax()))
        rise, places, has_phrase = max(rises, key=lambda found: found[0])
        if rise < _MIN_RISE:
            return None, has_phrase
        first = np.argmax(has_phrase & is_later)
        span = self.tokens.ids[
            min(starts[first], places[first]) : max(ends[first], places[first] + 1)
        ]
        words = term.folding.apply(self.tokens.words.gather(span)).str.strip_prefix("#")
        return Term(tuple(words), term.folding), has_phrase


def _distance(first: Matrix, second: Matrix) -> float:
    """How far apart two means are for their length: 0 if they agree, about 1 if unrelated.

    The lengths leave out each row's product with itself, which is sampling noise.
    """
    squares = sum(
        (np.sum(rows.sum(axis=0) ** 2) - np.sum(rows**2)) / (len(rows) * (len(rows) - 1))
        for rows in (first, second)
    )
    apart = squares - 2 * first.mean(axis=0) @ second.mean(axis=0)
    return float(np.clip(apart / (max(squares, 0) + _LEAST_LENGTH), 0, 2))
