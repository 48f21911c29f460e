"""A copy of the store in the archive's folder, as of one moment, from which it can be rebuilt.

Each collection is cut into pages by ranges of keys, and a manifest lists the pages. A checkpoint
writes only the pages that have changed, then its manifest, and then removes whatever that does not
list. So its cost follows the changes, and nothing that the store has deleted lingers.
"""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import count
from typing import TypeVar

import msgspec
import xxhash
from msgspec import Struct

from moodwatch.errors import MoodwatchError, check_version
from moodwatch.storage.folder import Files
from moodwatch.storage.guard import (
    UNSAVED,
    GuardedStore,
    MismatchError,
    is_saved,
    unsaved_address,
    unsaved_key,
)
from moodwatch.storage.records import Records
from moodwatch.storage.store import STORE_VERSION, Change, Range, Store, from_vector

FOLDER = "_store"  # Parquet readers pass over a name like this.
LEASE = "saving"  # No lane of jobs may have this name, since a lane is leased too.
_PAGE_BYTES = 512 << 10
_INLINE_BYTES = 8 << 10  # A smaller page goes into the manifest, which saves a file.
_DIGEST_BYTES = 8

Entries = dict[str, bytes]
Stored = TypeVar("Stored")


class OlderStoreError(MismatchError):
    """The store is an earlier state of the one that wrote the archive."""


class DamagedError(MismatchError):
    """A file of the checkpoint is missing, or is not as it was written."""


class Page(Struct, frozen=True, omit_defaults=True):
    """A collection's entries from the key `first` up to the next page's, here or in a file."""

    first: str
    entries: Entries = {}
    file: str | None = None


class Manifest(Struct, frozen=True):
    """One checkpoint."""

    version: int
    number: int
    identity: str
    pages: dict[str, list[Page]]  # By collection, in order.

    @property
    def name(self) -> str:
        return f"{self.number:010}-{self.identity}.manifest"

    @property
    def files(self) -> list[str]:
        """The names of its files, with its own last."""
        paged = [page.file for pages in self.pages.values() for page in pages if page.file]
        return [*paged, self.name]


class Progress(Struct, frozen=True):
    """The numbers of the last checkpoints that a store has begun and finished."""

    begun: int = 0
    finished: int = 0


PROGRESS = Records("store/checkpoint", Progress)


def progress(store: Store, unchanged_in: Change | None = None) -> Progress:
    """How far a store's checkpoints have got."""
    return PROGRESS.get(store, "", unchanged_in=unchanged_in) or Progress()


class Checkpoints:
    """The checkpoints in an archive's folder. Only the latest is kept."""

    def __init__(self, archive: Files) -> None:
        self._archive = archive
        self.files = archive.within(FOLDER)

    def latest_label(self) -> tuple[int, str] | None:
        """The number of the latest, and the identity of its store."""
        names = [name for name in self.files.names() if name.endswith(".manifest")]
        if not names:
            return None
        number, _, identity = max(names).removesuffix(".manifest").partition("-")
        return int(number), identity

    def latest(self) -> Manifest | None:
        """The latest. Hold `LEASE` while using it, or its files may go."""
        if (label := self.latest_label()) is None:
            return None
        manifest = self._read(Manifest(STORE_VERSION, *label, {}).name, Manifest)
        check_version(f"the checkpoint in {self.files}", manifest.version, STORE_VERSION)
        return manifest

    def entries(self, page: Page) -> Entries:
        """What a page holds."""
        return self._read(page.file, Entries) if page.file else page.entries

    def load(self) -> tuple[Manifest | None, dict[str, Entries]]:
        """The latest, and all its entries by collection."""
        manifest = self.latest()
        return manifest, {
            collection: {key: value for page in pages for key, value in self.entries(page).items()}
            for collection, pages in (manifest.pages if manifest else {}).items()
        }

    def check_known(self, store: GuardedStore) -> None:
        """Raise `MismatchError` if the folder has a checkpoint that this store did not make."""
        if (label := self.latest_label()) is None:
            return
        if label[1] != store.identity.decode():
            raise MismatchError(
                f"{self._archive} is the archive of another store: name the right archive, or run "
                "`moodwatch rebuild` if that store was lost"
            )
        if label[0] > progress(store).begun:
            raise OlderStoreError(
                f"the store is older than its archive in {self._archive}: "
                "`moodwatch rebuild` brings it up to date"
            )

    def check_present(self, store: GuardedStore) -> None:
        """Raise `MismatchError` if the folder lacks the store's last checkpoint."""
        if progress(store).finished > (self.latest_label() or (0,))[0]:
            raise MismatchError(
                f"{self.files} lacks the store's last checkpoint: every process needs the same "
                "archive. If that is the right one, `moodwatch rebuild` writes a new checkpoint"
            )

    def verify(self, store: GuardedStore) -> None:
        """Raise `MismatchError` unless the store still has what it saved, or has changed it."""
        with store.lease(LEASE):
            manifest = self.latest()
            for collection, pages in manifest.pages.items() if manifest else ():
                for number, page in enumerate(pages):
                    unsaved, held = store.read(Range(UNSAVED), _range(collection, pages, number))
                    for key, value in self.entries(page).items():
                        if held.get(key) != value and unsaved_key((collection, key)) not in unsaved:
                            raise MismatchError(
                                f"the store has lost some of '{collection}': "
                                "`moodwatch rebuild` restores it"
                            )

    def save(self, store: GuardedStore, *, whole: bool = False) -> None:
        """Make a checkpoint if anything has changed, or raise `MismatchError`.

        One that is `whole` uses nothing of the last, which may then be missing or damaged.
        """
        with store.lease(LEASE):
            before = progress(store, claim := Change())
            self.check_known(store)
            if whole or not before.finished:
                old: dict[str, list[Page]] = {}
                everything = list(filter(is_saved, store.backend.collections()))
            else:
                self.check_present(store)
                if not store.read(Range(UNSAVED))[0]:
                    return
                old, everything = (last.pages if (last := self.latest()) else {}), []
            # Claimed first, so that no store is taken for older than a checkpoint of its own.
            number = before.begun + 1
            store.apply(PROGRESS.put(claim, "", Progress(number, before.finished)))
            unsaved, changed = _read_changed(store, old, everything)
            pages = self._write_pages(old, changed, number)
            manifest = Manifest(STORE_VERSION, number, store.identity.decode(), pages)
            self._write(manifest.name, manifest)
            done = Change(expect=dict(claim.put))
            for key, times in unsaved.items():
                done.count((UNSAVED, key), -from_vector(times)[0])
            store.apply(PROGRESS.put(done, "", Progress(number, number)))
            for name in set(self.files.names()).difference(manifest.files):
                if name.lstrip(".") < f"{number + 1:010}":
                    self.files.remove(name)

    def _write_pages(
        self, old: dict[str, list[Page]], changed: dict[tuple[str, int], Entries], number: int
    ) -> dict[str, list[Page]]:
        names = (f"{number:010}-{index}.page" for index in count())
        pages = {
            collection: [page for at, page in enumerate(own) if (collection, at) not in changed]
            for collection, own in old.items()
        }
        for (collection, _), entries in changed.items():
            for part, size in _split(entries):
                if size <= _INLINE_BYTES:
                    page = Page(min(part), part)
                else:
                    self._write(name := next(names), part)
                    page = Page(min(part), file=name)
                pages.setdefault(collection, []).append(page)
        return {name: sorted(own, key=_first_key) for name, own in pages.items() if own}

    def _write(self, name: str, content: Manifest | Entries) -> None:
        data = msgspec.msgpack.encode(content)
        self.files.write(name, xxhash.xxh3_64_digest(data) + data)

    def _read(self, name: str, kind: type[Stored]) -> Stored:
        stored = self.files.read(name) or b""
        digest, data = stored[:_DIGEST_BYTES], stored[_DIGEST_BYTES:]
        if digest != xxhash.xxh3_64_digest(data):
            raise DamagedError(
                f"{name} in {self.files} is missing or damaged: `moodwatch rebuild` writes it "
                "again from a sound store. With none, restore that folder from a backup, or "
                "remove it to rebuild from the posts alone"
            )
        try:
            return msgspec.msgpack.decode(data, type=kind)
        except msgspec.ValidationError as error:
            raise MoodwatchError(f"{name} has a newer format: upgrade moodwatch") from error


def _read_changed(
    store: Store, pages: dict[str, list[Page]], everything: list[str]
) -> tuple[Entries, dict[tuple[str, int], Entries]]:
    """The marks of what is unsaved, and the entries of each marked page, all as of one moment."""
    wanted = {(collection, 0) for collection in everything}
    while True:
        order = sorted(wanted)
        ranges = [_range(collection, pages.get(collection, []), at) for collection, at in order]
        unsaved, *found = store.read(Range(UNSAVED), *ranges)
        marked = {
            (collection, _page_of(key, pages.get(collection, [])))
            for collection, key in map(unsaved_address, unsaved)
        }
        if marked <= wanted:
            break
        wanted |= marked
    for (collection, at), entries in zip(order, found, strict=True):
        for following in pages.get(collection, [])[at + 1 : at + 2]:
            entries.pop(following.first, None)
    return unsaved, dict(zip(order, found, strict=True))


def _first_key(page: Page) -> str:
    return page.first


def _page_of(key: str, pages: list[Page]) -> int:
    return max(0, bisect_right(pages, key, key=_first_key) - 1)


def _range(collection: str, pages: list[Page], at: int) -> Range:
    """The keys of a page, and the first of the next, since a range includes its end."""
    first = pages[at].first if at else ""
    return Range(collection, first, *(page.first for page in pages[at + 1 : at + 2]))


def _split(entries: Entries) -> Iterator[tuple[Entries, int]]:
    """Entries in pages, with their sizes."""
    page: Entries = {}
    size = 0
    for key, value in entries.items():
        if page and size + len(value) > _PAGE_BYTES:
            yield page, size
            page, size = {}, 0
        page[key] = value
        size += len(key) + len(value)
    if page:
        yield page, size
