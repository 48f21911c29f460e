"""Whether each day was collected in full, in part, or not at all."""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

import numpy as np
import polars as pl

from moodwatch.index.coverage import NO_SPANS, Spans, seconds_between

FULL_SHARE = 0.95  # A day that lost less than the rest counts as whole.


class Coverage(NamedTuple):
    """What the sources say of one topic's collection."""

    spans: Spans  # The time that they vouch for.
    connected: Spans = NO_SPANS  # The part of it in which a feed was connected.
    seen: Spans = NO_SPANS  # When there were rows, and the topic's were kept.
    left_out: Spans = NO_SPANS  # When there were rows, and some of the topic's were not kept.


def calendar(days: Sequence[date], edges: np.ndarray, coverage: Coverage) -> pl.DataFrame:
    """Each day's `collection` (full, partial or missing), and the `hours` that a feed was on.

    `edges` are the seconds since 1970 at which the days begin, and then the end of the last.
    """
    vouched, connected, seen, left_out = (seconds_between(spans, edges) for spans in coverage)
    enough = FULL_SHARE * np.diff(edges)
    is_full = (connected >= enough) | ((vouched >= enough) & (left_out == 0))
    has_some = (connected > 0) | (seen > 0)
    collection = np.select([is_full, has_some], ["full", "partial"], "missing")
    has_hours = (connected > 0) | (collection == "missing")
    return pl.DataFrame(
        {"day": days, "collection": collection.tolist(), "hours": connected / 3600},
        {"day": pl.Date, "collection": pl.String, "hours": pl.Float64},
    ).with_columns(pl.when(pl.Series(has_hours)).then("hours"))
