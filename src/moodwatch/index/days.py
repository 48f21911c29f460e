"""Local days: the calendar of event time in the configured zone."""

from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl

from moodwatch.errors import MoodwatchError

DAY = timedelta(days=1)
QUARTER_HOUR = 900  # In seconds. In every time zone, hours begin on a quarter hour of UTC.


def with_local_time(posts: pl.DataFrame, zone: str) -> pl.DataFrame:
    """Add the local `day` and `hour` of each post's `time`."""
    # Zone arithmetic is slow, so do it once for each quarter hour.
    quarters = posts["time"].dt.epoch("s").to_numpy() // QUARTER_HOUR
    distinct, places = np.unique(quarters, return_inverse=True)
    starts = pl.Series(distinct * QUARTER_HOUR * 10**6).cast(pl.Datetime("us", "UTC"))
    local = starts.dt.convert_time_zone(zone)
    return posts.with_columns(
        day=local.dt.date().gather(places), hour=local.dt.hour().gather(places)
    )


def day_of(seconds: float, zone: str) -> date:
    """The day that one moment, in seconds since 1970, falls on."""
    return datetime.fromtimestamp(seconds, ZoneInfo(zone)).date()


def start_of(day: date, zone: str) -> datetime:
    """The first moment of a day, in UTC."""
    return datetime.combine(day, time(), ZoneInfo(zone)).astimezone(UTC)


def days_from(first: date, last: date) -> list[date]:
    """Every day from the first to the last."""
    return [first + DAY * step for step in range((last - first).days + 1)]


def check_order(first: date | None, last: date | None) -> None:
    """Refuse a period that ends before it begins. Either end may be open."""
    if first and last and first > last:
        raise MoodwatchError("the first day is after the last")
