"""Opening a file of posts, whatever its format."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

import polars as pl
import xxhash

from moodwatch.errors import MoodwatchError
from moodwatch.sources.columns import Roles
from moodwatch.sources.formats import is_hidden, read_rows
from moodwatch.sources.rows import NOT_A_POST, Rows


class InputFile:
    """A file that can be read more than once."""

    def __init__(self, path: Path, name: str | None = None) -> None:
        self.path = path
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
        with self.path.open("rb") as file:
            for rows in read_rows(file, self.name, roles, encoding):
                on_progress(self.size if file.closed else file.tell())
                yield rows

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Put the file's name before any error about it."""
        try:
            yield
        except MoodwatchError as error:
            raise MoodwatchError(f"{self.name}: {error}") from error


def files_under(folder: Path) -> list[Path]:
    """The files at any depth, in order, without hidden ones and any store's own."""
    if (folder / "store.sqlite").exists():
        return []
    visible = (child for child in sorted(folder.iterdir()) if not is_hidden(child.name))
    return [file for it in visible for file in (files_under(it) if it.is_dir() else [it])]


def read_table(path: Path, roles: Roles, encoding: str | None = None) -> pl.DataFrame:
    """A small table whole, as text, with each row's `line`. Any bad row is an error."""
    file = InputFile(path)
    with file.blamed():
        tables = [rows.table for rows in file.rows(roles, encoding)]
        if not tables:
            raise MoodwatchError("the table has no rows")
        table = pl.concat(tables, how="diagonal").filter(pl.col("problem").ne_missing(NOT_A_POST))
        for line, problem in table.select("line", "problem").drop_nulls().head(1).rows():
            raise MoodwatchError(f"line {line}: {problem}")
    return table.drop("problem", "row", strict=False)
