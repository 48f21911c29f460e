"""A series of short steps, and sums over the windows that end with each."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from moodwatch.index.coverage import Spans, seconds_between

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]

MINUTE, HOUR, DAY = 60, 3600, 86_400


@dataclass(frozen=True)
class Series:
    """Steps in order of time. Those with nothing in them may be left out. Times are in seconds.

    A count is the sum of `counts`. A level is the sum of `signed` over the sum of `weights`.
    """

    starts: Ints
    step: int
    counts: Floats
    weights: Floats
    signed: Floats
    covered: Spans  # When it was collected. Outside this, a missing step is not a zero.
    zone: str

    @cached_property
    def ends(self) -> Ints:
        return self.starts + self.step

    @cached_property
    def edges(self) -> Ints:
        """The bounds of the hours that it spans, from a midnight in UTC."""
        first = min([self.starts[0], *self.covered[:1, 0]])
        return np.arange(first // DAY * DAY, self.ends[-1] + HOUR, HOUR)

    @cached_property
    def hours(self) -> Ints:
        """The hour that each step starts in."""
        return (self.starts - int(self.edges[0])) // HOUR

    @cached_property
    def hours_covered(self) -> Floats:
        """The share of each hour that was collected."""
        return seconds_between(self.covered, self.edges) / HOUR

    def by_hour(self, values: Floats) -> Floats:
        """The sum of some values of the steps in each hour."""
        return np.bincount(self.hours, values, len(self.edges) - 1).astype(np.float64)

    def firsts(self, length: int) -> Ints:
        """For the window of this length that ends with each step, its first step."""
        return np.searchsorted(self.starts, self.ends - max(length, self.step))

    def days_ago(self, hourly: Floats, days: range) -> Floats:
        """For each hour, a row of the values at its local time some days before, or NaN."""
        places = np.arange(len(hourly))[:, None] - 24 * np.array(days)
        places += self._offsets[:, None] - self._offsets[places.clip(0)]
        return np.where(places >= 0, hourly[places.clip(0, len(hourly) - 1)], np.nan)

    @cached_property
    def _offsets(self) -> Ints:
        """The whole hours by which summer time has moved the clock in each hour."""
        noons = pl.Series(self.edges[::24] + DAY // 2) * 1000
        local = noons.cast(pl.Datetime("ms", "UTC")).dt.convert_time_zone(self.zone)
        return local.dt.dst_offset().dt.total_hours().to_numpy().repeat(24)[: len(self.edges) - 1]


def window_sums(values: Floats, firsts: Ints) -> Floats:
    """The sum from each step's `firsts` to itself."""
    so_far = np.concatenate([[0], values.cumsum()])
    return np.asarray(so_far[1:] - so_far.take(firsts))


def before(hourly: Floats, hours: int, skip: int = 0) -> Floats:
    """For each hour, the sum over some hours before it, without the last few. NaN adds nothing."""
    so_far = sums_before(hourly, lead=hours + skip)
    return so_far[hours : hours + len(hourly)] - so_far[: len(hourly)]


def sums_before(values: Floats, lead: int = 0) -> Floats:
    """The sum before each value and after the last, following `lead` zeros. NaN adds nothing."""
    so_far = np.zeros(lead + len(values) + 1)
    known_or_zero(values).cumsum(out=so_far[lead + 1 :])
    return so_far


def known_or_zero(values: Floats) -> Floats:
    """`np.nan_to_num`, which is slow on short arrays."""
    return np.where(np.isnan(values), 0.0, values)
