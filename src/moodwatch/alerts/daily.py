"""Scoring a store's days. Alerts and explanations both ask here, so they expect the same."""

from collections.abc import Sequence
from datetime import date
from functools import cached_property

import numpy as np
import polars as pl

from moodwatch.alerts.baseline import Floats
from moodwatch.alerts.collection import Stream, posts_by_hour
from moodwatch.alerts.measures import COLUMNS, Scored, score
from moodwatch.index.days import DAY
from moodwatch.index.tally import ALL_REGIONS
from moodwatch.storage.alerts import Measure
from moodwatch.storage.store import Change
from moodwatch.storage.workspace import Workspace
from moodwatch.streaming.figures import EARLIER_FIT, Figures

_NEEDED = ("topic", "region", "status", "scored", "reposts", *COLUMNS.values(), "^.*_spread$")
_INTRADAY_HISTORY = 90 * DAY


class DailyScores:
    """The daily rule, applied to one reading of a store."""

    def __init__(self, workspace: Workspace, figures: Figures) -> None:
        self.workspace, self.figures = workspace, figures
        self.remember = Change()  # Applying this saves work the next time.
        self._closed: list[Scored] = []
        self._streams: dict[tuple[date, int, int], Stream] = {}

    def closed(self, before: date) -> list[Scored]:
        """Every topic and region, on the days before one."""
        days = [day for day in self.figures.days if day < before]
        if days and (topics := list(self.figures.definitions.topics)):
            tables = self.figures.tables(topics, last=days[-1], spreads=True)
            table, stream = pl.concat(map(self._watched, tables)), self.stream(days)
            self._closed = [score(table, measure, days, stream) for measure in _measures(table)]
        return self._closed

    def so_far(self, today: date, hour: int) -> list[Scored]:
        """The totals of an open day before a local hour, and of the same hours of earlier days."""
        days = self._recent(today)
        tables = [self._until(name, days, hour) for name in self.figures.definitions.topics]
        table, stream = pl.concat(tables), self.stream(days, hour)
        return [score(table, measure, days, stream) for measure in _measures(table)]

    def series(self, topic: str, region: str, measure: Measure, last: date) -> Scored:
        """One series, up to a day. The total of an open day is taken as far as it has come."""
        figures = self.figures
        for scored in self._closed:
            is_known = scored.measure == measure and (topic, region) in scored.names
            if is_known and last <= scored.days[-1]:
                return scored.one((topic, region), last)
        hour = figures.open_hour(last)
        if hour is None or figures.reached is None or region != ALL_REGIONS:
            days = [day for day in figures.days if day <= last]
            table = self._watched(figures.daily(topic, [region], last=last, spreads=True))
            return score(table, measure, days, self.stream(days))
        days = self._recent(last)
        table = self._until(topic, days, hour + 1)
        if measure == "volume":
            # The running hour is not whole yet: expect the share of it that has passed.
            before, share = self._until(topic, days, hour)["posts"], figures.reached % 3600 / 3600
            posts = before + share * (pl.col("posts") - before)
            table = table.with_columns(
                posts=pl.when(pl.int_range(pl.len()) < len(days) - 1).then(posts).otherwise("posts")
            )
        return score(table, measure, days, self.stream(days, hour))

    def stream(self, days: Sequence[date], hour: int = 24) -> Stream:
        """All that was collected on some consecutive days, before a local hour of each."""
        if (key := (days[0], len(days), hour)) not in self._streams:
            self._streams[key] = self._stream(days, hour)
        return self._streams[key]

    def _stream(self, days: Sequence[date], hour: int) -> Stream:
        first = (days[0] - self.figures.days[0]).days
        hours = self._hours[first : first + len(days), :hour].copy()
        topics = self.figures.definitions.topics
        calendars = [self.figures.calendar(topic, days)["collection"] for topic in topics.values()]
        whole = np.any([(states == "full").to_numpy() for states in calendars], axis=0)
        if hour < 24:
            whole[-1] = any(self.figures.is_whole(name, days[-1]) for name in topics)
        hours[~whole] = np.nan
        return Stream.of(hours)

    @cached_property
    def _hours(self) -> Floats:
        figures = self.figures
        return posts_by_hour(self.workspace, figures.definitions, figures.days, self.remember)

    def _recent(self, today: date) -> list[date]:
        return [day for day in self.figures.days if today - _INTRADAY_HISTORY <= day <= today]

    def _until(self, topic: str, days: Sequence[date], hour: int) -> pl.DataFrame:
        today = days[-1]
        state = pl.lit("ok" if self.figures.is_whole(topic, today) else "partial")
        table = self.figures.until_hour(topic, days[0], today, hour)
        return table.with_columns(status=pl.when(day=today).then(state).otherwise("status"))

    def _watched(self, index: pl.DataFrame) -> pl.DataFrame:
        """The index, without what an earlier definition or fit gave."""
        is_current = pl.col("definition").is_in(list(self.figures.definitions.series))
        return index.with_columns(
            pl.when(is_current).then("status"),
            pl.when(pl.col("attitude_fit") != EARLIER_FIT).then("tendency"),
        ).select(_NEEDED)


def _measures(table: pl.DataFrame) -> list[Measure]:
    return [name for name, column in COLUMNS.items() if name == "volume" or table[column].count()]
