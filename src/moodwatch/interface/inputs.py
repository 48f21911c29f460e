"""What users hand over as input: paths, patterns, folders, pipes and data frames."""

import glob
import logging
import os
import re
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, TypeAlias, cast

import polars as pl

from moodwatch.errors import MoodwatchError
from moodwatch.interface.tables import write_csv
from moodwatch.sources.files import InputFile, files_under
from moodwatch.sources.formats import may_hold_posts
from moodwatch.sources.posts import reading_of as reading_of

if TYPE_CHECKING:
    import pandas as pd

Input: TypeAlias = "str | os.PathLike[str] | pd.DataFrame"
Inputs: TypeAlias = "Input | Iterable[Input]"
_NUMBERS = "Unnamed: 0"  # What pandas calls an index that it reads back.
log = logging.getLogger(__name__)


@contextmanager
def open_inputs(inputs: Inputs) -> Iterator[list[InputFile]]:
    """Each input as files. What cannot be read twice is copied to a temporary one."""
    is_single = isinstance(inputs, str | os.PathLike) or hasattr(inputs, "columns")
    is_single |= not isinstance(inputs, Iterable)
    listed = cast("Iterable[Input]", [inputs] if is_single else inputs)
    with TemporaryDirectory(prefix="moodwatch-") as scratch:
        reported = set[str]()
        files = [
            InputFile(path, name, reported)
            for number, given in enumerate(listed)
            for path, name in _files_of(given, Path(scratch, str(number)))
        ]
        if not files:
            raise MoodwatchError("there are no files to read")
        yield files


def _files_of(given: Input, spare: Path) -> list[tuple[Path, str]]:
    """The path and the name of each."""
    if not isinstance(given, str | os.PathLike):
        if not (hasattr(given, "columns") and hasattr(given, "index")):
            kind = f"{type(given).__module__.partition('.')[0]}.{type(given).__name__}"
            raise MoodwatchError(
                f"an input is a path or a pandas DataFrame, not {kind.removeprefix('builtins.')}"
            )
        with spare.open("wb") as copy:
            write_csv(_as_text(given), copy)
        return [(spare, "the data frame")]
    path = Path(given).expanduser()
    if given == "-" or path.is_fifo() or path.is_char_device():
        with spare.open("wb") as copy:
            shutil.copyfileobj(sys.stdin.buffer if given == "-" else path.open("rb"), copy)
        return [(spare, "standard input" if given == "-" else str(given))]
    # Windows shells and notebooks leave patterns unexpanded.
    matches = [] if path.exists() else sorted(glob.glob(str(path)))  # noqa: PTH207
    return [(file, str(file)) for match in matches or [str(path)] for file in _walk(Path(match))]


def _walk(path: Path) -> list[Path]:
    """A file itself, or the files under a folder that may hold posts."""
    if not path.is_dir():
        return [path]
    files = files_under(path)
    skipped = {file for file in files if not may_hold_posts(file.name) or _is_note(file)}
    if skipped:
        log.info("%s: %d files are not data, such as %s.", path, len(skipped), min(skipped).name)
    return [file for file in files if file not in skipped]


def _is_note(path: Path) -> bool:
    """Whether a file is a few lines of plain text, as tools leave their query beside the posts."""
    if path.suffix not in ("", ".txt") or path.stat().st_size > 2000:
        return False
    return re.match(rb"[^\0-\x09,;|{\[]*\Z", path.read_bytes()) is not None


def _as_text(frame: "pd.DataFrame") -> pl.DataFrame:
    """A frame's columns, and its index if that has a name, each cell as it would be printed.

    A column of numbers keeps empty rows, so that a post's `row` is its place in the frame.
    """
    table = frame.reset_index() if frame.index.name not in (None, *frame.columns) else frame
    cells = pl.from_pandas(table.astype("string").rename(columns=str))
    return cells if _NUMBERS in cells else cells.with_row_index(_NUMBERS)
