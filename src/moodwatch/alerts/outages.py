"""Gaps in collection. They go to the operator, and never pass for a change of mood."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import date
from itertools import groupby

import numpy as np
import polars as pl

from moodwatch.alerts.attribution import COLLECTION
from moodwatch.index.calendar import calendar
from moodwatch.index.coverage import Spans, merge
from moodwatch.index.days import day_of, days_from
from moodwatch.storage import sources
from moodwatch.storage.alerts import Alert
from moodwatch.storage.records import Records
from moodwatch.storage.store import Change, Store
from moodwatch.streaming.figures import Figures

FILES = "files"
# By feed: the end of its coverage, and when that was first seen.
_REACHED = Records("alerts/reached", tuple[int, float])
_BUSY_POSTS = 20  # With fewer posts on a usual day, an empty one may just be quiet.


def feed_outages(
    store: Store, change: Change, zone: str, longest_silence_s: float, now: float
) -> Iterator[Alert]:
    """Each long gap in each feed, with its length in minutes as `observed`.

    A feed that is behind the clock but moving is catching up, not silent. `change` notes how far
    each has come, for the next call.
    """
    feeds: dict[str, list[Spans]] = defaultdict(list)
    running: set[str] = set()
    for source, spans in sources.coverage(store):
        if source.live:
            feeds[source.name].append(spans)
            running |= set() if source.finished else {source.name}
    for name, parts in feeds.items():
        spans = merge(np.concatenate(parts))
        gaps = list(zip(spans[:-1, 1].tolist(), spans[1:, 0].tolist(), strict=True))
        if name in running and len(spans):
            end = int(spans[-1, 1])
            reached, moved = _REACHED.get(store, name) or (None, now)
            if reached != end:
                _REACHED.put(change, name, (end, now))
            elif now - moved >= longest_silence_s:
                gaps.append((end, now))
        for start, until in gaps:
            if until - start >= longest_silence_s:
                days = tuple(days_from(day_of(start, zone), day_of(until - 1, zone)))
                yield _outage(
                    name, days, start, (until - start) // 60, ongoing=start == spans[-1, 1]
                )


def file_outages(figures: Figures, posts_by_day: dict[date, int]) -> Iterator[Alert]:
    """The runs of days that files leave out, wholly or in part, between two whole days."""
    collected = figures.collected()
    if any(it.live for it in collected) or np.median([0, *posts_by_day.values()]) < _BUSY_POSTS:
        return
    table = calendar(figures.days, collected, figures.definitions.timezone)
    rows = table.select("day", pl.col("collection") == "full").rows()
    runs = [(whole, [day for day, _ in run]) for whole, run in groupby(rows, lambda row: row[1])]
    for whole, days in runs[1:-1]:
        if not whole:
            yield _outage(FILES, tuple(days))


def _outage(
    feed: str,
    days: tuple[date, ...],
    since: int | None = None,
    minutes: float | None = None,
    *,
    ongoing: bool = False,
) -> Alert:
    return Alert(
        topic=None,
        region=feed,
        measure="collection",
        days=days,
        peak=days[0],
        since=since,
        state="provisional" if ongoing else "confirmed",
        observed=minutes,
        reading=COLLECTION,
    )
