"""A topic's posts in memory: a table of who and when, and their words as numbers."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import polars as pl
from numpy.typing import NDArray
from polars.selectors import by_name

from moodwatch.errors import MoodwatchError
from moodwatch.models.term_weights import is_word
from moodwatch.text.emotions import EMOTIONS
from moodwatch.text.terms import FOLD_ALL, Matches, Term, TermSet
from moodwatch.text.tokens import Tokens, tokenise

POST_COLUMNS = ("author", "time", "repost", "repost_of", "reply_to")
FEELINGS = ("negative", "positive", *EMOTIONS)  # Kept too, where the posts have been scored.
_SLICE_TOKENS = 500_000


def words_only(tokens: Tokens) -> Tokens:
    """The same texts, folded and without punctuation."""
    folded = FOLD_ALL.words_of(tokens)
    kept = is_word(folded).take(tokens.ids)
    so_far = np.zeros(len(kept) + 1, np.int64)
    np.cumsum(kept, out=so_far[1:])
    return Tokens(folded, tokens.ids[kept], so_far[tokens.offsets])


def terms_of(spellings: Sequence[str]) -> list[Term]:
    """Words and phrases as a corpus has them. One that ends in `*` is a prefix."""
    phrases = words_only(tokenise(pl.Series(spellings, dtype=pl.String))).to_lists()
    return [
        Term(tuple(words), prefix=spelling.endswith("*"))
        for words, spelling in zip(phrases, spellings, strict=True)
    ]


@dataclass(frozen=True)
class Corpus:
    """Posts with `POST_COLUMNS`, and their words: folded, without punctuation, and numbered."""

    posts: pl.DataFrame
    tokens: Tokens

    @staticmethod
    def of(batches: Iterable[tuple[pl.DataFrame, Tokens]]) -> "Corpus":
        """Gather batches, without keeping their text. Posts with no author are left out."""
        tables, parts, anonymous = [], [], 0
        for posts, tokens in batches:
            signed = posts["author"].is_not_null().to_numpy()
            anonymous += int((~signed).sum())
            if signed.any():
                tables.append(
                    posts.select(*POST_COLUMNS, by_name(FEELINGS, require_all=False)).filter(signed)
                )
                parts.append(words_only(tokens.select(signed)))
        if anonymous and not tables:
            raise MoodwatchError(
                "no post has an author: name the column with --columns author=NAME"
            )
        if not tables:
            raise MoodwatchError("there are no posts to fit")
        return Corpus(pl.concat(tables), _join(parts))

    @cached_property
    def authors(self) -> pl.Series:
        """The authors, sorted."""
        return self.posts["author"].unique().sort()

    @cached_property
    def writers(self) -> NDArray[np.int32]:
        """The number of each post's author."""
        return self.author_numbers(self.posts["author"])

    def author_numbers(self, names: pl.Series) -> NDArray[np.int32]:
        """The place of each name among the authors, or -1."""
        numbers = pl.int_range(len(self.authors), dtype=pl.Int32, eager=True)
        return names.replace_strict(self.authors, numbers, default=-1).to_numpy()

    def matches(self, terms: Sequence[Term]) -> Iterator[Matches]:
        """Where these distinct terms occur, some posts at a time."""
        search, tokens = TermSet(terms), self.tokens
        cuts = np.searchsorted(tokens.offsets, np.arange(0, len(tokens.ids), _SLICE_TOKENS))
        for first, end in pairwise(np.unique([0, *cuts, len(tokens)])):
            offsets = tokens.offsets[first : end + 1]
            some = Tokens(tokens.words, tokens.ids[offsets[0] : offsets[-1]], offsets - offsets[0])
            found = search.find(_with_own_words(some))
            yield found._replace(text=found.text + first)


def _with_own_words(tokens: Tokens) -> Tokens:
    used = np.zeros(len(tokens.words), np.bool_)
    used[tokens.ids] = True
    renumbered = np.cumsum(used, dtype=np.int32) - 1
    return Tokens(tokens.words.filter(used), renumbered.take(tokens.ids), tokens.offsets)


def _join(parts: list[Tokens]) -> Tokens:
    """Words are numbered in sorted order, so the batching leaves no trace."""
    listed = pl.concat(part.words for part in parts)
    words = listed.unique().sort()
    numbers = listed.replace_strict(words, np.arange(len(words), dtype=np.int32)).to_numpy()
    offsets = np.r_[0, np.cumsum(np.concatenate([part.lengths for part in parts]))]
    ids, word, token = np.empty(offsets[-1], np.int32), 0, 0
    for part in parts:
        ids[token : token + len(part.ids)] = numbers[word:].take(part.ids)
        word, token = word + len(part.words), token + len(part.ids)
    return Tokens(words, ids, offsets)
