"""The tokeniser's inner loop: one compiled pass that cuts UTF-8 and numbers the distinct words.

Shipped models were trained on these rules, so a change here means retraining them.
"""

from functools import cache

import numpy as np
import polars as pl
from numba import uint64
from numpy.typing import NDArray

from moodwatch.native import Bytes, Ints, copy_bytes, eight_bytes, inlined, kernel, trailing_zeros

Ids = NDArray[np.int32]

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
_BLANK = ord(" ")
_LOWER = 0x20  # Setting this bit puts an ASCII letter in lower case.
_EACH = 0x0101010101010101  # Times a byte, that byte in each of eight places.
_TOP_BITS = -0x7F7F7F7F7F7F7F80
_ANON = int.from_bytes(b"anon_", "little")
_MIXER = 0x2545F4914F6CDD1D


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
def _letters_end(data: Bytes, at: int, end: int) -> int:
    """Where a run of ASCII letters ends. Eight are tested at once, with no branch to mispredict."""
    while True:
        eight = eight_bytes(data, at, end)
        lower = eight & ~_TOP_BITS | _LOWER * _EACH
        from_a, past_z = lower + (0x80 - _A) * _EACH, lower + (0x7F - _Z) * _EACH
        letters = trailing_zeros((eight | ~from_a | past_z) & _TOP_BITS) >> 3
        at += letters
        if letters < 8:
            return at


@inlined
def _word_end(data: Bytes, at: int, end: int, classes: Bytes) -> int:
    while True:
        at = _letters_end(data, at, end)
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


@inlined
def _are_same(data: Bytes, first: int, second: int, size: int) -> bool:
    difference = 0
    for step in range(0, size, 8):
        one = eight_bytes(data, first + step, first + size)
        difference |= one ^ eight_bytes(data, second + step, second + size)
    return not difference


@inlined
def _number(data: Bytes, start: int, end: int, slots: Ints, known: Ints, words: int) -> int:
    """The number of a word. If it is new, that is `words`, and it is added to the tables."""
    head, size = eight_bytes(data, start, end), end - start
    code = head * _MIXER
    for at in range(start + 8, end, 8):
        code = (code ^ code >> 32 ^ eight_bytes(data, at, end)) * _MIXER
    # No word has a NUL, so a short one's bytes tell it apart. Its code is even, and others' odd.
    code = code & -2 | 1 if size > 7 else head << 1
    slot = code * _MIXER >> 32 & len(slots) - 1
    while slots[uint64(slot), 0]:
        if slots[uint64(slot), 0] == code:
            word: int = slots[uint64(slot), 1]
            if size <= 7:
                return word
            if known[word, 1] == size and _are_same(data, known[word, 0], start, size):
                return word
        slot = slot + 1 & len(slots) - 1
    slots[slot, 0], slots[slot, 1] = code, words
    known[words, 0], known[words, 1] = start, size
    return words


@kernel()
def scan(data: Bytes, bounds: Ints, classes: Bytes) -> tuple[Bytes, Ints, Ids, Ints, Ints]:
    """The words' bytes and bounds, each token's word number, each text's first token, and the
    words that are beyond ASCII or may be pseudonyms.
    """
    ids = np.empty(bounds[-1] - bounds[0], np.int32)
    offsets = np.zeros(len(bounds), np.int64)
    slots = np.zeros((64, 2), np.int64)  # An open-addressed table of codes and word numbers.
    known = np.empty((len(slots), 2), np.int64)  # Where each word first stands, and its size.
    text = words = 0
    while text < len(bounds) - 1:
        # Keep the table half empty, even if each byte of the next text is a new word.
        if 2 * (words + bounds[text + 1] - bounds[text]) > len(slots):
            slots = np.zeros((4 * len(slots), 2), np.int64)
            known, outgrown = np.empty((len(slots), 2), np.int64), known
            for word in range(words):
                start = outgrown[word, 0]
                _number(data, start, start + outgrown[word, 1], slots, known, word)
            continue
        at, end, count = bounds[text], bounds[text + 1], offsets[text]
        word_end = -1
        while at < end:
            stop = _letters_end(data, at, end)
            if stop > at and _byte(data, stop, end) == _BLANK:  # As most tokens are.
                word_end, following = stop, stop + 1
            else:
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
                following = stop + (_byte(data, stop, end) == _BLANK)
            word = _number(data, at, stop, slots, known, words)
            ids[uint64(count)] = word
            words += word == words
            count += 1
            at = following
        text += 1
        offsets[text] = count
    edges = np.zeros(words + 1, np.int64)
    for word in range(words):
        edges[word + 1] = edges[word] + known[word, 1]
    spellings, odd, count = np.empty(edges[-1], np.uint8), np.empty(words, np.int64), 0
    for word in range(words):
        start, size, bits = known[word, 0], known[word, 1], 0
        copy_bytes(data, start, spellings, edges[word], size)
        for at in range(start, start + size, 8):
            bits |= eight_bytes(data, at, start + size)
        odd[count] = word
        name = start + (data[start] == _HASH)
        count += (
            bits & _TOP_BITS != 0 or eight_bytes(data, name, min(name + 5, start + size)) == _ANON
        )
    return spellings, edges, ids[: offsets[-1]], offsets, odd[:count]
