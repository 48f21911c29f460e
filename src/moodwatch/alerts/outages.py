"""Gaps in collection. They go to the operator, and never pass for a change of mood."""

from collections.abc import Iterator
from itertools import pairwise

from moodwatch.alerts.attribution import COLLECTION
from moodwatch.index.calendar import FULL_SHARE
from moodwatch.index.coverage import DAY_S, union
from moodwatch.index.days import day_of, days_from
from moodwatch.storage import sources
from moodwatch.storage.alerts import ALERTS, Alert
from moodwatch.storage.records import Records
from moodwatch.storage.sources import Source
from moodwatch.storage.store import Change, Store
from moodwatch.streaming.collection import Collection

FILES = "files"
# By feed: the end of its coverage, and when that was first seen.
_REACHED = Records("alerts/reached", tuple[int, float])


def outages(
    store: Store, change: Change, collection: Collection, shortest_s: float, now: float
) -> Iterator[Alert]:
    """Each long gap in collection, with its length in minutes as `observed`.

    `change` notes how far each feed has come, for the next call.
    """
    gaps = *_of_feeds(store, change, shortest_s, now), *_of_rows(store, collection, shortest_s, now)
    zone = collection.definitions.timezone
    for name, start, end, is_ongoing in gaps:
        if end - start >= shortest_s:
            days = tuple(days_from(day_of(start, zone), day_of(end - 1, zone)))
            yield Alert(
                topic=None,
                region=name,
                measure="collection",
                days=days,
                peak=days[0],
                since=start,
                state="provisional" if is_ongoing else "confirmed",
                observed=(end - start) // 60,
                reading=COLLECTION,
            )


_Gap = tuple[str, int, float, bool]  # A source's name, the start, the end, and whether it goes on.


def _of_feeds(store: Store, change: Change, shortest_s: float, now: float) -> Iterator[_Gap]:
    """A feed that is behind the clock but moving is catching up, not silent."""
    feeds = [(source, spans) for source, spans in sources.coverage(store) if source.live]
    for name in sorted({source.name for source, spans in feeds if len(spans)}):
        covered = union(spans for source, spans in feeds if source.name == name).tolist()
        yield from ((name, end, start, False) for (_, end), (start, _) in pairwise(covered))
        if any(
            source.name == name and not (source.finished or source.newest) for source, _ in feeds
        ):
            end = covered[-1][1]
            reached, moved = _REACHED.get(store, name) or (None, now)
            if reached != end:
                _REACHED.put(change, name, (end, now))
            elif now - moved >= shortest_s:
                yield name, end, now, True


def _of_rows(store: Store, collection: Collection, shortest_s: float, now: float) -> Iterator[_Gap]:
    """A gap that is over matters if it cost a day its status, or was raised while it went on."""
    of_rows = (source for source in sources.SOURCES.all(store).values() if source.newest)
    latest = max(of_rows, key=lambda clock: clock.arrived, default=Source(FILES, finished=True))
    is_silent = (
        bool(latest.watermark) and not latest.finished and now - latest.arrived >= shortest_s
    )
    if is_silent:
        collection = Collection(store, rows_until=now)
    raised = {alert.since: alert.region for alert in ALERTS.all(store).values() if not alert.topic}
    for start, end in collection.gaps_in_rows().tolist():
        name = raised.get(start) or latest.name
        if start >= collection.coverage().seen[-1, 1]:
            if is_silent or start in raised:
                yield name, start, end, is_silent
        elif end - start > (1 - FULL_SHARE) * DAY_S or start in raised:
            yield name, start, end, False
