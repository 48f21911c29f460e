"""Opening a file of posts, whatever its format."""

import hashlib
import io
import logging
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import IO

import polars as pl
import xxhash

from moodwatch.errors import MoodwatchError
from moodwatch.sources.blocks import MAX_LINE_BYTES
from moodwatch.sources.columns import Roles
from moodwatch.sources.formats import is_hidden, read_rows
from moodwatch.sources.rows import NOT_A_POST, Rows, unreadable

log = logging.getLogger(__name__)


class InputFile:
    """A file that can be read more than once."""

    def __init__(
        self, path: Path, name: str | None = None, reported: set[str] | None = None
    ) -> None:
        """Files that share a set of what has been `reported` give each message once in all."""
        self.path = path
        self._reported = set() if reported is None else reported
        self.name = name or str(path)
        if not path.is_file():
            cause = "this is a folder" if path.is_dir() else "there is no such file"
            raise MoodwatchError(f"{self.name}: {cause}")
        self.size = path.stat().st_size

    @cached_property
    def fingerprint(self) -> str:
        """Identifies the contents, wherever the file is moved."""
        with self.path.open("rb") as file:
            return hashlib.file_digest(file, xxhash.xxh3_64).hexdigest()

    def rows(
        self,
        roles: Roles,
        encoding: str | None = None,
        on_progress: Callable[[int], object] = lambda _: None,
    ) -> Iterator[Rows]:
        """Stream the rows, telling `on_progress` how many of the file's bytes are done."""
        if _sibling(self.path, "users_", "data_"):
            yield unreadable(1, NOT_A_POST, b"")
            return
        with self._open() as file:
            for rows in read_rows(file, self.name, roles, encoding):
                on_progress(self.size if file.closed else min(self.size, file.tell()))
                yield rows

    def _open(self) -> IO[bytes]:
        """academictwitteR saves a page's posts and what they refer to apart: put them together."""
        context = _sibling(self.path, "data_", "users_")
        if context and self.size + context.stat().st_size < MAX_LINE_BYTES:
            parts = self.path.read_bytes(), context.read_bytes()
            return io.BytesIO(b'{\n"data": %b, "includes": %b}' % parts)
        return self.path.open("rb")

    def report(self, level: int, message: str) -> None:
        """Log how the file is being read."""
        if message not in self._reported:
            self._reported.add(message)
            log.log(level, "%s: %s.", self.name, message)

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Put the file's name before any error about it."""
        try:
            yield
        except MoodwatchError as error:
            raise MoodwatchError(f"{self.name}: {error}") from error


def _sibling(path: Path, own: str, other: str) -> Path | None:
    """Of `data_7.json` and `users_7.json`, the other."""
    if not re.fullmatch(rf"{own}\d*\.json", path.name):
        return None
    found = path.with_name(other + path.name.removeprefix(own))
    if not found.is_file():
        return None
    with (path if own == "users_" else found).open("rb") as context:
        return (
            found
            if re.match(rb'\s*\{\s*"(users|tweets|media|places|polls)"', context.read(100))
            else None
        )


def files_under(folder: Path) -> list[Path]:
    """The files at any depth, in order, without hidden ones and any store's own."""
    if (folder / "store.sqlite").exists():
        return []
    visible = (child for child in sorted(folder.iterdir()) if not is_hidden(child.name))
    return [
        file for child in visible for file in (files_under(child) if child.is_dir() else [child])
    ]


def read_table(path: Path, roles: Roles, encoding: str | None = None) -> pl.DataFrame:
    """A small table whole, as text, with each row's `line`. Any bad row is an error."""
    file = InputFile(path)
    with file.blamed():
        return whole_table(file.rows(roles, encoding)).drop("problem", "row", strict=False)


def whole_table(parts: Iterable[Rows]) -> pl.DataFrame:
    """All the rows in one table, without repeated headers. Any bad row is an error."""
    if not (tables := [rows.table for rows in parts]):
        raise MoodwatchError("the table has no rows")
    table = pl.concat(tables, how="diagonal").filter(pl.col("problem").ne_missing(NOT_A_POST))
    for line, problem in table.select("line", "problem").drop_nulls().head(1).rows():
        raise MoodwatchError(f"line {line}: {problem}")
    return table
