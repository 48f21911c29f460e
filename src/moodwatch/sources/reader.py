"""The one way in which files become posts. A small file costs little more than its rows."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any, NamedTuple

from moodwatch.errors import MoodwatchError
from moodwatch.index.coverage import rows_by_day
from moodwatch.sources.counts import RowCounts
from moodwatch.sources.decode import Batch
from moodwatch.sources.posts import TRIAL_ROWS, PostFile, check_mostly_good
from moodwatch.sources.rows import NO_ROWS, Rows

_GROUP_ROWS, _GROUP_BYTES, _GROUP_BLOCKS = 8000, 2 << 20, 1000


@dataclass(frozen=True, eq=False)
class Unread:
    """What is left of a file."""

    posts: PostFile
    done: RowCounts = RowCounts()  # noqa: RUF009
    kind: Hashable = None  # Files of different kinds are never refined together.
    is_growing: bool = False  # Its last row may be unfinished, and is left out.


class Piece(NamedTuple):
    """Some consecutive rows of a file, decoded."""

    file: Unread
    batch: Batch
    rows_by_day: Counter[int]  # Of the posts before they were refined.
    is_last: bool

    @property
    def rows(self) -> int:
        return self.batch.posts.height + self.batch.account.read


class _Block(NamedTuple):
    file: Unread
    rows: Rows
    is_last: bool


class _Refusal(NamedTuple):
    file: Unread
    error: MoodwatchError


def _raise(file: Unread, error: MoodwatchError) -> None:
    raise error


def read_files(
    files: Iterable[Unread],
    *,
    refine: Callable[[list[Batch], Any], list[Batch]] = lambda batches, kind: batches,
    on_refusal: Callable[[Unread, MoodwatchError], None] = _raise,
    on_progress: Callable[[int], object] = lambda done: None,
    spread: Callable[..., Iterable[Any]] = map,
) -> Iterator[list[Piece]]:
    """The files in order, in lists of pieces that are worth handling together.

    A file that is unreadable, or mostly bad, goes to `on_refusal` once all before it has been
    yielded. `refine` works on each list's batches, on the threads of `spread`. `on_progress` is
    told how many bytes are done.
    """

    def work(group: list[_Block] | _Refusal) -> Sequence[Piece | _Refusal]:
        return [group] if isinstance(group, _Refusal) else _decode(group, refine)

    counts: dict[Unread, RowCounts] = {}
    refused: Unread | None = None
    for results in spread(work, _in_groups(_blocks(files, on_progress))):
        good: list[Piece] = []
        for result in results:
            if result.file is refused:
                continue
            outcome = _judged(result, counts) if isinstance(result, Piece) else result
            if isinstance(outcome, Piece):
                good.append(outcome)
                continue
            refused = outcome.file
            if before := [piece for piece in good if piece.file is not refused]:
                yield before
            good = []
            on_refusal(*outcome)
        if good:
            yield good


def _judged(piece: Piece, counts: dict[Unread, RowCounts]) -> Piece | _Refusal:
    """A few rows are too few to judge a file by, unless they are all that it has."""
    earlier, batch = counts.pop(piece.file, piece.file.done), piece.batch
    if not piece.is_last:
        counts[piece.file] = earlier + batch.account + RowCounts(kept=batch.posts.height)
    try:
        if piece.is_last or earlier.read + piece.rows > TRIAL_ROWS:
            with piece.file.posts.file.blamed():
                check_mostly_good(batch, earlier)
    except MoodwatchError as error:
        return _Refusal(piece.file, error)
    return piece


def _blocks(
    files: Iterable[Unread], on_progress: Callable[[int], object]
) -> Iterator[_Block | _Refusal]:
    before = 0

    def report(done: int) -> None:
        on_progress(before + done)

    for file in files:
        held = NO_ROWS
        try:
            with file.posts.file.blamed():
                for rows in file.posts.rows(file.done.read, report):
                    if len(held):
                        yield _Block(file, held, is_last=False)
                    held = rows
        except MoodwatchError as error:
            yield _Refusal(file, error)
        except OSError as error:
            yield _Refusal(file, MoodwatchError(f"{file.posts.file.name}: {error.strerror}"))
        else:
            yield _Block(file, held.head(-1) if file.is_growing else held, is_last=True)
        before += file.posts.file.size


def _in_groups(blocks: Iterable[_Block | _Refusal]) -> Iterator[list[_Block] | _Refusal]:
    """Consecutive blocks of files that are read alike, up to a batch's worth."""

    def manner(block: _Block) -> tuple[object, ...]:
        return block.file.posts.reading, block.file.posts.decoder.zone, block.file.kind

    group: list[_Block] = []
    rows = size = 0
    for block in blocks:
        if group and (isinstance(block, _Refusal) or manner(block) != manner(group[0])):
            yield group
            group, rows, size = [], 0, 0
        if isinstance(block, _Refusal):
            yield block
            continue
        group.append(block)
        rows += len(block.rows)
        size += max(block.rows.raw_bytes, int(block.rows.table.estimated_size()))
        if rows >= _GROUP_ROWS or size >= _GROUP_BYTES or len(group) >= _GROUP_BLOCKS:
            yield group
            group, rows, size = [], 0, 0
    if group:
        yield group


def _decode(
    group: list[_Block], refine: Callable[[list[Batch], Any], list[Batch]]
) -> list[Piece | _Refusal]:
    def pieces(blocks: list[_Block], batches: list[Batch]) -> list[Piece | _Refusal]:
        return [
            Piece(block.file, refined, rows_by_day(batch.posts["time"]), block.is_last)
            for block, batch, refined in zip(
                blocks, batches, refine(batches, blocks[0].file.kind), strict=True
            )
        ]

    first, batches = group[0].file.posts, None
    if group[0].file is not group[-1].file:
        together = replace(first.decoder, date_order=lambda: first.reading.date_order)
        with suppress(MoodwatchError):  # Each file may have its own order of day and month.
            batches = together.decode_each([block.rows for block in group])
    if batches:
        return pieces(group, batches)
    results: list[Piece | _Refusal] = []
    for file, own in groupby(group, lambda block: block.file):
        blocks = list(own)
        try:
            with file.posts.file.blamed():
                batches = file.posts.decoder.decode_each([block.rows for block in blocks])
        except MoodwatchError as error:
            results.append(_Refusal(file, error))
        else:
            results += pieces(blocks, batches)
    return results
