"""Records to batches. Whatever cannot be read is rejected by itself, with its reason."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from moodwatch.index.coverage import NO_SPANS
from moodwatch.sources.counts import RowCounts
from moodwatch.sources.decode import REJECTED_SCHEMA, Batch, Decoder, Erasures
from moodwatch.sources.jsonlines import JsonLines
from moodwatch.sources.rows import Rows
from moodwatch.streaming.cluster import wire
from moodwatch.streaming.cluster.broker import MAX_RECORD_BYTES
from moodwatch.streaming.cluster.wire import Note, Origin, Record

MAX_RECORD_LINES = 100_000
_RAW_LIMIT = 10_000
_PLACE_BITS = 20  # A post's place is its record's offset, then its number within the record.
_REJECTED = pl.Schema({"partition": pl.Int64(), **REJECTED_SCHEMA})
PLACED = pl.Schema({**wire.DECODED, "route": pl.Int64(), "place": pl.Int64()})
Read = Callable[[Sequence[Record]], Batch]


def by_origin(records: Sequence[Record]) -> dict[Origin | None, list[Record]]:
    """Without heartbeats. Under None are other producers' records, and ours with a bad note."""
    groups = defaultdict[Origin | None, list[Record]](list)
    for record in records:
        try:
            note = wire.read_note(record) if record.headers else None
        except Exception:  # Reading the record rejects it, with the reason.
            note = None
        if note is None or note.origin:
            groups[note.origin if note else None].append(record)
    return groups


def notes_of(records: Sequence[Record]) -> list[Note]:
    """The notes of those records that have one."""
    return [note for record in records if record.headers and (note := wire.read_note(record))]


def isolating(read: Read, records: Sequence[Record], schema: pl.Schema) -> Batch:
    """Read records together. If that fails, halve them until the one at fault stands alone."""
    try:
        return read(records)
    except MemoryError:
        raise
    except (Exception, pl.exceptions.PanicException) as error:
        if half := len(records) // 2:
            halves = records[:half], records[half:]
            return Batch.join([isolating(read, some, schema) for some in halves])
        record, cause = records[0], str(error).partition("\n")[0][:200]
        raw = (record.value or b"")[:_RAW_LIMIT].decode(errors="replace")
        row = record.partition, record.offset, f"the record is unreadable: {cause}", raw
        rejected = pl.DataFrame([row], _REJECTED, orient="row")
        return Batch(pl.DataFrame(schema=schema), rejected, RowCounts(rejected=1), NO_SPANS)


def read_packed(records: Sequence[Record]) -> Batch:
    """Records that `ingest` wrote, whose posts are decoded already."""
    values = list(map(_value, records))
    lines = b"".join(values)
    posts = wire.from_lines(lines) if lines else pl.DataFrame(schema=wire.DECODED)
    owners = np.arange(len(records)).repeat([value.count(b"\n") for value in values])
    return _with_notes(_placed(posts, records, owners), records)


def read_scored(records: Sequence[Record]) -> Batch:
    """Records that a worker classified."""
    if len(notes_of(records)) < len(records):
        raise ValueError("only workers may write to this topic")
    return _with_notes(wire.from_arrow([each.value for each in records if each.value]), records)


def read_plain(lines: JsonLines, decoder: Decoder, records: Sequence[Record]) -> Batch:
    """The records of other producers: JSON Lines, read as a file would be."""
    notes_of(records)  # Raises for a bad one.
    values = list(map(_value, records))
    rows = lines.parse(b"\n".join(values), 0)
    numbers = rows.table["line"].to_numpy()
    ends = np.cumsum([value.count(b"\n") + 1 for value in values])
    owners = np.searchsorted(ends, numbers, side="right")
    # A line may hold several posts, so each row gets a number of its own.
    table = rows.table.with_columns(line=pl.int_range(pl.len()), row=pl.int_range(pl.len()))
    batch = decoder.decode(Rows(table, lambda row: rows.raw(numbers[row])))
    bad = batch.rejected["line"].to_numpy()
    posts = batch.posts.with_columns(row=pl.lit(None, pl.Int64), source=pl.lit(None, pl.String))
    rejected = batch.rejected.with_columns(
        partition=pl.Series([records[owner].partition for owner in owners[bad]], dtype=pl.Int64),
        line=pl.Series([records[owner].offset for owner in owners[bad]], dtype=pl.Int64),
    )
    return replace(
        batch,
        posts=_placed(posts, records, owners[batch.posts["row"].to_numpy()]),
        rejected=rejected.select(_REJECTED.names()),
        account=batch.account + RowCounts(not_a_post=len(records) - len(np.unique(owners))),
    )


def _value(record: Record) -> bytes:
    """Kafka limits a record's size only as it was compressed."""
    value = record.value or b""
    is_long = len(value) > MAX_RECORD_LINES  # A shorter one cannot have too many lines.
    if is_long and (len(value) > MAX_RECORD_BYTES or value.count(b"\n") > MAX_RECORD_LINES):
        raise ValueError(f"it has over {MAX_RECORD_BYTES >> 20} MiB or {MAX_RECORD_LINES:,} lines")
    return value


def _placed(posts: pl.DataFrame, records: Sequence[Record], owners: np.ndarray) -> pl.DataFrame:
    """Say where each post was, given the index of its record."""
    within = np.arange(len(owners)) - np.searchsorted(owners, owners)
    partitions = np.array([record.partition for record in records], np.int64)
    offsets = np.array([record.offset for record in records], np.int64)
    places = {"route": partitions[owners], "place": (offsets[owners] << _PLACE_BITS) + within}
    if len(owners) != posts.height:
        raise ValueError("it does not hold one post a line")
    return posts[wire.DECODED.names()].hstack(pl.DataFrame(places))


def _with_notes(posts: pl.DataFrame, records: Sequence[Record]) -> Batch:
    notes = notes_of(records)
    erased = Erasures.join([note.erased for note in notes])
    covered = wire.covered_by([note for note in notes if not note.file])
    return Batch(posts, pl.DataFrame(schema=_REJECTED), RowCounts(), covered, erased)
