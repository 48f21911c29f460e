"""A folder that another program fills with files."""

import logging
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from threading import Event
from typing import NamedTuple

import msgspec
import polars as pl
import xxhash

from moodwatch.errors import MoodwatchError
from moodwatch.sources.columns import post_roles
from moodwatch.sources.counts import RowCounts
from moodwatch.sources.decode import Batch
from moodwatch.sources.files import InputFile, files_under
from moodwatch.sources.formats import may_hold_posts
from moodwatch.sources.posts import PostFile, Reading
from moodwatch.sources.reader import Piece, Unread, read_files
from moodwatch.sources.rows import unreadable
from moodwatch.text.pseudonyms import Pseudonyms

POLL_S = 1.0  # A file that stays the same for this long is taken to be whole.
GROWING_S = 10.0  # One that never does is read this often, but for its last row.
# Work is followed by a rest that many times as long: any work, and a listing with no known cause.
_REST_FACTOR, _IDLE_REST_FACTOR = 10, 200
_CHUNK_BYTES = 1 << 20
log = logging.getLogger(__name__)

_State = tuple[int, int]  # A file's size, and when it last changed.


class _Progress(NamedTuple):
    """How much of a file has been delivered."""

    size: int = 0
    modified: int = 0  # 0 until all of it has been.
    digest: str = ""  # Of its first `size` bytes.
    rows: int = 0


class _Cursor(msgspec.Struct):
    files: dict[str, _Progress] = {}


class FolderFeed:
    """Each file that appears, changes or grows, in any format. No file is moved or changed."""

    def __init__(self, folder: Path, reading: Reading) -> None:
        self.name = f"folder {folder}"
        self._folder, self._reading = folder, reading
        post_roles(reading.columns)  # A wrong role is the user's mistake, and no file's.
        self._files: dict[str, _Progress] = {}
        # Not in the cursor: after a restart, with other options perhaps, they are tried again.
        self._refused: dict[str, _State] = {}

    def batches(
        self, cursor: str, stop: Event, pseudonyms: Pseudonyms, zone: str
    ) -> Iterator[tuple[Batch | None, str]]:
        """Batches, each with the cursor to resume from; None about every second without one."""
        self._files = msgspec.json.decode(cursor or "{}", type=_Cursor).files
        for ripe in self._ripe_files(stop):
            for batch in self._read(ripe, pseudonyms, zone):
                cursor = msgspec.json.encode(_Cursor(self._files)).decode()
                yield batch, cursor
                if stop.is_set():
                    return
            yield None, cursor

    def _ripe_files(self, stop: Event) -> Iterator[dict[str, tuple[_State, bool]]]:
        """About every second, the files that are to be read, and whether each is whole."""
        changed: dict[str, _State] = {}
        growing: dict[str, float] = {}  # When each is due to be read.
        stamp, listed, cost_s = None, 0.0, 0.0
        while True:
            began, ripe = time.monotonic(), {}
            has_cause = bool(changed) or stamp != _state(self._folder)
            if began - listed >= cost_s * (_REST_FACTOR if has_cause else _IDLE_REST_FACTOR):
                spent, stamp, before = time.thread_time(), _state(self._folder), changed
                changed = self._changed_files()
                listed, cost_s = began, time.thread_time() - spent
                growing = {name: growing.get(name, began + GROWING_S) for name in changed}
                ripe = {
                    name: (state, before.get(name) == state)
                    for name, state in changed.items()
                    if before.get(name) == state or began >= growing[name]
                }
            yield ripe
            rest_s = max(GROWING_S, _REST_FACTOR * (time.monotonic() - began))
            growing |= dict.fromkeys(ripe, time.monotonic() + rest_s)
            if stop.wait(POLL_S):
                return

    def _changed_files(self) -> dict[str, _State]:
        if found := self._listing():  # A folder that is away for now has lost none.
            self._files = {name: read for name, read in self._files.items() if name in found}
        return {
            name: state
            for name, state in found.items()
            if state not in (self._files.get(name, ())[:2], self._refused.get(name))
        }

    def _listing(self) -> dict[str, _State]:
        with suppress(OSError):
            return {
                str(path.relative_to(self._folder)): state
                for path in files_under(self._folder)
                if may_hold_posts(path.name) and (state := _state(path)) and state[0]
            }
        return {}

    def _read(
        self, ripe: dict[str, tuple[_State, bool]], pseudonyms: Pseudonyms, zone: str
    ) -> Iterator[Batch]:
        begun: dict[str, _Progress] = {}
        errors: list[str] = []

        def unread() -> Iterator[Unread]:
            for name, ((size, _), is_whole) in ripe.items():
                with suppress(OSError, MoodwatchError):  # It is gone already.
                    file = InputFile(self._folder / name, name)
                    begun[name] = self._begin(file, size)
                    posts = PostFile(file, self._reading, pseudonyms, zone)
                    yield Unread(posts, RowCounts(kept=begun[name].rows), is_growing=not is_whole)

        def refuse(file: Unread, error: MoodwatchError) -> None:
            if not file.is_growing:
                log.error("%s; it will be read again when it changes.", error)
                self._refused[file.posts.file.name] = ripe[file.posts.file.name][0]
                errors.append(str(error))

        for pieces in read_files(unread(), on_refusal=refuse):
            for piece in pieces:
                name = piece.file.posts.file.name
                is_done = piece.is_last and not piece.file.is_growing
                self._files[name] = begun[name] = begun[name]._replace(
                    modified=ripe[name][0][1] * is_done, rows=begun[name].rows + piece.rows
                )
            yield Batch.join([_named(piece) for piece in pieces])
        if errors:
            rows = [unreadable(1, error, b"") for error in errors]
            yield Batch.join(self._reading.decoder(pseudonyms, zone).decode_each(rows))

    def _begin(self, file: InputFile, size: int) -> _Progress:
        """A file that has only grown carries on, from the row that may have been unfinished."""
        known, done = self._files.get(file.name), 0
        if known and _digest(file.path, known.size) == known.digest:
            done = max(0, known.rows - bool(known.modified and size > known.size))
        return _Progress(size, 0, _digest(file.path, size), done)


def _state(path: Path) -> _State | None:
    with suppress(OSError):
        status = path.stat()
        return status.st_size, max(status.st_mtime_ns, status.st_ctime_ns)
    return None


def _digest(path: Path, size: int) -> str:
    digest = xxhash.xxh3_64()
    with path.open("rb") as file:
        for start in range(0, size, _CHUNK_BYTES):
            digest.update(file.read(min(_CHUNK_BYTES, size - start)))
    return digest.hexdigest()


def _named(piece: Piece) -> Batch:
    """All files count as one source, so a rejected row says which it is from."""
    if piece.batch.rejected.is_empty():
        return piece.batch
    raw = pl.lit(f"{piece.file.posts.file.name}: ") + pl.col("raw")
    return replace(piece.batch, rejected=piece.batch.rejected.with_columns(raw=raw))
