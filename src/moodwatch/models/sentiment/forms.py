"""Tokens as the model reads them, in training and in scoring alike.

A form is a word in lower case with runs of a character cut to two. Any mention is `@user`, any
link is `http`, and `#SoHappy` is the three forms `#`, `so` and `happy`. The shipped models were
trained on these rules and hashes, so a change here means a new format version.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numba import uint64
from numpy.typing import NDArray

from moodwatch.native import kernel, to_utf8
from moodwatch.text.tokens import Tokens

Bytes = NDArray[np.uint8]
Indices = NDArray[np.int64]
Ids = NDArray[np.int32]

_MAX_GRAMS = 32
_SPACE, _ZERO, _NINE = b" 09"
_MIXER = 0x2545F4914F6CDD1D


@dataclass(frozen=True)
class Spellings:
    """Some forms: number `n` is `data[starts[n]:ends[n]]`, and `keys[n]` is its 64-bit hash."""

    data: Bytes
    starts: Indices
    ends: Indices
    keys: Indices

    def __len__(self) -> int:
        return len(self.keys)

    def take(self, indices: Indices) -> "Spellings":
        """The forms at `indices`."""
        return Spellings(self.data, self.starts[indices], self.ends[indices], self.keys[indices])

    def grams(self, buckets: int) -> Ids:
        """For each form, the buckets of its 4- and 5-byte substrings, padded with -1."""
        grams = np.full((len(self), _MAX_GRAMS), -1, np.int32)
        _hash_grams(self.data, self.starts, self.ends, buckets, grams)
        return grams

    def to_series(self) -> pl.Series:
        """The forms as strings."""
        data = self.data.tobytes()
        spans = zip(self.starts.tolist(), self.ends.tolist(), strict=True)
        return pl.Series([data[start:end].decode() for start, end in spans], dtype=pl.String)


@dataclass(frozen=True)
class Forms:
    """Text `n` is the forms `ids[offsets[n]:offsets[n + 1]]` of `distinct`."""

    distinct: Spellings
    ids: Ids
    offsets: Indices


class Vocabulary:
    """The forms that a model knows. The first has row 1; row 0 stands for every other form."""

    def __init__(self, text: str) -> None:
        """`text` holds the forms with spaces between them."""
        self.spellings, _ = _spell(pl.Series([text]))
        order = np.argsort(self.spellings.keys)
        # A last key that is above all others keeps every search inside the array.
        self._keys = np.append(self.spellings.keys[order], np.iinfo(np.int64).max)
        self._rows = np.append(order + 1, 0).astype(np.int32)

    def rows(self, forms: Spellings) -> Ids:
        """The row of each form."""
        places = np.searchsorted(self._keys, forms.keys)
        return np.where(self._keys[places] == forms.keys, self._rows[places], 0)


def to_forms(tokens: Tokens) -> Forms:
    """Rewrite tokens as forms. The string work is done once for each distinct word."""
    pieces, firsts = _spell(_rewrite(tokens))
    keys, piece_forms = np.unique(pieces.keys, return_inverse=True)
    examples = np.empty(len(keys), np.int64)
    examples[piece_forms] = np.arange(len(pieces))
    offsets = np.zeros(len(tokens.offsets), np.int64)
    ids = np.empty(len(tokens.ids) * 5 // 4, np.int32)
    _expand(tokens.ids, tokens.offsets, firsts, piece_forms, ids, offsets)
    if offsets[-1] > len(ids):  # Mostly hashtags: now the size is known.
        ids = np.empty(offsets[-1], np.int32)
        _expand(tokens.ids, tokens.offsets, firsts, piece_forms, ids, offsets)
    return Forms(pieces.take(examples), ids[: offsets[-1]], offsets)


def _rewrite(tokens: Tokens) -> pl.Series:
    """Each word in lower case, with placeholders, and with spaces between a hashtag's parts."""
    words = tokens.lowercase.clone()
    tags = words.str.starts_with("#").arg_true()
    if len(tags):
        parts = tokens.words.gather(tags).str.extract_all(
            r"#|\p{Lu}+[^\p{Lu}\d_]*|[^\p{Lu}\d_]+|\d+"
        )
        words.scatter(tags, parts.list.join(" ").str.to_lowercase())
    words.scatter((words.str.starts_with("@") & (words != "@")).arg_true(), "@user")
    return words.scatter(words.str.contains(r"^(?:h\w*:/|www\.|https$)").arg_true(), "http")


def _spell(words: pl.Series) -> tuple[Spellings, Indices]:
    """The space-separated forms of all the words, and where each word's first one is."""
    source, bounds = to_utf8(words)
    most = len(source) // 2 + len(words)
    data = np.empty(len(source), np.uint8)
    edges, keys = np.empty(most + 1, np.int64), np.empty(most, np.int64)
    firsts = np.empty(len(bounds), np.int64)
    _squeeze(source, bounds, data, edges, keys, firsts)
    count = firsts[-1]
    return Spellings(data, edges[:count], edges[1 : count + 1], keys[:count]), firsts


@kernel(_nrt=False)
def _squeeze(
    source: Bytes, bounds: Indices, data: Bytes, edges: Indices, keys: Indices, firsts: Indices
) -> None:
    count = size = edges[0] = firsts[0] = 0
    for word in range(len(bounds) - 1):
        key = last = run = 0
        end = bounds[word + 1]
        for at in range(bounds[word], end + 1):
            byte = np.int64(source[uint64(at)]) if at < end else _SPACE
            run = run + 1 if byte == last else 1
            last = byte  # type: ignore[assignment]
            if byte == _SPACE:
                if size > edges[count]:
                    keys[count] = key
                    count += 1
                    edges[count] = size
                    key = 0
            elif run <= 2 or byte >= 0x80 or _ZERO <= byte <= _NINE:
                data[uint64(size)] = byte
                size += 1
                key = (key ^ key >> 29 ^ last) * _MIXER
        firsts[word + 1] = count


@kernel(_nrt=False)
def _expand(
    words: Ids, bounds: Indices, firsts: Indices, piece_forms: Indices, ids: Ids, offsets: Indices
) -> None:
    """Replace each word by its forms. `offsets` is right even if `ids` is too short."""
    count = 0
    for text in range(len(bounds) - 1):
        for at in range(bounds[text], bounds[text + 1]):
            word = words[uint64(at)]
            piece, end = firsts[uint64(word)], firsts[uint64(word + 1)]
            while piece < end:
                if count < len(ids):
                    ids[uint64(count)] = piece_forms[uint64(piece)]
                count += 1
                piece += 1
        offsets[text + 1] = count


@kernel(_nrt=False)
def _hash_grams(data: Bytes, starts: Indices, ends: Indices, buckets: int, grams: Ids) -> None:
    """A space on either side of a form marks its beginning and its end."""
    for form in range(len(starts)):
        window, count = _SPACE, 0
        for at in range(starts[form], ends[form] + 1):
            window = window << 8 | (int(data[at]) if at < ends[form] else _SPACE)
            for size in range(4, 6):
                if at - starts[form] + 2 >= size and count < _MAX_GRAMS:
                    mixed = (window & (1 << 8 * size) - 1) * _MIXER >> 32 & 0xFFFFFFFF
                    grams[form, count] = mixed * buckets >> 32
                    count += 1
