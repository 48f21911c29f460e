"""When a source was collecting, as spans of time. It tells a missing day from a quiet one."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from moodwatch.index.days import QUARTER_HOUR

# Rows of start and end, in seconds since 1970, sorted and apart.
Spans = NDArray[np.int64]
NO_SPANS: Spans = np.empty((0, 2), np.int64)


def merge(spans: Spans) -> Spans:
    """Any spans, with those that touch joined."""
    if not len(spans):
        return NO_SPANS
    starts, ends = spans[np.argsort(spans[:, 0], kind="stable")].T
    ends = np.maximum.accumulate(ends)
    apart = starts[1:] > ends[:-1]
    return np.column_stack([starts[np.r_[True, apart]], ends[np.r_[apart, True]]])


def spans_around(times: pl.Series) -> Spans:
    """The quarter hours in which something happened."""
    microseconds = times.drop_nulls().to_physical().to_numpy()
    starts = np.unique(microseconds // (QUARTER_HOUR * 10**6)) * QUARTER_HOUR
    return merge(np.column_stack([starts, starts + QUARTER_HOUR]))


def seconds_between(spans: Spans, edges: NDArray[np.int64]) -> NDArray[np.int64]:
    """How much of the time between each two neighbouring edges is covered."""
    if not len(spans):
        return np.zeros(len(edges) - 1, np.int64)
    after = np.cumsum(spans[:, 1] - spans[:, 0])
    before = np.r_[0, after[:-1]]
    so_far = np.interp(edges, spans.ravel(), np.column_stack([before, after]).ravel())
    return np.array(np.diff(so_far).round(), np.int64)
