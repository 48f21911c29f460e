"""When a store's posts were being collected: one answer, whichever runner read them."""

import time
from collections.abc import Sequence
from datetime import date, datetime
from functools import cached_property
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl

from moodwatch.index.calendar import FULL_SHARE, Coverage, calendar
from moodwatch.index.coverage import DAY_S, Spans, seconds_between, union, without
from moodwatch.index.days import DAY, QUARTER_HOUR, day_of, days_from, start_of
from moodwatch.index.silences import lone_days, vouched
from moodwatch.storage import sources
from moodwatch.storage.definitions import Keep, Topic, current_definitions, kept_by
from moodwatch.storage.store import Store
from moodwatch.text.implication import implies


class Collection:
    """The definitions and the coverage of a store, read once.

    A live source of rows is judged up to `rows_until`; by default, as far as its clock has come.
    """

    def __init__(self, store: Store, rows_until: float | None = None) -> None:
        self._store, self._stated_until = store, rows_until
        self.definitions = current_definitions(store)
        self._sources = [pair for pair in sources.coverage(store) if len(pair[1])]
        self._coverages: dict[frozenset[Keep], Coverage] = {}  # By the keeps that count.
        self._calendars: dict[frozenset[Keep], pl.DataFrame] = {}
        self._of_topics: dict[Topic, pl.DataFrame] = {}

    @cached_property
    def days(self) -> list[date]:
        """Every day from the first collected to the last."""
        connected = (spans for source, spans in self._sources if source.live)
        known, zone = union([*connected, *self._activity.values()]), self.definitions.timezone
        if not len(known):
            return []
        last = max(known[-1, 1] - 1, self._rows_until or 0)
        return days_from(day_of(known[0, 0], zone), day_of(last, zone))

    @cached_property
    def reached(self) -> float | None:
        """The time that live collection has reached, if there is any."""
        return sources.watermark(self._store)

    def open_hour(self, day: date) -> int | None:
        """The local hour that collection is in, if that is on this day."""
        if self.reached is None:
            return None
        now = datetime.fromtimestamp(self.reached, ZoneInfo(self.definitions.timezone))
        return now.hour if now.date() == day else None

    def coverage(self, topic: Topic | None = None) -> Coverage:
        """When all of a topic's posts were being collected or, for no topic, any posts."""
        return self._coverage(self._keeps_with(topic))

    def calendar(self, topic: Topic, days: Sequence[date] | None = None) -> pl.DataFrame:
        """How collection went for this topic, on some consecutive days or on all."""
        if topic not in self._of_topics:
            self._of_topics[topic] = self._whole_calendar(topic)
        table = self._of_topics[topic]
        if days is None:
            return table
        return table.slice((days[0] - self.days[0]).days, len(days)) if days else table.clear()

    def is_whole(self, name: str, day: date) -> bool:
        """Whether a topic's day was collected without a gap; if it is open, so far."""
        topic = self.definitions.topic(name)
        if self.reached is None or self.open_hour(day) is None:
            return bool(self.calendar(topic, [day])["collection"][0] == "full")
        start = start_of(day, self.definitions.timezone).timestamp()
        return topic.built and self.was_collecting(topic, start, self.reached)

    def was_collecting(self, topic: Topic, start: float, end: float) -> bool:
        """Whether a topic was collected for nearly all of a time, in seconds since 1970."""
        vouched_s = seconds_between(self.coverage(topic).spans, np.array([start, end]))[0]
        return bool(vouched_s >= FULL_SHARE * (end - start))

    def gaps_in_rows(self) -> Spans:
        """The silences of files, folders, pipes and other programs that were gaps."""
        coverage = self.coverage()
        if not len(coverage.seen):
            return coverage.seen
        end = max(coverage.seen[-1, 1], int(self._rows_until or 0))
        return without(np.array([[coverage.seen[0, 0], end]]), coverage.spans)

    def _whole_calendar(self, topic: Topic) -> pl.DataFrame:
        keeps = self._keeps_with(topic)
        if keeps not in self._calendars:
            self._calendars[keeps] = calendar(self.days, self._edges, self._coverage(keeps))
        if topic.built and topic.since == date.min:
            return self._calendars[keeps]
        known = pl.col("collection") if topic.built else pl.lit("rebuilding")
        state = pl.when(pl.col("day") >= topic.since).then(known).otherwise(pl.lit("missing"))
        return self._calendars[keeps].with_columns(collection=state)

    def _keeps_with(self, topic: Topic | None) -> frozenset[Keep]:
        """Of the sources' keeps, those that take all of a topic's posts."""
        keeps = {source.keep for source, _ in self._sources}
        return frozenset(
            keep for keep in keeps if not (keep and topic) or implies(topic.parse(), kept_by(keep))
        )

    def _coverage(self, keeps: frozenset[Keep]) -> Coverage:
        if keeps not in self._coverages:
            connected = union(
                spans for source, spans in self._sources if source.live and source.keep in keeps
            )
            seen = union(spans for keep, spans in self._activity.items() if keep in keeps)
            left_out = union(spans for keep, spans in self._activity.items() if keep not in keeps)
            spans = union([connected, self._vouched_by(seen)])
            if len(lost := sources.lost_spans(self._store)):
                spans, connected = without(spans, lost), without(connected, lost)
            self._coverages[keeps] = Coverage(spans, connected, seen, left_out)
        return self._coverages[keeps]

    def _vouched_by(self, active: Spans) -> Spans:
        """Rows vouch for nothing before their first day, nor after their last unless still live."""
        if not len(active):
            return active
        end = max(active[-1, 1], self._rows_until or 0)
        first, last = np.searchsorted(self._edges, [active[0, 0] + 1, end])
        edges = self._edges[first - 1 : last + 1]
        noons = (edges[:-1] + DAY_S // 2) // DAY_S
        rows = np.array([self._rows_by_day.get(day, 0) for day in noons.tolist()], np.int64)
        # A day in UTC is not the local one, which may have had no row at all.
        rows *= seconds_between(active, edges) > 0
        return vouched(active, edges, rows, self._rows_until or np.inf)

    @cached_property
    def _activity(self) -> dict[Keep, Spans]:
        """When the sources of rows had any, without lone outliers and days that are to come."""
        of_rows = [(source.keep, spans) for source, spans in self._sources if not source.live]
        active = union(spans for _, spans in of_rows)
        if not len(active):
            return {}
        zone, now = self.definitions.timezone, time.time()
        ends = np.r_[active[:, 0], active[:, 1] - 1] // DAY_S
        days, places = np.unique(ends, return_inverse=True)
        quarters = np.bincount(places, np.tile(np.diff(active)[:, 0] / QUARTER_HOUR / 2, 2))
        rows = dict(zip(days.tolist(), quarters.tolist(), strict=True)) | self._rows_by_day
        tomorrow = int(start_of(day_of(now, zone) + DAY, zone).timestamp())
        unwanted = [[day * DAY_S, (day + 1) * DAY_S] for day in lone_days(rows, now // DAY_S)]
        removed = union([np.array([*unwanted, [tomorrow, 2**40]], np.int64)])
        return {
            keep: without(union(spans for own, spans in of_rows if own == keep), removed)
            for keep in {keep for keep, _ in of_rows}
        }

    @cached_property
    def _rows_by_day(self) -> dict[int, int]:
        return sources.rows_by_day(self._store)

    @cached_property
    def _rows_until(self) -> float | None:
        """How far a live source of rows has come."""
        of_rows = [clock.watermark for clock in sources.clocks(self._store) if clock.newest]
        return self._stated_until or max(of_rows, default=0) or None

    @cached_property
    def _edges(self) -> np.ndarray:
        bounds = [*self.days, self.days[-1] + DAY] if self.days else [date.fromordinal(2)]
        zone = self.definitions.timezone
        return np.array([start_of(day, zone).timestamp() for day in bounds], np.int64)
