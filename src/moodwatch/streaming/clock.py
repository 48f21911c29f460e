"""How far a live source has come, which is what closes days in every runner.

A feed states its own watermark. A folder, a pipe or another program only hands over rows: while
they flow, it has reached the newest, and when they pause, its time goes on with the wall clock.
"""

import numpy as np
import polars as pl
from msgspec.structs import replace

from moodwatch.index.coverage import DAY_S
from moodwatch.storage.records import Records
from moodwatch.storage.sources import SOURCES, Source
from moodwatch.storage.store import Change, Store

PAUSE_S = 3.0
REPLAY_PAUSE_S = 10.0
_STEP_S = 5  # An idle clock moves in steps, each of which is a write.
_STRAGGLERS = 0.1  # This share of a batch may be late without holding days open.
# By name: when a feed was first started, if it began by replaying what came before.
REPLAYED_UNTIL = Records("sources/replayed", float)


def replayed_until(store: Store) -> float:
    """What happened before this time came as a feed's history, and is no news. 0 if none did."""
    return max(REPLAYED_UNTIL.all(store).values(), default=0)


def clock_key(name: str) -> str:
    """Where a source's clock is among `SOURCES`."""
    return f"clock-{name}"


def resumed(store: Store, name: str) -> Source:
    """A source's clock, running again from where it stopped."""
    stopped = SOURCES.get(store, clock_key(name)) or Source(name, live=True)
    return replace(stopped, finished=False, pending_from=None)


def after_rows(clock: Source, times: pl.Series, now: float) -> Source:
    """The clock of a source of rows, given the times of those that have just arrived, if any."""
    if times.is_empty():
        return _idle(clock, now)
    seconds = np.minimum(times.dt.epoch("s").to_numpy(), now)
    newest = max(clock.newest, float(seconds.max()))
    return replace(
        clock,
        watermark=max(clock.watermark, newest),
        pending_from=float(np.quantile(seconds, _STRAGGLERS, method="lower")),
        newest=newest,
        arrived=now,
    )


def _idle(clock: Source, now: float) -> Source:
    is_replay, idle_s = clock.arrived - clock.newest > DAY_S, now - clock.arrived
    if not clock.arrived or idle_s < (REPLAY_PAUSE_S if is_replay else PAUSE_S):
        return clock
    reached = max(clock.watermark, clock.newest + idle_s // _STEP_S * _STEP_S)
    # Old posts say nothing of the present, so their last day is over like any file's.
    return replace(clock, watermark=0 if is_replay else reached, pending_from=None)


def stop_all(store: Store) -> None:
    """Mark every live source as stopped. For the one process that may collect into a store."""
    change = Change()
    for key, source in SOURCES.all(store).items():
        if source.live and not source.finished:
            SOURCES.put(change, key, replace(source, finished=True))
    store.apply(change)
