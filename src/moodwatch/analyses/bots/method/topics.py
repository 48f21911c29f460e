"""An author's ten NMF topics, and their overlap with those of known bots."""

import numpy as np
import polars as pl
from msgspec import Struct
from numpy.typing import NDArray

from moodwatch.analyses.bots.method.timelines import Floats, Kind, Numbers, Timelines, keep_tokens
from moodwatch.native import kernel, running_total
from moodwatch.text.tokens import Tokens

TOPICS = 10
TOPIC_WORDS = 20
_VOCABULARY = 1000
_ROUNDS = 25
_STOP_WORDS = 150
_MIN_AUTHORS = 3  # A word that fewer use could identify them.


class BotTopics(Struct, frozen=True):
    """What known bots write about, in one language."""

    stop_words: list[str]
    topics: list[list[str]]

    @staticmethod
    def fit(timelines: Timelines, is_bot: NDArray[np.bool_]) -> "BotTopics":
        """The topics of the bots' own topics. Stop words are those that most accounts use."""
        tokens = timelines.only(Kind.WORD)
        uses = pl.DataFrame(
            {"word": tokens.ids, "author": timelines.owners[tokens.owners]}
        ).unique()
        authors = np.bincount(uses["word"].to_numpy(), minlength=len(tokens.words))
        commonest = np.argsort(-authors, kind="stable")[:_STOP_WORDS]
        stop_words = tokens.words.gather(commonest[2 * authors[commonest] > len(timelines)])
        content = _content(timelines, stop_words.to_list())
        content = keep_tokens(content, authors[content.ids] >= _MIN_AUTHORS)
        own = top_words(content.ids, content.offsets, timelines.bounds, len(tokens.words))[is_bot]
        rows = own.reshape(-1, TOPIC_WORDS)
        offsets = running_total((rows >= 0).sum(axis=1))
        (shared,) = top_words(rows[rows >= 0], offsets, np.array([0, len(rows)]), len(authors))
        topics = [tokens.words.gather(row[row >= 0]).to_list() for row in shared if row[0] >= 0]
        return BotTopics(stop_words.to_list(), topics)

    def share(self, timelines: Timelines) -> Floats:
        """The share of each post's words, stop words aside, that are in a bot topic."""
        content = _content(timelines, self.stop_words)
        is_listed = np.asarray(self._holds(content).any(axis=0))
        found = np.bincount(content.owners, is_listed[content.ids], len(content))
        shares: Floats = found / np.where(content.lengths, content.lengths, np.nan)
        return shares

    def jaccard(self, timelines: Timelines) -> Floats:
        """For each author, the mean Jaccard index of a topic of theirs and a topic of the bots."""
        content = _content(timelines, self.stop_words)
        own = top_words(content.ids, content.offsets, timelines.bounds, len(content.words))
        holds = np.pad(self._holds(content), [(0, 0), (0, 1)])  # The last column answers for -1.
        sizes = (own >= 0).sum(axis=2)
        total = np.zeros(len(timelines))
        for topic, has in zip(self.topics, holds, strict=True):
            common = has[own].sum(axis=2)
            total += (common / (sizes + len(topic) - common)).sum(axis=1)
        pairs = (sizes > 0).sum(axis=1) * len(self.topics)
        means: Floats = total / np.where(pairs, pairs, np.nan)
        return means

    def _holds(self, tokens: Tokens) -> NDArray[np.bool_]:
        rows = [tokens.words.is_in(topic).to_numpy() for topic in self.topics]
        return np.array(rows, np.bool_).reshape(len(self.topics), len(tokens.words))


def _content(timelines: Timelines, stop_words: list[str]) -> Tokens:
    tokens = timelines.only(Kind.WORD)
    wanted = (tokens.words.str.len_chars() > 2) & ~tokens.words.is_in(stop_words)
    return keep_tokens(tokens, wanted.to_numpy()[tokens.ids])


def top_words(
    ids: NDArray[np.int32], offsets: Numbers, bounds: Numbers, words: int
) -> NDArray[np.int32]:
    """The leading words of each topic of each run of texts, padded with -1."""
    found = np.full((len(bounds) - 1, TOPICS, TOPIC_WORDS), -1, np.int32)
    scratch = np.zeros((3, words), np.int64)
    for run in np.flatnonzero(np.diff(bounds) > 2):
        texts = offsets[bounds[run] : bounds[run + 1] + 1]
        terms, rows, columns, values = _tf_idf(ids, texts, scratch)
        if len(terms):
            weights = factorise(rows, columns, values, len(texts) - 1, len(terms))[1].T
            best = np.argsort(-weights, axis=1, kind="stable")[:, :TOPIC_WORDS]
            is_used = np.take_along_axis(weights, best, axis=1) > 0
            found[run, :, : best.shape[1]] = np.where(is_used, terms[best], -1)
    return found


@kernel()
def _tf_idf(
    ids: NDArray[np.int32], offsets: Numbers, scratch: Numbers
) -> tuple[Numbers, Numbers, Numbers, Floats]:
    """The commonest terms in two texts or more but under 95%, and the entries of unit rows."""
    texts, column, last = scratch[0], scratch[1], scratch[2]
    size, count = offsets[-1] - offsets[0], len(offsets) - 1
    seen, distinct = np.empty(size, np.int64), 0
    for text in range(count):
        for word in ids[offsets[text] : offsets[text + 1]]:
            if not texts[word]:
                seen[distinct] = word
                distinct += 1
            if last[word] != text + 1:
                texts[word] += 1
                last[word] = text + 1
    seen = seen[:distinct]
    terms = seen[(texts[seen] >= 2) & (texts[seen] <= 0.95 * count)]
    terms = terms[np.argsort(-texts[terms], kind="mergesort")[:_VOCABULARY]]
    for place in range(len(terms)):
        column[terms[place]] = place + 1
    rows, columns, values = np.empty(size, np.int64), np.empty(size, np.int64), np.zeros(size)
    entry_of, entries = np.full(len(terms) + 1, -1), 0
    for text in range(count):
        first = entries
        for word in ids[offsets[text] : offsets[text + 1]]:
            if column[word]:
                if entry_of[column[word]] < first:
                    entry_of[column[word]] = entries
                    rows[entries], columns[entries] = text, column[word] - 1
                    entries += 1
                values[entry_of[column[word]]] += np.log((1 + count) / (1 + texts[word])) + 1
        values[first:entries] /= np.sqrt(np.sum(values[first:entries] ** 2))
    for word in seen:
        texts[word] = column[word] = last[word] = 0
    return terms, rows[:entries], columns[:entries], values[:entries]


@kernel()
def factorise(
    rows: Numbers, columns: Numbers, values: Floats, height: int, width: int
) -> tuple[Floats, Floats]:
    """Non-negative W and H whose product W H' is near a sparse matrix, by coordinate descent.

    A library's NMF spends most of its time setting up when the matrices are this small.
    """
    left, right = np.zeros((TOPICS, height)), np.zeros((TOPICS, width))
    for entry in range(len(values)):  # Each topic starts as the sum of some of the texts.
        right[rows[entry] % TOPICS, columns[entry]] += values[entry]
    for _ in range(_ROUNDS):
        _descend(left, right, rows, columns, values)
        _descend(right, left, columns, rows, values)
    return left.T, right.T


@kernel(fastmath=True)
def _descend(free: Floats, fixed: Floats, own: Numbers, other: Numbers, values: Floats) -> None:
    residual = np.empty(free.shape[1])
    for topic in range(TOPICS):
        residual[:] = 0
        for entry in range(len(values)):
            residual[own[entry]] += values[entry] * fixed[topic, other[entry]]
        norm = 0.0
        for second in range(TOPICS):
            product = 0.0
            for place in range(fixed.shape[1]):
                product += fixed[topic, place] * fixed[second, place]
            if second == topic:
                norm = product
            else:
                for place in range(len(residual)):
                    residual[place] -= product * free[second, place]
        for place in range(len(residual)):
            free[topic, place] = max(residual[place], 0) / norm if norm else 0
