"""JSON arrays, indented JSON and `tweets.js`, rewritten as a line for each object.

An object too large to hold is opened: each object inside it gets a line, as `{"": [object]}`.
"""

import re
from collections.abc import Generator, Iterator
from itertools import chain
from typing import cast

import numpy as np
from numpy.typing import NDArray

from moodwatch.errors import MoodwatchError
from moodwatch.native import kernel
from moodwatch.sources.blocks import MAX_LINE_BYTES, put_back

OPENED = ""
MAX_ITEMS = 1_000_000  # In one line. Decoded, each costs up to 200 bytes.
TOO_DEEP = "the JSON is nested too deeply"
_INNER_BYTES, _MOST_OPENED = 2 << 20, 64
_UNQUOTED = cast("int", np.int64(0))  # Typed, or it would get its own compiled copy of a kernel.
_LONG_FIRST_LINE = 1 << 20
_SCRIPT = re.compile(rb"\s*(window\.YTD|Grailbird)[\w.]*\s*=")
# An array of objects, or an object that goes on after its first line.
_OPENING = re.compile(rb'\s*(\[[\s\[]*[{\]]|\{([^\n]*[,{\[])?[ \r]*\n\s*("|\{\s*\n))')
_QUOTE, _BACKSLASH, _LF, _SPACE, _COMMA, _OPEN, _CLOSE, _LEFT, _RIGHT, _END = b'"\\\n ,{}[];'


def is_document(head: bytes) -> bool:
    """Whether a file that begins so is JSON, but not JSON Lines."""
    is_endless = len(head) >= _LONG_FIRST_LINE and head.find(b"\n", 0, _LONG_FIRST_LINE) < 0
    return bool(_SCRIPT.match(head) or _OPENING.match(head[:100_000])) or (
        is_endless and head[:1] == b"{"
    )


def has_too_many_items(line: bytes | bytearray) -> bool:
    """Whether decoding a line could take far more memory than the line itself."""
    return len(line) > MAX_ITEMS and line.count(b",") + line.count(b"{") > MAX_ITEMS


def as_lines(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """The outermost objects, each on one line, in bounded memory."""
    chunks, begun = _flattened(chunks), bytearray()
    while (chunk := next(chunks, None)) is not None:
        first_end = chunk.find(b"\n") + 1 or len(chunk)
        begun += chunk[:first_end]
        if len(begun) > MAX_LINE_BYTES or has_too_many_items(begun):
            data, begun = bytes(begun) + chunk[first_end:], bytearray()
            if data.startswith(b"{"):
                chunks = put_back((yield from _opened(data, chunks)), chunks)
            else:
                yield data
        elif cut := chunk.rfind(b"\n") + 1:
            yield bytes(begun) + chunk[first_end:cut]
            begun = bytearray(chunk[cut:])
    yield bytes(begun)


def _opened(data: bytes, chunks: Iterator[bytes]) -> Generator[bytes, None, bytes]:
    """Yield the lines of the large object that `data` begins with, and return what follows it."""
    at, quoted, lines = 1, 0, list[bytes]()
    has_items = [False]  # For each object that is open.
    view = np.frombuffer(data, np.uint8)
    while has_items:
        if len(data) - at < _INNER_BYTES and (more := next(chunks, None)) is not None:
            data, at = data[at:] + more, 0
            view = np.frombuffer(data, np.uint8)
            continue
        if len(lines) >= 20_000 or (lines and at == 0):
            yield b"".join(lines)
            lines = []
        at, quoted = _next_brace(view, at, quoted)
        if at == len(data):
            if (more := next(chunks, None)) is None:
                yield b"".join(lines) + b"{\n"  # Cut short, which must not pass unseen.
                return b""
            data, at = more, 0
            view = np.frombuffer(data, np.uint8)
        elif data[at] == _CLOSE:
            lines += [] if has_items.pop() else [b'{"":null}\n']
            at += 1
        elif end := _object_end(view[: at + _INNER_BYTES], at):
            lines.append(b'{"":[%b]}\n' % data[at:end])
            has_items[-1], at = True, end
        elif len(has_items) < _MOST_OPENED:
            has_items[-1], at = True, at + 1
            has_items.append(False)
        else:
            raise MoodwatchError(TOO_DEEP)
    yield b"".join(lines)
    return data[at:].removeprefix(b"\n")


@kernel()
def _next_brace(data: NDArray[np.uint8], at: int, quoted: int) -> tuple[int, int]:
    """The next brace outside a string. `quoted` is 1 within a string, and 2 after its backslash."""
    while at < len(data) and (quoted or (data[at] != _OPEN and data[at] != _CLOSE)):
        if quoted:
            quoted = 1 if quoted == 2 else 2 if data[at] == _BACKSLASH else int(data[at] != _QUOTE)
        else:
            quoted = int(data[at] == _QUOTE)
        at += 1
    return at, quoted


@kernel()
def _object_end(data: NDArray[np.uint8], start: int) -> int:
    """The place after the object that begins at `start`, or 0 if it goes on beyond the data."""
    at, depth = start, 0
    while True:
        at = _next_brace(data, at, _UNQUOTED)[0]
        if at == len(data):
            return 0
        depth, at = depth + (1 if data[at] == _OPEN else -1), at + 1
        if depth == 0:
            return at


def _flattened(chunks: Iterator[bytes]) -> Iterator[bytes]:
    first = next(chunks)
    script = _SCRIPT.match(first)
    state = np.zeros(3, np.int64)
    for chunk in chain([first[script.end() if script else 0 :]], chunks):
        yield _flatten(np.frombuffer(chunk, np.uint8), state).tobytes()


@kernel()
def _flatten(data: NDArray[np.uint8], state: NDArray[np.int64]) -> NDArray[np.uint8]:
    """`state` carries the depth, the place within a string, and whether a line has begun."""
    depth, quoted, begun = state[0], state[1], state[2]
    out, size = np.empty(2 * len(data), np.uint8), 0
    for byte in data:
        ends_line, is_kept = False, True
        if byte == _LF:
            quoted, is_kept = 0, False
        elif quoted:
            quoted = 1 if quoted == 2 else 2 if byte == _BACKSLASH else int(byte != _QUOTE)
        elif byte == _QUOTE:
            quoted = 1
        elif byte == _OPEN:
            depth += 1
        elif byte == _CLOSE:
            depth = max(0, depth - 1)
            ends_line = depth == 0
        elif byte <= _SPACE:
            is_kept = False
        elif depth == 0 and byte in (_COMMA, _LEFT, _RIGHT, _END):
            ends_line, is_kept = begun == 1, False
        if is_kept:
            out[size], size, begun = byte, size + 1, 1
        if ends_line:
            out[size], size, begun = _LF, size + 1, 0
    state[0], state[1], state[2] = depth, quoted, begun
    return out[:size]
