"""Periodic jobs over the `jobs` topic: the leader orders them, and any worker carries them out."""

import logging
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import cast

import msgspec
from msgspec import Struct

from moodwatch.storage import progress
from moodwatch.storage.redis import RedisStore
from moodwatch.storage.store import Change
from moodwatch.storage.workspace import UPKEEP
from moodwatch.streaming.cluster import clocks, positions
from moodwatch.streaming.cluster.broker import JOBS, POSTS, SCORED, Message, Sender
from moodwatch.streaming.cluster.context import Context
from moodwatch.streaming.cluster.positions import Fetch, Step
from moodwatch.streaming.cluster.wire import WIRE_VERSION, Record
from moodwatch.streaming.jobs import JOB_STATES, Job, JobState, due, run_job

_MEASURE_EVERY_S = 5
log = logging.getLogger(__name__)


class Order(Struct, frozen=True):
    """A record on `jobs`."""

    version: int
    job: str
    part: str
    ordered: float  # In seconds since 1970.


class Leader:
    """What one worker does each second. Two leaders at once would only repeat work."""

    def __init__(self, context: Context, sender: Sender, jobs: Sequence[Job]) -> None:
        self._context, self._sender, self._jobs = context, sender, jobs
        self._lanes = sorted({job.lane for job in jobs})
        self._ordered: dict[str, list[tuple[int, int]]] = {}
        self._barrier: Iterator[None] = iter(())
        self._measured = 0.0

    def tick(self) -> None:
        """Move the watermarks, order the jobs that are due, and measure the backlog."""
        if next(self._barrier, "passed"):
            self._barrier = clocks.barrier(self._context, self._sender)
        store, topic = self._context.workspace.store, self._context.topics[JOBS]
        for name, marks in list(self._ordered.items()):
            if positions.has_passed(store, topic, marks):
                del self._ordered[name]
        for job in due(store, self._jobs, time.time()):
            if job.name not in self._ordered:
                self._order(job)
        if time.monotonic() - self._measured > _MEASURE_EVERY_S:
            self._measure()
            self._measured = time.monotonic()

    def _order(self, job: Job) -> None:
        try:
            parts = job.parts(self._context.workspace)
        except Exception:  # The worker that gets the whole job will record why.
            parts = []
        now = time.time()
        orders = [Order(WIRE_VERSION, job.name, part, now) for part in parts or [""]]
        partitions = [self._partition(job, number) for number in range(len(orders))]
        offsets = self._sender.send(
            Message(JOBS, partition, msgspec.json.encode(order))
            for partition, order in zip(partitions, orders, strict=True)
        )
        self._ordered[job.name] = list(zip(partitions, offsets, strict=True))

    def _partition(self, job: Job, part: int) -> int:
        """Each lane has partitions of its own, so a slow job delays no other lane."""
        count, lanes = self._context.topics[JOBS].partitions, len(self._lanes)
        turn = 0 if job.lane == UPKEEP else part % max(1, count // lanes)
        return (self._lanes.index(job.lane) + lanes * turn) % count

    def _measure(self) -> None:
        store, change = self._context.workspace.store, Change()
        for topic in (POSTS, SCORED):
            ends = clocks.beat(self._context, self._sender, topic)
            reached = positions.offsets(store, self._context.topics[topic])
            behind = sum(max(0, end - reached.get(partition, 0)) for partition, end in ends)
            progress.BACKLOG.put(change, topic, behind)
        store.apply(change)


def carry_out(context: Context, jobs: Sequence[Job], fetches: Sequence[Fetch]) -> set[int]:
    """Follow orders one by one, and return the partitions that must be fetched again.

    An order is passed only once it is done, so the jobs of a worker that dies are run again.
    """
    workspace, topic = context.workspace, context.topics[JOBS]
    store = cast(RedisStore, workspace.store)
    for fetch in fetches:
        start = fetch.start
        for record in fetch.records:
            one, start = [replace(fetch, start=start, records=[record])], record.offset + 1
            if (step := Step(store, topic, one)).gaps:
                return step.gaps
            order = _read(record)
            job = next((each for each in jobs if order and each.name == order.job), None)
            if not (order and job and step.records):
                step.finish()
                continue
            is_shared = order.part and job.lane != UPKEEP
            with store.lease(f"{job.lane}/{order.part}" if is_shared else job.lane):
                step = Step(store, topic, one)  # The last holder may have done just this.
                tried = (JOB_STATES.get(store, job.name) or JobState()).tried
                if step.records and order.part:
                    run_job(workspace, job, [order.part], since=order.ordered)
                elif step.records and not order.ordered < tried <= time.time():
                    run_job(workspace, job)
                step.finish()
    return set()


def _read(record: Record) -> Order | None:
    try:
        return msgspec.json.decode(record.value or b"", type=Order)
    except (msgspec.DecodeError, UnicodeError) as error:
        log.warning("Skipping record %d of %s: %s", record.offset, record.topic, error)
        return None
