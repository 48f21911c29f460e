"""Parquet files, a few megabytes at a time however well they are compressed."""

from collections.abc import Iterator
from functools import partial
from typing import IO

import polars as pl
from polars.exceptions import PanicException, PolarsError

from moodwatch.errors import MoodwatchError
from moodwatch.sources.blocks import damaged
from moodwatch.sources.columns import Roles
from moodwatch.sources.dialects import mend
from moodwatch.sources.evidence import SAMPLE_ROWS, Column
from moodwatch.sources.jsonlines import JsonLines
from moodwatch.sources.rows import Rows

# A file may unpack to this many times its size, and to this many bytes in any case.
MAX_RATIO, ALWAYS_BYTES = 1000, 256 << 20
_BATCH_ROWS, _BATCH_BYTES, _STEP_BYTES = 10_000, 5 << 20, 32 << 20
_TOO_LARGE = f"the file unpacks to more than {MAX_RATIO:,} times its size, which posts never do"


def read_parquet(file: IO[bytes], roles: Roles) -> Iterator[Rows]:
    """The rows, numbered from 1. Nested columns are read as the JSON that they came from."""
    import pyarrow as pa

    try:
        parquet = _Parquet(file)
        is_nested = any(kind == pl.Struct for kind in parquet.sample.dtypes)
        yield from _nested(parquet, roles) if is_nested else _flat(parquet, roles)
    except (pa.ArrowException, PolarsError, PanicException, OSError) as error:
        raise damaged(error) from error


class _Parquet:
    """A value that is stored once may stand in every row. polars does not copy it for each, so
    the size of some rows can be checked before anything is done with them.
    """

    def __init__(self, file: IO[bytes]) -> None:
        from pyarrow.parquet import read_metadata

        metadata = read_metadata(file)
        groups = map(metadata.row_group, range(metadata.num_row_groups))
        size = sum(group.total_byte_size for group in groups)
        self._rows: int = metadata.num_rows
        self._most_bytes = max(ALWAYS_BYTES, MAX_RATIO * file.seek(0, 2))
        if size > self._most_bytes:
            raise MoodwatchError(_TOO_LARGE)
        self._step = min(20 * _BATCH_ROWS, _STEP_BYTES * self._rows // (size + 1) + 1)
        file.seek(0)
        self._scan = pl.scan_parquet(file)
        self.sample = self._scan.head(min(SAMPLE_ROWS, self._step)).collect()

    def frames(self, columns: list[str]) -> Iterator[pl.DataFrame]:
        size = 0
        for start in range(0, self._rows, self._step):
            frame = self._scan.select(pl.selectors.by_name(columns)).slice(start, self._step)
            rows = frame.collect()
            size += (own := int(rows.estimated_size()))
            if size * self._rows > self._most_bytes * (start + len(rows)):
                raise MoodwatchError(_TOO_LARGE)
            yield from rows.iter_slices(min(_BATCH_ROWS, _BATCH_BYTES * len(rows) // (own + 1) + 1))


def _nested(parquet: _Parquet, roles: Roles) -> Iterator[Rows]:
    line, objects = 1, JsonLines(roles)
    for frame in parquet.frames(parquet.sample.drop(pl.selectors.binary()).columns):
        yield objects.parse(frame.write_ndjson().encode(), line)
        line += frame.height


def _flat(parquet: _Parquet, roles: Roles) -> Iterator[Rows]:
    def first_cells(name: str) -> list[str | None]:
        cells = _as_text(parquet.sample, name).str.head(1000)
        return parquet.sample.select(cells).to_series().to_list()

    header, line = parquet.sample.columns, 1
    choice = roles.accept(roles.choose([Column(own, partial(first_cells, own)) for own in header]))
    names = {role: header[place] for role, place in choice.places.items()}
    for frame in parquet.frames(list(dict.fromkeys(names.values()))):
        cells = {role: _as_text(frame, name, role == "coordinates") for role, name in names.items()}
        yield _numbered(mend(choice.applied_to(frame.select(**cells)), header), line)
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
