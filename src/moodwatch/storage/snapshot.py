"""The archive's files by name, and reading them while others merge or rewrite them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import polars as pl

from moodwatch.errors import MoodwatchError
from moodwatch.storage.folder import Files
from moodwatch.storage.parts import SCHEMA, Contents, Part

NO_CONTENTS = Contents({}, [], [])
_NAME = re.compile(r"(\.?)posts-([0-9]{8,})(?:-([0-9]+))?\.parquet(?:\.old)?")


class FileName(NamedTuple):
    """A file is never overwritten: what is left of it after an erasure is its next revision."""

    number: int
    revision: int = 0

    @property
    def visible(self) -> str:
        return f"posts-{self.number:08}{f'-{self.revision}' if self.revision else ''}.parquet"

    @property
    def hidden(self) -> str:
        """Its name once it is superseded, which other programs pass over."""
        return f".{self.visible}.old"

    @staticmethod
    def of(name: str) -> "FileName":
        """From either form."""
        return named([name])[name]


def named(names: Iterable[str]) -> dict[str, FileName]:
    """Those of a folder's names that are files of posts, visible or hidden."""
    matches = filter(None, map(_NAME.fullmatch, names))
    return {match[0]: FileName(int(match[2]), int(match[3] or 0)) for match in matches}


@dataclass(frozen=True)
class Snapshot:
    """The archive as of one moment, less any posts that are removed while it is read."""

    files: Files
    contents: dict[str, Contents]
    chunk_data: dict[str, bytes]

    def parts(self, start: datetime | None = None, end: datetime | None = None) -> Iterator[Part]:
        """The parts that may have posts from `start` to `end`. A file is opened when it is read."""
        for name, contents in self.contents.items():
            if contents.overlaps(start, end):
                data = self.chunk_data.get(name)
                yield Part(name, contents, data) if data else file_part(self.files, name, contents)


def file_part(files: Files, name: str, contents: Contents) -> Part:
    """A file of the archive, which may be superseded at any moment."""
    return _File(name, contents, b"", files)


def unlisted_part(name: str, data: Path | bytes) -> Part:
    """Posts whose contents no record gives."""
    return Part(name, NO_CONTENTS, data)


def read_file(files: Files, name: str) -> bytes | None:
    """A file, visible or hidden; or if it has gone, its latest revision."""
    wanted = FileName.of(name)
    for _ in range(3):  # A revision may be on its way.
        if data := files.read(wanted.visible) or files.read(wanted.hidden):
            return data
        present = named(files.names()).values()
        wanted = max([wanted, *(other for other in present if other.number == wanted.number)])
    return None


@dataclass(frozen=True)
class _File(Part):
    files: Files

    def read(
        self, columns: Sequence[str] = SCHEMA.names(), where: pl.Expr | None = None
    ) -> pl.DataFrame:
        try:
            return Part(self.name, self.contents, self.files.source(self.name)).read(columns, where)
        except MoodwatchError:
            if (data := read_file(self.files, self.name)) is None:
                raise
        return Part(self.name, self.contents, data).read(columns, where)
