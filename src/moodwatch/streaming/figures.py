"""The published series of a store."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from datetime import date
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np
import polars as pl

from moodwatch.index.days import DAY
from moodwatch.index.review import IMPUTED_FROM_DAYS, with_imputations
from moodwatch.index.series import (
    ATTITUDE_COLUMNS,
    MEAN_WINDOWS,
    daily_series,
    figures,
    with_means,
)
from moodwatch.index.tally import ALL_REGIONS, TALLY
from moodwatch.storage import tallies
from moodwatch.storage.definitions import Topic
from moodwatch.storage.reviews import Reviews
from moodwatch.streaming.collection import Collection

_LEADING = ("day", "topic", "region", "posts", "mood", "mood_low", "mood_high", "positive_share")
_LEAD = DAY * (max(MEAN_WINDOWS) + IMPUTED_FROM_DAYS)  # The history that a day's row draws on.
EARLIER_FIT = "earlier"
_TABLE_ROWS = 50_000
_LINE = pl.Schema(
    {
        "topic": pl.String,
        "series": pl.String,
        "region": pl.String,
        "first": pl.Date,
        "fit": pl.String,
        "fit_built": pl.Boolean,
        "fit_since": pl.Date,
    }
)


class _Piece(NamedTuple):
    """Some days of one region of a topic, under one definition."""

    name: str
    topic: Topic
    region: str
    first: date
    last: date


class Figures(Collection):
    """The definitions, coverage and verdicts of a store, read once, and any of its series."""

    def regions(self, name: str) -> list[str]:
        """The total, then each region in which a topic has had a post."""
        lineage = self.definitions.topic(name).lineage
        found = (name for part in lineage for name in tallies.regions(self._store, part.series))
        return list(dict.fromkeys(found))

    def daily(
        self,
        name: str,
        regions: Sequence[str] | None = None,
        first: date | None = None,
        last: date | None = None,
        *,
        spreads: bool = False,
    ) -> pl.DataFrame:
        """One topic's index, by region and day."""
        return next(self.tables([name], regions, first, last, spreads=spreads))

    def tables(
        self,
        names: Sequence[str],
        regions: Sequence[str] | None = None,
        first: date | None = None,
        last: date | None = None,
        *,
        spreads: bool = False,
    ) -> Iterator[pl.DataFrame]:
        """`daily` for some topics, as many to a table as is quick and small."""
        pieces: list[_Piece] = []
        for name in names:
            wanted = list(dict.fromkeys(regions or self.regions(name)))
            pieces += self._pieces(name, wanted, first, last)
            if name == names[-1] or len(pieces) * len(self.days) > _TABLE_ROWS:
                yield self._table(pieces, spreads=spreads)
                pieces = []

    def totals(
        self,
        names: Sequence[str],
        first: date | None = None,
        last: date | None = None,
        regions: Sequence[str] = (ALL_REGIONS,),
    ) -> pl.DataFrame:
        """`tables` as one, by default without the regions."""
        return pl.concat(self.tables(names, regions, first, last))

    def emotions(
        self,
        names: Sequence[str],
        region: str,
        first: date | None,
        last: date | None,
        recounted: pl.DataFrame | None = None,
    ) -> pl.DataFrame:
        """`daily` with the shares of emotions, from the stored tallies or from `recounted` ones."""
        pieces = [piece for name in names for piece in self._pieces(name, [region], first, last)]
        return self._table(pieces, recounted, emotions=True)

    def hourly(self, name: str, first: date, last: date) -> pl.DataFrame:
        """The figures of the total for each local `day` and `hour` that had a post."""
        series = self.definitions.topic(name).series
        stored = tallies.read(self._store, [tallies.hour_range(series, first, last)])
        return figures(stored.drop("series", "region"))

    def until_hour(self, name: str, first: date, last: date, hour: int) -> pl.DataFrame:
        """`daily` for the total, with each day counted only before a local hour."""
        topic = self.definitions.topic(name)
        stored = tallies.read(self._store, [tallies.hour_range(topic.series, first, last)])
        early = stored.filter(pl.col("hour") < hour).group_by("series", "region", "day")
        piece = _Piece(name, topic, ALL_REGIONS, first, last)
        return self._table([piece], early.agg(pl.col(TALLY).sum()), spreads=True)

    def _pieces(
        self, name: str, regions: Sequence[str], first: date | None, last: date | None
    ) -> Iterator[_Piece]:
        lineage = self.definitions.topic(name).lineage
        starts = [date.min, *(later.since for later in lineage[1:])]
        ends = [*(start - DAY for start in starts[1:]), date.max]
        for region, (topic, start, end) in product(
            regions, zip(lineage, starts, ends, strict=True)
        ):
            yield _Piece(name, topic, region, max(first or start, start), min(last or end, end))

    def _table(
        self, pieces: Sequence[_Piece], stored: pl.DataFrame | None = None, **extras: bool
    ) -> pl.DataFrame:
        """The pieces' rows. Means never reach across a change of definition."""
        calendars, lines, ranges = [], [], []
        for name, topic, region, first, last in pieces:
            start = bisect_left(self.days, first, key=lambda day: day + _LEAD)
            days = self.days[start : bisect_right(self.days, last)]
            calendars.append(self.calendar(topic, days))
            fitted = topic.fit, topic.fit_built, topic.fit_since
            lines.append((name, topic.series, region, first, *fitted))
            ranges += [tallies.day_range(topic.series, region, days[0], last)] if days else []
        about = pl.DataFrame(lines, _LINE, orient="row").with_row_index("line")
        grid = about[np.arange(len(lines)).repeat([len(days) for days in calendars])]
        if stored is None:
            stored = tallies.read(self._store, ranges).drop("hour")
        grid = grid.hstack(pl.concat(calendars))
        series = daily_series(grid, stored, self.definitions.min_posts, **extras)
        # Attitudes are blank while they are rescored. Past retention, they stay as a fit left them.
        is_archived = pl.col("day") >= self.definitions.archived_from
        rescored = pl.when(pl.col("day") >= pl.col("fit_since")).then("fit")
        fit = (
            pl.when(is_archived).then(rescored.otherwise(pl.lit("previous"))).fill_null(EARLIER_FIT)
        )
        return (
            with_means(with_imputations(self.reviews.mark(series), "line"), by="line")
            .filter(pl.col("day") >= pl.col("first"))
            .with_columns(
                pl.when("fit_built").then(pl.col(ATTITUDE_COLUMNS)),
                attitude_fit=pl.when("fit_built", pl.col("tendency").is_not_null()).then(fit),
                timezone=pl.lit(self.definitions.timezone),
                definition="series",
            )
            .select(
                *_LEADING,
                "status",
                "review",
                pl.exclude(*_LEADING, "status", "review", "line", *_LINE),
            )
        )

    @cached_property
    def reviews(self) -> Reviews:
        """The alerts and verdicts."""
        return Reviews(self._store)
