"""CSV, TSV and their relatives, as people save them."""

import csv
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice, pairwise

import numpy as np
import polars as pl
from numpy.typing import NDArray

from moodwatch.errors import MoodwatchError
from moodwatch.native import from_utf8
from moodwatch.sources import splitter
from moodwatch.sources.blocks import NOT_UTF8, TOO_LONG, Block, put_back
from moodwatch.sources.columns import Roles
from moodwatch.sources.dialects import SENTIMENT140_HEADER, is_sentiment140, mend
from moodwatch.sources.rows import NOT_A_POST, Rows, unreadable
from moodwatch.text.cells import restore

_SEPARATORS = ",\t;|"
_TITLE_ROWS = 20
_PROBLEMS = {
    splitter.EXTRA_CELLS: "more cells than the header has",
    splitter.UNCLOSED: "a quote is never closed",
    splitter.CUT_SHORT: "the file ends in the middle of the row",
}


@dataclass(frozen=True)
class Layout:
    """How a table is written."""

    separator: str
    header: list[str]
    places: dict[str, int]
    lines_before: int  # The lines above the first row: the header and any title.


def find_layout(head: bytes, roles: Roles) -> Layout:
    """The separator and header row that fill the most roles, the earliest among equals."""
    lines = head[: 1 << 16].decode(errors="replace").split("\n")
    candidates = []
    for separator in _SEPARATORS:
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        with suppress(csv.Error):
            for header in islice(filter(any, reader), _TITLE_ROWS):
                candidates.append(Layout(separator, header, roles.assign(header), reader.line_num))
    if not candidates:
        raise MoodwatchError("this is not a table of text")
    best = max(candidates, key=lambda it: (len(it.places), -it.lines_before, len(it.header)))
    if problem := roles.problem(best.header):
        for row in candidates:
            if is_sentiment140(row.header) and not roles.problem(header := SENTIMENT140_HEADER):
                return Layout(row.separator, header, roles.assign(header), row.lines_before - 1)
        raise MoodwatchError("this is not a table of text" if b"\0" in head[:1000] else problem)
    return best


def read_delimited(blocks: Iterator[Block], layout: Layout) -> Iterator[Rows]:
    """The rows below the header."""
    wanted = np.isin(np.arange(len(layout.header)), list(layout.places.values()))
    line, number, left = layout.lines_before + 1, 1, b""
    for block in chain(_below_header(blocks, layout.lines_before), [Block(b"")]):
        final = block.too_long or not block.data
        data = left if final else left + block.data
        cells, bounds, rows = splitter.split(
            np.frombuffer(data, np.uint8),
            ord(layout.separator),
            wanted,
            final,
        )
        rows[:, 1] += line
        rows[:, 3] += number
        if len(rows) > 1:
            yield _to_rows(data, cells, bounds, rows, layout)
        left, line, number = data[rows[-1, 0] :], int(rows[-1, 1]), int(rows[-1, 3])
        if block.too_long:
            yield unreadable(line, TOO_LONG, block.data)
            line, number = line + 1, number + 1


def _below_header(blocks: Iterator[Block], lines: int) -> Iterator[Block]:
    data = b"".join(next(blocks).data.split(b"\n", lines)[lines:])
    return put_back(Block(data), blocks) if data else blocks


def _to_rows(
    data: bytes,
    cells: NDArray[np.uint8],
    bounds: NDArray[np.int64],
    rows: NDArray[np.int64],
    layout: Layout,
) -> Rows:
    try:
        texts = from_utf8(cells, bounds)
    except ValueError:
        texts = pl.Series(
            [_utf8(cells[a:b].tobytes()) for a, b in pairwise(bounds)], dtype=pl.String
        )
    texts = restore(texts)
    order = sorted(set(layout.places.values()))
    table = pl.DataFrame(
        {
            role: texts.gather_every(len(order), order.index(place))
            for role, place in layout.places.items()
        }
    )
    problem = pl.lit(None, pl.String)
    # Most blocks have no problem, which is much quicker to tell than which it is.
    role, place = next(iter(layout.places.items()))
    may_repeat_header = table[role].str.ends_with(layout.header[place]).any()
    if may_repeat_header or texts.has_nulls() or rows[:-1, 2].any():
        is_header = pl.all_horizontal(
            pl.col(role).str.strip_prefix("\ufeff") == layout.header[place]
            for role, place in layout.places.items()
        )
        problem = pl.coalesce(
            pl.lit(pl.Series(rows[:-1, 2])).replace_strict(_PROBLEMS, default=None),
            pl.when(pl.any_horizontal(pl.all().is_null())).then(pl.lit(NOT_UTF8)),
            pl.when(is_header).then(pl.lit(NOT_A_POST)),
        )

    def raw(line: int) -> bytes:
        row = np.searchsorted(rows[:-1, 1], line)
        return data[rows[row, 0] : rows[row + 1, 0]]

    table = table.with_columns(line=rows[:-1, 1], row=rows[:-1, 3], problem=problem)
    return Rows(mend(table, layout.header), raw, len(data))


def _utf8(cell: bytes) -> str | None:
    with suppress(UnicodeDecodeError):
        return cell.decode()
    return None
