"""Making a store again from the archive's folder: its checkpoint, and its files of posts.

Nothing in the folder is deleted meanwhile, so a restoration that is cut short can be made again.
"""

from collections.abc import Iterator
from contextlib import suppress
from datetime import date

import polars as pl
from msgspec.structs import replace

from moodwatch.errors import MoodwatchError
from moodwatch.index.coverage import DAY_S, rows_by_day, spans_around
from moodwatch.index.days import start_of
from moodwatch.sources.counts import RowCounts
from moodwatch.sources.decode import NO_ERASURES
from moodwatch.storage import checkpoints, final_days, migration, sources, tallies, tombstones
from moodwatch.storage.archive import Archive
from moodwatch.storage.catalogue import (
    CHUNK_DATA,
    CHUNKS,
    FILES,
    FLUSH,
    SUPERSEDED,
    Flush,
    Superseded,
    local_days_with_posts,
)
from moodwatch.storage.checkpoints import Checkpoints, Entries, OlderStoreError, Progress
from moodwatch.storage.definitions import CURRENT, DEFINITIONS
from moodwatch.storage.folder import Files
from moodwatch.storage.guard import IDENTITY, REBUILDING, GuardedStore, MismatchError, new_identity
from moodwatch.storage.parts import Contents, Part, describe
from moodwatch.storage.snapshot import NO_CONTENTS, FileName, named, unlisted_part
from moodwatch.storage.sources import SOURCES, Source
from moodwatch.storage.store import Backend, Change, get

# The archive's own records are made again from the files that are really there.
_OWN = FLUSH.collection, FILES.collection, CHUNKS.collection, CHUNK_DATA, SUPERSEDED.collection
_POSTS_ALONE = "archive"  # The source of posts whose own sources are not known.


def restore(backend: Backend, files: Files, *, without_missing: bool = False) -> bool:
    """Replace all that the store holds, and say whether the folder had a checkpoint.

    The days are then still to be settled. A store that is not behind the folder is saved to it
    first, so that nothing is lost. The caller must be the only one that rewrites files.
    A file that the folder lacks raises `MoodwatchError`, or `without_missing` makes its days a gap.
    """
    _save_if_current(backend, files, without_missing)
    with backend.lease(checkpoints.LEASE):
        manifest, saved = Checkpoints(files).load()
        if not (manifest or named(files.names())):
            raise MoodwatchError(f"there is no archive in {files} to rebuild from")
        own = {name: saved.pop(name, {}) for name in _OWN}
        listed = FILES.decode(own[FILES.collection])
        missing = _missing(listed, files, without_missing)
        found = _survey(files, listed, own[SUPERSEDED.collection])

        backend.apply(Change(put={IDENTITY: REBUILDING}))
        backend.clear(spared=IDENTITY[0])
        for collection, entries in saved.items():
            backend.apply(Change(put={(collection, key): value for key, value in entries.items()}))
        archive = Archive(GuardedStore(backend, REBUILDING), files)
        archive.store.apply(Change(remember=tombstones.recorded_keys(archive.store)))
        _take_in(archive, found, listed, own)
        _declare_lost(archive.store, missing)
        if manifest is None:
            _cover_posts(archive)
        change = _unsettle(archive)
        number = manifest.number if manifest else 0
        checkpoints.PROGRESS.put(change, "", Progress(begun=number))  # So the next one is whole.
        if manifest is None:  # The files may have format 1.
            migration.mark_due(change)
        change.put[IDENTITY] = manifest.identity.encode() if manifest else new_identity()
        archive.store.apply(change)
    return manifest is not None


def _save_if_current(backend: Backend, files: Files, without_missing: bool) -> None:
    """Checkpoint a store that may have something that the folder lacks."""
    identity = get(backend, IDENTITY)
    if identity is None and backend.collections() and not Checkpoints(files).latest_label():
        identity = new_identity()  # It has format 1.
        backend.apply(migration.mark_due(Change(put={IDENTITY: identity})))
    if identity is None or identity == REBUILDING:
        return
    archive = Archive(GuardedStore(backend, identity), files)
    if not (checkpoints.progress(archive.store).begun or archive.contents()):
        return  # It was begun by a process that could not see the archive.
    try:
        archive.checkpoints.check_known(archive.store)
    except OlderStoreError:
        return
    except MismatchError:
        raise MoodwatchError(
            f"the store is not the one that wrote {files}: name the right archive, or empty the "
            "store to have it replaced"
        ) from None
    _missing(FILES.all(archive.store), files, without_missing)
    if migration.is_due(archive.store):
        migration.upgrade_records(archive)
    with suppress(MismatchError):
        archive.checkpoint()  # Only what has changed: the rest of the store may be damaged.
        archive.checkpoints.load()
        return
    archive.checkpoints.save(archive.store, whole=True)  # The folder's copy is what is damaged.


def _missing(listed: dict[str, Contents], files: Files, is_allowed: bool) -> list[Contents]:
    """What the folder lacks. Any revision of a file will do: tombstones tell what to leave out."""
    present = {name.number for name in named(files.names()).values()}
    missing = [name for name in listed if FileName.of(name).number not in present]
    if missing and not is_allowed:
        raise MoodwatchError(
            f"{files} lacks {missing[0]}{f' and {len(missing) - 1} more' * (len(missing) > 1)}: "
            "name the right archive, restore the files from a backup, or give them up with "
            "--without-missing"
        )
    return [listed[name] for name in missing]


def _survey(files: Files, listed: dict[str, Contents], superseded: Entries) -> dict[str, Contents]:
    """What each file of posts holds, the most trusted first. Damage shows before any change."""
    names = named(files.names())

    def trust(name: str) -> tuple[bool, bool, FileName]:
        return name == names[name].visible, name in listed, names[name]

    return {
        name: describe(unlisted_part(name, files.source(name)).read())
        if name == names[name].visible or names[name].visible not in superseded
        else NO_CONTENTS
        for name in sorted(names, key=trust, reverse=True)
    }


def _take_in(
    archive: Archive,
    found: dict[str, Contents],
    listed: dict[str, Contents],
    own: dict[str, Entries],
) -> None:
    """List each post once. A file with any that must be left out is hidden, and the rest wait."""
    store, files = archive.store, archive.files
    numbers = set()
    for name, contents in found.items():
        file, change = FileName.of(name), Change()
        is_whole = False
        if contents.posts:
            part = Part(name, contents, files.source(name))
            is_new = _is_new(store, part, change, is_screened=name in listed)
            is_whole = is_new.all() and name == file.visible and file.number not in numbers
            if not is_whole:
                archive.add(change, part.read().filter(is_new))
        if is_whole:
            numbers.add(file.number)
            FILES.put(change, name, contents)
        else:
            if name == file.visible:
                files.rename(name, file.hidden)
            SUPERSEDED.put(change, file.visible, Superseded(contents))
        store.apply(change)
    for part in _chunks(own):
        change = Change()
        archive.add(change, part.read().filter(_is_new(store, part, change, is_screened=True)))
        store.apply(change)
    claimed = (flush.number for flush in FLUSH.decode(own[FLUSH.collection]).values())
    last = max([0, *claimed, *(FileName.of(name).number for name in found)])
    FLUSH.save(store, "flush", Flush(last))


def _chunks(own: dict[str, Entries]) -> Iterator[Part]:
    for name, contents in CHUNKS.decode(own[CHUNKS.collection]).items():
        yield Part(name, contents, own[CHUNK_DATA][name])


def _is_new(store: GuardedStore, part: Part, change: Change, *, is_screened: bool) -> pl.Series:
    """Which of a part's posts to take. All its keys are remembered with the change.

    A part that the checkpoint lists `is_screened`: only a pending erasure can still touch it.
    """
    posts = part.read(["key"] if is_screened else ["key", "id", "author", "repost_of"])
    keys = posts["key"].to_numpy()
    is_new = posts["key"].is_first_distinct().to_numpy() & ~store.seen(keys)
    change.remember = keys[is_new]
    if not is_screened:
        is_erased = is_new & ~tombstones.survives(store, posts, NO_ERASURES)
        tombstones.keep_out(change, keys[is_erased])
        is_new &= ~is_erased
    return pl.Series(is_new)


def _declare_lost(store: GuardedStore, missing: list[Contents]) -> None:
    """The days of missing files become a gap, and the files that they came from count as unread."""
    for day in {day for contents in missing for day in contents.days}:
        start = int(start_of(day, "UTC").timestamp())
        sources.uncover(store, change := Change(), start, start + DAY_S)
        store.apply(change)
    for key in {key for contents in missing for key in contents.sources}:
        if (source := SOURCES.get(store, key)) and source.finished and not source.live:
            unread = replace(source, account=RowCounts(), finished=False)
            SOURCES.save(store, key, unread)


def _cover_posts(archive: Archive) -> None:
    """With no record of the sources, the posts vouch for their own times, as a file's rows do."""
    change, count = Change(), 0
    for part in archive.snapshot().parts():
        times = part.read(["time"])["time"]
        sources.add_coverage(archive.store, change, _POSTS_ALONE, spans_around(times))
        sources.count_rows(change, rows_by_day(times))
        count += len(times)
    source = Source(_POSTS_ALONE, account=RowCounts(kept=count), finished=True)
    archive.store.apply(SOURCES.put(change, _POSTS_ALONE, source))


def _unsettle(archive: Archive) -> Change:
    """Put back the tallies that are final. The change has all the others counted again."""
    store, change = archive.store, Change()
    tallies.mark_unsettled(change, local_days_with_posts(archive.contents()))
    if definitions := DEFINITIONS.get(store, CURRENT):
        final_days.restore(store, definitions)
        topics = {  # Every day is scored with the attitude fit in force, and is to say so.
            name: replace(topic, built=False, fit_since=date.min)
            for name, topic in definitions.topics.items()
        }
        DEFINITIONS.put(change, CURRENT, replace(definitions, topics=topics))
    return change
