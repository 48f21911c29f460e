"""A file of any compression and encoding as blocks of whole UTF-8 lines."""

import io
import json
import lzma
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import IO, NamedTuple, TypeVar, cast

from xopen import xopen, zstd  # type: ignore[attr-defined]

from moodwatch.errors import MoodwatchError

Item = TypeVar("Item")

BLOCK_BYTES = 5 << 20
MAX_LINE_BYTES = 16 << 20
TOO_LONG = f"the line is longer than {MAX_LINE_BYTES >> 20} MB"
NOT_UTF8 = "not UTF-8: name the encoding, as in --encoding cp1252"
DAMAGE = (EOFError, OSError, zlib.error, lzma.LZMAError, zstd.ZstdError, zipfile.BadZipFile)


class Block(NamedTuple):
    """Whole lines, or with `too_long`, the start of one line that was skipped."""

    data: bytes
    too_long: bool = False


def read_blocks(file: IO[bytes] | Path, encoding: str | None = None) -> Iterator[Block]:
    """Stream a file. Without `encoding` it is UTF-8, or what its byte-order mark says."""
    return whole_lines(read_chunks(file, encoding))


def read_chunks(file: IO[bytes] | Path, encoding: str | None = None) -> Iterator[bytes]:
    """`read_blocks`, cut anywhere."""
    try:
        with xopen(file, "rb", threads=0) as opened:
            stream = io.BufferedReader(cast("io.RawIOBase", opened), 1 << 16)
            head = stream.peek()
            encoding = encoding or json.detect_encoding(head)
            if encoding == "utf-8" and re.match(rb"[^\r\n]*\r*\n", head):
                yield from iter(lambda: stream.read(BLOCK_BYTES), b"")
            else:  # The wrapper also turns lone carriage returns into line feeds.
                lenient = "surrogateescape" if encoding.startswith("utf-8") else "strict"
                text = io.TextIOWrapper(stream, encoding, lenient)
                while chunk := text.read(BLOCK_BYTES):
                    yield chunk.encode(errors="surrogateescape")
    except UnicodeError as error:
        raise MoodwatchError(f"this is not {encoding} text: name another --encoding") from error
    except DAMAGE as error:
        raise damaged(error) from error


def put_back(first: Item, rest: Iterator[Item]) -> Iterator[Item]:
    """An item that was looked at, then the rest. A plain `chain` would hold it to the end."""
    return chain(iter([first]), rest)


def damaged(error: BaseException) -> MoodwatchError:
    """The error for a file that its own library cannot read."""
    cause = str(error).partition("\n")[0]
    return MoodwatchError(f"the file is damaged or cut short ({cause})")


def whole_lines(chunks: Iterable[bytes]) -> Iterator[Block]:
    """Each line as soon as it has ended. The last need not end."""
    begun, skipping = bytearray(), False
    for chunk in chunks:
        first_end, cut = chunk.find(b"\n") + 1, chunk.rfind(b"\n") + 1
        if not skipping and len(begun) + (first_end or len(chunk)) > MAX_LINE_BYTES:
            yield Block((bytes(begun[:1000]) + chunk)[:1000].partition(b"\n")[0], too_long=True)
            begun, skipping = bytearray(), True
        if cut:
            start = first_end if skipping else 0
            data = b"".join([begun, memoryview(chunk)[start:cut]])
            begun, skipping = bytearray(chunk[cut:]), False
            del chunk  # It is as large as the block, which may be held for a while.
            if data:
                yield Block(data)
        elif not skipping:
            begun += chunk
    if begun:
        yield Block(bytes(begun))
