"""The embedded runner for files. Killed at any point, it resumes to the same result."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import polars as pl
from msgspec import structs

from moodwatch.errors import MoodwatchError
from moodwatch.index.days import with_local_time
from moodwatch.sources.counts import RowCounts
from moodwatch.sources.decode import Batch
from moodwatch.sources.files import InputFile
from moodwatch.sources.pieces import Piece, decode, in_groups, pieces_of
from moodwatch.sources.posts import TRIAL_ROWS, TRIED_FILES, PostFile, Reading, check_mostly_good
from moodwatch.sources.rows import NO_ROWS
from moodwatch.storage import rejected_rows, sources, tallies
from moodwatch.storage.archive import FILE_POSTS
from moodwatch.storage.definitions import Keep, kept_by
from moodwatch.storage.sources import SOURCES, Source
from moodwatch.storage.store import Change
from moodwatch.storage.workspace import Workspace
from moodwatch.streaming.commit import commit_each
from moodwatch.streaming.parallel import map_in_order
from moodwatch.streaming.pipeline import Pipeline
from moodwatch.text.implication import implies
from moodwatch.text.pseudonyms import Pseudonyms

_COMMIT_ROWS = 500_000  # Even when few rows are kept, a kill loses little work.
_COMMIT_BYTES = 32 << 20
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Task:
    """What is left to do for one file."""

    posts: PostFile
    source: Source
    replaces: bool  # Whether an earlier reading of the file must be withdrawn first.

    @property
    def key(self) -> str:
        return self.posts.file.fingerprint


def plan(
    workspace: Workspace,
    files: Sequence[InputFile],
    reading: Reading,
    keep: Keep,
    zone: str,
    pseudonyms: Pseudonyms,
) -> list[Task]:
    """A task for each distinct file. Options left out stay as the file was last read.

    The first few are tried now, and so is any whose earlier reading is about to be taken out.
    """
    tasks: dict[str, Task] = {}
    for file in files:
        if twin := tasks.get(file.fingerprint):
            log.warning("%s is the same as %s: it is read once.", file.name, twin.source.name)
            continue
        earlier = SOURCES.get(workspace.store, file.fingerprint)
        source = _revise(earlier, Source(file.name, keep, reading=reading, zone=zone))
        posts = PostFile(file, source.reading, pseudonyms, source.zone)
        task = tasks[file.fingerprint] = Task(posts, source, earlier not in (None, source))
        if not source.finished and (task.replaces or len(tasks) <= TRIED_FILES):
            posts.check()
    return list(tasks.values())


def _revise(earlier: Source | None, wanted: Source) -> Source:
    """The earlier source if it was read as wanted, or else a fresh one."""
    if earlier is None:
        return wanted
    given = {name: value for name, value in structs.asdict(wanted.reading).items() if value}
    reading = structs.replace(earlier.reading, **given)
    kept_enough = implies(kept_by(wanted.keep), kept_by(earlier.keep))
    zone_matters = earlier.account.zoneless > 0 and not reading.input_timezone
    same_zone = earlier.zone == wanted.zone or (earlier.finished and not zone_matters)
    if reading == earlier.reading and kept_enough and same_zone and not earlier.withdrawn:
        return earlier
    # What was kept before stays kept.
    wider = wanted.keep and earlier.keep + wanted.keep
    return structs.replace(wanted, reading=reading, keep=earlier.keep if kept_enough else wider)


def withdraw(workspace: Workspace, tasks: Sequence[Task], zone: str) -> None:
    """Take out the posts of files that will be read anew, and of any withdrawal cut short."""
    store, change = workspace.store, Change()
    for task in tasks:
        if task.replaces:
            log.warning("%s was read with other options: reading it again.", task.source.name)
            SOURCES.put(change, task.key, structs.replace(task.source, withdrawn=True))
    store.apply(change)
    keys = {key for key, source in SOURCES.all(store).items() if source.withdrawn}

    def release(posts: pl.DataFrame) -> None:
        change = Change(forget=posts["key"].to_numpy())
        tallies.mark_unsettled(change, with_local_time(posts, zone)["day"].unique())
        store.apply(change)

    if keys:
        unwanted = pl.col("source").is_in(keys)
        workspace.archive.rewrite(unwanted, release, lambda it: not keys.isdisjoint(it.sources))
    for key in keys:
        store.apply(sources.remove(rejected_rows.drop(store, Change(), key), key))


def read_files(
    workspace: Workspace,
    pipeline: Pipeline,
    tasks: Sequence[Task],
    on_progress: Callable[[int], object],
) -> RowCounts:
    """Carry each file on from its position to its end, telling `on_progress` the bytes done."""
    task_of, saver = {task.posts: task for task in tasks}, _Saver(workspace, pipeline, tasks)

    def pieces() -> Iterator[Piece]:
        before = 0
        for task in tasks:
            if not task.source.finished:
                skip = task.source.account.read
                yield from pieces_of(task.posts, skip, lambda done: on_progress(before + done))  # noqa: B023
            before += task.posts.file.size

    def classify(group: list[Piece]) -> list[tuple[Piece, Batch]]:
        # Attitudes are left to settling, which follows at once and would score them again.
        keep = task_of[group[0].file].source.keep
        batches = pipeline.classify_each(decode(group), keep, attitudes=False)
        return list(zip((it._replace(rows=NO_ROWS) for it in group), batches, strict=True))

    if done := [task.posts.file.name for task in tasks if task.source.finished]:
        log.info("Read before: %s%s.", done[0], f" and {len(done) - 1:,} more" * (len(done) > 1))
    try:
        for results in map_in_order(
            classify, in_groups(pieces(), lambda it: task_of[it].source.keep)
        ):
            for piece, batch in results:
                if piece.error:
                    raise piece.error
                saver.add(task_of[piece.file], batch, is_last=piece.is_last)
    except MoodwatchError:
        saver.save_whole_files()
        raise
    saver.save_whole_files()
    return sum((source.account for source in saver.sources.values()), RowCounts())


class _Saver:
    """Holds batches, of any number of files, until they are worth a commit."""

    def __init__(self, workspace: Workspace, pipeline: Pipeline, tasks: Sequence[Task]) -> None:
        self._workspace, self._pipeline = workspace, pipeline
        self.sources = {task.key: task.source for task in tasks}
        self._whole: dict[str, tuple[Source, Batch]] = {}
        self._begun: list[Batch] = []  # Of the file that is being read.
        self._posts = self._rows = self._bytes = 0

    def add(self, task: Task, batch: Batch, *, is_last: bool) -> None:
        if self._is_enough() and not is_last:
            # A few rows are too few to judge a file by.
            is_under_way = sum(it.posts.height + it.account.read for it in self._begun) > TRIAL_ROWS
            self._save(self._whole | (self._take(task) if is_under_way or not self._whole else {}))
        self._begun.append(batch)
        self._posts += batch.posts.height
        self._rows += batch.account.read
        self._bytes += int(batch.posts.estimated_size() + batch.rejected.estimated_size())
        if is_last:
            self._whole |= self._take(task, finished=True)

    def save_whole_files(self) -> None:
        if self._whole:
            self._save(self._whole)

    def _is_enough(self) -> bool:
        return (
            self._posts >= FILE_POSTS or self._rows >= _COMMIT_ROWS or self._bytes >= _COMMIT_BYTES
        )

    def _take(self, task: Task, *, finished: bool = False) -> dict[str, tuple[Source, Batch]]:
        batch, source, self._begun = Batch.join(self._begun), self.sources[task.key], []
        with task.posts.file.blamed():
            check_mostly_good(batch, source.account)
        return {task.key: (structs.replace(source, finished=finished), batch)}

    def _save(self, entries: dict[str, tuple[Source, Batch]]) -> None:
        self._whole, self._posts, self._rows, self._bytes = {}, 0, 0, 0
        self.sources |= commit_each(self._workspace, self._pipeline, entries, Change(), alone=True)
        self._workspace.archive.flush(min_posts=FILE_POSTS)
