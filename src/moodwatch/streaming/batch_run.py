"""The embedded runner for files. Killed at any point, it resumes to the same result."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import polars as pl
from msgspec import structs

from moodwatch.index.days import with_local_time
from moodwatch.sources.decode import Batch
from moodwatch.sources.files import InputFile
from moodwatch.sources.posts import PostFile, Reading, check_mostly_good
from moodwatch.sources.rows import Rows
from moodwatch.storage import sources, tallies
from moodwatch.storage.archive import FILE_POSTS
from moodwatch.storage.definitions import Keep, kept_by
from moodwatch.storage.sources import SOURCES, Source
from moodwatch.storage.store import Change
from moodwatch.storage.workspace import Workspace
from moodwatch.streaming.commit import commit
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
    """A task for each distinct file, checked. Options left out stay as the file was last read."""
    tasks: dict[str, Task] = {}
    for file in files:
        if twin := tasks.get(file.fingerprint):
            log.warning("%s is the same as %s: it is read once.", file.name, twin.source.name)
            continue
        earlier = SOURCES.get(workspace.store, file.fingerprint)
        source = _revise(earlier, Source(file.name, keep, reading=reading, zone=zone))
        posts = PostFile(file, source.reading, pseudonyms, source.zone)
        if not source.finished:
            posts.check()
        tasks[file.fingerprint] = Task(posts, source, earlier not in (None, source))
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
        sources.remove(store, key)


def read_file(
    workspace: Workspace, pipeline: Pipeline, task: Task, on_progress: Callable[[int], object]
) -> Source:
    """Carry on from the file's position to its end."""
    source = task.source
    if source.finished:
        log.info("%s was read before.", task.posts.file.name)
        return source
    decode, held = task.posts.decoder.decode, list[Batch]()

    def classify(rows: Rows) -> Batch:
        # Attitudes are left to settling, which follows at once and would score them again.
        return pipeline.classify(decode(rows), task.source.keep, attitudes=False)

    def save(source: Source) -> Source:
        batch = Batch.join(held)
        held.clear()
        check_mostly_good(batch, source.account)
        source = commit(workspace, pipeline, batch, task.key, source, alone=True)
        workspace.archive.flush(min_posts=FILE_POSTS)
        return source

    with task.posts.file.blamed():
        rows = task.posts.rows(source.account.read, on_progress)
        for batch in map_in_order(classify, rows):
            if _is_enough(held):
                source = save(source)
            held.append(batch)
        source = structs.replace(source, finished=True)
        if held:
            return save(source)
    workspace.store.apply(SOURCES.put(Change(), task.key, source))
    return source


def _is_enough(held: Sequence[Batch]) -> bool:
    return (
        sum(batch.posts.height for batch in held) >= FILE_POSTS
        or sum(batch.account.read for batch in held) >= _COMMIT_ROWS
        or sum(it.posts.estimated_size() + it.rejected.estimated_size() for it in held)
        >= _COMMIT_BYTES
    )
