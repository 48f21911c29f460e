"""Posts grouped by author and cut into kinds of token: what every feature is computed from."""

from enum import IntEnum
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from moodwatch.native import running_total
from moodwatch.text.pseudonyms import Pseudonyms
from moodwatch.text.tokens import Tokens, tokenise

Numbers = NDArray[np.int64]
Floats = NDArray[np.float64]


class Kind(IntEnum):
    """What a token is."""

    PUNCTUATION, WORD, NUMBER, EMOJI, HASHTAG, MENTION, LINK = range(7)


_KIND_PATTERNS = {  # Later patterns override earlier ones.
    Kind.WORD: r"^[\p{L}_]",
    Kind.NUMBER: r"^\p{N}",
    Kind.EMOJI: r"^(?:[\p{Extended_Pictographic}\x{1F1E6}-\x{1F1FF}]|[:;=][-'^]?[^:;=]|<3)",
    Kind.HASHTAG: r"^#.",
    Kind.MENTION: r"^@.|^anon_[0-9a-f]{12}",
    Kind.LINK: r"^(?:h\w+:/|www\.)",
}
# Every text gets pseudonyms, so features cannot depend on whether it had them already. Only
# which names are equal matters, and none leaves this module, so the key is no secret.
_NAMES = b"features"
REPOST_PREFIX = r"^(?:RT|rt) @[\w.@-]+:?\s*"


class Timelines:
    """Posts with `author`, `text`, `repost` and `reply_to`, each author's in one run of rows."""

    def __init__(self, posts: pl.DataFrame) -> None:
        self.posts = posts
        self.owners: Numbers = posts["author"].rle_id().to_numpy().astype(np.int64)
        self.sizes: Numbers = np.bincount(self.owners)
        self.bounds: Numbers = np.r_[0, np.cumsum(self.sizes)]
        self.authors = posts["author"].gather(self.bounds[:-1])
        self.texts = Pseudonyms(_NAMES).in_texts(posts["text"]).str.replace(REPOST_PREFIX, "")
        self.tokens = tokenise(self.texts)
        self.kinds = np.zeros(len(self.tokens.words), np.int64)  # Of each distinct token.
        for kind, pattern in _KIND_PATTERNS.items():
            self.kinds[self.tokens.lowercase.str.contains(pattern).to_numpy()] = kind

    def __len__(self) -> int:
        return len(self.sizes)

    @cached_property
    def counts(self) -> Numbers:
        """A row for each kind of token, with how many each post has."""
        cells = self.kinds[self.tokens.ids] * len(self.tokens) + self.tokens.owners
        return np.bincount(cells, minlength=len(Kind) * len(self.tokens)).reshape(len(Kind), -1)

    @cached_property
    def lowercase(self) -> Tokens:
        """The tokens in lower case, numbered in alphabetical order."""
        words = self.tokens.lowercase
        numbers = words.rank("dense").to_numpy().astype(np.int32) - 1
        return Tokens(words.unique().sort(), numbers[self.tokens.ids], self.tokens.offsets)

    def only(self, *kinds: Kind) -> Tokens:
        """`lowercase` with only the tokens of some kinds."""
        return keep_tokens(self.lowercase, np.isin(self.kinds, kinds)[self.tokens.ids])

    @cached_property
    def words(self) -> Tokens:
        """The words and hashtags, in lower case."""
        return self.only(Kind.WORD, Kind.HASHTAG)

    def mean(self, values: NDArray[np.number] | NDArray[np.bool_]) -> Floats:
        """Each author's mean of a value that each post has."""
        means: Floats = np.bincount(self.owners, values, len(self)) / self.sizes
        return means


def keep_tokens(tokens: Tokens, wanted: NDArray[np.bool_]) -> Tokens:
    """The same texts with only the tokens that are marked."""
    return Tokens(tokens.words, tokens.ids[wanted], running_total(wanted)[tokens.offsets])
