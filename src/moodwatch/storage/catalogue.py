"""The store's records of the archive: its files, and the chunks of posts that wait for one."""

from collections.abc import Iterable
from datetime import date, timedelta

from msgspec import Struct

from moodwatch.storage.parts import Contents
from moodwatch.storage.records import Records
from moodwatch.storage.snapshot import FileName


class Flush(Struct, frozen=True):
    """The last file that was begun, and while it is unfinished, the parts that go into it."""

    number: int = 0
    chunks: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    uncommitted: bool = False  # It holds posts whose commit has not happened.
    edits: int = 0  # Changes with the chunks, so that no file is begun from an old list.

    @property
    def name(self) -> str:
        return FileName(self.number).visible


class Superseded(Struct, frozen=True):
    """A hidden file. With `since` zero it holds posts that must go, and has no grace period."""

    contents: Contents
    since: float = 0


FLUSH = Records("archive", Flush)
FILES = Records("archive/files", Contents)
CHUNKS = Records("archive/chunks", Contents)
SUPERSEDED = Records("archive/superseded", Superseded)
CHUNK_DATA = "archive/chunk-data"


def local_days_with_posts(parts: Iterable[Contents]) -> list[date]:
    """The local days that may have posts, whatever the zone."""
    in_utc = {day for part in parts for day in part.days}
    return sorted({day + timedelta(step) for day in in_utc for step in (-1, 0, 1)})
