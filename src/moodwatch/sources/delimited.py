"""CSV, TSV and their relatives, as people save them."""

import csv
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import chain, islice, pairwise

import numpy as np
import polars as pl
from numpy.typing import NDArray

from moodwatch.errors import MoodwatchError
from moodwatch.native import from_utf8
from moodwatch.sources import splitter
from moodwatch.sources.blocks import NOT_UTF8, TOO_LONG, Block, put_back
from moodwatch.sources.choice import Choice
from moodwatch.sources.columns import Roles
from moodwatch.sources.dialects import mend, names_for_row
from moodwatch.sources.evidence import SAMPLE_ROWS, Column
from moodwatch.sources.rows import NOT_A_POST, Rows, unreadable
from moodwatch.text.cells import restore

_SEPARATORS = ",\t;|"
_TITLE_ROWS = 20
_SAMPLE_CELLS = 1_000_000
_NOT_A_TABLE = "this is not a table of text"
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
    lines_before: int  # The lines above the first row: the header and any title.
    is_quoted: bool = False  # Whether every text is in quotes, as the header's names are.
    choice: Choice = Choice({})  # noqa: RUF009


def find_layout(head: bytes, roles: Roles) -> Layout:
    """The separator, the header row and the columns' roles, from the start of a table."""
    layout = _find_header(head, roles)
    choice = roles.choose(_sample(head, layout))
    if choice.problem and b"\0" in head[:1000]:
        raise MoodwatchError(_NOT_A_TABLE)
    return replace(layout, choice=roles.accept(choice))


def _find_header(head: bytes, roles: Roles) -> Layout:
    """The row and separator that fill the most roles, the earliest among equals."""
    lines = head[: 1 << 16].decode(errors="replace").split("\n")
    firsts: list[Layout] = []
    for depth in (1, _TITLE_ROWS):
        candidates = []
        for separator in _SEPARATORS:
            reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
            with suppress(csv.Error):
                for header in islice(filter(any, reader), depth):
                    is_quoted = lines[reader.line_num - 1].count('"') >= 2 * len(header)
                    layout = Layout(separator, header, reader.line_num, is_quoted)
                    candidates.append((roles.recognised(header), layout))
        firsts = firsts or [layout for _, layout in candidates]
        found, best = max(
            candidates,
            key=lambda pair: (len(pair[0]), -pair[1].lines_before, len(pair[1].header)),
            default=(set[str](), None),
        )
        if best and roles.is_complete(found) and len(found) > 2:
            break
    if best is None:
        raise MoodwatchError(_NOT_A_TABLE)
    if "text" in roles.synonyms and found.isdisjoint(["time", "date"]):
        first = max(firsts, key=lambda layout: len(layout.header))
        for row in [first, *(layout for _, layout in candidates)]:
            if names := names_for_row(row.header, is_first=row is first):
                return Layout(row.separator, names, (row.lines_before - 1) * (row is not first))
    below = csv.reader(lines[best.lines_before : -1], delimiter=best.separator)
    with suppress(csv.Error):  # R gives the rows' numbers no name.
        rows = list(islice(below, 5)) if best.is_quoted else []
        if rows and all(len(row) == len(best.header) + 1 and row[0].isdecimal() for row in rows):
            return replace(best, header=[""] * any(row[-1] for row in rows) + best.header)
    return best


def _sample(head: bytes, layout: Layout) -> list[Column]:
    """Every column, with its cells in the first sound rows."""
    width = len(layout.header)

    @cache
    def split() -> tuple[bytes, NDArray[np.int64], NDArray[np.bool_]]:
        most = layout.lines_before + min(SAMPLE_ROWS, _SAMPLE_CELLS // width + 1)
        lines = head[: 1 << 20].split(b"\n", most)[layout.lines_before : most]
        data = np.frombuffer(b"\n".join(lines), np.uint8)
        cells, bounds, rows = splitter.split(
            data, ord(layout.separator), np.ones(width, bool), True, layout.is_quoted
        )
        return cells.tobytes(), bounds, rows[:-1, 2] == splitter.FINE

    def fetch(place: int) -> list[str]:
        cells, bounds, is_sound = split()
        starts, ends = (bounds[place + end :: width][: len(is_sound)][is_sound] for end in (0, 1))
        texts = [
            cells[start:end].decode(errors="ignore")
            for start, end in zip(starts.tolist(), ends.tolist(), strict=True)
        ]
        return [text for text in texts if text != layout.header[place]]

    return [Column(name, partial(fetch, place)) for place, name in enumerate(layout.header)]


def read_delimited(blocks: Iterator[Block], layout: Layout) -> Iterator[Rows]:
    """The rows below the header."""
    wanted = np.isin(np.arange(len(layout.header)), list(layout.choice.places.values()))
    line, number, left = layout.lines_before + 1, 1, b""
    for block in chain(_below_header(blocks, layout.lines_before), [Block(b"")]):
        final = block.too_long or not block.data
        data = left if final else left + block.data
        cells, bounds, rows = splitter.split(
            np.frombuffer(data, np.uint8),
            ord(layout.separator),
            wanted,
            final,
            layout.is_quoted,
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
    # Each test below spares most blocks a step that costs a small file more than its rows do.
    order = sorted(set(layout.choice.places.values()))
    sizes = np.diff(bounds)
    is_guarded = cells.take(bounds[:-1], mode="clip").reshape(-1, len(order)) == ord("'")
    firsts = np.arange(0, len(texts), len(order), dtype=np.uint32)
    columns = {}
    for role, place in layout.choice.places.items():
        own = texts[firsts + order.index(place)]
        columns[role] = restore(own) if is_guarded[:, order.index(place)].any() else own
    lines, numbers = rows[:-1, 1].copy(), rows[:-1, 3].copy()
    none = pl.Series(dtype=pl.String).clear(len(lines))
    table = pl.DataFrame(columns | {"line": lines, "row": numbers, "problem": none})
    header_sizes = [len(layout.header[place].encode()) for place in order]
    may_repeat_header = (sizes.reshape(-1, len(order)) == header_sizes)[:, 1:].all(axis=1).any()
    if may_repeat_header or texts.has_nulls() or rows[:-1, 2].any():
        is_header = pl.all_horizontal(
            pl.col(role).str.strip_prefix("\ufeff") == layout.header[place]
            for role, place in layout.choice.places.items()
        )
        problem = pl.coalesce(
            pl.lit(pl.Series(rows[:-1, 2])).replace_strict(_PROBLEMS, default=None),
            pl.when(pl.any_horizontal(pl.nth(range(len(columns))).is_null())).then(
                pl.lit(NOT_UTF8)
            ),
            pl.when(is_header).then(pl.lit(NOT_A_POST)),
        )
        table = table.with_columns(problem=problem)

    def raw(line: int) -> bytes:
        row = np.searchsorted(rows[:-1, 1], line)
        return data[rows[row, 0] : rows[row + 1, 0]]

    return Rows(mend(layout.choice.applied_to(table), layout.header), raw, len(data))


def _utf8(cell: bytes) -> str | None:
    with suppress(UnicodeDecodeError):
        return cell.decode()
    return None
