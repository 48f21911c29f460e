"""When a day may close in a cluster: once every partition of both hops has passed it.

A source claims how far it has sent. The leader notes the claims, follows a heartbeat through
`posts` and then one through `scored`, and only then makes them the sources' clocks.
"""

import time
from collections.abc import Iterator

import polars as pl
from msgspec import Struct
from msgspec.structs import replace

from moodwatch.storage.records import Records
from moodwatch.storage.sources import SOURCES, Source
from moodwatch.storage.store import Change, Store
from moodwatch.streaming.clock import after_rows, clock_key
from moodwatch.streaming.cluster import losses, positions, wire
from moodwatch.streaming.cluster.broker import POSTS, SCORED, Sender
from moodwatch.streaming.cluster.context import Context

STOPPED_AFTER_S = 120  # An `ingest` that is silent for this long has been killed.


class Claim(Struct, frozen=True):
    """What a source's clock will be once all that Kafka had at the time `made` is stored."""

    clock: Source
    made: float


CLAIMS = Records("cluster/clocks", Claim)


def claim(store: Store, change: Change, name: str, clock: Source) -> Change:
    """Add a claim to a change. A source that starts or wakes holds its days open at once."""
    known = SOURCES.get(store, clock_key(name)) or Source(clock.name, live=True, finished=True)
    if _wakes(known, clock):
        held = replace(known, finished=False, pending_from=clock.pending_from)
        SOURCES.put(change, clock_key(name), held)
    return CLAIMS.put(change, name, Claim(clock, time.time()))


def claim_rows(store: Store, change: Change, times: pl.Series) -> None:
    """Claim for other producers, who make none of their own, that rows have reached Kafka."""
    known = CLAIMS.get(store, wire.OTHERS)
    clock = known.clock if known else Source(wire.OTHERS, live=True)
    claim(store, change, wire.OTHERS, after_rows(clock, times, time.time()))


def beat(context: Context, sender: Sender, topic: str) -> list[tuple[int, int]]:
    """Send a heartbeat to each partition, and return the partitions with its offsets."""
    return list(enumerate(sender.send(wire.heartbeats(topic, context.topics[topic].partitions))))


def barrier(context: Context, sender: Sender) -> Iterator[None]:
    """Yield until all that Kafka has now is in the store, then move the clocks."""
    store = context.workspace.store
    claims, sent, noted = CLAIMS.all(store), losses.unconfirmed(store), time.time()
    for topic in (POSTS, SCORED):
        marks = beat(context, sender, topic)
        while not positions.has_passed(store, context.topics[topic], marks):
            yield
    change, known, latest = Change(), SOURCES.all(store), CLAIMS.all(store)
    losses.confirm(store, change, context.topics, sent, noted)
    claimed = set(map(clock_key, latest))
    for key, source in known.items():
        if source.live and not source.finished and key not in claimed:
            SOURCES.put(change, key, replace(source, finished=True))
    for name, passed in claims.items():
        clock, is_last = passed.clock, latest.get(name, passed) == passed
        if name == wire.OTHERS:
            clock = after_rows(clock, pl.Series(), noted)
        elif is_last and noted - passed.made > STOPPED_AFTER_S:
            clock = replace(clock, finished=True)
        if not is_last and _wakes(clock, latest[name].clock):
            continue
        if clock.finished and is_last:
            CLAIMS.put(change, name, None)
        is_spent = clock.finished and clock.name == wire.FILES
        if is_spent or clock != known.get(clock_key(name)):
            SOURCES.put(change, clock_key(name), None if is_spent else clock)
    store.apply(change)


def _wakes(before: Source, after: Source) -> bool:
    is_flowing = before.pending_from is None and after.pending_from is not None
    return not after.finished and (before.finished or is_flowing)
