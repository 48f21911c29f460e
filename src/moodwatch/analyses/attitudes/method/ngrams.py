"""Counting each author's words and phrases.

Phrases grow a word at a time, and only from those that are common enough to keep, so the millions
that occur once are never listed.
"""

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse

from moodwatch.analyses.attitudes.method.corpus import Corpus
from moodwatch.models.term_weights import LONGEST_TERM
from moodwatch.native import kernel

Numbers = NDArray[np.int32]
Bounds = NDArray[np.int64]
Spellings = Numbers  # A row of word numbers for each term, padded with -1.

MIN_AUTHORS = 2
# A term must be at least one in this many words, which bounds the vocabulary of any corpus.
RAREST = 1_000_000
_END = -1


def spell(spellings: Spellings, words: pl.Series) -> list[str]:
    """Terms as text."""
    return [" ".join(words[int(word)] for word in row if word != _END) for row in spellings]


def count_ngrams(corpus: Corpus) -> tuple[Spellings, sparse.csc_array]:
    """The terms, and a table of counts with a row for each author and a column for each term.

    A term has up to `LONGEST_TERM` words, all from one post.
    """
    tokens = corpus.tokens
    order = np.argsort(corpus.writers, kind="stable")
    words, writers = _by_author(tokens.ids, tokens.offsets, order, corpus.writers)
    min_uses = max(MIN_AUTHORS, -(-len(tokens.ids) // RAREST))
    starts, bounds = np.arange(len(words), dtype=np.int32), np.array([0, len(words)])
    spellings = np.full((1, LONGEST_TERM), _END, np.int32)
    spelt, columns = [], []
    for place in range(LONGEST_TERM):
        starts, bounds, parents, added = _grow(
            starts, bounds, words[place:], writers, len(tokens.words), min_uses
        )
        spellings = spellings[parents]
        spellings[:, place] = added
        spelt.append(spellings)
        shape = (len(corpus.authors), len(spellings))
        columns.append(sparse.csc_array(_count(starts, bounds, writers), shape))
    del words, writers, starts
    return np.concatenate(spelt), sparse.hstack(columns, format="csc")


@kernel()
def _by_author(
    ids: Numbers, offsets: Bounds, order: NDArray[np.intp], writers: Numbers
) -> tuple[Numbers, Numbers]:
    """All the words, author after author, with `_END` after each post; and who wrote each."""
    words = np.empty(len(ids) + len(order), np.int32)
    owners = np.empty(len(words), np.int32)
    at = 0
    for post in order:
        for token in range(offsets[post], offsets[post + 1] + 1):
            words[at] = ids[token] if token < offsets[post + 1] else _END
            owners[at] = writers[post]
            at += 1
    return words, owners


@kernel()
def _grow(
    starts: Numbers,
    bounds: Bounds,
    following: Numbers,
    writers: Numbers,
    vocabulary: int,
    min_uses: int,
) -> tuple[Numbers, Bounds, Numbers, Numbers]:
    """Split each term's occurrences, `starts[bounds[n]:bounds[n + 1]]`, by the word that follows.

    Returns the same for the longer terms that are kept, with each one's parent and last word.
    Occurrences stay in author order.
    """
    most = len(starts) // min_uses
    new_starts, new_bounds = np.empty(len(starts), np.int32), np.zeros(most + 1, np.int64)
    parents, added = np.empty(most, np.int32), np.empty(most, np.int32)
    uses, authors = np.zeros(vocabulary, np.int32), np.zeros(vocabulary, np.int32)
    last_author, cursor = np.zeros(vocabulary, np.int32), np.zeros(vocabulary, np.int32)
    seen, terms = np.empty(vocabulary, np.int32), 0
    for parent in range(len(bounds) - 1):
        occurrences, distinct = starts[bounds[parent] : bounds[parent + 1]], 0
        for start in occurrences:
            word = following[start]
            if word == _END:
                continue
            if not uses[word]:
                seen[distinct], authors[word], last_author[word] = word, 0, -1
                distinct += 1
            uses[word] += 1
            if authors[word] < MIN_AUTHORS:
                authors[word] += last_author[word] != writers[start]
                last_author[word] = writers[start]
        kept = 0
        for word in seen[:distinct]:
            if uses[word] >= min_uses and authors[word] >= MIN_AUTHORS:
                seen[kept], kept = word, kept + 1
            else:
                uses[word], cursor[word] = 0, -1
        if kept > 1:
            seen[:kept].sort()  # So that the order of the posts leaves no trace.
        for word in seen[:kept]:
            parents[terms], added[terms], cursor[word] = parent, word, new_bounds[terms]
            new_bounds[terms + 1] = new_bounds[terms] + uses[word]
            terms, uses[word] = terms + 1, 0
        for start in occurrences:
            word = following[start]
            if word != _END and cursor[word] >= 0:
                new_starts[cursor[word]] = start
                cursor[word] += 1
    return new_starts[: new_bounds[terms]], new_bounds[: terms + 1], parents[:terms], added[:terms]


@kernel()
def _count(
    starts: Numbers, bounds: Bounds, writers: Numbers
) -> tuple[NDArray[np.float32], Numbers, Numbers]:
    """Occurrences as the three arrays of a sparse matrix with a column for each term."""
    counts, rows = np.empty(len(starts), np.float32), np.empty(len(starts), np.int32)
    columns, cells = np.zeros(len(bounds), np.int32), 0
    for term in range(len(bounds) - 1):
        previous = -1
        for start in starts[bounds[term] : bounds[term + 1]]:
            if writers[start] != previous:
                previous = rows[cells] = writers[start]
                counts[cells] = 0
                cells += 1
            counts[cells - 1] += 1
        columns[term + 1] = cells
    return counts[:cells], rows[:cells], columns
