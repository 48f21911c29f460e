"""Many files as one stream of batches, so that a small file costs little more than its rows."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from moodwatch.errors import MoodwatchError
from moodwatch.sources.decode import Batch
from moodwatch.sources.posts import PostFile
from moodwatch.sources.rows import NO_ROWS, Rows

_GROUP_ROWS, _GROUP_BYTES, _GROUP_PIECES = 8000, 2 << 20, 1000


class Piece(NamedTuple):
    """Some rows of a file. The last piece has none, and may carry the error that ended it."""

    file: PostFile
    rows: Rows = NO_ROWS
    is_last: bool = False
    error: MoodwatchError | None = None


def pieces_of(
    file: PostFile, skip: int = 0, on_progress: Callable[[int], object] = lambda _: None
) -> Iterator[Piece]:
    """The rows after the first `skip`. An error is handed on in its place, and not raised ahead."""
    try:
        with file.file.blamed():
            for rows in file.rows(skip, on_progress):
                yield Piece(file, rows)
    except MoodwatchError as error:
        yield Piece(file, is_last=True, error=error)
    else:
        yield Piece(file, is_last=True)


def in_groups(
    pieces: Iterable[Piece], kind: Callable[[PostFile], object] = lambda _: None
) -> Iterator[list[Piece]]:
    """Consecutive pieces of files that are read alike and of one `kind`, up to a batch's worth."""
    for _, alike in groupby(
        pieces, lambda it: (it.file.reading, it.file.decoder.zone, kind(it.file))
    ):
        yield from _up_to_a_batch(alike)


def _up_to_a_batch(pieces: Iterable[Piece]) -> Iterator[list[Piece]]:
    group: list[Piece] = []
    rows = size = 0
    for piece in pieces:
        group.append(piece)
        rows += len(piece.rows)
        size += max(piece.rows.raw_bytes, int(piece.rows.table.estimated_size()))
        if rows >= _GROUP_ROWS or size >= _GROUP_BYTES or len(group) >= _GROUP_PIECES:
            yield group
            group, rows, size = [], 0, 0
    if group:
        yield group


def decode(group: Sequence[Piece]) -> list[Batch]:
    """A batch for each piece of a group."""
    first = group[0].file
    if sum(not piece.is_last for piece in group) > 1:
        together = replace(first.decoder, date_order=lambda: first.reading.date_order)
        with suppress(MoodwatchError):  # Each file may have its own order of day and month.
            return together.decode_each([piece.rows for piece in group])
    batches = []
    for file, own in groupby(group, lambda piece: piece.file):
        with file.file.blamed():
            batches += file.decoder.decode_each([piece.rows for piece in own])
    return batches
