"""Tokens as the model reads them, in training and in scoring alike.

A form is a word in lower case with runs of a character cut to two. Any mention is `@user`, any
link is `http`, and `#SoHappy` is the three forms `#`, `so` and `happy`. The shipped models were
trained on these rules and hashes, so a change here means a new format version.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
import polars as pl
from numba import uint64
from numpy.typing import NDArray

from moodwatch.native import Bytes, inlined, kernel, to_utf8
from moodwatch.text.scanner import code_point, code_points
from moodwatch.text.tokens import Tokens

Indices = NDArray[np.int64]
Ids = NDArray[np.int32]

MAX_GRAMS = 32
_SPACE, _ZERO, _NINE, _HASH, _AT, _H, _COLON, _SLASH = b" 09#@h:/"
_USER, _HTTP, _HTTPS, _WWW = (
    int.from_bytes(word, "little") for word in (b"@user", b"http", b"https", b"www.")
)
_SIGMA, _FINAL_SIGMA = ord("Σ"), int.from_bytes("ς".encode(), "little")
_OTHER, _UPPER, _DIGIT, _BREAK = range(4)  # What a character is to a hashtag.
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
        grams = np.full((len(self), MAX_GRAMS), -1, np.int32)
        _hash_all_grams(self.data, self.starts, self.ends, buckets, grams)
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
        data = np.frombuffer(text.encode(), np.uint8).copy()
        edges, keys, _ = _squeeze(data, np.array([0, len(data)]))
        self.spellings = Spellings(data, edges[:-1], edges[1:], keys)
        self.slots = _first_places(keys)

    def rows(self, forms: Spellings) -> Ids:
        """The row of each form."""
        return find_rows(self.slots, self.spellings.keys, forms.keys)


def to_forms(tokens: Tokens) -> Forms:
    """Rewrite tokens as forms."""
    words = to_utf8(tokens.words)
    *distinct, ids, offsets = make_forms(*words, tokens.ids, tokens.offsets, letter_cases())
    return Forms(Spellings(*distinct), ids, offsets)  # type: ignore[arg-type]


@cache
def letter_cases() -> Indices:
    """For each code point, what it is to a hashtag, under its lower case in UTF-8 if it has one."""
    characters = code_points()
    cases = np.zeros(len(characters), np.int64)
    for kind, pattern in ((_UPPER, r"\p{Lu}"), (_DIGIT, r"\d"), (_BREAK, "_")):
        cases[characters.str.contains(pattern).to_numpy()] = kind
    lower = characters.str.to_lowercase()
    changed = (lower != characters).to_numpy()
    cases[changed] |= [int.from_bytes(to.encode(), "little") << 8 for to in lower.filter(changed)]
    return cases


@kernel()
def make_forms(
    words: Bytes, bounds: Indices, tokens: Ids, token_offsets: Indices, cases: Indices
) -> tuple[Bytes, Indices, Indices, Indices, Ids, Indices]:
    """The fields of `Spellings`, then the ids and offsets of `Forms`.

    The work on bytes is done once for each distinct word.
    """
    data = np.empty(3 * (bounds[-1] - bounds[0]), np.uint8)
    spans = np.empty(len(bounds), np.int64)
    spans[0] = 0
    for word in range(len(bounds) - 1):
        spans[word + 1] = _rewrite(words, bounds[word], bounds[word + 1], cases, data, spans[word])
    edges, keys, firsts = _squeeze(data, spans)

    numbers = find_rows(_first_places(keys), keys, keys)  # Of each piece's first occurrence.
    starts, ends, count = np.empty(len(keys), np.int64), np.empty(len(keys), np.int64), 0
    for piece in range(len(keys)):
        if numbers[piece] == piece + 1:
            starts[count], ends[count], keys[count] = edges[piece], edges[piece + 1], keys[piece]
            numbers[piece] = count
            count += 1
        else:
            numbers[piece] = numbers[numbers[piece] - 1]

    size = 0
    for word in tokens:
        size += firsts[uint64(word + 1)] - firsts[uint64(word)]
    ids, offsets = np.empty(size, np.int32), np.empty(len(token_offsets), np.int64)
    size = offsets[0] = 0
    for text in range(len(offsets) - 1):
        for at in range(token_offsets[text], token_offsets[text + 1]):
            piece, end = firsts[uint64(tokens[uint64(at)])], firsts[uint64(tokens[uint64(at)] + 1)]
            while piece < end:
                ids[uint64(size)] = numbers[uint64(piece)]
                size += 1
                piece += 1
        offsets[text + 1] = size
    return data, starts[:count], ends[:count], keys[:count], ids, offsets


@kernel(no_cpython_wrapper=True, _nrt=False)
def _rewrite(word: Bytes, start: int, end: int, cases: Indices, out: Bytes, size: int) -> int:
    """Write a word at `size`, in lower case and with spaces between a hashtag's parts, or write
    its placeholder. Returns where that ends.
    """
    first = word[start] if start < end else 0
    if first == _AT and end - start > 1:
        return _put(_USER, out, size)
    begin, at, previous = size, start, _BREAK
    while at < end:
        point, width = code_point(word, at, end)
        case = cases[uint64(point)] if point < len(cases) else _OTHER
        kind, lower = case & 0xFF, case >> 8
        if first == _HASH and at > start:
            starts_part = kind != previous and (kind != _OTHER or previous == _DIGIT)
            if starts_part or at == start + 1:
                size = _put(_SPACE, out, size)
            previous = kind
        if point == _SIGMA and at > start and at + width == end:
            lower = _FINAL_SIGMA
        if lower:
            size = _put(lower, out, size)
        elif first != _HASH or kind != _BREAK:
            for step in range(width):
                out[uint64(size + step)] = word[uint64(at + step)]
            size += width
        at += width
    return _put(_HTTP, out, begin) if _is_link(out, begin, size) else size


@inlined
def _is_link(data: Bytes, start: int, end: int) -> bool:
    head = 0
    for step in range(min(end - start, 6)):
        head |= np.int64(data[start + step]) << 8 * step  # type: ignore[assignment]
    if head & 0xFF == _H:
        for at in range(start + 1, end - 1):
            if data[at] == _COLON and data[at + 1] == _SLASH:
                return True
    return head == _HTTPS or head & 0xFFFFFFFF == _WWW


@inlined
def _put(packed: int, out: Bytes, size: int) -> int:
    """Write the bytes of a little-endian number, and return where they end."""
    while packed:
        out[uint64(size)] = packed & 0xFF
        packed >>= 8
        size += 1
    return size


@kernel()
def _squeeze(data: Bytes, bounds: Indices) -> tuple[Indices, Indices, Indices]:
    """Cut words at their spaces and shorten their runs, in place.

    Returns the pieces' bounds, their hashes, and each word's first piece.
    """
    most = len(bounds)
    for at in range(bounds[-1]):
        most += data[uint64(at)] == _SPACE
    edges, keys = np.empty(most + 1, np.int64), np.empty(most, np.int64)
    firsts = np.empty(len(bounds), np.int64)
    count = size = edges[0] = firsts[0] = 0
    for word in range(len(bounds) - 1):
        key = last = run = 0
        end = bounds[word + 1]
        for at in range(bounds[word], end + 1):
            byte = np.int64(data[uint64(at)]) if at < end else _SPACE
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
    return edges[: count + 1], keys[:count], firsts


@inlined
def _slot_of(slots: Ids, keys: Indices, key: int) -> int:
    """Where a key is in an open-addressed table of places in `keys`, or else where it would go."""
    slot = key >> 32 & len(slots) - 1
    while slots[uint64(slot)] and keys[uint64(slots[uint64(slot)] - 1)] != key:
        slot = slot + 1 & len(slots) - 1
    return slot


@kernel()
def _first_places(keys: Indices) -> Ids:
    """A table, half empty, of each key's first place, counted from 1."""
    size = 2
    while size < 2 * len(keys):
        size *= 2
    slots = np.zeros(size, np.int32)
    for place in range(len(keys) - 1, -1, -1):
        slots[_slot_of(slots, keys, keys[place])] = place + 1
    return slots


@kernel()
def find_rows(slots: Ids, keys: Indices, wanted: Indices) -> Ids:
    """The place in `keys`, counted from 1, of each of `wanted`; 0 if it has none."""
    rows = np.empty(len(wanted), np.int32)
    for at in range(len(wanted)):
        rows[at] = slots[_slot_of(slots, keys, wanted[at])]
    return rows


@inlined
def hash_grams(data: Bytes, start: int, end: int, buckets: int, grams: Ids) -> int:
    """Write one form's buckets, and count them. A space on either side marks its ends."""
    window, count = _SPACE, 0
    for at in range(start, end + 1):
        window = window << 8 | (int(data[at]) if at < end else _SPACE)
        for size in range(4, 6):
            if at - start + 2 >= size and count < MAX_GRAMS:
                mixed = (window & (1 << 8 * size) - 1) * _MIXER >> 32 & 0xFFFFFFFF
                grams[count] = mixed * buckets >> 32
                count += 1
    return count


@kernel(_nrt=False)
def _hash_all_grams(data: Bytes, starts: Indices, ends: Indices, buckets: int, grams: Ids) -> None:
    for form in range(len(starts)):
        hash_grams(data, starts[form], ends[form], buckets, grams[form])
