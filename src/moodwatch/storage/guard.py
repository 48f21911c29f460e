"""The store as processes use it: it refuses to work once lost, and notes what to checkpoint."""

import secrets
from contextlib import AbstractContextManager
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from moodwatch.errors import MoodwatchError
from moodwatch.storage.store import Address, Backend, Change, ConflictError, Keys, Range, to_vector

IDENTITY = "store", "identity"  # Random, and the same in the store and in its checkpoints.
REBUILDING = b"rebuilding"  # The identity meanwhile, which keeps every other process out.
UNSAVED = "store/unsaved"  # For each entry, how often it has changed since the last checkpoint.

# Checkpoints hold every collection but these and those under them, so a new one is never missed.
_NOT_SAVED = (
    *("days", "hours", "regions", "unsettled"),  # `rebuild` counts them again from the posts.
    *("store", "jobs", "progress/backlog"),  # They describe a running deployment.
    "rejected/raw",  # It is not pseudonymised.
)
_NOT_SAVED_PREFIXES = tuple(f"{name}/" for name in _NOT_SAVED)
_ONCE = to_vector([1])


class MismatchError(MoodwatchError):
    """The store and the archive do not belong together."""


def new_identity() -> bytes:
    """The identity of a new store."""
    return secrets.token_hex(8).encode()


def is_saved(collection: str) -> bool:
    """Whether checkpoints hold a collection."""
    return not f"{collection}/".startswith(_NOT_SAVED_PREFIXES)


def unsaved_key(address: Address) -> str:
    """The key in `UNSAVED` for an entry."""
    return "\n".join(address)


def unsaved_address(key: str) -> Address:
    """The reverse of `unsaved_key`."""
    collection, _, name = key.partition("\n")
    return collection, name


class GuardedStore:
    """A `Store` that raises `MismatchError` once its back end has been emptied or replaced."""

    def __init__(self, backend: Backend, identity: bytes) -> None:
        self.backend = backend
        self.identity = identity
        self.has_written = False  # Whether this process has changed what checkpoints hold.

    def read(self, *ranges: Range) -> list[dict[str, bytes]]:
        collection, key = IDENTITY
        found, *entries = self.backend.read(Range(collection, key, key), *ranges)
        if found.get(key) != self.identity:
            raise MismatchError(
                "the store has been emptied, or is being rebuilt: `moodwatch rebuild` restores it"
            )
        return entries

    def seen(self, keys: Keys) -> NDArray[np.bool_]:
        return self.backend.seen(keys)

    def apply(self, change: Change) -> None:
        marks = {
            (UNSAVED, unsaved_key(address)): _ONCE
            for address in (*change.put, *change.add)
            if is_saved(address[0])
        }
        expect = {IDENTITY: self.identity, **change.expect}
        try:
            self.backend.apply(replace(change, expect=expect, add=change.add | marks))
        except ConflictError:
            self.read()
            raise
        self.has_written |= bool(marks)

    def revision(self) -> int:
        return self.backend.revision()

    def lease(self, name: str) -> AbstractContextManager[object]:
        """Wait to be the only holder of a name, among all the processes that use this store."""
        return self.backend.lease(name)

    def close(self) -> None:
        self.backend.close()
