"""The two hops: `posts` to `scored`, at least once, and `scored` to the store, exactly once."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl
from msgspec import structs
from numpy.typing import NDArray

from moodwatch.index.coverage import rows_by_day
from moodwatch.sources.columns import post_roles
from moodwatch.sources.counts import RowCounts
from moodwatch.sources.decode import Batch
from moodwatch.sources.jsonlines import JsonLines
from moodwatch.storage import progress, rejected_rows, sources
from moodwatch.storage.archive import FILE_POSTS
from moodwatch.storage.sources import SOURCES, Source
from moodwatch.storage.store import Store
from moodwatch.streaming.cluster import clocks, unpack, wire
from moodwatch.streaming.cluster.broker import POSTS, SCORED, Sender
from moodwatch.streaming.cluster.context import Context
from moodwatch.streaming.cluster.positions import Fetch, Step
from moodwatch.streaming.cluster.wire import OTHERS, WIRE_VERSION, Note, Origin, Record
from moodwatch.streaming.commit import commit_each, cover, open_from
from moodwatch.streaming.intake import feed_decoder
from moodwatch.streaming.pipeline import Pipeline
from moodwatch.streaming.scoring import fingerprint

_ROUTE = 1 << 32
# With more posts than this waiting in Redis, the flush job is late: stop and do its work.
_MOST_WAITING = 8 * FILE_POSTS


class Classifier:
    """Filters and scores. It counts the rows that drop out in the step that passes them."""

    def __init__(self, context: Context, sender: Sender) -> None:
        self._context, self._sender = context, sender
        self._store, self._config = context.workspace.store, context.workspace.config
        self._lines = JsonLines(post_roles(self._config.columns, self._config.carry))

    def __call__(self, fetches: Sequence[Fetch]) -> set[int]:
        """Process some fetches, and return the partitions that must be fetched again."""
        step = Step(self._store, self._context.topics[POSTS], fetches)
        for origin, records in unpack.by_origin(step.records).items():
            pipeline = self._context.pipeline()
            if origin:
                batch, received = self._read_packed(step, records)
            else:
                origin = Origin(OTHERS, pipeline.definitions.keep or ())
                batch, received = self._read_plain(step, pipeline, records)
            self._forward(step, pipeline, origin, batch, received)
        step.finish()
        return step.gaps

    def _read_packed(self, step: Step, records: list[Record]) -> tuple[Batch, float]:
        """The posts of `ingest`, and when they were received. Files' coverage is stored here."""
        notes = unpack.notes_of(records)
        if of_files := [note for note in notes if note.file]:
            start = open_from(self._store)
            for note in of_files:
                cover(self._store, step.change, note.file, wire.covered_by([note]), start)
        batch = unpack.isolating(unpack.read_packed, records, unpack.PLACED)
        return batch, min(note.received for note in notes)

    def _read_plain(
        self, step: Step, pipeline: Pipeline, records: list[Record]
    ) -> tuple[Batch, float]:
        """The posts of other producers, and when Kafka received them."""
        zone = pipeline.definitions.timezone
        decoder = feed_decoder(self._config, self._context.pseudonyms, zone)
        read = partial(unpack.read_plain, self._lines, decoder)
        batch = unpack.isolating(read, records, unpack.PLACED)
        if batch.posts.height:
            clocks.claim_rows(self._store, step.change, batch.posts["time"])
        return batch, records[0].timestamp / 1000

    def _forward(
        self, step: Step, pipeline: Pipeline, origin: Origin, batch: Batch, received: float
    ) -> None:
        owners, upstream = self._context.topics[SCORED].partitions, self._context.topics[POSTS].id
        if batch.posts.height:
            sources.count_rows(step.change, rows_by_day(batch.posts["time"]))
            # Which repeats share a batch differs from try to try, so the commit counts them all.
            batch = pipeline.classify(batch, origin.keep, repeats=True)
            route = pl.col("route") + _ROUTE * wire.partitions_of(batch.posts["key"], owners)
            batch = replace(batch, posts=batch.posts.with_columns(route=route))
        note = Note(WIRE_VERSION, origin, received, upstream=upstream, definitions=_of(pipeline))
        self._sender.send(
            [*wire.pack(SCORED, batch, note, owners), *wire.rejections(origin.name, batch.rejected)]
        )
        if batch.account != RowCounts():
            key, source = _shard(self._store, origin, POSTS, step)
            rejected = batch.rejected.drop("partition")
            rejected_rows.add(step.change, key, source.account.read, rejected)
            account = source.account + batch.account
            SOURCES.put(step.change, key, structs.replace(source, account=account))


class Tallier:
    """Commits posts. All copies of a post reach one partition, so it has one writer."""

    def __init__(self, context: Context, sender: Sender) -> None:
        self._context, self._sender = context, sender
        self._unchecked = FILE_POSTS  # Posts since it last looked at how many are waiting.

    def __call__(self, fetches: Sequence[Fetch]) -> set[int]:
        """Process some fetches, and return the partitions that must be fetched again."""
        workspace = self._context.workspace
        if self._unchecked >= FILE_POSTS:
            if workspace.archive.waiting() > _MOST_WAITING:
                workspace.archive.flush(min_posts=FILE_POSTS)
            self._unchecked = 0
        step = Step(workspace.store, self._context.topics[SCORED], fetches)
        pipeline = self._context.pipeline(unchanged_in=step.change)
        groups = defaultdict[Origin, list[Record]](list)
        for origin, records in unpack.by_origin(step.records).items():
            groups[origin or Origin(OTHERS)] += records
        entries = {}
        for origin, records in groups.items():
            key, source = _shard(workspace.store, origin, SCORED, step)
            entries[key] = source, self._read(step, pipeline, origin, key, records)
        if entries:
            commit_each(workspace, pipeline, entries, step.passing())
        else:
            step.finish()
        return step.gaps

    def _read(
        self, step: Step, pipeline: Pipeline, origin: Origin, key: str, records: list[Record]
    ) -> Batch:
        batch = unpack.isolating(unpack.read_scored, records, wire.CLASSIFIED)
        self._sender.send(wire.rejections(origin.name, batch.rejected))
        bad = set(batch.rejected.select("partition", "line").rows())
        notes = unpack.notes_of(
            [each for each in records if (each.partition, each.offset) not in bad]
        )
        resent = np.zeros(0, np.bool_)
        if batch.posts.height:
            if any(note.definitions != _of(pipeline) for note in notes):
                batch = pipeline.classify(batch, repeats=True)
            resent = _note_arrivals(step, fingerprint(origin, notes[-1].upstream), batch.posts)
            received = min(note.received for note in notes)
            progress.note_posts(step.change, key, batch.posts, received)
            self._unchecked += batch.posts.height
        posts = batch.posts.with_columns(resent=pl.Series(resent))
        return replace(batch, posts=posts, rejected=batch.rejected.drop("partition"))


def _of(pipeline: Pipeline) -> str:
    return fingerprint({name: topic.fit for name, topic in pipeline.definitions.series.items()})


def _shard(store: Store, origin: Origin, topic: str, step: Step) -> tuple[str, Source]:
    """A part of an origin's row counts that only the holder of a partition writes to.

    It is `finished`, because days wait for the origin's clock and not for its parts.
    """
    key = f"{topic}-{min(step.moved)}-{origin.key}"
    fresh = Source(origin.name, origin.keep, origin.live, finished=True)
    return key, SOURCES.get(store, key) or fresh


def _note_arrivals(step: Step, stream: str, posts: pl.DataFrame) -> NDArray[np.bool_]:
    """Record how far `posts` has arrived, and mark the rows that the first hop forwarded again."""
    routes, places = posts["route"].to_numpy(), posts["place"].to_numpy()
    resent, order = np.empty(len(routes), np.bool_), np.lexsort((places, routes))
    found, starts = np.unique(routes[order], return_index=True)
    for route, rows in zip(found.tolist(), np.split(order, starts[1:]), strict=True):
        here, there = divmod(route, _ROUTE)
        marks = step.moved.get(here, step.moved[min(step.moved)]).arrived
        last, arrived = marks.get(f"{stream}/{there}", -1), places[rows]
        resent[rows] = (arrived <= last) | (np.diff(arrived, prepend=-1) == 0)
        marks[f"{stream}/{there}"] = max(last, int(arrived[-1]))
    return resent
