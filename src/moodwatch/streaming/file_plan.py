"""What is left to read of some files, for `run` and `ingest` alike."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from msgspec import structs

from moodwatch.index.coverage import without
from moodwatch.index.days import with_local_time
from moodwatch.sources.files import InputFile
from moodwatch.sources.posts import TRIED_FILES, PostFile, reading_of
from moodwatch.storage import rejected_rows, sources, tallies
from moodwatch.storage.definitions import current_definitions, kept_by
from moodwatch.storage.sources import SOURCES, Source
from moodwatch.storage.store import Change, Store
from moodwatch.storage.workspace import Workspace
from moodwatch.streaming.commit import open_from
from moodwatch.streaming.scoring import fingerprint
from moodwatch.streaming.standing import wanted_settings
from moodwatch.text.implication import implies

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


def plan(workspace: Workspace, files: Sequence[InputFile]) -> list[Task]:
    """A task for each distinct file. Options left out stay as the file was last read.

    The first few are tried now, and so is any whose earlier reading is about to be taken out.
    """
    pseudonyms, reading = workspace.pseudonyms_for_writing(), reading_of(workspace.config)
    settings = wanted_settings(workspace, workspace.config)
    keep, zone = settings.keep or (), settings.timezone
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


def unfinished(tasks: Sequence[Task]) -> list[Task]:
    """The tasks that have rows left. The others are reported."""
    if done := [task.posts.file.name for task in tasks if task.source.finished]:
        log.info("Read before: %s%s.", done[0], f" and {len(done) - 1:,} more" * (len(done) > 1))
    return [task for task in tasks if not task.source.finished]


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


def withdraw(workspace: Workspace, tasks: Sequence[Task]) -> int:
    """Take out the posts of files that will be read anew, and of any withdrawal cut short.

    Returns how many there were. The caller must be the only one that rewrites the archive.
    """
    store, change, count = workspace.store, Change(), 0
    for task in tasks:
        if task.replaces:
            log.warning("%s was read with other options: reading it again.", task.source.name)
            _keep_final_days(store, change, task.key)
            SOURCES.put(change, task.key, structs.replace(task.source, withdrawn=True))
    store.apply(change)
    keys = {key for key, source in SOURCES.all(store).items() if source.withdrawn}
    zone = current_definitions(store).timezone

    def release(posts: pl.DataFrame) -> None:
        nonlocal count
        change, count = Change(forget=posts["key"].to_numpy()), count + posts.height
        tallies.mark_unsettled(change, with_local_time(posts, zone)["day"].unique())
        store.apply(change)

    if keys:
        unwanted = pl.col("source").is_in(keys)
        workspace.archive.rewrite(unwanted, release, lambda part: not keys.isdisjoint(part.sources))
    for key in keys:
        store.apply(sources.remove(rejected_rows.drop(store, Change(), key), key))
    return count


def _keep_final_days(store: Store, change: Change, key: str) -> None:
    """Days past retention cannot be read again, so their coverage outlives the file's record."""
    earlier = SOURCES.get(store, key)
    final = without(sources.coverage_of(store, key), np.array([[open_from(store), 2**40]]))
    if earlier and not earlier.withdrawn and len(final):
        kept = f"final-{fingerprint(key, earlier.keep)}"
        SOURCES.put(change, kept, Source(earlier.name, earlier.keep, finished=True))
        sources.add_coverage(store, change, kept, final)
