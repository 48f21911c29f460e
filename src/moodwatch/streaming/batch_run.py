"""The embedded runner for files. Killed at any point, it resumes to the same result."""

from collections.abc import Callable, Sequence
from functools import partial

from msgspec import structs

from moodwatch.errors import MoodwatchError
from moodwatch.sources.counts import RowCounts
from moodwatch.sources.decode import Batch
from moodwatch.sources.reader import Piece, Unread, read_files
from moodwatch.storage import sources
from moodwatch.storage.archive import FILE_POSTS
from moodwatch.storage.store import Change
from moodwatch.storage.workspace import Workspace
from moodwatch.streaming.commit import commit_each
from moodwatch.streaming.file_plan import Task, unfinished
from moodwatch.streaming.parallel import map_in_order
from moodwatch.streaming.pipeline import Pipeline

_COMMIT_ROWS = 500_000  # Even when few rows are kept, a kill loses little work.
_COMMIT_BYTES = 32 << 20


def run_files(
    workspace: Workspace,
    pipeline: Pipeline,
    tasks: Sequence[Task],
    on_progress: Callable[[int, int], object],
) -> RowCounts:
    """Carry each file on from its position to its end, and count the rows of all of them.

    `on_progress` is told the bytes done and their total. The files before a bad one are kept.
    """
    keys = {
        Unread(task.posts, task.source.account, task.source.keep): task.key
        for task in unfinished(tasks)
    }
    total = sum(file.posts.file.size for file in keys)
    saved = {task.key: task.source for task in tasks}
    held: list[Piece] = []

    def save(pieces: Sequence[Piece]) -> None:
        change, by_file = Change(), {piece.file: list[Batch]() for piece in pieces}
        for piece in pieces:
            by_file[piece.file].append(piece.batch)
        ended = {piece.file for piece in pieces if piece.is_last}
        entries = {
            keys[file]: (
                structs.replace(saved[keys[file]], finished=file in ended),
                Batch.join(own),
            )
            for file, own in by_file.items()
        }
        if entries:
            sources.count_rows(change, *(piece.rows_by_day for piece in pieces))
            saved.update(commit_each(workspace, pipeline, entries, change, alone=True))
            workspace.archive.flush(min_posts=FILE_POSTS)

    def refuse(file: Unread, error: MoodwatchError) -> None:
        save([piece for piece in held if piece.file is not file])
        raise error

    for pieces in read_files(
        keys,
        # Attitudes are left to settling, which follows at once and would score them again.
        refine=partial(pipeline.classify_each, attitudes=False),
        on_refusal=refuse,
        on_progress=lambda done: on_progress(done, total),
        spread=map_in_order,
    ):
        if _is_worth_a_commit(held):
            save(held)
            held = []
        held += pieces
    save(held)
    return sum((source.account for source in saved.values()), RowCounts())


def _is_worth_a_commit(pieces: Sequence[Piece]) -> bool:
    tables = (table for piece in pieces for table in (piece.batch.posts, piece.batch.rejected))
    return (
        sum(piece.batch.posts.height for piece in pieces) >= FILE_POSTS
        or sum(piece.rows for piece in pieces) >= _COMMIT_ROWS
        or sum(table.estimated_size() for table in tables) >= _COMMIT_BYTES
    )
