"""All that relies on the private parts of Faust and aiokafka, which are pinned for that reason.

Faust's consumer is replaced by a `Reader`. Partitions then start from their positions in Redis,
since Faust also acknowledges events that failed; and a fetch is one event, not one a record,
since an event costs more than scoring a post.
"""

import asyncio
import itertools
import logging
import time
from collections.abc import AsyncIterator
from functools import partial
from typing import Any

import faust
from faust.transport.drivers import aiokafka as driver
from faust.types import TP, ConsumerMessage

from moodwatch.config.cluster import Cluster
from moodwatch.streaming.cluster.reader import Reader


class _App(faust.App):  # type: ignore[misc]
    logger = logging.getLogger("faust")

    class BootStrategy(faust.App.BootStrategy):  # type: ignore[misc]
        enable_kafka_producer = False  # The agents send with kafka-python, and wait for Kafka.


def make_app(cluster: Cluster, reader: Reader, scratch: str) -> Any:
    """A Faust app, with no agents yet, whose events come from the reader."""
    app = _App(
        f"{cluster.prefix}moodwatch",
        datadir=scratch,
        value_serializer="raw",
        web_enabled=False,
        topic_allow_declare=False,
        topic_disable_leader=True,
        stream_wait_empty=False,
        broker_session_timeout=cluster.session_timeout_s,
        loop=asyncio.get_running_loop(),
    )
    app.transport = _transport(reader)(app.conf.broker, app, loop=app.loop)
    return app


def assignment_of(consumer: Any) -> object:
    """An object that each rebalance replaces."""
    subscription = consumer._subscription.subscription
    return subscription and subscription.assignment


def _transport(reader: Reader) -> type:
    """The class of a Faust transport whose events are the reader's fetches."""
    numbers = itertools.count()  # Faust drops an event whose offset is lower than the last.

    class Thread(driver.AIOKafkaConsumerThread):  # type: ignore[misc]
        logger = logging.getLogger("faust")

        def _create_consumer(self, loop: object) -> Any:
            return reader.connect(self.app.conf.id)

    class Consumer(driver.Consumer):  # type: ignore[misc]
        logger = logging.getLogger("faust")

        def _new_consumer_thread(self) -> Thread:
            return Thread(self, loop=self.loop, beacon=self.beacon)

        async def getmany(self, timeout: float) -> AsyncIterator[tuple[TP, ConsumerMessage]]:
            if not self.flow_active:
                await self.wait(self.can_resume_flow)
            generation = self.app.consumer_generation_id
            consumer = self._thread._ensure_consumer()
            assignment = partial(assignment_of, consumer)
            fetches = await self._thread.call_thread(reader.fetch, consumer, assignment)
            for (topic, partition), fetch in fetches.items():
                where = TP(topic, partition)
                fields = topic, partition, next(numbers), time.time(), 0, None, None, fetch, None
                yield where, ConsumerMessage(*fields, 0, 0, where, generation_id=generation)

        async def seek_to_committed(self) -> dict[TP, int]:
            return {}

        def verify_event_path(self, now: float, tp: TP) -> None:
            """Faust's warnings about commits do not apply."""

    return type("Transport", (driver.Transport,), {"Consumer": Consumer})
