"""Every kept post, once: committed into the store, then flushed to numbered Parquet files.

A checkpoint comes before each new file and before each removal. That keeps the folder enough to
rebuild the store from at every moment, and stops a store that is behind it from touching a file.
"""

import time
from collections.abc import Callable
from contextlib import suppress

import polars as pl
import xxhash
from msgspec.structs import replace

from moodwatch.storage.catalogue import (
    CHUNK_DATA,
    CHUNKS,
    FILES,
    FLUSH,
    SUPERSEDED,
    Flush,
    Superseded,
)
from moodwatch.storage.checkpoints import Checkpoints
from moodwatch.storage.folder import Files
from moodwatch.storage.guard import GuardedStore, MismatchError
from moodwatch.storage.parts import Contents, Part, describe, encode
from moodwatch.storage.snapshot import FileName, file_part, named, unlisted_part
from moodwatch.storage.snapshot import Snapshot as Snapshot
from moodwatch.storage.store import Change, ConflictError, Range

FILE_POSTS = 30_000  # Waiting posts are worth a file of their own from here on.
_SMALL_POSTS = FILE_POSTS // 2  # Only a smaller file is ever merged.
_MOST_CHUNKS = 200  # Every snapshot has to read them all.
_FEWEST_MERGED = 8
_MOST_HIDDEN = 50  # Revised files whose old copies take up room at one time.
GRACE_S = 3600  # How long a merged file stays readable, for snapshots that list it.

Edit = tuple[pl.DataFrame, Change]


class Archive:
    """Anyone may add, flush, checkpoint and read.

    Only one caller at a time may `compact`, `rewrite` or `revise`.
    """

    def __init__(self, store: GuardedStore, files: Files) -> None:
        self.store = store
        self.files = files
        self.checkpoints = Checkpoints(files)

    def add(self, change: Change, posts: pl.DataFrame, *, alone: bool = False) -> None:
        """Make the posts part of a change.

        A caller that is `alone` in adding and flushing has a large batch written straight to the
        next file. If the change then fails, the next flush or rewrite removes that file.
        """
        if posts.is_empty():
            return
        data = encode(posts)
        if alone and posts.height >= FILE_POSTS // 2:
            flush, idle = self._idle()
            begun = Flush(flush.number + 1, uncommitted=True)
            self.store.apply(FLUSH.put(idle, "flush", begun))
            self.checkpoint()
            self._create(begun.name, data)
            FLUSH.get(self.store, "flush", unchanged_in=change)
            FLUSH.put(change, "flush", Flush(begun.number))
            FILES.put(change, begun.name, describe(posts))
        else:
            name = f"{int(time.time())}-{xxhash.xxh3_64_hexdigest(data)}"
            CHUNKS.put(change, name, describe(posts))
            change.put[CHUNK_DATA, name] = data

    def contents(self) -> list[Contents]:
        """What each part holds."""
        files, chunks = self.store.read(Range(FILES.collection), Range(CHUNKS.collection))
        return list(FILES.decode(files | chunks).values())

    def snapshot(self) -> Snapshot:
        """The archive now."""
        return self.snapshot_with()[0]

    def snapshot_with(self, *ranges: Range) -> tuple[Snapshot, list[dict[str, bytes]]]:
        """The archive, and other entries of the store as of the same moment."""
        own = map(Range, (FILES.collection, CHUNKS.collection, CHUNK_DATA))
        files, chunks, data, *others = self.store.read(*own, *ranges)
        return Snapshot(self.files, FILES.decode(files | chunks), data), others

    def waiting(self) -> int:
        """How many posts are not in a file yet."""
        return sum(chunk.posts for chunk in CHUNKS.all(self.store).values())

    def checkpoint(self) -> None:
        """Copy to the folder what has changed in the store and cannot be counted again."""
        self.checkpoints.save(self.store)

    def check_known(self) -> None:
        """Raise `MismatchError` if the folder holds anything that the store knows nothing of."""
        self.checkpoints.check_known(self.store)
        last = max(named(self.files.names()).values(), default=FileName(0))
        if last.number > (FLUSH.get(self.store, "flush") or Flush()).number:
            raise MismatchError(
                f"the store knows nothing of {last.visible} in {self.files}: "
                "`moodwatch rebuild` takes it in"
            )

    def check_files(self) -> None:
        """Raise `MismatchError` if the folder lacks a file of posts that the store lists."""
        listed = FILES.all(self.store)
        present = {name.visible for name in named(self.files.names()).values()}
        for name in sorted((listed.keys() - present) & FILES.all(self.store).keys()):
            if not self.files.read(FileName.of(name).hidden):  # It was renamed during the listing.
                raise MismatchError(
                    f"{name} is not in {self.files}: every process needs the same archive. If that "
                    "is the right one, restore the file from a backup and run `moodwatch rebuild`"
                )

    def check(self) -> None:
        """Raise `MismatchError` unless the store and the folder belong together."""
        self.check_known()
        self.check_files()
        self.checkpoints.check_present(self.store)

    def flush(self, *, min_posts: int = 1, max_age_s: float = float("inf")) -> None:
        """Write waiting posts to files, once there are enough or the oldest is old enough.

        The chunks of a file are recorded first, so a flush that is cut short, or made twice,
        makes the same file.
        """
        while True:
            with suppress(ConflictError):
                flush, change = self._idle()
                chunks = _due(CHUNKS.all(self.store), min_posts, max_age_s)
                if not chunks:
                    return
                self.store.apply(FLUSH.put(change, "flush", Flush(flush.number + 1, chunks)))

    def compact(self, now: float) -> None:
        """Merge small files. Other programs stop seeing them at once; they go after `GRACE_S`."""
        self.remove_superseded(now - GRACE_S)
        while True:
            with suppress(ConflictError):
                flush, change = self._idle()
                files = _mergeable(FILES.all(self.store))
                if not files:
                    return
                self.store.apply(FLUSH.put(change, "flush", Flush(flush.number + 1, files=files)))

    def remove_superseded(self, before: float = 0) -> None:
        """Delete the files that were hidden by some time, and those that have no grace period."""
        names = [name for name, old in SUPERSEDED.all(self.store).items() if old.since <= before]
        if names:
            self.checkpoint()
            change = Change()
            for name in names:
                self.files.remove(FileName.of(name).hidden)
                SUPERSEDED.put(change, name, None)
            self.store.apply(change)

    def rewrite(
        self,
        unwanted: pl.Expr,
        before: Callable[[pl.DataFrame], Change | None],
        among: Callable[[Contents], bool] = lambda _: True,
    ) -> None:
        """Take posts out of the parts that `among` picks, showing them to `before` first.

        A change that `before` returns is applied in the same step as their removal. Calling this
        again finishes a rewrite that was cut short.
        """
        is_unwanted = unwanted.fill_null(False)

        def edit(part: Part, is_superseded: bool) -> Edit | None:
            if not among(part.contents) or part.read(["key"], is_unwanted).is_empty():
                return None
            posts = part.read()
            change = None if is_superseded else before(posts.filter(is_unwanted))
            return posts.remove(is_unwanted), change or Change()

        self.revise(edit)

    def revise(self, edit: Callable[[Part, bool], Edit | None]) -> None:
        """Replace each part for which `edit` gives new posts, in one step with the change it gives.

        It is also shown superseded files, with True. Those that it would change are deleted.
        """
        self.checkpoint()  # So that the reason for the edit outlasts the store.
        self._tidy()
        snapshot = self.snapshot()
        for name, data in snapshot.chunk_data.items():
            while edited := edit(Part(name, snapshot.contents[name], data), False):
                with suppress(ConflictError):
                    self._replace_chunk(name, *edited)
                    break
        self._idle()  # A chunk that was flushed meanwhile is now in a listed file.
        for number, (name, contents) in enumerate(FILES.all(self.store).items(), 1):
            if edited := edit(file_part(self.files, name, contents), False):
                self._replace_file(FileName.of(name), contents, *edited)
            if number % _MOST_HIDDEN == 0:
                self.remove_superseded()
        for name, old in SUPERSEDED.all(self.store).items():
            copy = old.since and self.files.read(FileName.of(name).hidden)
            if copy and edit(Part(name, old.contents, copy), True):
                self.store.apply(SUPERSEDED.put(Change(), name, Superseded(old.contents)))
        self.checkpoint()
        self.remove_superseded()

    def _replace_chunk(self, name: str, posts: pl.DataFrame, change: Change) -> None:
        flush, idle = self._idle()
        if CHUNKS.get(self.store, name):
            change.expect |= idle.expect
            CHUNKS.put(change, name, describe(posts) if posts.height else None)
            change.put[CHUNK_DATA, name] = encode(posts) if posts.height else None
            self.store.apply(FLUSH.put(change, "flush", replace(flush, edits=flush.edits + 1)))

    def _replace_file(
        self, old: FileName, contents: Contents, posts: pl.DataFrame, change: Change
    ) -> None:
        new, data = FileName(old.number, old.revision + 1), encode(posts)
        self.files.rename(old.visible, old.hidden)
        if posts.height:
            self._create(new.visible, data)
            FILES.put(change, new.visible, describe(posts))
        FILES.put(change, old.visible, None)
        self.store.apply(SUPERSEDED.put(change, old.visible, Superseded(contents)))

    def _tidy(self) -> None:
        """Undo a revision that was cut short, and delete what killed writers left unfinished."""
        last = self._idle()[0].number
        listed = {name.number: name for name in map(FileName.of, FILES.all(self.store))}
        names = set(self.files.names())
        for name, found in sorted(named(names).items(), reverse=True):  # Visible names first.
            wanted = listed.get(found.number, found)
            has_wanted = wanted.visible in names or wanted.hidden in names
            if name == found.visible and found != wanted and has_wanted:
                self.files.remove(name)
            elif (
                name == found.hidden
                and listed.get(found.number) == found
                and found.visible not in names
            ):
                self.files.rename(name, found.visible)
        for name in names:
            if name.endswith(".part") and ".posts-" < name < f".posts-{last + 1:08}":
                self.files.remove(name)

    def _idle(self) -> tuple[Flush, Change]:
        """Finish any file that is begun. The change applies only while no other is begun."""
        while True:
            change = Change()
            flush = FLUSH.get(self.store, "flush", unchanged_in=change) or Flush()
            if flush.uncommitted:
                self.checkpoint()
                self.files.remove(flush.name)
                self.store.apply(FLUSH.put(change, "flush", Flush(flush.number)))
            elif flush.chunks or flush.files:
                self._finish(flush, change)
            else:
                return flush, change

    def _finish(self, flush: Flush, change: Change) -> None:
        self.checkpoint()
        if flush.chunks:
            bounds = flush.chunks[0], flush.chunks[-1]
            entries, data = self.store.read(
                Range(CHUNKS.collection, *bounds), Range(CHUNK_DATA, *bounds)
            )
            waiting = CHUNKS.decode(entries)
            parts = [Part(key, waiting[key], data[key]) for key in flush.chunks if key in waiting]
        else:
            listed = FILES.all(self.store)
            parts = [
                file_part(self.files, key, listed[key]) for key in flush.files if key in listed
            ]
        if not parts:
            return  # Another process has finished it.
        posts = pl.concat(part.read() for part in parts)
        merged = encode(posts)
        if FLUSH.get(self.store, "flush") != flush:
            return  # Likewise, and the file may have been rewritten or merged since.
        for part in parts:
            if flush.chunks:
                change.put[CHUNKS.collection, part.name] = None
                change.put[CHUNK_DATA, part.name] = None
            else:  # Hidden before the new file appears, so that no post is ever seen twice.
                self.files.rename(part.name, FileName.of(part.name).hidden)
                FILES.put(change, part.name, None)
                SUPERSEDED.put(change, part.name, Superseded(part.contents, time.time()))
        self._create(flush.name, merged)
        FILES.put(change, flush.name, describe(posts))
        self.store.apply(FLUSH.put(change, "flush", Flush(flush.number)))

    def _create(self, name: str, data: bytes) -> None:
        """Write a new file. An earlier try at the same flush may have left it, but nothing else."""
        if (existing := self.files.read(name)) is None:
            self.files.write(name, data)
        elif not _keys_in(name, existing).equals(_keys_in(name, data)):
            raise MismatchError(
                f"{name} in {self.files} was written by another store: run `moodwatch rebuild`"
            )


def _keys_in(name: str, data: bytes) -> pl.DataFrame:
    return unlisted_part(name, data).read(["key"])


def _mergeable(files: dict[str, Contents]) -> tuple[str, ...]:
    """The oldest small files, up to a file's worth, if there are enough."""
    small = {name: part for name, part in files.items() if part.posts < _SMALL_POSTS}
    names, posts = _first_file(small)
    return names if posts >= FILE_POSTS or len(names) >= _FEWEST_MERGED else ()


def _due(waiting: dict[str, Contents], min_posts: int, max_age_s: float) -> tuple[str, ...]:
    """The oldest chunks, up to a file's worth, if it is time to write them."""
    chunks, posts = _first_file(waiting)
    is_old = bool(chunks) and time.time() - int(chunks[0].partition("-")[0]) > max_age_s
    is_enough = posts >= min(min_posts, FILE_POSTS) or len(chunks) >= _MOST_CHUNKS
    return chunks if is_old or is_enough else ()


def _first_file(parts: dict[str, Contents]) -> tuple[tuple[str, ...], int]:
    """The first parts, up to a file's worth, and how many posts they have."""
    names, posts = [], 0
    for name, contents in parts.items():
        if posts < FILE_POSTS:
            names.append(name)
            posts += contents.posts
    return tuple(names), posts
