"""Parquet files, a few megabytes at a time however well they are compressed."""

from collections.abc import Iterator
from functools import partial
from typing import IO, TYPE_CHECKING

import polars as pl

from moodwatch.errors import MoodwatchError
from moodwatch.sources.blocks import BLOCK_BYTES, damaged
from moodwatch.sources.columns import Roles
from moodwatch.sources.dialects import mend
from moodwatch.sources.evidence import Column
from moodwatch.sources.jsonlines import JsonLines
from moodwatch.sources.rows import Rows

if TYPE_CHECKING:
    import pyarrow.parquet as pq

# A file may unpack to this many times its size, and to this many bytes in any case.
MAX_RATIO, ALWAYS_BYTES = 1000, 256 << 20
_BATCH_ROWS = 10_000
_PROBE_ROWS, _STEP_ROWS, _STEP_BYTES = 128, 2500, 64 << 20


def read_parquet(file: IO[bytes], roles: Roles) -> Iterator[Rows]:
    """The rows, numbered from 1. Nested columns are read as the JSON that they came from."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        parquet = pq.ParquetFile(file)
        reader = _Frames(parquet, max(ALWAYS_BYTES, MAX_RATIO * file.seek(0, 2)))
        is_nested = any(pa.types.is_struct(kind) for kind in parquet.schema_arrow.types)
        yield from _nested(reader, roles) if is_nested else _flat(reader, roles)
    except (pa.ArrowException, pl.exceptions.PolarsError, OSError) as error:
        raise damaged(error) from error


class _Frames:
    """Reads in small steps, since a value that is stored once may stand in every row."""

    def __init__(self, parquet: "pq.ParquetFile", most_bytes: int) -> None:
        self.header: list[str] = parquet.schema_arrow.names
        self._parquet, self._most_bytes = parquet, most_bytes
        self._too_large = MoodwatchError(
            f"the file unpacks to more than {MAX_RATIO:,} times its size, which posts never do"
        )
        groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
        chunks = [group.column(place) for group in groups for place in range(group.num_columns)]
        if sum(chunk.total_uncompressed_size for chunk in chunks) > most_bytes:
            raise self._too_large
        # Only a column that is compressed very well can hide a value far larger than the file.
        sizes = [
            chunk.total_uncompressed_size
            for chunk in chunks
            if chunk.total_uncompressed_size > 15 * chunk.total_compressed_size
        ]
        longest = max(sizes, default=1)
        self._most_rows = max(1, (_STEP_BYTES // 2 + most_bytes // 8) // longest)

    def first(self, name: str) -> list[str | None]:
        """The first cells of a column."""
        for batch in self._parquet.iter_batches(min(_PROBE_ROWS, self._most_rows), columns=[name]):
            frame = pl.DataFrame(batch)
            return frame.select(_as_text(frame, name).str.head(1000)).to_series().to_list()
        return []

    def frames(self, columns: list[str] | None = None) -> Iterator[pl.DataFrame]:
        import pyarrow as pa

        read = partial(self._parquet.iter_batches, columns=columns, use_threads=False)
        probe = next(read(min(_PROBE_ROWS, self._most_rows)), None)
        row_bytes = probe.get_total_buffer_size() // len(probe) if probe else 0
        step = max(1, min(_STEP_ROWS, self._most_rows, BLOCK_BYTES // (row_bytes + 1)))
        held, held_bytes, rows, size = [], 0, 0, 0
        for batch in read(step):
            held.append(batch)
            held_bytes, rows = held_bytes + batch.get_total_buffer_size(), rows + len(batch)
            total = self._parquet.metadata.num_rows
            if held_bytes >= BLOCK_BYTES or len(held) * step >= _BATCH_ROWS or rows == total:
                size += held_bytes
                if size * total > self._most_bytes * rows:
                    raise self._too_large
                yield pl.DataFrame(pa.Table.from_batches(held))
                held, held_bytes = [], 0
        if held:
            yield pl.DataFrame(pa.Table.from_batches(held))


def _nested(reader: _Frames, roles: Roles) -> Iterator[Rows]:
    line, objects = 1, JsonLines(roles)
    for frame in reader.frames():
        yield objects.parse(frame.select(pl.exclude(pl.Binary)).write_ndjson().encode(), line)
        line += frame.height


def _flat(reader: _Frames, roles: Roles) -> Iterator[Rows]:
    header, line = reader.header, 1
    choice = roles.choose([Column(name, partial(reader.first, name)) for name in header])
    if choice.problem:
        raise MoodwatchError(choice.problem)
    roles.announce(choice)
    names = {role: header[place] for role, place in choice.places.items()}
    for frame in reader.frames(list(dict.fromkeys(names.values()))):
        cells = {role: _as_text(frame, name, role == "coordinates") for role, name in names.items()}
        yield _numbered(mend(choice.without_na(frame.select(**cells)), header), line)
        line += frame.height


def _numbered(table: pl.DataFrame, first: int) -> Rows:
    numbered = table.with_columns(
        line=pl.int_range(first, first + table.height), problem=pl.lit(None, pl.String)
    )
    return Rows(numbered, lambda line: table.slice(line - first, 1).write_ndjson().encode())


def _as_text(frame: pl.DataFrame, name: str, is_pair: bool = False) -> pl.Expr:
    """Of a list, the first item; or for a pair of coordinates, both."""
    column, kind = pl.nth(frame.get_column_index(name)), frame.schema[name]
    if kind.is_float():
        column = column.fill_nan(None)
    if not kind.is_nested():
        return (
            column.cast(pl.String, strict=False) if kind != pl.Duration else pl.lit(None, pl.String)
        )
    if isinstance(kind, pl.List | pl.Array) and not kind.inner.is_nested():
        items = column.cast(pl.List(pl.String)).list
        return items.join(",") if is_pair else items.first()
    return pl.repeat(None, pl.len(), dtype=pl.String)
