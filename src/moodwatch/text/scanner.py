"""The tokeniser's inner loop: one compiled pass that cuts UTF-8 and numbers the distinct words.

Shipped models were trained on these rules, so a change here means retraining them.
"""

from functools import cache

import numpy as np
import polars as pl
from numba import uint64
from numpy.typing import NDArray

from moodwatch.native import inlined, kernel

Bytes = NDArray[np.uint8]

HANDLE_PATTERN = r"(?-u:\w+(?:(?:[.@-]\w+){0,6}\.[a-z]\w*)?)"

SYMBOL, SPACE, LETTER, MARK, UNSPACED, APOSTROPHE, FLAG = range(7)
_CLASS_PATTERNS = {  # Later patterns override earlier ones.
    LETTER: r"[\p{L}\p{N}_]",
    UNSPACED: r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー]",
    MARK: r"\p{M}",
    # Variation selectors and skin tones do not change what an emoji says.
    SPACE: r"[\s\p{Cc}\p{Cf}\x{FE00}-\x{FE0F}\x{1F3FB}-\x{1F3FF}]",
    APOSTROPHE: "['’‘ʼ´`]",
    FLAG: r"[\x{1F1E6}-\x{1F1FF}]",
}
_TABLE_END = 0x20000  # Above it are rare ideographs, and from _INVISIBLE on, tags and selectors.
_INVISIBLE = 0xE0000

# What an ASCII character can be part of, as bits.
EYES, NOSE, MOUTH, HANDLE, HOST, LINK = 1, 2, 4, 8, 16, 32
_ALPHANUMERIC = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
_ROLES = np.zeros(256, np.uint8)
for _role, _characters in {
    EYES: ":;=",
    NOSE: "-'^",
    MOUTH: ")(][DPpOoSs/\\|*3",
    HANDLE: _ALPHANUMERIC + "_",
    HOST: ".-@",
    LINK: _ALPHANUMERIC + "-._~:/?#[]@!$&'()*+,;=%",
}.items():
    _ROLES[list(_characters.encode())] |= _role
_AT, _HASH, _HYPHEN, _LESS, _THREE, _T, _COLON, _SLASH, _DOT, _H, _W, _A, _Z = b"@#-<3t:/.hwaz"
_LOWER = 0x20  # Setting this bit puts an ASCII letter in lower case.


def code_points() -> pl.Series:
    """The characters of Unicode's first two planes, with NUL in place of each surrogate."""
    points = pl.int_range(_TABLE_END, eager=True, dtype=pl.UInt32)
    return points.set(points.is_between(0xD800, 0xDFFF), 0).str.from_code_point()


@cache
def character_classes() -> Bytes:
    """The class of every code point."""
    characters = code_points()
    classes = np.full(0x110000, UNSPACED, np.uint8)
    classes[:_TABLE_END], classes[_INVISIBLE:] = SYMBOL, SPACE
    for kind, pattern in _CLASS_PATTERNS.items():
        classes[:_TABLE_END][characters.str.contains(pattern).to_numpy()] = kind
    return classes


@inlined
def _byte(data: Bytes, at: int, end: int) -> int:
    """The byte at `at`, or zero past the end. An unsigned index spares a test for negatives."""
    return np.int64(data[uint64(at)]) if at < end else 0  # type: ignore[return-value]


@inlined
def code_point(data: Bytes, at: int, end: int) -> tuple[int, int]:
    """The number and the width in bytes of the character at `at`."""
    point, width = _byte(data, at, end), 1
    if point >= 0x80:
        width = 2 + (point >= 0xE0) + (point >= 0xF0)
        point &= 0x7F >> width
        for following in range(at + 1, at + width):
            point = point << 6 | _byte(data, following, end) & 0x3F
    return point, width


@inlined
def _character(data: Bytes, at: int, end: int, classes: Bytes) -> tuple[int, int]:
    """The class and the width in bytes of the character at `at`."""
    point, width = code_point(data, at, end)
    return classes[uint64(point)], width


@inlined
def _word_end(data: Bytes, at: int, end: int, classes: Bytes) -> int:
    while True:
        kind, width = _character(data, at, end, classes)
        is_negation = (
            kind == APOSTROPHE
            and _byte(data, at + width, end) | _LOWER == _T
            and _character(data, at + width + 1, end, classes)[0] != LETTER
        )
        if kind != LETTER and kind != MARK and not is_negation:
            return at
        at += width


@inlined
def _handle_end(data: Bytes, at: int, end: int) -> int:
    """A handle is one name, or goes on to the end of a domain. It mirrors `HANDLE_PATTERN`."""
    stop, may_end = at, True
    for _ in range(8):
        while _ROLES[_byte(data, at, end)] & HANDLE:
            at += 1
        if may_end:
            stop = at
        joint, following = _byte(data, at, end), _byte(data, at + 1, end)
        if not (_ROLES[joint] & HOST and _ROLES[following] & HANDLE):
            break
        may_end = joint == _DOT and _A <= following <= _Z
        at += 1
    return stop


@inlined
def _token_end(data: Bytes, start: int, end: int, classes: Bytes) -> int:
    """Where the token that begins at `start` ends."""
    kind, width = _character(data, start, end, classes)
    first, at = _byte(data, start, end), start + width
    second = _byte(data, at, end)
    next_kind, next_width = _character(data, at, end, classes)
    if kind == LETTER or (first == _HASH and next_kind == LETTER):
        at = _word_end(data, at, end, classes)
        after = _byte(data, at, end)
        is_link = (
            after == _COLON and _byte(data, at + 1, end) == _SLASH and first | _LOWER == _H
        ) or (after == _DOT and at - start == 3 and first == _W and second == _W)
        while is_link and _ROLES[_byte(data, at, end)] & LINK:
            at += 1
    elif first == _AT and _ROLES[second] & HANDLE:
        at = _handle_end(data, at, end)
    elif kind == FLAG and next_kind == FLAG:
        at += next_width
    elif kind == UNSPACED:
        while next_kind == MARK:
            at += next_width
            next_kind, next_width = _character(data, at, end, classes)
    elif first == _LESS and second == _THREE and not _ROLES[_byte(data, at + 1, end)] & HANDLE:
        at += 1
    elif first < 0x80:
        mouth = at + 1 if _ROLES[second] & NOSE else at
        is_face = _ROLES[first] & EYES and _ROLES[_byte(data, mouth, end)] & MOUTH
        if is_face and not _ROLES[_byte(data, mouth + 1, end)] & HANDLE:
            first, at = _byte(data, mouth, end), mouth
        while first != _AT and first != _HASH and _byte(data, at, end) == first:
            at += 1
    return at


@kernel()
def scan(
    data: Bytes, bounds: NDArray[np.int64], classes: Bytes
) -> tuple[NDArray[np.int32], NDArray[np.int64], Bytes, NDArray[np.int64]]:
    """Each token's word number, each text's first token, and the words' bytes and bounds."""
    ids = np.empty(bounds[-1] - bounds[0], np.int32)
    spellings = np.empty(bounds[-1] - bounds[0], np.uint8)
    offsets = np.zeros(len(bounds), np.int64)
    slots = np.zeros(1024, np.int32)  # An open-addressed table of word numbers, plus one.
    known = np.zeros((len(slots) // 2 + 1, 2), np.int64)  # Each word's start and hash.
    text = words = 0
    while text < len(bounds) - 1:
        # Keep the table half empty, even if each byte of the next text is a new word.
        if 2 * (words + bounds[text + 1] - bounds[text]) > len(slots):
            slots = np.zeros(4 * len(slots), np.int32)
            known, outgrown = np.empty((len(slots) // 2 + 1, 2), np.int64), known
            for word in range(words + 1):
                known[word, 0], known[word, 1] = outgrown[word, 0], outgrown[word, 1]
            for word in range(words):
                slot = known[word, 1] & len(slots) - 1
                while slots[slot]:
                    slot = slot + 1 & len(slots) - 1
                slots[slot] = word + 1
            continue
        at, end, count = bounds[text], bounds[text + 1], offsets[text]
        word_end = -1
        while at < end:
            kind, width = _character(data, at, end, classes)
            joins_words = (
                at == word_end
                and (kind == APOSTROPHE or _byte(data, at, end) == _HYPHEN)
                and _character(data, at + width, end, classes)[0] == LETTER
            )
            if kind == SPACE or kind == MARK or joins_words:  # noqa: SIM109 (tuples compile slowly)
                at += width
                continue
            stop = _token_end(data, at, end, classes)
            word_end = stop if kind == LETTER or stop - at > width else -1
            code = 0
            for position in range(at, stop):
                code = (code ^ _byte(data, position, end)) * 0x2545F4914F6CDD1D
            code >>= 32
            slot = code & len(slots) - 1
            while slots[slot]:
                word = slots[slot] - 1
                start = known[word, 0]
                if known[word, 1] == code and known[word + 1, 0] - start == stop - at:
                    difference = 0
                    for step in range(stop - at):
                        difference |= spellings[uint64(start + step)] ^ data[uint64(at + step)]
                    if not difference:
                        break
                slot = slot + 1 & len(slots) - 1
            if not slots[slot]:
                start = known[words, 0]
                for step in range(stop - at):
                    spellings[uint64(start + step)] = data[uint64(at + step)]
                known[words, 1], known[words + 1, 0] = code, start + stop - at
                words += 1
                slots[slot] = words
            ids[count] = slots[slot] - 1
            count += 1
            at = stop
        text += 1
        offsets[text] = count
    return ids[: offsets[-1]], offsets, spellings[: known[words, 0]], known[: words + 1, 0].copy()
