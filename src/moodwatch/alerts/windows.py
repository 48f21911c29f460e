"""Stretches of time to explain, and the ordinary ones to compare them with."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl

from moodwatch.alerts.detector import deviance_residual
from moodwatch.errors import MoodwatchError
from moodwatch.index.days import DAY, day_of, days_from, start_of

_INSTANT = timedelta(microseconds=1)
_LEAST_DISPERSION = 0.04  # From day to day, a count varies by at least a fifth...
_LEAST_DRIFT = 0.05  # ...and a level by this share of the spread of its posts.


@dataclass(frozen=True)
class Window:
    """From `start` up to, but not including, `end`. Both are in UTC."""

    start: datetime
    end: datetime
    zone: str

    @staticmethod
    def between(start: date, end: date, zone: str) -> "Window":
        """A time with no zone is a local one. A date stands for the whole of its day."""

        def moment(given: date, later: timedelta) -> datetime:
            if not date(1970, 1, 1) <= date(given.year, given.month, given.day) < date(2200, 1, 1):
                raise MoodwatchError(f"{given} is outside the days collected")
            if not isinstance(given, datetime):
                return start_of(given + later, zone)
            return given.replace(tzinfo=given.tzinfo or ZoneInfo(zone)).astimezone(UTC)

        window = Window(moment(start, timedelta()), moment(end, DAY), zone)
        if window.end <= window.start:
            raise MoodwatchError("the window must end after it starts")
        return window

    @property
    def days(self) -> list[date]:
        """The local days that it touches."""
        first, last = self.start, self.end - _INSTANT
        return days_from(day_of(first.timestamp(), self.zone), day_of(last.timestamp(), self.zone))

    @property
    def length(self) -> timedelta:
        """The time that passes in it."""
        return self.end - self.start

    @property
    def is_day(self) -> bool:
        """Whether it is exactly one local day."""
        day = self.days[0]
        return self == Window.between(day, day, self.zone)

    @property
    def holds(self) -> pl.Expr:
        """Whether a post's `time` is in it."""
        return pl.col("time").is_between(self.start, self.end, "left")

    def local(self) -> tuple[datetime, datetime]:
        """Its start and end by the local clock."""
        zone = ZoneInfo(self.zone)
        return self.start.astimezone(zone), self.end.astimezone(zone)

    def days_earlier(self, count: int) -> "Window":
        """The same hours of the clock on an earlier day."""
        start, end = ((moment - DAY * count).astimezone(UTC) for moment in self.local())
        return Window(start, end, self.zone)


def usual_windows(window: Window, ordinary: Collection[date]) -> list[Window]:
    """Earlier windows on `ordinary` days, the latest first: the same hours or, for a window that
    is longer than a day, whole days.
    """
    first = window.days[0]
    earlier = sorted((day for day in ordinary if day < first), reverse=True)
    if window.length > DAY and not window.is_day:
        return [Window.between(day, day, window.zone) for day in earlier]
    shifted = (window.days_earlier((first - day).days) for day in earlier)
    return [one for one in shifted if one.length and all(day in ordinary for day in one.days)]


def window_forecast(
    posts: pl.DataFrame, usual: Sequence[pl.DataFrame], scale: float, *, is_count: bool
) -> tuple[float, float] | None:
    """What the `usual` windows lead one to expect of some posts, and their score.

    The window is `scale` times as long as a usual one. Posts have a `value` and a `weight`.
    """
    if is_count:
        counts = np.array([part.height for part in usual], float)
        if not len(counts):
            return None
        typical = max(float(np.median(counts)), 0.5 / len(counts))
        spread = _robust_variance(counts) / typical**2 - 1 / typical
        dispersion = max(spread, _LEAST_DISPERSION) + 1 / (typical * len(counts))
        numbers = np.array([[posts.height], [scale * typical], [dispersion]])
        return scale * typical, float(deviance_residual(*numbers)[0])
    parts = [part for part in usual if part["weight"].sum()]
    if not parts or not posts["weight"].sum():
        return None
    pooled = pl.concat(parts)
    expected, pooled_size = _level(pooled)
    deviations = pl.col("value") - expected * pl.col("weight")
    spread = pooled.select(deviations.pow(2).sum() / pl.col("weight").pow(2).sum()).item()
    levels, sizes = np.array([_level(part) for part in parts]).T
    drift = _robust_variance(levels) - np.median(spread / sizes)
    observed, size = _level(posts)
    variance = spread * (1 / size + 1 / pooled_size) + max(drift, _LEAST_DRIFT**2 * spread)
    return expected, (observed - expected) / max(float(np.sqrt(variance)), 1e-9)


def _robust_variance(values: np.ndarray) -> float:
    """From the median absolute deviation, so that one earlier event does not widen it."""
    return float((1.4826 * np.median(np.abs(values - np.median(values)))) ** 2)


def _level(posts: pl.DataFrame) -> tuple[float, float]:
    """The weighted mean of some posts, and their effective number."""
    weight = pl.col("weight")
    level, size = posts.select(
        pl.col("value").sum() / weight.sum(), weight.sum().pow(2) / weight.pow(2).sum()
    ).row(0)
    return level, size
