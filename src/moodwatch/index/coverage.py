"""When a source was collecting, as spans of time. It tells a missing day from a quiet one."""

from collections import Counter
from collections.abc import Iterable

import numpy as np
import polars as pl
from numpy.typing import NDArray

from moodwatch.index.days import QUARTER_HOUR

# Rows of start and end, in seconds since 1970, sorted and apart.
Spans = NDArray[np.int64]
NO_SPANS: Spans = np.empty((0, 2), np.int64)
DAY_S = 86_400


def in_order(*moments: NDArray[np.int64]) -> NDArray[np.int64]:
    """The distinct values of some arrays, sorted. `np.unique` is slower on many."""
    ordered = np.sort(np.concatenate(moments, axis=None))
    return ordered[np.diff(ordered, prepend=ordered[:1] - 1) > 0]


def merge(spans: Spans) -> Spans:
    """Any spans, with those that touch joined."""
    if not len(spans):
        return NO_SPANS
    starts, ends = spans[np.argsort(spans[:, 0], kind="stable")].T
    ends = np.maximum.accumulate(ends)
    apart = starts[1:] > ends[:-1]
    return np.column_stack([starts[np.r_[True, apart]], ends[np.r_[apart, True]]])


def union(parts: Iterable[Spans]) -> Spans:
    """The time that is in any of them."""
    return merge(np.concatenate([NO_SPANS, *parts]))


def rows_by_day(times: pl.Series) -> Counter[int]:
    """How many of the times are on each day in UTC, numbered from 1970."""
    days, counts = np.unique(times.drop_nulls().dt.epoch("d").to_numpy(), return_counts=True)
    return Counter(dict(zip(days.tolist(), counts.tolist(), strict=True)))


def spans_around(times: pl.Series) -> Spans:
    """The quarter hours in which something happened."""
    microseconds = times.drop_nulls().to_physical().to_numpy()
    starts = in_order(microseconds // (QUARTER_HOUR * 10**6)) * QUARTER_HOUR
    return merge(np.column_stack([starts, starts + QUARTER_HOUR]))


def without(spans: Spans, removed: Spans) -> Spans:
    """The time in some spans that is not in others."""
    moments = in_order(spans, removed)

    def holds(some: Spans) -> NDArray[np.bool_]:
        return np.asarray(np.searchsorted(some.ravel(), moments[:-1], side="right") % 2 == 1)

    return merge(np.column_stack([moments[:-1], moments[1:]])[holds(spans) & ~holds(removed)])


def seconds_until(spans: Spans, moments: NDArray[np.int64]) -> NDArray[np.float64]:
    """How much of the time before each moment is covered."""
    if not len(spans):
        return np.zeros(moments.shape)
    after = np.cumsum(spans[:, 1] - spans[:, 0])
    so_far = np.column_stack([np.r_[0, after[:-1]], after]).ravel()
    return np.asarray(np.interp(moments, spans.ravel(), so_far))


def seconds_between(spans: Spans, edges: NDArray[np.int64]) -> NDArray[np.int64]:
    """How much of the time between each two neighbouring edges is covered."""
    return np.array(np.diff(seconds_until(spans, edges)).round(), np.int64)
