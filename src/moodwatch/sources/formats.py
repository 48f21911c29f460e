"""Choosing a reader by what a file holds, whatever it is called."""

import re
import zipfile
from collections.abc import Iterator
from pathlib import PurePath
from typing import IO

from moodwatch.errors import MoodwatchError
from moodwatch.sources import documents, parquet, sheets
from moodwatch.sources.blocks import (
    DAMAGE,
    TOO_LONG,
    Block,
    damaged,
    put_back,
    read_chunks,
    whole_lines,
)
from moodwatch.sources.columns import Roles
from moodwatch.sources.delimited import find_layout, read_delimited
from moodwatch.sources.jsonlines import JsonLines
from moodwatch.sources.platforms.mastodon import events_as_json, is_event_stream
from moodwatch.sources.rows import Rows

_ZIP, _PARQUET, _OLD_EXCEL = b"PK\x03\x04", b"PAR1", b"\xd0\xcf\x11\xe0"
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_OWN_TWEETS = re.compile(r"(^|/)(tweets?(-part\d+)?|tweets/\d{4}_\d\d)\.js$")
_HIDDEN = re.compile(r"^(\.|~\$|__MACOSX$|_SUCCESS$|Thumbs\.db$|desktop\.ini$)")
_NOT_DATA = re.compile(
    r"^(readme|licen[cs]e)\b|\.(md|pdf|docx?|html?|png|jpe?g|gif|mp4|py|r|ipynb|toml|ya?ml|log"
    r"|tmp|part|partial|crdownload)$",
    re.IGNORECASE,
)


def is_hidden(name: str) -> bool:
    """Whether a file or folder is one that programs leave behind."""
    return bool(_HIDDEN.search(name))


def may_hold_posts(name: str) -> bool:
    """Whether a file in a folder or a zip is worth opening."""
    return not _NOT_DATA.search(name)


def read_rows(
    file: IO[bytes], name: str, roles: Roles, encoding: str | None, *, zipped: bool = False
) -> Iterator[Rows]:
    """The rows of an open file."""
    signature = file.read(4)
    file.seek(0)
    if signature == _PARQUET:
        return parquet.read_parquet(file, roles)
    if signature == _OLD_EXCEL:
        return sheets.read_workbook(file, roles)
    if signature == _ZIP:
        return _read_zip(file, roles, encoding, zipped)
    return read_text(read_chunks(file, encoding), name, roles)


def read_text(chunks: Iterator[bytes], name: str, roles: Roles) -> Iterator[Rows]:
    """The rows of UTF-8 text. Its first chunk must be enough to tell the format."""
    yield from _text_reader(chunks, name, roles)  # Whose first block is then let go.


def _text_reader(chunks: Iterator[bytes], name: str, roles: Roles) -> Iterator[Rows]:
    head = next(chunks, b"")
    is_document = documents.is_document(head)
    chunks = put_back(head, chunks)
    blocks = whole_lines(documents.as_lines(chunks) if is_document else chunks)
    first = next(blocks, Block(b""))
    if not first.data or first.data.isspace():
        raise MoodwatchError("the file is empty")
    blocks = put_back(first, blocks)
    if is_event_stream(first.data):
        return JsonLines(roles).read(events_as_json(blocks))
    if is_document or _is_json(first.data, name):
        return JsonLines(roles).read(blocks)
    if first.too_long:
        raise MoodwatchError(f"line 1: {TOO_LONG}")
    return read_delimited(blocks, find_layout(first.data, roles))


def _is_json(head: bytes, name: str) -> bool:
    suffixes = {".jsonl", ".ndjson", ".json"}.intersection(PurePath(name.lower()).suffixes)
    return bool(suffixes) or head[:1000].lstrip().startswith((b"{", b'"{\\"'))


def _read_zip(file: IO[bytes], roles: Roles, encoding: str | None, zipped: bool) -> Iterator[Rows]:
    try:
        with zipfile.ZipFile(file) as archive:
            if _WORKBOOK_PARTS.intersection(archive.namelist()):
                sheets.check_workbook(archive)
                file.seek(0)
                yield from sheets.read_workbook(file, roles)
                return
            if zipped:
                raise MoodwatchError("a zip inside a zip must be unpacked first")
            for name in _members(archive):
                try:
                    with archive.open(name) as member:
                        yield from read_rows(member, name, roles, encoding, zipped=True)
                except (MoodwatchError, RuntimeError) as error:  # The latter for a password.
                    raise MoodwatchError(f"{name}: {error}") from error
    except DAMAGE as error:
        raise damaged(error) from error


def _members(archive: zipfile.ZipFile) -> list[str]:
    """The files to read. Of a personal archive, with its messages and likes, only the tweets."""
    names = sorted(
        member.filename
        for member in archive.infolist()
        if member.file_size
        and not any(map(is_hidden, PurePath(member.filename).parts))
        and may_hold_posts(PurePath(member.filename).name)
    )
    if not names:
        raise MoodwatchError("the zip holds no file of posts")
    return list(filter(_OWN_TWEETS.search, names)) or names
