"""Turning a source that blocks into a steady beat of deliveries."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from queue import Empty, Full, Queue
from threading import Event, Thread

import numpy as np

from moodwatch.index.coverage import NO_SPANS, merge
from moodwatch.sources.feed import Delivery
from moodwatch.sources.rows import NO_ROWS, Rows

BEAT_S = 0.9
# A cluster's workers gather batches themselves, so rows are handed to it sooner.
PROMPT_S = 0.1
_ENOUGH_ROWS = 20_000
_WAITING = 8  # Deliveries. Beyond this the source is held back, so memory stays flat.


def pump(
    produce: Callable[[Event], Iterator[Delivery]], cursor: str, stop: Event, is_prompt: bool
) -> Iterator[Delivery]:
    """Run `produce` on a thread until the event that it is given is set, and gather its output."""
    queue: Queue[Delivery | Exception | None] = Queue(_WAITING)
    over = Event()
    Thread(target=_fill, args=(produce, queue, over), daemon=True).start()
    held = [Delivery(NO_ROWS, NO_SPANS, 0, cursor)]
    count, last_line, deadline = 0, 0, time.monotonic() + BEAT_S

    def gathered() -> Delivery:
        nonlocal count, deadline
        joined = _join(held)
        held[:] = [Delivery(NO_ROWS, NO_SPANS, joined.watermark, joined.cursor)]
        count, deadline = 0, time.monotonic() + BEAT_S
        return joined

    try:
        while True:
            if stop.is_set():
                over.set()
            try:
                item = queue.get(timeout=min(0.1, max(0, deadline - time.monotonic())))
            except Empty:
                if over.is_set():
                    break
            else:
                if item is None:
                    break
                if isinstance(item, Exception):
                    yield gathered()
                    raise item
                if len(item.rows):
                    lines = item.rows.table["line"]
                    if count and lines[0] <= last_line:  # The lines are numbered anew.
                        yield gathered()
                    count, last_line = count + len(lines), lines[-1]
                    if is_prompt:
                        deadline = min(deadline, time.monotonic() + PROMPT_S)
                held.append(item)
            if count >= _ENOUGH_ROWS or time.monotonic() >= deadline:
                yield gathered()
        yield gathered()
    finally:
        over.set()


def _fill(
    produce: Callable[[Event], Iterator[Delivery]],
    queue: "Queue[Delivery | Exception | None]",
    over: Event,
) -> None:
    def put(item: Delivery | Exception | None) -> bool:
        while True:
            with suppress(Full):
                queue.put(item, timeout=1)
                return not over.is_set()
            if over.is_set():
                return False

    try:
        all(map(put, produce(over)))
        put(None)
    except Exception as error:
        put(error)


def _join(parts: Sequence[Delivery]) -> Delivery:
    return Delivery(
        Rows.join([part.rows for part in parts]),
        merge(np.concatenate([part.covered for part in parts])),
        max(part.watermark for part in parts),
        parts[-1].cursor,
    )
