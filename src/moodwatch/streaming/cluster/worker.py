"""A worker: runs a Faust app until it is told to stop, and knows whether it is working."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from tempfile import TemporaryDirectory
from threading import Event
from typing import Any

from moodwatch.errors import MoodwatchError
from moodwatch.streaming.cluster import faust_driver
from moodwatch.streaming.cluster.broker import JOBS, POSTS, SCORED, Sender, find_topics
from moodwatch.streaming.cluster.context import Context, Retry, StoppedError
from moodwatch.streaming.cluster.inbox import Inbox, Work, in_thread
from moodwatch.streaming.cluster.positions import Fetch
from moodwatch.streaming.cluster.reader import Reader

_STOP_WAIT_S = 4
TOPICS_CHECKED_EVERY_S = 10
log = logging.getLogger(__name__)


class TopicsChangedError(MoodwatchError):
    """A Kafka topic has been deleted, so the positions that a worker follows are another's."""


class Worker:
    """Work is done on threads, so neither a job nor a server that is down blocks the event loop."""

    def __init__(self, context: Context) -> None:
        self.context, self._over = context, Event()
        # The lingering is most of a post's latency. Redis answers no one else during a commit.
        self._inboxes = {
            POSTS: [Inbox(self._over, linger_s=0.15, batch_bytes=12 << 20)],
            SCORED: [Inbox(self._over, linger_s=0.05, batch_bytes=6 << 20)],
            JOBS: [Inbox(self._over) for _ in range(context.topics[JOBS].partitions)],
        }
        self._leading = Retry(self._over)
        self._assigned: set[tuple[str, int]] | None = None  # None during a rebalance.
        self._failure: BaseException | None = None
        self._resources = ExitStack()

    def not_ready(self) -> str | None:
        """Why it is not working now, if it is not."""
        if self._assigned is None:
            return "joining the consumer group"
        retries = [self._leading, *(self._inboxes[topic][0].retry for topic in (POSTS, SCORED))]
        return next(filter(None, (retry.trouble for retry in retries)), None)

    def run(self, add_agents: Callable[[Any, "Worker"], None], stop: Event) -> None:
        """Work until told to stop. An unforeseen error is raised, and has passed no record."""
        with self._resources, TemporaryDirectory() as scratch:
            try:
                asyncio.run(self._serve(add_agents, scratch, stop))
            finally:
                self._over.set()
                deadline = time.monotonic() + _STOP_WAIT_S
                retries = (inbox.retry for own in self._inboxes.values() for inbox in own)
                for retry in (self._leading, *retries):
                    # A job that takes longer is run again by another worker.
                    if retry.busy.acquire(timeout=max(0, deadline - time.monotonic())):
                        retry.busy.release()
        if self._failure:
            raise self._failure

    def new_sender(self) -> Sender:
        """A producer for one agent, which is closed when the worker ends."""
        return self._resources.enter_context(closing(Sender(self.context.workspace.config.cluster)))

    async def consume(self, topic: str, stream: AsyncIterator[Fetch], work: Work) -> None:
        """Do some work on a topic's fetches, in batches. Each partition of `jobs` has its own."""

        async def serve(inbox: Inbox) -> None:
            with self._ending_on_failure():
                async for batch in inbox.batches():
                    await inbox.process(work, batch)

        async with asyncio.TaskGroup() as tasks:
            for inbox in self._inboxes[topic]:
                tasks.create_task(serve(inbox))
            async for fetch in stream:
                self._inbox_of(topic, fetch.partition).put(fetch)

    async def if_leader(self, work: Callable[[], None]) -> None:
        """Do some work if this is the leader, which is whoever holds partition 0 of `jobs`."""

        def lead() -> None:
            if (self.context.topics[JOBS].name, 0) in (self._assigned or ()):
                work()

        with self._ending_on_failure():
            await in_thread(partial(self._leading, lead))

    @contextmanager
    def _ending_on_failure(self) -> Iterator[None]:
        """Faust would start a failed agent again, without the records that it had taken."""
        try:
            yield
        except StoppedError:
            return
        except asyncio.CancelledError:
            raise
        except BaseException as failure:
            self._failure = self._failure or failure
            self._over.set()

    def _inbox_of(self, topic: str, partition: int) -> Inbox:
        own = self._inboxes[topic]
        return own[partition % len(own)]

    async def _serve(
        self, add_agents: Callable[[Any, "Worker"], None], scratch: str, stop: Event
    ) -> None:
        cluster = self.context.workspace.config.cluster
        app = faust_driver.make_app(cluster, Reader(self.context, self._inbox_of), scratch)
        app.on_partitions_revoked.connect(self._leave)
        app.on_partitions_assigned.connect(self._join)
        add_agents(app, self)
        starting, checking = map(asyncio.create_task, (app.start(), self._check_topics()))
        while not (stop.is_set() or self._over.is_set() or app.should_stop or app.crashed):
            if starting.done():
                starting.result()
            await asyncio.sleep(0.1)
        crash = app.crash_reason
        self._over.set()
        starting.cancel()
        checking.cancel()
        with suppress(TimeoutError):  # Leaving the group hands the partitions over at once.
            await asyncio.wait_for(app.stop(), _STOP_WAIT_S)
        if crash and not self._failure:
            raise MoodwatchError(f"the Kafka consumer has failed: {crash!r}") from crash

    async def _check_topics(self) -> None:
        cluster = self.context.workspace.config.cluster
        with self._ending_on_failure():
            while True:
                await asyncio.sleep(TOPICS_CHECKED_EVERY_S)
                found = self.context.topics
                with suppress(MoodwatchError):  # The agents report a broker that is down.
                    found = await in_thread(partial(find_topics, cluster))
                for name, topic in self.context.topics.items():
                    if name not in found or found[name].id != topic.id:
                        raise TopicsChangedError(f"the topic {topic.name} has been deleted")

    async def _leave(self, *_: object, **__: object) -> None:
        self._assigned = None

    async def _join(self, _: object, assigned: set[tuple[str, int]], **__: object) -> None:
        self._assigned = set(assigned)
        log.info("Working on %d partitions.", len(assigned))
