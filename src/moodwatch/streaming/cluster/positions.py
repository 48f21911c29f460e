"""How far each partition has been processed. Redis owns this, not Kafka or Faust."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass

import msgspec
from msgspec import Struct

from moodwatch.storage.records import Records
from moodwatch.storage.store import Change, ConflictError, Range, Store
from moodwatch.streaming.cluster.broker import Topic
from moodwatch.streaming.cluster.wire import Record


class Position(Struct, omit_defaults=True):
    """The next offset of a partition."""

    offset: int = 0
    # On `scored`: the last place that has arrived from each partition of `posts`.
    arrived: dict[str, int] = {}


@dataclass(frozen=True)
class Fetch:
    """All that a partition has from `start` on, as far as one fetch went.

    Offsets may have holes, from transactions or compaction. Only `start` tells a hole from a loss.
    """

    partition: int
    start: int
    records: Sequence[Record]
    size: int  # In bytes.


class Step:
    """The records of some fetches that are still to do, and the change that passes them.

    The change applies only while no other process has moved those partitions.
    """

    def __init__(self, store: Store, topic: Topic, fetches: Iterable[Fetch]) -> None:
        self._positions = _positions(topic)
        stored = store.read(Range(self._positions.collection))[0]
        known = self._positions.decode(stored)
        self._store = store
        self.change = Change()
        self.records: list[Record] = []
        self.moved: dict[int, Position] = {}
        # Partitions where records are missing before a fetch: they must be fetched again.
        self.gaps: set[int] = set()
        for fetch in fetches:
            key = str(fetch.partition)
            position = known.setdefault(key, Position())
            if fetch.start > position.offset:
                self.gaps.add(fetch.partition)
            elif fetch.records[-1].offset >= position.offset:
                done = bisect_left(fetch.records, position.offset, key=lambda record: record.offset)
                self.records += fetch.records[done:]
                position.offset = fetch.records[-1].offset + 1
                self.moved[fetch.partition] = position
                self.change.expect[self._positions.collection, key] = stored.get(key)

    def passing(self) -> Change:
        """The change, with the partitions' new positions in it."""
        for partition, position in self.moved.items():
            self._positions.put(self.change, str(partition), position)
        return self.change

    def finish(self) -> None:
        """Apply the change, or raise `ConflictError`."""
        if self.moved:
            self._store.apply(self.passing())


def offsets(store: Store, topic: Topic) -> dict[int, int]:
    """The next offset of each partition that has one."""
    return {int(key): position.offset for key, position in _positions(topic).all(store).items()}


def has_passed(store: Store, topic: Topic, marks: Iterable[tuple[int, int]]) -> bool:
    """Whether the records at these partitions and offsets have all been processed."""
    reached = offsets(store, topic)
    return all(reached.get(partition, 0) > offset for partition, offset in marks)


def skip(store: Store, topic: Topic, partition: int, old: int, new: int, change: Change) -> None:
    """Move a partition from an offset that Kafka no longer has, unless it has moved on."""
    positions = _positions(topic)
    position = positions.get(store, str(partition), unchanged_in=change) or Position()
    if position.offset == old:
        with suppress(ConflictError):
            moved = msgspec.structs.replace(position, offset=new)
            store.apply(positions.put(change, str(partition), moved))


def _positions(topic: Topic) -> Records[Position]:
    return Records(f"cluster/positions/{topic.id}", Position)
