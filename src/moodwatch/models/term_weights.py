"""Scoring posts with a fit's term weights. This is all that the live pipeline loads."""

from dataclasses import dataclass
from functools import cached_property

import msgspec
import numpy as np
import polars as pl
import xxhash
from numba import uint64
from numpy.typing import NDArray

from moodwatch.errors import check_version
from moodwatch.native import inlined, kernel, to_utf8
from moodwatch.text.copies import hash_each
from moodwatch.text.terms import FOLD_ALL
from moodwatch.text.tokens import Tokens

WEIGHTS_VERSION = 1
LONGEST_TERM = 4  # In words.
# No post weighs more than this on either side, so a very long one cannot carry its day.
SIDE_LIMIT = 16.0

Keys = NDArray[np.uint64]
Floats = NDArray[np.float32]


def is_word(words: pl.Series) -> NDArray[np.bool_]:
    """Which tokens can be part of a term: all but punctuation. Emoji count as words."""
    return words.str.contains(r"[\p{L}\p{N}\p{So}]").to_numpy()


def word_keys(folded: pl.Series) -> Keys:
    """A number for each folded word, the same in every release; zero for punctuation."""
    keys: Keys = (hash_each(*to_utf8(folded)) | np.uint64(1)) * is_word(folded)
    return keys


@inlined
def _extended(key: int, word: int) -> int:
    """The key of a term with one more word. It is never zero, which marks an empty slot."""
    mixed = (key * uint64(0x9E3779B97F4A7C15) + word) * uint64(0x2545F4914F6CDD1D)
    return (mixed ^ mixed >> uint64(32)) | uint64(1)  # type: ignore[no-any-return]


@kernel()
def term_keys(spellings: NDArray[np.int32], words: Keys) -> Keys:
    """The key of each row of word numbers; a short term is padded with -1."""
    keys = np.empty(len(spellings), np.uint64)
    for term in range(len(keys)):
        keys[term] = words[spellings[term, 0]]
        for place in range(1, spellings.shape[1]):
            if spellings[term, place] >= 0:
                keys[term] = _extended(keys[term], words[spellings[term, place]])
    return keys


class _Stored(msgspec.Struct):
    version: int
    keys: bytes = b""
    sides: bytes = b""


@dataclass(frozen=True, eq=False)
class TermWeights:
    """Each term's weight on the first side and on the second. Threads may share it.

    With every phrase, it must hold the shorter phrases inside it.
    """

    keys: Keys
    sides: Floats

    def score(self, tokens: Tokens) -> Floats:
        """A row of tendency and polarity for each text; zeros if it has no known term."""
        first, second = np.minimum(self.sums(tokens), np.float32(SIDE_LIMIT)).T
        return np.column_stack([first - second, first + second])

    def sums(self, tokens: Tokens) -> Floats:
        """For each text, the sum of its terms' weights on each side."""
        words = word_keys(FOLD_ALL.words_of(tokens))
        return _sums(tokens.ids, tokens.offsets, words, self._table, self._table.view(np.float32))

    @cached_property
    def _table(self) -> Keys:
        """Each slot is a key and then its two weights, so that one read of memory finds both."""
        sides = np.array(self.sides, np.float32, order="C").view(np.uint64).ravel()
        return _hash_table(self.keys, sides)

    @cached_property
    def id(self) -> str:
        """Names the fit: the same weights have the same id."""
        return xxhash.xxh3_64_hexdigest(self.to_bytes())[:12]

    def to_bytes(self) -> bytes:
        """The stored form. It holds hashes of the terms, and no text."""
        keys, sides = self.keys.astype("<u8").tobytes(), self.sides.astype("<f4").tobytes()
        return msgspec.msgpack.encode(_Stored(WEIGHTS_VERSION, keys, sides))

    @staticmethod
    def from_bytes(data: bytes) -> "TermWeights":
        """The reverse of `to_bytes`."""
        stored = msgspec.msgpack.decode(data, type=_Stored)
        check_version("the attitude fit", stored.version, WEIGHTS_VERSION)
        sides = np.frombuffer(stored.sides, "<f4").reshape(-1, 2)
        return TermWeights(np.frombuffer(stored.keys, "<u8").astype(np.uint64), sides)


@inlined
def _slot(slots: Keys, key: int) -> int:
    """Where a key is in an open-addressed table, or the empty slot where it would go."""
    mask = uint64(len(slots) - 1)
    slot = key >> uint64(32) & mask
    while slots[slot, 0] and slots[slot, 0] != key:
        slot = slot + uint64(1) & mask
    return slot  # type: ignore[no-any-return]


@kernel()
def _hash_table(keys: Keys, sides: Keys) -> Keys:
    size = 2
    while size < 3 * len(keys):
        size *= 2
    slots = np.zeros((size, 2), np.uint64)
    for term in range(len(keys)):
        slot = _slot(slots, keys[term])
        slots[slot, 0], slots[slot, 1] = keys[term], sides[term]
    return slots


@kernel()
def _sums(
    ids: NDArray[np.int32], offsets: NDArray[np.int64], words: Keys, slots: Keys, sides: Floats
) -> Floats:
    sums = np.zeros((len(offsets) - 1, 2), np.float32)
    ending = np.zeros(LONGEST_TERM, np.uint64)  # The known terms that end at the last word.
    for text in range(len(sums)):
        known, first, second = 0, 0.0, 0.0
        for at in range(offsets[text], offsets[text + 1]):
            key = word = words[ids[at]]
            if not word:
                continue
            longest, known = min(known + 1, LONGEST_TERM), 0
            while known < longest:
                slot = _slot(slots, key)
                if not slots[slot, 0]:
                    break
                first, second = first + sides[slot, 2], second + sides[slot, 3]
                ending[known], key = key, _extended(ending[known], word)
                known += 1
        sums[text, 0], sums[text, 1] = first, second
    return sums
