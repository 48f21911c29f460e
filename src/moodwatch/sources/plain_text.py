"""A small file, whole, as text."""

from pathlib import Path

from moodwatch.errors import MoodwatchError
from moodwatch.sources.blocks import NOT_UTF8, read_chunks
from moodwatch.sources.files import InputFile


def read_text(path: Path, encoding: str | None = None) -> str:
    """The file is opened as a file of posts would be: it may be compressed."""
    with InputFile(path).blamed():
        try:
            return b"".join(read_chunks(path, encoding)).decode()
        except UnicodeDecodeError:
            raise MoodwatchError(NOT_UTF8) from None
