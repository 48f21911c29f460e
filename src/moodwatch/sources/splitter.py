"""Splits delimited text so that every row is accounted for.

Library parsers give no line numbers, and let one unclosed quote swallow the rows after it.
"""

from typing import cast

import numpy as np
from numba import uint64
from numpy.typing import NDArray

from moodwatch.native import find_byte, inlined, kernel

Bytes = NDArray[np.uint8]
Numbers = NDArray[np.int64]

FINE, EXTRA_CELLS, UNCLOSED, CUT_SHORT = range(4)
MAX_CELL_BYTES = 1 << 20
# Typed, or each constant would get its own compiled copy of the helpers.
_QUOTE, _LF, _CR, _SPACE, _TAB, _BACKSLASH = cast("list[int]", list(map(np.int64, b'"\n\r \t\\')))
_UNQUOTED, _NEVER_CLOSED, _NEEDS_MORE = -1, -2, -3
_NO_ESCAPE = cast("int", np.int64(-1))


@inlined
def _after_spaces(data: Bytes, at: int) -> int:
    while at < len(data) and (data[uint64(at)] == _SPACE or data[uint64(at)] == _CR):
        at += 1
    return at


@inlined
def _count(data: Bytes, byte: int, start: int, end: int) -> int:
    count, at = 0, find_byte(data, byte, start, end)
    while at < end:
        count, at = count + 1, find_byte(data, byte, at + 1, end)
    return count


@inlined
def _is_na(data: Bytes, start: int, stop: int) -> bool:
    is_short = stop == start + 2 or (stop == start + 3 and data[stop - 1] == _CR)
    return bool(is_short and data[start] == ord("N") and data[start + 1] == ord("A"))


@inlined
def _closing_quote(data: Bytes, opening: int, separator: int, width: int, final: bool) -> int:
    """The quote that ends the cell, or why there is none."""
    limit = min(len(data), opening + MAX_CELL_BYTES)
    at = find_byte(data, _QUOTE, opening + 1, limit)
    while at + 1 < limit and data[at + 1] == _QUOTE:
        at = find_byte(data, _QUOTE, at + 2, limit)
    if at == len(data) and not final:
        return _NEEDS_MORE
    after = _after_spaces(data, at + 1)
    ends_cell = at < limit and (
        after == len(data) or data[after] == separator or data[after] == _LF
    )
    in_one_line = at < limit and find_byte(data, _LF, opening, at) == at
    if separator != _TAB:
        return at if ends_cell else _UNQUOTED if in_one_line else _NEVER_CLOSED
    # Tab-separated files are often written with no quoting at all.
    holds_rows = not in_one_line and _count(data, _TAB, opening, at) >= width - 1
    return at if ends_cell and not holds_rows else _UNQUOTED


@inlined
def _later_quote(data: Bytes, opening: int, end: int, separator: int, cells_after: int) -> int:
    """The end of a cell whose inner quotes are bare or have a backslash, if the line fits that."""
    at = find_byte(data, _QUOTE, opening + 1, end)
    while at < end:
        after = _after_spaces(data, at + 1)
        if data[at - 1] != _BACKSLASH and (after == end or data[after] == separator):
            return at if _count(data, separator, at, end) >= cells_after else _UNQUOTED
        at = find_byte(data, _QUOTE, at + 1, end)
    return _UNQUOTED


@inlined
def _copy(data: Bytes, start: int, stop: int, escape: int, cells: Bytes, size: int) -> int:
    """Append a cell without carriage returns, or the `escape` before a quote. Give the new size."""
    special = find_byte(data, _CR, start, max(start, find_byte(data, _QUOTE, start, stop) - 1))
    for step in range(special - start):
        cells[uint64(size + step)] = data[uint64(start + step)]
    size, at = size + special - start, special
    while at < stop:
        at += data[uint64(at)] == escape and at + 1 < stop and data[at + 1] == _QUOTE
        byte = cells[uint64(size)] = data[uint64(at)]
        size += not (byte == _CR and at + 1 < len(data) and data[at + 1] == _LF)
        at += 1
    return size


@kernel()
def split(
    data: Bytes, separator: int, wanted: NDArray[np.bool_], final: bool, bare_na: bool
) -> tuple[Bytes, Numbers, Numbers]:
    """The wanted cells, row after row; their bounds; and each row's start, line, state and number.

    One more entry after the rows gives the start and line of what is left for the next call.
    Rows whose cells are all empty are left out. As in pandas, only blank lines have no number.
    With `bare_na`, an NA that is not in quotes is an empty cell, as R writes it.
    """
    width, most_rows, kept = len(wanted), _count(data, _LF, 0, len(data)) + 1, 0
    for is_wanted in wanted:
        kept += is_wanted
    cells = np.empty(len(data), np.uint8)
    bounds = np.zeros(most_rows * kept + 1, np.int64)
    rows = np.zeros((most_rows + 1, 4), np.int64)
    at = line = row = number = 0
    while at < len(data):
        cell, column, state, filled = row * kept, 0, FINE, False
        line_end = find_byte(data, _LF, at, len(data))
        while at <= line_end:
            start, closing, escape = _after_spaces(data, at), _UNQUOTED, _NO_ESCAPE
            if start < line_end and data[uint64(start)] == _QUOTE:
                closing, escape = _closing_quote(data, start, separator, width, final), _QUOTE
                if separator != _TAB and closing == _UNQUOTED:
                    closing = _later_quote(data, start, line_end, separator, width - column - 1)
                    escape = _BACKSLASH
                escape = escape if closing >= 0 else _NO_ESCAPE
            if closing == _NEEDS_MORE:
                return cells, bounds[: row * kept + 1], rows[: row + 1]
            while line_end < closing:
                line, line_end = line + 1, find_byte(data, _LF, line_end + 1, len(data))
            at = find_byte(data, separator, max(start, closing), line_end)
            start, stop = (start + 1, closing) if closing >= 0 else (start, at)
            if closing == _NEVER_CLOSED:
                state = UNCLOSED
            elif state == FINE and column >= width and stop > start:
                state = EXTRA_CELLS
            if bare_na and closing < 0 and _is_na(data, start, stop):
                start = stop
            if column < width and wanted[column]:
                bounds[cell + 1] = _copy(data, start, stop, escape, cells, bounds[cell])
                cell += 1
            filled |= stop > start
            at, column = at + 1, column + 1
        for absent in range(cell, (row + 1) * kept):
            bounds[absent + 1] = bounds[absent]
        if filled:
            rows[row, 2] = CUT_SHORT if line_end == len(data) and column < width else state
            row += 1
        line += line_end < len(data)
        number += filled or column > 1
        rows[row, 0], rows[row, 1], rows[row, 3] = min(at, len(data)), line, number
    return cells, bounds[: row * kept + 1], rows[: row + 1]
