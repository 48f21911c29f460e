"""Whether each day was collected in full, in part, or not at all."""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from moodwatch.index.coverage import NO_SPANS, Spans, merge, seconds_between
from moodwatch.index.days import DAY, start_of

_FULL_SHARE = 0.95  # A live day that lost less than this counts as whole.
_LONG_SILENCE_S = 4 * 3600
_BUSY_SHARE = 0.75
_FEWEST_DAYS = 8  # To know at what hours the files usually have rows.


class Collected(NamedTuple):
    """One source's coverage."""

    spans: Spans
    live: bool
    covers_topic: bool  # Whether it kept all of the topic's posts.


def calendar(days: Sequence[date], sources: Sequence[Collected], zone: str) -> pl.DataFrame:
    """For consecutive days, the `collection` (full, partial or missing) and live `hours`.

    A file vouches for any day on which it has a row; a feed only for the time it was connected.
    """
    edges = _edges(days, zone)

    def seconds(*, live: bool, covers_topic: bool) -> NDArray[np.int64]:
        chosen = [it.spans for it in sources if (it.live, it.covers_topic) == (live, covers_topic)]
        return seconds_between(merge(np.concatenate([NO_SPANS, *chosen])), edges)

    in_files = seconds(live=False, covers_topic=True) > 0
    left_out = seconds(live=False, covers_topic=False) > 0
    connected = seconds(live=True, covers_topic=True)
    from_files = merge(np.concatenate([NO_SPANS, *(it.spans for it in sources if not it.live)]))
    is_full = (in_files & ~left_out & ~_cut_short(from_files, edges)) | (
        connected >= _FULL_SHARE * np.diff(edges)
    )
    collection = np.select([is_full, in_files | (connected > 0)], ["full", "partial"], "missing")
    return pl.DataFrame(
        {"day": days, "collection": collection.tolist(), "hours": connected / 3600},
        {"day": pl.Date, "collection": pl.String, "hours": pl.Float64},
    ).with_columns(pl.when(pl.Series((connected > 0) | ~in_files)).then("hours"))


def was_connected(sources: Sequence[Collected], start: float, end: float) -> bool:
    """Whether a feed was collecting the topic for nearly all of a stretch of time."""
    spans = [it.spans for it in sources if it.live and it.covers_topic]
    seconds = seconds_between(merge(np.concatenate([NO_SPANS, *spans])), np.array([start, end]))
    return bool(seconds[0] >= _FULL_SHARE * (end - start))


def fragments(days: Sequence[date], sources: Sequence[Collected], zone: str) -> list[date]:
    """The first and last day, if collection begins after or ends before most of a usual day's
    rows: a download that was cut at another zone's midnight, say. Their volume says nothing.
    """
    if len(days) < _FEWEST_DAYS:
        return []
    spans, edges = merge(np.concatenate([it.spans for it in sources])), _edges(days, zone)
    between = edges[1:-1]

    def share_before(offset: int) -> float:
        cuts = np.minimum(between[:-1] + offset, between[1:])
        parts = seconds_between(spans, np.sort(np.r_[between, cuts]))
        return float(parts[::2].sum() / max(parts.sum(), 1))

    begins_late = share_before(spans[0, 0] - edges[0]) > 0.5
    ends_early = share_before(spans[-1, 1] - edges[-2]) < 0.5
    return [days[0]] * begins_late + [days[-1]] * ends_early


def _edges(days: Sequence[date], zone: str) -> NDArray[np.int64]:
    bounds = [*days, days[-1] + DAY] if days else [date.fromordinal(2)]
    return np.array([start_of(day, zone).timestamp() for day in bounds], np.int64)


def _cut_short(spans: Spans, edges: NDArray[np.int64]) -> NDArray[np.bool_]:
    """The days on which files that usually have rows at all hours fall silent for a long time,
    and are as busy as ever for the rest: the first and last days of a download, and its holes.
    """
    covered = seconds_between(spans, edges)
    if not covered.any():
        return np.zeros(len(covered), np.bool_)
    moments = np.unique(np.r_[spans.ravel().clip(edges[0], edges[-1]), edges])
    silences = np.diff(moments) - seconds_between(spans, moments)
    longest = np.maximum.reduceat(silences, np.searchsorted(moments, edges[:-1]))
    is_long = longest >= _LONG_SILENCE_S + 3 * np.median(longest[covered > 0])
    return np.array(is_long & (covered >= _BUSY_SHARE * (np.diff(edges) - longest)))
