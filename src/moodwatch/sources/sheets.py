"""Spreadsheets. A sheet is held whole, from its first cell to its last, unlike any other format."""

import csv
import io
import re
import zipfile
from collections.abc import Iterator
from itertools import chain, islice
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
_ODS_TAG = re.compile(rb"<table:(?:covered-)?table(-row|-cell|)((?:\s[^<>]*|/)?)>")
_ODS_REPEATS = re.compile(rb'-repeated="(\d{1,18})"')
_XLSX_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]{1,3})(\d{1,9})"[^>/]*><(?!/)')


def check_workbook(archive: zipfile.ZipFile) -> None:
    """Refuse a workbook that would exhaust memory."""
    too_large = MoodwatchError("the workbook is too large to hold in memory: save it as CSV")
    if sum(member.file_size for member in archive.infolist()) > MAX_WORKBOOK_BYTES:
        raise too_large
    for name in archive.namelist():
        if not re.fullmatch(r"xl/worksheets/[^/]*\.xml|content\.xml", name):
            continue
        with archive.open(name) as part:
            extent = _ods_extent if name == "content.xml" else _xlsx_extent
            columns, rows, filled = extent(_whole_rows(part))
        if columns * rows > max(MAX_SPARSE_CELLS, _SPARSE * filled):
            raise MoodwatchError(
                f"a sheet reaches to {_letters(columns)}{rows} but has only {filled:,} values: "
                "delete the stray cells, or save it as CSV"
            )
        if columns * rows > MAX_SHEET_CELLS:
            raise too_large


def _letters(column: int) -> str:
    return _letters((column - 1) // 26) + chr(65 + (column - 1) % 26) if column else ""


def _whole_rows(part: IO[bytes]) -> Iterator[bytes]:
    """Pieces of a sheet's XML, which end where a row does."""
    left = b""
    while more := part.read(1 << 20):
        data = left + more
        cut = max(data.rfind(b"row>") + 4, len(data) - (1 << 20))
        left = data[cut:]
        yield data[:cut]
    yield left


def _xlsx_extent(pieces: Iterator[bytes]) -> tuple[int, int, int]:
    """The last column and row that have a value, and the number of values."""
    columns = rows = filled = 0
    for cells in filter(None, map(_XLSX_CELL.findall, pieces)):
        letters = max(dict(cells), key=lambda letters: (len(letters), letters))
        column = sum((letter - 64) * 26**place for place, letter in enumerate(letters[::-1]))
        columns, rows = max(columns, column), max(rows, int(cells[-1][1]))
        filled += len(cells)
    return columns, rows, filled


def _ods_extent(pieces: Iterator[bytes]) -> tuple[int, int, int]:
    """The same, of all sheets. Here a row or a cell has no place, but may stand for many."""
    columns = rows = filled = column = row = 0
    for kind, attributes in chain.from_iterable(map(_ODS_TAG.findall, pieces)):
        repeats = int(found[1]) if (found := _ODS_REPEATS.search(attributes)) else 1
        if kind == b"-cell":
            column += repeats
            if b"value-type" in attributes:
                columns, rows, filled = max(columns, column), max(rows, row), filled + 1
        else:
            column, row = 0, row + repeats if kind else 0
    return columns, rows, filled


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
