"""The one protocol that a back end implements: sorted collections, sums, and a set of posts."""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

STORE_VERSION = 2

Address = tuple[str, str]  # A collection and a key in it.
Keys = NDArray[np.int64]
SUM_TYPE = np.dtype("<i8")


class ConflictError(Exception):
    """Something that a change expected has been changed by another writer."""


class Range(NamedTuple):
    """The keys of a collection from `first` to `last`, both included, in code point order."""

    collection: str
    first: str = ""
    last: str = "\U0010ffff"


@dataclass
class Change:
    """Writes that happen all together, or not at all."""

    # What must be there now, byte for byte; None for nothing.
    expect: dict[Address, bytes | None] = field(default_factory=dict)
    # Values to set; None deletes.
    put: dict[Address, bytes | None] = field(default_factory=dict)
    # Vectors to add, as by `add_vectors`. A sum that comes to all zeros is deleted.
    add: dict[Address, bytes] = field(default_factory=dict)
    # Post keys to put into the set of those seen, or to take out.
    remember: Keys = field(default_factory=lambda: np.empty(0, np.int64))
    forget: Keys = field(default_factory=lambda: np.empty(0, np.int64))

    def count(self, address: Address, *amounts: int) -> None:
        """Add to a sum, on top of anything that this change already adds to it."""
        self.add[address] = add_vectors(self.add.get(address, b""), to_vector(amounts))


class Store(Protocol):
    """Safe to share between threads."""

    def read(self, *ranges: Range) -> list[dict[str, bytes]]:
        """The entries in each range, sorted by key, all as of one moment."""

    def seen(self, keys: Keys) -> NDArray[np.bool_]:
        """Which of these post keys are remembered."""

    def apply(self, change: Change) -> None:
        """Make a change durable, or raise `ConflictError` and write nothing."""

    def revision(self) -> int:
        """A number that differs from the last call's if any process has applied a change since."""

    def close(self) -> None:
        """Let go of files and connections."""


class Backend(Store, Protocol):
    """A store, with what checkpoints, upgrades and `rebuild` need besides."""

    def lease(self, name: str) -> AbstractContextManager[object]:
        """Wait to be the only holder of a name. It lapses when its holder dies."""

    def collections(self) -> list[str]:
        """The collections that have entries, sorted."""

    def remembered(self) -> Keys:
        """All the post keys, in no order."""

    def clear(self, spared: str) -> None:
        """Delete the post keys and every collection but one. It need not be atomic."""


def get(store: Store, address: Address) -> bytes | None:
    """One value."""
    collection, key = address
    return store.read(Range(collection, key, key))[0].get(key)


def to_vector(amounts: Iterable[int]) -> bytes:
    """Integers as they are stored: eight bytes each, little-endian."""
    return np.fromiter(amounts, SUM_TYPE).tobytes()


def from_vector(vector: bytes) -> list[int]:
    """The reverse of `to_vector`."""
    amounts: list[int] = np.frombuffer(vector, SUM_TYPE).tolist()
    return amounts


def add_vectors(first: bytes, second: bytes) -> bytes:
    """Add element by element; the shorter vector goes on with zeros."""
    size = max(len(first), len(second))
    total = np.frombuffer(first.ljust(size, b"\0"), SUM_TYPE)
    return (total + np.frombuffer(second.ljust(size, b"\0"), SUM_TYPE)).tobytes()
