"""From a stream of fetches to batches that are worked on beside the event loop."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Callable, Sequence
from concurrent.futures import Future
from functools import partial
from threading import Event, Thread
from typing import TypeAlias, TypeVar

from moodwatch.streaming.cluster.context import Retry
from moodwatch.streaming.cluster.positions import Fetch

Result = TypeVar("Result")
# Processes fetches, and returns the partitions that must be fetched again.
Work: TypeAlias = Callable[[Sequence[Fetch]], set[int]]


class Inbox:
    """Gathers all that has arrived, from any partition, because a batch has a fixed cost.

    It waits `linger_s` for the rest of a burst. What is left in it is still in Kafka.
    """

    def __init__(self, stop: Event, linger_s: float = 0, batch_bytes: int = 1 << 20) -> None:
        self._linger_s, self._batch_bytes = linger_s, batch_bytes
        self._fetches = deque[Fetch]()
        self._arrived = asyncio.Event()
        self.retry = Retry(stop)
        self.gaps: set[int] = set()  # For the consumer to take.

    @property
    def is_full(self) -> bool:
        """Whether to leave further records in Kafka for now. Any thread may ask."""
        return sum(fetch.size for fetch in self._fetches.copy()) >= self._batch_bytes

    def put(self, fetch: Fetch) -> None:
        """Take a fetch, without waiting."""
        self._fetches.append(fetch)
        self._arrived.set()

    async def batches(self) -> AsyncIterator[list[Fetch]]:
        """Each batch, as soon as the one before is done."""
        while True:
            if not self._fetches:
                self._arrived.clear()
                await self._arrived.wait()
            if not self.is_full:
                await asyncio.sleep(self._linger_s)
            batch, size = [], 0
            while self._fetches and size < self._batch_bytes:
                batch.append(self._fetches.popleft())
                size += batch[-1].size
            yield batch

    async def process(self, work: Work, batch: Sequence[Fetch]) -> None:
        """Do the work on a thread, again and again while a server is down."""
        self.gaps.update(await in_thread(partial(self.retry, partial(work, batch))))


def in_thread(work: Callable[[], Result]) -> "asyncio.Future[Result]":
    """Unlike asyncio's own threads, this one cannot keep a process that is told to stop alive."""
    outcome = Future[Result]()

    def run() -> None:
        if outcome.set_running_or_notify_cancel():
            try:
                outcome.set_result(work())
            except BaseException as error:
                outcome.set_exception(error)

    Thread(target=run, daemon=True).start()
    return asyncio.wrap_future(outcome)
