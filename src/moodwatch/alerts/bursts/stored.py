"""Each topic's sums by the minute, in the store: one value for each day in UTC."""

from datetime import UTC, date, datetime

import numpy as np
import polars as pl

from moodwatch.alerts.bursts.series import DAY, MINUTE, Series
from moodwatch.index.coverage import Spans
from moodwatch.index.tally import UNIT
from moodwatch.storage.store import SUM_TYPE, Range, Store

# The order is a stored format. `minute` is its start and `last` its last post, in seconds since
# 1970. `weight` and `signed` are in whole millionths.
COLUMNS = ("minute", "last", "posts", "scored", "weight", "signed")


def day_range(topic: str, first: date = date.min, last: date = date.max) -> Range:
    """Where a topic's minutes of some days are."""
    return Range(f"minutes/{topic}", first.isoformat(), last.isoformat())


def read_minutes(store: Store, topic: str, first: date, last: date) -> pl.DataFrame:
    """The minutes that had a post, in order."""
    return decode(store.read(day_range(topic, first, last))[0])


def decode(days: dict[str, bytes]) -> pl.DataFrame:
    """Stored days as one table."""
    rows = np.frombuffer(b"".join(days.values()), SUM_TYPE).reshape(-1, len(COLUMNS))
    return pl.from_numpy(rows, COLUMNS, orient="row")


def encode(minutes: pl.DataFrame) -> dict[str, bytes]:
    """The reverse of `decode`."""
    rows = minutes.select(COLUMNS).to_numpy(order="c").astype(SUM_TYPE)
    days, firsts = np.unique(rows[:, 0] // DAY * DAY, return_index=True)
    return {
        datetime.fromtimestamp(day, UTC).date().isoformat(): own.tobytes()
        for day, own in zip(days.tolist(), np.split(rows, firsts)[1:], strict=True)
    }


def as_series(minutes: pl.DataFrame, covered: Spans, zone: str) -> Series:
    """Minutes as a series whose count is the volume and whose level is the mood."""
    starts, posts, weight, signed = (
        minutes[name].to_numpy() for name in ("minute", "posts", "weight", "signed")
    )
    return Series(starts, MINUTE, posts * 1.0, weight / UNIT, 100 * signed / UNIT, covered, zone)
