"""Texts as tokens. A batch is cut once, and all later stages work on its distinct words."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import accumulate

import numpy as np
import polars as pl
from numpy.typing import NDArray

from moodwatch.native import Bytes, Ints, from_utf8, running_total, to_utf8
from moodwatch.text.editing import splice
from moodwatch.text.scanner import character_classes, scan

_ENTITIES = {"&amp;": "&", "&lt;": "<", "&gt;": ">", "&quot;": '"', "&#39;": "'"}
_ENTITY = re.compile("|".join(_ENTITIES))
_APOSTROPHE = re.compile("[’‘ʼ´`]")
# A link with no scheme falls into words, one of which may be a pseudonym. It loses its digits,
# or the post's score would depend on the deployment's key.
_PSEUDONYM = re.compile("^(#?anon)_[0-9a-f]{12}")


@dataclass(frozen=True)
class Tokens:
    """Text `n` is the words `words[ids[offsets[n]:offsets[n + 1]]]`."""

    words: pl.Series  # As written, in Unicode's NFKC form and with straight apostrophes.
    ids: NDArray[np.int32]
    offsets: NDArray[np.int64]

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def lengths(self) -> NDArray[np.int64]:
        """The number of tokens in each text."""
        return np.diff(self.offsets)

    @cached_property
    def owners(self) -> NDArray[np.int32]:
        """The text that each token belongs to."""
        return np.repeat(np.arange(len(self), dtype=np.int32), self.lengths)

    @cached_property
    def lowercase(self) -> pl.Series:
        """`words` in lower case."""
        return self.words.str.to_lowercase()

    def select(self, mask: NDArray[np.bool_]) -> "Tokens":
        """The texts that `mask` marks, with only the words that they use."""
        if mask.all():
            return self
        ids = self.ids[np.repeat(mask, self.lengths)]
        used = np.zeros(len(self.words), np.bool_)
        used[ids] = True
        renumbered = np.cumsum(used, dtype=np.int32) - 1
        offsets = running_total(self.lengths[mask])
        return Tokens(self.words.filter(used), renumbered[ids], offsets)

    def to_lists(self) -> list[list[str]]:
        """The words of each text."""
        words = self.words.gather(self.ids).to_list()
        return [
            words[start:end] for start, end in zip(self.offsets, self.offsets[1:], strict=False)
        ]


def tokenise(texts: pl.Series) -> Tokens:
    """Cut texts into words, #tags, @mentions, links, emoji, emoticons and punctuation.

    An apostrophe or hyphen inside a word only separates (`l'inflazione` and `covid-19` are two
    tokens each), except in `n't`. In scripts written without spaces each character is a token.
    """
    words, bounds, ids, offsets = _cut(*to_utf8(texts.cast(pl.String).str.replace_many(_ENTITIES)))
    return Tokens(from_utf8(words, bounds), ids.copy(), offsets)  # Its buffer is oversized.


def tokenise_one(text: str) -> tuple[Bytes, Ints, NDArray[np.int32], Ints]:
    """`tokenise` for one text, with no table: its words in UTF-8, their bounds, ids and offsets."""
    if "&" in text:
        text = _ENTITY.sub(lambda match: _ENTITIES[match[0]], text)
    data = np.frombuffer(text.encode(errors="replace"), np.uint8)
    return _cut(data, np.array((0, len(data))))


def _cut(data: Bytes, bounds: Ints) -> tuple[Bytes, Ints, NDArray[np.int32], Ints]:
    words, edges, ids, offsets, odd = scan(data, bounds, character_classes())
    if len(odd):
        written, starts, ends = words.tobytes(), edges[odd], edges[odd + 1]
        old = [
            written[start:end] for start, end in zip(starts.tolist(), ends.tolist(), strict=True)
        ]
        if (new := list(map(_normalise, old))) != old:
            joined = np.frombuffer(b"".join(new), np.uint8)
            sizes = np.array([0, *accumulate(map(len, new))])
            words, edges = splice(words, edges, starts, ends, joined, sizes)
    return words, edges, ids, offsets


@lru_cache(maxsize=16_384)
def _normalise(word: bytes) -> bytes:
    plain = _APOSTROPHE.sub("'", _PSEUDONYM.sub(r"\1", word.decode()))
    return unicodedata.normalize("NFKC", plain).encode()
