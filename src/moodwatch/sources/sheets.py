"""Spreadsheets. A sheet is held whole, from its first cell to its last, unlike any other format."""

import csv
import io
import re
import zipfile
from collections.abc import Iterator
from itertools import islice
from typing import IO, Any

from moodwatch.errors import MoodwatchError
from moodwatch.sources.blocks import Block, damaged
from moodwatch.sources.columns import Roles
from moodwatch.sources.delimited import find_layout, read_delimited
from moodwatch.sources.rows import Rows

MAX_WORKBOOK_BYTES = 2 << 30
MAX_SHEET_CELLS = 100_000_000
# Beyond this extent, a sheet must have a value in one cell of twenty.
MAX_SPARSE_CELLS, _SPARSE = 5_000_000, 20
_BATCH_ROWS = 10_000
_EXACT = 2**53  # A float holds every whole number below this.
_FILLED = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]{1,3})(\d{1,9})"[^>/]*><(?!/)')


def check_workbook(archive: zipfile.ZipFile) -> None:
    """Refuse a workbook that would exhaust memory."""
    too_large = MoodwatchError("the workbook is too large to hold in memory: save it as CSV")
    if sum(member.file_size for member in archive.infolist()) > MAX_WORKBOOK_BYTES:
        raise too_large
    for name in archive.namelist():
        if not re.fullmatch(r"xl/worksheets/[^/]*\.xml", name):
            continue
        with archive.open(name) as sheet:
            column, row, filled = _extent(sheet)
        if _width(column) * row > max(MAX_SPARSE_CELLS, _SPARSE * filled):
            raise MoodwatchError(
                f"a sheet reaches to {column.decode()}{row} but has only {filled:,} values: "
                "delete the stray cells, or save it as CSV"
            )
        if _width(column) * row > MAX_SHEET_CELLS:
            raise too_large


def _width(column: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(column[::-1]))


def _extent(sheet: IO[bytes]) -> tuple[bytes, int, int]:
    """The last column and row that have a value, and the number of values."""
    column, row, filled, left = b"A", 0, 0, sheet.read(1)
    while left:
        more = sheet.read(1 << 20)
        data = left + more
        cut = max(data.rfind(b"row>") + 4, len(data) - (1 << 20)) if more else len(data)
        if cells := _FILLED.findall(data, 0, cut):
            column = max({column, *dict(cells)}, key=_width)
            row, filled = max(row, int(cells[-1][1])), filled + len(cells)
        left = data[cut:] or sheet.read(1)
    return column, row, filled


def read_workbook(file: IO[bytes], roles: Roles) -> Iterator[Rows]:
    """The rows of every visible sheet that has the columns needed."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    problems = []
    try:
        workbook = CalamineWorkbook.from_filelike(file)
        names = [
            sheet.name
            for sheet in workbook.sheets_metadata
            if sheet.visible == SheetVisibleEnum.Visible
        ]
        for name in names:
            sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
            cells = sheet.iter_rows() if sheet.height else iter(())
            try:
                layout = find_layout(head := _as_csv(cells), roles)
            except MoodwatchError as error:
                problems.append(f"sheet '{name}': {error}")
                continue
            yield from read_delimited(_blocks(head, cells), layout)
    except CalamineError as error:
        raise damaged(error) from error
    if len(problems) == len(names):
        raise MoodwatchError(problems[0] if problems else "the workbook has no sheets")


def _blocks(head: bytes, cells: Iterator[list[Any]]) -> Iterator[Block]:
    yield Block(head)
    yield from map(Block, iter(lambda: _as_csv(cells), b""))


def _as_csv(rows: Iterator[list[Any]]) -> bytes:
    """The next rows, so that a sheet is understood just as its CSV would be."""
    text = io.StringIO()
    csv.writer(text).writerows(
        [
            int(cell) if type(cell) is float and cell.is_integer() and cell < _EXACT else cell
            for cell in row
        ]
        for row in islice(rows, _BATCH_ROWS)
    )
    return text.getvalue().encode()
