"""The two hops: `posts` to `scored`, at least once, and `scored` to the store, exactly once."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl
from msgspec import structs
from numpy.typing import NDArray

from moodwatch.sources.columns import post_roles
from moodwatch.sources.counts import RowCounts
from moodwatch.sources.decode import Batch
from moodwatch.sources.jsonlines import JsonLines
from moodwatch.storage import progress, rejected_rows
from moodwatch.storage.archive import FILE_POSTS
from moodwatch.storage.definitions import Keep
from moodwatch.storage.sources import SOURCES, Source
from moodwatch.storage.store import Change, Keys, Range, Store, add_vectors
from moodwatch.streaming.cluster import clocks, unpack, wire
from moodwatch.streaming.cluster.broker import POSTS, SCORED, Sender
from moodwatch.streaming.cluster.context import Context
from moodwatch.streaming.cluster.positions import Run, Step
from moodwatch.streaming.cluster.wire import OTHERS, WIRE_VERSION, Note, Origin, Record
from moodwatch.streaming.commit import commit
from moodwatch.streaming.define import stated_keep
from moodwatch.streaming.pipeline import Pipeline
from moodwatch.streaming.scoring import fingerprint
from moodwatch.streaming.watch import feed_decoder

_ROUTE = 1 << 32
# With more posts than this waiting in Redis, the flush job is late: stop and do its work.
_MOST_WAITING = 8 * FILE_POSTS


class Classifier:
    """Filters and scores. It counts the rows that drop out in the step that passes them."""

    def __init__(self, context: Context, sender: Sender) -> None:
        self._context, self._sender = context, sender
        config = context.workspace.config
        self._others = Origin(OTHERS, stated_keep(config, context.pseudonyms))
        self._lines = JsonLines(post_roles(config.columns, config.carry))

    def __call__(self, runs: Sequence[Run]) -> set[int]:
        """Process some runs, and return the partitions that must be fetched again."""
        step = Step(self._context.workspace.store, self._context.topics[POSTS], runs)
        for origin, records in unpack.by_origin(step.records).items():
            self._forward(step, origin, records)
        step.finish()
        return step.gaps

    def _forward(self, step: Step, packer: Origin | None, records: list[Record]) -> None:
        context, origin = self._context, packer or self._others
        store, pipeline = context.workspace.store, context.pipeline()
        if packer:
            batch = unpack.isolating(unpack.read_packed, records, unpack.PLACED)
            received = min(note.received for note in unpack.notes_of(records))
        else:
            config = context.workspace.config.replace(timezone=pipeline.definitions.timezone)
            read = partial(unpack.read_plain, self._lines, feed_decoder(config, context.pseudonyms))
            batch = unpack.isolating(read, records, unpack.PLACED)
            received = records[0].timestamp / 1000
            if batch.posts.height:
                clocks.start(store, step.change, OTHERS)
        owners = context.topics[SCORED].partitions
        if batch.posts.height:
            batch = _classify(pipeline, batch, origin.keep)
            route = pl.col("route") + _ROUTE * wire.partitions_of(batch.posts["key"], owners)
            batch = replace(batch, posts=batch.posts.with_columns(route=route))
        upstream = context.topics[POSTS].id
        note = Note(WIRE_VERSION, origin, received, upstream=upstream, definitions=_of(pipeline))
        self._sender.send(
            [*wire.pack(SCORED, batch, note, owners), *wire.rejections(origin.name, batch.rejected)]
        )
        if batch.account != RowCounts():
            key, source = _shard(store, origin, POSTS, step)
            rejected = batch.rejected.drop("partition")
            rejected_rows.add(step.change, key, source.account.read, rejected)
            account = source.account + batch.account
            SOURCES.put(step.change, key, structs.replace(source, account=account))


class Tallier:
    """Commits posts. All copies of a post reach one partition, so it has one writer."""

    def __init__(self, context: Context, sender: Sender) -> None:
        self._context, self._sender = context, sender
        self._unchecked = FILE_POSTS  # Posts since it last looked at how many are waiting.

    def __call__(self, runs: Sequence[Run]) -> set[int]:
        """Process some runs, and return the partitions that must be fetched again."""
        workspace = self._context.workspace
        if self._unchecked >= FILE_POSTS:
            if workspace.archive.waiting() > _MOST_WAITING:
                workspace.archive.flush(min_posts=FILE_POSTS)
            self._unchecked = 0
        step = Step(workspace.store, self._context.topics[SCORED], runs)
        pipeline = self._context.pipeline(unchanged_in=step.change)
        groups = defaultdict[Origin, list[Record]](list)
        for origin, records in unpack.by_origin(step.records).items():
            groups[origin or Origin(OTHERS)] += records
        for origin, records in groups.items():
            self._commit(step, pipeline, origin, records)
        step.finish()
        return step.gaps

    def _commit(
        self, step: Step, pipeline: Pipeline, origin: Origin, records: list[Record]
    ) -> None:
        workspace = self._context.workspace
        batch = unpack.isolating(unpack.read_scored, records, wire.CLASSIFIED)
        self._sender.send(wire.rejections(origin.name, batch.rejected))
        bad = set(batch.rejected.select("partition", "line").rows())
        notes = unpack.notes_of([it for it in records if (it.partition, it.offset) not in bad])
        key, source = _shard(workspace.store, origin, SCORED, step)
        batch = replace(batch, rejected=batch.rejected.drop("partition"))
        if batch.posts.height:
            if any(note.definitions != _of(pipeline) for note in notes):
                batch = _classify(pipeline, batch)
            # The first hop may forward a row twice. The copy is dropped like any repeat, but it
            # was never read from a source.
            stream = fingerprint(origin, notes[-1].upstream)
            copies = batch.posts.height - _note_arrivals(step, stream, batch.posts)
            batch = replace(batch, account=batch.account + RowCounts(repeated=-copies))
            progress.note_posts(step.change, key, batch.posts, min(it.received for it in notes))
            self._unchecked += batch.posts.height
        gathering = replace(workspace, store=_Gathering(workspace.store, step.change))
        commit(gathering, pipeline, batch, key, source)


def _classify(pipeline: Pipeline, batch: Batch, keep: Keep = ()) -> Batch:
    """Keep repeats for the commit to count: which share a batch differs from try to try."""
    apart = batch.posts.with_columns(post=pl.col("key"), key=pl.int_range(pl.len()))
    batch = pipeline.classify(replace(batch, posts=apart), keep)
    return replace(batch, posts=batch.posts.drop("key").rename({"post": "key"}))


def _of(pipeline: Pipeline) -> str:
    return fingerprint({name: topic.fit for name, topic in pipeline.definitions.series.items()})


def _shard(store: Store, origin: Origin, topic: str, step: Step) -> tuple[str, Source]:
    """A part of an origin's account that only the holder of a partition writes to.

    It is `finished`, because days wait for the origin's clock and not for its parts.
    """
    key = f"{topic}-{min(step.moved)}-{origin.key}"
    fresh = Source(origin.name, origin.keep, origin.live, finished=True)
    return key, SOURCES.get(store, key) or fresh


def _note_arrivals(step: Step, stream: str, posts: pl.DataFrame) -> int:
    """Record how far `posts` has arrived, and count the rows that arrive for the first time."""
    routes, places, new = posts["route"].to_numpy(), posts["place"].to_numpy(), 0
    order = np.lexsort((places, routes))
    found, starts = np.unique(routes[order], return_index=True)
    for route, arrived in zip(found.tolist(), np.split(places[order], starts[1:]), strict=True):
        here, there = divmod(route, _ROUTE)
        marks = step.moved.get(here, step.moved[min(step.moved)]).arrived
        last = marks.get(f"{stream}/{there}", -1)
        new += int(np.count_nonzero(np.diff(arrived[arrived > last], prepend=last)))
        marks[f"{stream}/{there}"] = max(last, int(arrived[-1]))
    return new


class _Gathering:
    """A store that adds changes to one larger change, so that several sources commit together."""

    def __init__(self, store: Store, whole: Change) -> None:
        self._store, self._whole = store, whole

    def read(self, *ranges: Range) -> list[dict[str, bytes]]:
        return self._store.read(*ranges)

    def seen(self, keys: Keys) -> NDArray[np.bool_]:
        return self._store.seen(keys) | np.isin(keys, self._whole.remember)

    def apply(self, change: Change) -> None:
        whole = self._whole
        whole.expect = change.expect | whole.expect
        whole.put |= change.put
        for address, vector in change.add.items():
            earlier = whole.add.get(address)
            whole.add[address] = add_vectors(earlier, vector) if earlier else vector
        whole.remember = np.concatenate([whole.remember, change.remember])
        whole.forget = np.concatenate([whole.forget, change.forget])

    def close(self) -> None:
        """The store is not its own."""
