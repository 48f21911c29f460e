"""Reading Kafka from the positions in Redis, as fast as the inboxes have room."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.errors import (
    IllegalStateError,
    KafkaError,
    NoOffsetForPartitionError,
    OffsetOutOfRangeError,
)

from moodwatch.errors import MoodwatchError
from moodwatch.storage.store import Change
from moodwatch.streaming.cluster import losses, positions
from moodwatch.streaming.cluster.broker import JOBS, connection
from moodwatch.streaming.cluster.context import Context
from moodwatch.streaming.cluster.inbox import Inbox
from moodwatch.streaming.cluster.positions import Fetch

_POLL_S = 0.1
_REPORT_EVERY_S = 5
_RECORD_OVERHEAD = 200  # Bytes, so that empty records fill an inbox too.
log = logging.getLogger(__name__)


class Reader:
    """Fetches from Redis's positions. All of it happens on the consumer's own event loop."""

    def __init__(self, context: Context, inbox_of: Callable[[str, int], Inbox]) -> None:
        self._context, self._inbox_of = context, inbox_of
        self._topics = {topic.name: topic for topic in context.topics.values()}
        self._assignment: object = None
        self._next: dict[TopicPartition, int] = {}  # For partitions that have been placed.
        self._report: asyncio.Task[None] | None = None

    def connect(self, group: str) -> Any:
        cluster = self._context.workspace.config.cluster
        session_ms = cluster.session_timeout_s * 1000
        return AIOKafkaConsumer(
            **connection(cluster),
            group_id=group,
            enable_auto_commit=False,
            auto_offset_reset="none",
            isolation_level="read_committed",
            fetch_max_wait_ms=round(_POLL_S * 1000),
            max_partition_fetch_bytes=256 << 10,
            session_timeout_ms=session_ms,
            heartbeat_interval_ms=min(1000, session_ms // 3),
            request_timeout_ms=2 * session_ms,
            # An agent that waits for Redis still holds its partitions: no one else could do better.
            max_poll_interval_ms=2**31 - 1,
            metadata_max_age_ms=30_000,
        )

    async def fetch(
        self, consumer: Any, assignment_of: Callable[[], object]
    ) -> dict[TopicPartition, Fetch]:
        """The next fetch of each partition whose inbox has room.

        `assignment_of` gives an object that each rebalance replaces.
        """
        assignment = assignment_of()
        if assignment is not self._assignment:
            self._assignment, self._next = assignment, {}
        try:
            await self._place(consumer)
            wanted = [place for place in self._next if not self._inbox(place).is_full]
            if not wanted:
                await asyncio.sleep(_POLL_S)
                return {}
            wait_ms = 1000 * _POLL_S if len(wanted) == len(self._next) else 20
            fetched = await consumer.getmany(*wanted, timeout_ms=wait_ms)
        except OffsetOutOfRangeError as error:
            self._next = {}
            with suppress(KafkaError, MoodwatchError):
                await self._skip(consumer, error.args[0])
            return {}
        except (NoOffsetForPartitionError, IllegalStateError):  # A rebalance has come between.
            self._next = {}
            return {}
        if assignment_of() is not assignment:
            return {}
        if self._report is None or self._report.done():
            self._report = asyncio.create_task(self._tell_kafka(consumer))
        fetches = {}
        for place, records in fetched.items():
            size = sum(record.serialized_value_size for record in records)
            size += _RECORD_OVERHEAD * len(records)
            fetches[place] = Fetch(place.partition, self._next[place], records, size)
            self._next[place] = records[-1].offset + 1
        return fetches

    async def _place(self, consumer: Any) -> None:
        """Seek to the stored position where a partition is new, or its inbox has found a gap."""
        for place in list(self._next):
            if place.partition in (gaps := self._inbox(place).gaps):
                gaps.discard(place.partition)
                del self._next[place]
        if unplaced := consumer.assignment() - self._next.keys():
            with suppress(MoodwatchError):
                for place, offset in (await asyncio.to_thread(self._stored, unplaced)).items():
                    consumer.seek(place, offset)
                    self._next[place] = offset

    def _inbox(self, place: TopicPartition) -> Inbox:
        prefix = self._context.workspace.config.cluster.prefix
        return self._inbox_of(place.topic.removeprefix(prefix), place.partition)

    def _stored(self, partitions: set[TopicPartition]) -> dict[TopicPartition, int]:
        store = self._context.workspace.store
        names = {place.topic for place in partitions}
        stored = {name: positions.offsets(store, self._topics[name]) for name in names}
        return {place: stored[place.topic].get(place.partition, 0) for place in partitions}

    async def _skip(self, consumer: Any, missing: dict[TopicPartition, int]) -> None:
        """Carry on from the oldest record that Kafka still has."""
        store = self._context.workspace.store
        for place, oldest in (await consumer.beginning_offsets(list(missing))).items():
            topic, change = self._topics[place.topic], Change()
            if topic != self._context.topics[JOBS]:
                log.error(
                    "Partition %d of %s has no offset %d: reading from %d instead.",
                    *(place.partition, place.topic, missing[place], oldest),
                )
                first = (await consumer.offsets_for_times({place: 0}))[place]
                count, until = max(0, oldest - missing[place]), first and first.timestamp / 1000
                await asyncio.to_thread(losses.note_lost, store, change, count, until)
            await asyncio.to_thread(
                positions.skip, store, topic, place.partition, missing[place], oldest, change
            )

    async def _tell_kafka(self, consumer: Any) -> None:
        """Copy the positions into the consumer group, only for tools that show its lag."""
        await asyncio.sleep(_REPORT_EVERY_S)
        with suppress(KafkaError, MoodwatchError):
            if stored := await asyncio.to_thread(self._stored, set(self._next)):
                await consumer.commit(stored)
