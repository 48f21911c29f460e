"""Feeds that another program fills: standard input, and a folder."""

import logging
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from threading import Event
from typing import IO, NamedTuple

import msgspec
import numpy as np
import polars as pl
import xxhash

from moodwatch.errors import MoodwatchError
from moodwatch.index.coverage import NO_SPANS, merge
from moodwatch.index.days import DAY, QUARTER_HOUR, day_of, start_of
from moodwatch.sources.columns import post_roles
from moodwatch.sources.decode import Decoder, tidy
from moodwatch.sources.feed import Delivery
from moodwatch.sources.files import InputFile, files_under
from moodwatch.sources.formats import may_hold_posts, read_text
from moodwatch.sources.live.pump import pump
from moodwatch.sources.live.spans import LONGEST_SILENCE_S, post_times, spans_between
from moodwatch.sources.posts import PostFile, Reading
from moodwatch.sources.rows import NO_ROWS, Rows, unreadable
from moodwatch.sources.times import parse_times
from moodwatch.text.pseudonyms import Pseudonyms

POLL_S = 1.0  # A file that stays the same for this long is taken to be whole.
GROWING_S = 10.0  # One that never does is read this often, but for its last row.
_REST_FACTOR = 10
_CHUNK_BYTES = 1 << 20
log = logging.getLogger(__name__)


class _Witness:
    """Works out from the posts when the other program was collecting.

    An old post vouches for its whole day, as in any file; a recent one for the time since the last.
    """

    def __init__(self, zone: str, newest: int = 0) -> None:
        self._zone = zone
        self.newest = newest
        self.vouched_until = newest

    def deliver(self, rows: Rows, decoder: Decoder, cursor: str) -> Delivery:
        """The rows with their times spelt out, since how to read them may depend on the file."""
        written = tidy(rows.table)["time"]
        times = parse_times(written, decoder.zone, decoder.date_order).values
        spelt = times.cast(pl.String).fill_null(written)
        rows = replace(rows, table=rows.table.with_columns(time=spelt))
        moments, now, zone = post_times(rows), time.time(), self._zone
        today = start_of(day_of(now, zone), zone).timestamp()
        is_old = moments < min(today, now - LONGEST_SILENCE_S)
        quarters = np.unique(moments[is_old] // QUARTER_HOUR) * QUARTER_HOUR
        days = {day_of(quarter, zone) for quarter in quarters}
        whole = [[start_of(it, zone).timestamp() for it in (day, day + DAY)] for day in days]
        recent = spans_between(np.r_[self.newest, moments[~is_old]])
        covered = merge(np.r_[np.array(whole, np.int64).reshape(-1, 2), recent])
        self.newest = int(moments.max(initial=self.newest))
        self.vouched_until = int(covered.max(initial=self.vouched_until))
        return Delivery(rows, covered, self.newest, cursor)


class PipeFeed:
    """JSON Lines or CSV from a pipe, in UTF-8. It has no cursor, and ends with the pipe."""

    name = "standard input"
    is_prompt = False

    def __init__(self, stream: IO[bytes], reading: Reading, zone: str) -> None:
        self._stream, self._zone = stream, zone
        self._roles = post_roles(reading.columns, reading.carry)
        self._decoder = reading.decoder(Pseudonyms(None), zone)

    def read(self, cursor: str, stop: Event) -> Iterator[Delivery]:
        return pump(self._deliveries, cursor, stop, self.is_prompt)

    def _deliveries(self, over: Event) -> Iterator[Delivery]:
        witness = _Witness(self._zone)
        chunks = self._chunks()
        try:
            for rows in read_text(chunks, "", self._roles):
                yield witness.deliver(rows, self._decoder, "")
        except MoodwatchError as error:
            raise MoodwatchError(f"{self.name}: {error}") from error

    def _chunks(self) -> Iterator[bytes]:
        """The first has a whole line, by which the format is told."""
        head = b""
        while chunk := self._stream.read(_CHUNK_BYTES):
            head += chunk
            if b"\n" in head.lstrip() or len(head) >= _CHUNK_BYTES:
                break
        yield head.removeprefix(b"\xef\xbb\xbf")
        yield from iter(lambda: self._stream.read(_CHUNK_BYTES), b"")


class _Progress(NamedTuple):
    """How much of a file has been delivered."""

    size: int = 0
    modified: int = 0  # 0 until all of it has been.
    digest: str = ""  # Of its first `size` bytes.
    rows: int = 0


class _Cursor(msgspec.Struct):
    files: dict[str, _Progress] = {}
    newest: int = 0


class FolderFeed:
    """Each file that appears, changes or grows, in any format. No file is moved or changed."""

    is_prompt = False

    def __init__(self, folder: Path, reading: Reading, zone: str) -> None:
        self.name = f"folder {folder}"
        self._folder, self._reading, self._zone = folder, reading, zone
        post_roles(reading.columns)  # A wrong role is the user's mistake, and no file's.

    def read(self, cursor: str, stop: Event) -> Iterator[Delivery]:
        at = msgspec.json.decode(cursor or "{}", type=_Cursor)
        self._files, self._witness = at.files, _Witness(self._zone, at.newest)
        self._cursor, self._saved = cursor, 0.0
        # Not in the cursor: after a restart, with other options perhaps, they are tried again.
        self._refused: dict[str, tuple[int, int]] = {}
        return pump(self._deliveries, cursor, stop, self.is_prompt)

    def _deliveries(self, over: Event) -> Iterator[Delivery]:
        before: dict[str, tuple[int, int]] = {}
        growing: dict[str, float] = {}  # When each is due to be read.
        while True:
            found, is_read = self._listing(), False
            changed = [
                name
                for name, state in found.items()
                if state not in (self._files.get(name, ())[:2], self._refused.get(name))
            ]
            for name in changed:
                is_whole, began = before.get(name) == found[name], time.monotonic()
                if is_whole or began > growing.setdefault(name, began + GROWING_S):
                    yield from self._read_file(name, *found[name], is_whole=is_whole)
                    rest_s = max(GROWING_S, _REST_FACTOR * (time.monotonic() - began))
                    growing[name], is_read = time.monotonic() + rest_s, True
            growing = {name: growing[name] for name in changed if before.get(name) != found[name]}
            if is_read:
                self._files = {name: it for name, it in self._files.items() if name in found}
                yield Delivery(NO_ROWS, NO_SPANS, self._witness.vouched_until, self._position(0))
            before = found
            if over.wait(POLL_S):
                return

    def _listing(self) -> dict[str, tuple[int, int]]:
        """Each file's size and time of change. A folder that is away for now has none."""
        found = {}
        with suppress(OSError):
            for path in files_under(self._folder):
                with suppress(OSError):
                    if may_hold_posts(path.name) and (status := path.stat()).st_size:
                        name = str(path.relative_to(self._folder))
                        found[name] = status.st_size, max(status.st_mtime_ns, status.st_ctime_ns)
        return found

    def _read_file(self, name: str, size: int, modified: int, is_whole: bool) -> Iterator[Delivery]:
        path, known = self._folder / name, self._files.get(name, _Progress())
        try:
            digest, is_longer = _digest(path, size), _digest(path, known.size) == known.digest
            # The last row that was read may have been unfinished, if the file has grown.
            done = max(0, known.rows - bool(known.modified and size > known.size)) * is_longer
            posts = PostFile(InputFile(path, name), self._reading, Pseudonyms(None), self._zone)
            if not done:
                posts.check()
            with posts.file.blamed():
                for rows in posts.rows(done) if is_whole else _but_last(posts.rows(done)):
                    delivery = self._witness.deliver(_named(rows, name), posts.decoder, "")
                    done += len(rows)
                    self._files[name] = _Progress(size, 0, digest, done)
                    yield replace(delivery, cursor=self._position(POLL_S))
        except (MoodwatchError, OSError) as error:
            if is_whole:
                log.error("%s; it will be read again when it changes.", error)
                self._refused[name] = size, modified
                yield Delivery(unreadable(1, str(error), b""), NO_SPANS, 0, self._cursor)
        else:
            self._files[name] = _Progress(size, modified * is_whole, digest, done)

    def _position(self, max_age_s: float) -> str:
        """It lists every file, so it is not written out for each. An older one only repeats."""
        if time.monotonic() - self._saved >= max_age_s:
            at = _Cursor(self._files, self._witness.newest)
            self._cursor, self._saved = msgspec.json.encode(at).decode(), time.monotonic()
        return self._cursor


def _digest(path: Path, size: int) -> str:
    digest = xxhash.xxh3_64()
    with path.open("rb") as file:
        for start in range(0, size, _CHUNK_BYTES):
            digest.update(file.read(min(_CHUNK_BYTES, size - start)))
    return digest.hexdigest()


def _named(rows: Rows, name: str) -> Rows:
    return replace(rows, raw=lambda line: f"{name}: ".encode() + rows.raw(line))


def _but_last(batches: Iterator[Rows]) -> Iterator[Rows]:
    held = next(batches, NO_ROWS)
    for rows in batches:
        yield held
        held = rows
    yield held.head(-1)
