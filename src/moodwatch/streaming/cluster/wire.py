"""What the records on Kafka hold. `streaming/README.md` is the contract."""

import io
import time
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import Protocol

import msgspec
import numpy as np
import polars as pl
from msgspec import Struct
from msgspec.structs import replace

from moodwatch.errors import check_version
from moodwatch.index.coverage import Spans, merge
from moodwatch.index.tally import MEMBERSHIP
from moodwatch.sources.decode import NO_ERASURES, Batch, Erasures
from moodwatch.storage.definitions import Keep, kept_by
from moodwatch.storage.parts import SCHEMA
from moodwatch.streaming.cluster.broker import POSTS, REJECTED, Message
from moodwatch.streaming.scoring import SCORES, fingerprint

WIRE_VERSION = 1
HEADER = "moodwatch"
FILES, OTHERS = "files", "kafka"  # The sources that all files, and all other producers, count as.

_RECORD_BYTES = 500_000
_NOTE_ITEMS = 2000  # Spans or erasures in one header.
_REJECTIONS_OF_A_RECORD = 100
_TIME_FORMAT = "%Y-%m-%dT%H:%M:%S%.6fZ"
_AHEAD_S = 3 * 86400
_SCATTER = np.uint64(0xD6E8FEB86659FD93)
_ADDED_LATER = (*SCORES, "scorer", "text_key")
DECODED = pl.Schema({name: kind for name, kind in SCHEMA.items() if name not in _ADDED_LATER})
# `route` is the post's partition in `scored` and the one it came from; `place` is where it was.
CLASSIFIED = pl.Schema(
    dict(SCHEMA)
    | dict.fromkeys(MEMBERSHIP, pl.List(pl.Float32))
    | {"series": pl.List(pl.String), "route": pl.Int64(), "place": pl.Int64()}
)


class Record(Protocol):
    """A record as it was fetched."""

    topic: str
    partition: int
    offset: int
    timestamp: int  # In milliseconds since 1970.
    value: bytes | None
    headers: Sequence[tuple[str, bytes | None]]


class Origin(Struct, frozen=True):
    """The source of some posts, and what it keeps."""

    name: str
    keep: Keep = ()
    live: bool = False

    @property
    def key(self) -> str:
        return fingerprint(self)


class Note(Struct, frozen=True, omit_defaults=True):
    """The header of a record of ours. With no origin, the record is a heartbeat."""

    version: int
    origin: Origin | None = None
    received: float = 0  # When its oldest post was read, in seconds since 1970.
    covered: tuple[tuple[int, int], ...] = ()
    erased: Erasures = NO_ERASURES
    file: str = ""  # The source whose coverage it is, if that is not the origin.
    # On `scored`: the id of the `posts` topic, and a fingerprint of the series that were matched.
    upstream: str = ""
    definitions: str = ""


class Rejection(Struct, frozen=True):
    """A record on `rejected`."""

    version: int
    source: str
    partition: int | None
    line: int | None  # From Kafka, the record's offset.
    reason: str
    raw: str | None


def read_note(record: Record) -> Note | None:
    """None for the record of another producer. Raises if the note cannot be acted on."""
    header = dict(record.headers).get(HEADER)
    if header is None:
        return None
    note = msgspec.json.decode(header, type=Note)
    check_version("the record", note.version, WIRE_VERSION)
    if not all(0 <= start <= end <= time.time() + _AHEAD_S for start, end in note.covered):
        raise ValueError("its coverage is out of range")
    if note.origin:
        _check_keep(note.origin.keep)
    return note


@lru_cache(maxsize=256)
def _check_keep(keep: Keep) -> None:
    kept_by(keep)


def covered_by(notes: Sequence[Note]) -> Spans:
    """The coverage that some notes add up to."""
    return merge(
        np.array([span for note in notes for span in note.covered], np.int64).reshape(-1, 2)
    )


def partitions_of(keys: pl.Series, count: int) -> pl.Series:
    """The partition that owns each post. It must never change while records are in flight."""
    scattered = keys.to_numpy().astype(np.uint64) * _SCATTER >> np.uint64(32)
    return pl.Series((scattered % np.uint64(count)).astype(np.int64))


def heartbeats(topic: str, partitions: int) -> list[Message]:
    """An empty record for each partition. Whoever has passed it has passed all before it."""
    return [_message(topic, number, b"", Note(WIRE_VERSION)) for number in range(partitions)]


def pack(topic: str, batch: Batch, note: Note, partitions: int) -> Iterator[Message]:
    """A batch as records, with each post on its own partition and in its order."""
    encode = _to_lines if topic == POSTS else _to_arrow
    owned = batch.posts.with_columns(partition=partitions_of(batch.posts["key"], partitions))
    for (partition,), posts in owned.partition_by("partition", as_dict=True).items():
        for value in _within_size(posts, encode):
            yield _message(topic, partition, value, note)
    # The rest goes to one partition, so that one writer keeps a source's coverage in one piece.
    spans, erased = [(start, end) for start, end in batch.covered.tolist()], batch.erased
    for start in range(0, max(map(len, (spans, erased.posts, erased.authors))), _NOTE_ITEMS):
        some = slice(start, start + _NOTE_ITEMS)
        erasures = Erasures(erased.posts[some], erased.authors[some])
        yield _message(topic, 0, b"", replace(note, covered=tuple(spans[some]), erased=erasures))


def coverage(key: str, spans: Spans, note: Note) -> Iterator[Message]:
    """Records that hold the coverage of the file with this key."""
    for start in range(0, len(spans), _NOTE_ITEMS):
        some = tuple((begin, end) for begin, end in spans[start : start + _NOTE_ITEMS].tolist())
        yield _message(POSTS, 0, b"", replace(note, covered=some, file=key))


def rejections(source: str, rejected: pl.DataFrame) -> Iterator[Message]:
    """A record for each row of a table of `partition`, `line`, `reason` and `raw`.

    A record of `posts` that is full of bad rows shows only the first of them here.
    """
    is_early = pl.int_range(pl.len()).over("partition", "line") < _REJECTIONS_OF_A_RECORD
    for row in rejected.filter(is_early).iter_rows(named=True) if rejected.height else ():
        yield Message(REJECTED, 0, msgspec.json.encode(Rejection(WIRE_VERSION, source, **row)))


def from_lines(lines: bytes) -> pl.DataFrame:
    """The posts of records that `ingest` packed."""
    posts = pl.read_ndjson(lines, schema={**DECODED, "time": pl.String()})
    time = pl.col("time").str.to_datetime(
        _TIME_FORMAT, time_unit="us", time_zone="UTC", cache=False
    )
    return _checked(posts.with_columns(time))


def from_arrow(values: Sequence[bytes]) -> pl.DataFrame:
    """The posts of records on `scored`. Columns that a newer release added are left out."""
    tables = [pl.DataFrame(schema=CLASSIFIED), *map(pl.read_ipc_stream, values)]
    return _checked(pl.concat(tables, how="diagonal", rechunk=True).select(CLASSIFIED.names()))


def _checked(posts: pl.DataFrame) -> pl.DataFrame:
    if any(posts[name].has_nulls() for name in ("key", "time", "text", "repost", "regions")):
        raise ValueError("a post lacks a field")
    seconds = posts["time"].to_physical().to_numpy() // 1_000_000
    if ((seconds < 0) | (seconds > time.time() + _AHEAD_S)).any():
        raise ValueError("a post's time is out of range")
    return posts


def _to_lines(posts: pl.DataFrame) -> bytes:
    file = io.BytesIO()
    if "source" not in posts:
        posts = posts.with_columns(source=pl.lit(None, pl.String))
    timed = posts.select(DECODED.names()).with_columns(pl.col("time").dt.to_string(_TIME_FORMAT))
    timed.write_ndjson(file)
    return file.getvalue()


def _to_arrow(posts: pl.DataFrame) -> bytes:
    # The oldest level writes each text once, not the whole buffer that it was a view of.
    table = posts[CLASSIFIED.names()]
    return table.write_ipc_stream(None, compat_level=pl.CompatLevel.oldest()).getvalue()


def _within_size(posts: pl.DataFrame, encode: Callable[[pl.DataFrame], bytes]) -> Iterator[bytes]:
    size = int(posts.estimated_size())  # Where that is too much already, it saves encoding twice.
    if size <= _RECORD_BYTES or posts.height == 1:
        size = len(value := encode(posts))
    if size <= _RECORD_BYTES or posts.height == 1:
        yield value
    else:
        for some in posts.iter_slices(max(1, posts.height * _RECORD_BYTES * 2 // (3 * size))):
            yield from _within_size(some, encode)


def _message(topic: str, partition: int, value: bytes, note: Note) -> Message:
    return Message(topic, partition, value, [(HEADER, msgspec.json.encode(note))])
