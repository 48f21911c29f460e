"""The archived posts that an estimate is about, as the index counts them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from difflib import get_close_matches
from functools import cached_property
from typing import Literal, get_args

import polars as pl
from msgspec.structs import replace

from moodwatch.errors import MoodwatchError
from moodwatch.index.days import check_order
from moodwatch.index.estimates import MEASURES, VOLUME
from moodwatch.index.periods import Period
from moodwatch.index.tally import ALL_REGIONS, EMOTIONS, MEMBERSHIP, by_region
from moodwatch.interface.carried import carried_columns, carried_names
from moodwatch.models.sentiment import LABELS
from moodwatch.storage.definitions import Filter, Topic
from moodwatch.storage.verdicts import in_force
from moodwatch.storage.workspace import Workspace
from moodwatch.streaming.figures import Figures
from moodwatch.streaming.history import read_posts
from moodwatch.streaming.pipeline import Pipeline, stored_pipeline
from moodwatch.streaming.queries import make_filter
from moodwatch.streaming.settle import counted_cells
from moodwatch.text.implication import implies
from moodwatch.text.matcher import Matcher
from moodwatch.text.query import parse
from moodwatch.text.tokens import tokenise

Weight = Literal["posts", "reach"]
BUILT_IN = ("topic", "region", "lang", "file")
COLLECTED = pl.col("collection").is_in(["full", "partial"])
_SCORED = pl.selectors.by_name(*LABELS, *EMOTIONS, require_all=False) | pl.selectors.matches(
    "^(tendency_|polarity_)?(weight|signed)$"
)


@dataclass(frozen=True)
class Selection:
    """Which posts to take. With no topic and no query, each topic of the store is taken."""

    topics: Sequence[str] = ()
    query: str | None = None  # Within each topic or, if none is named, within all that was kept.
    where: Mapping[str, Sequence[str]] = field(default_factory=dict)
    first: date | None = None
    last: date | None = None
    weight: Weight = "posts"

    def __post_init__(self) -> None:
        if "topic" in self.where:  # The other topics would read as having no posts.
            raise MoodwatchError("choose topics with --topic, not with --where")
        for name in (name for name, values in self.where.items() if not values):
            raise MoodwatchError(f"give '{name}' a value, as in --where {name}=A,B")

    @property
    def is_of_index(self) -> bool:
        """Whether the daily index is made of the same posts."""
        return self.query is None and self.weight == "posts" and self.where.keys() <= {"region"}


def column_of(name: str) -> str:
    """Where the cells have a column to group by. Carried ones are kept apart from ours."""
    if name == "language":
        return "lang"
    return name if name in BUILT_IN else f"carried.{name}"


class Reader:
    """Reads a selection from one snapshot of the archive, with verdicts and gaps applied."""

    def __init__(
        self,
        workspace: Workspace,
        selection: Selection,
        by: Sequence[str] = (),
        measures: Sequence[str] = (),
    ) -> None:
        if unknown := [name for name in measures if name not in (*MEASURES, VOLUME)]:
            raise MoodwatchError(
                f"there is no measure '{unknown[0]}': use {', '.join(MEASURES)} or {VOLUME}"
            )
        self._emotions = not {*measures}.isdisjoint(EMOTIONS)
        self.selection, self.figures = selection, Figures(workspace.store)
        self.definitions = definitions = self.figures.definitions
        if not (definitions.topics and self.figures.days):
            raise MoodwatchError("the store has no posts yet: fill it with `moodwatch run`")
        self.snapshot = workspace.archive.snapshot()
        self.days = self._days()
        self._by = list(dict.fromkeys(by))
        self._named = list(dict.fromkeys([*by, *selection.where]))
        self._carried = [name for name in self._named if column_of(name) not in BUILT_IN]
        self._check_carried()
        self._values: dict[str, set[str]] = {name: set() for name in selection.where}
        self._has_reach = False
        self._pipeline = stored_pipeline(workspace.store, definitions)
        self._verdicts = list(in_force(workspace.store).values())
        self._filter: Filter | None = None
        if selection.query is not None:
            parse(selection.query, whole_mentions=not workspace.config.keep_handles)
            self._filter = make_filter(selection.query, workspace.config, workspace.pseudonyms())
        self._is_alone = self._filter is not None and not selection.topics
        self.topics = self._topics()

    def _check_carried(self) -> None:
        known = carried_names(self.snapshot, until=self._carried) if self._carried else []
        for name in (name for name in self._carried if name not in known):
            names = [*BUILT_IN, *known]
            advice = f"use {', '.join(names)}, or read the files again with `run --carry {name}`"
            if near := get_close_matches(name.lower(), names, 1, 0.75):
                advice = f"is it '{near[0]}'? Otherwise {advice}"
            if name in get_args(Period):
                advice = f"ask for it with --period {name}"
            if name == "author":
                advice = "`export authors` has a row for each"
            raise MoodwatchError(f"there is no column '{name}': {advice}")

    def _days(self) -> list[date]:
        first, last, stored = self.selection.first, self.selection.last, self.figures.days
        check_order(first, last)
        days = [day for day in stored if (first or day) <= day <= (last or day)]
        if not days:
            raise MoodwatchError(f"the store has only the days from {stored[0]} to {stored[-1]}")
        return days

    def _topics(self) -> dict[str, Topic]:
        if self._filter and self._is_alone:
            return {self.selection.query or "": Topic(self._filter, (), "query", built=True)}
        names = self.selection.topics or sorted(self.definitions.topics)
        return {name: self.definitions.topic(name) for name in names}

    def _reviewed_as(self, name: str) -> list[str]:
        """The topics whose verdicts apply. For a query alone, they are those that contain it."""
        if not self._is_alone:
            return [name]
        query, topics = self.topics[name].parse(), self.definitions.topics
        return [other for other, topic in topics.items() if implies(query, topic.parse())]

    @cached_property
    def calendar(self) -> pl.DataFrame:
        """For each `topic` and `day`: its `collection`, and whether its mood is `imputed`, its
        `posts_imputed`, and it is `provisional` or `expired` from the archive.
        """
        tables = []
        for name, topic in self.topics.items():
            days = self.figures.calendar(topic, self.days).select("day", "collection")
            flags = dict.fromkeys(("imputed", "posts_imputed", "provisional"), pl.lit(False))
            for other in self._reviewed_as(name):
                index = self.figures.daily(other, [ALL_REGIONS], self.days[0], self.days[-1])
                imputed = index["imputed"].fill_null("")
                flags["imputed"] |= imputed.str.contains("mood")
                flags["posts_imputed"] |= imputed.str.contains("volume")
                flags["provisional"] |= index["review"].eq_missing("provisional")
            tables.append(days.with_columns(topic=pl.lit(name), **flags))
        return pl.concat(tables).with_columns(
            expired=pl.col("day") < self.definitions.archived_from
        )

    def cells(self, first: date, last: date, *, extra: Sequence[str] = ()) -> pl.DataFrame:
        """The weighed posts of some days, once for each `topic`, with only what estimates need.

        Grouped by region, each is also there once for each of its regions and for the total.
        """
        columns = {"key", "time", "author", "text_key", "repost", *LABELS, *extra}
        columns |= {*EMOTIONS} if self._emotions else set()
        columns |= {"text"} if self._filter else set()
        columns |= set() if self._is_alone else {*MEMBERSHIP}
        columns |= {"like_count", "repost_count"} if self.selection.weight == "reach" else set()
        sources = {"topic": "key", "region": "regions", "lang": "lang", "file": "file"}
        columns |= {sources.get(column_of(name), "carried") for name in self._named}
        batches = read_posts(self.snapshot, self._pipeline, sorted(columns), first, last)
        return pl.concat([self._cells_of(posts, extra) for posts in batches], how="diagonal")

    def _cells_of(self, posts: pl.DataFrame, extra: Sequence[str]) -> pl.DataFrame:
        if self._filter and posts.height:
            posts = posts.filter(Matcher([self._filter.parse()]).match(tokenise(posts["text"]))[0])
        if "carried" in posts:
            own = carried_columns(posts["carried"], self._carried)
            posts = posts.with_columns(column.alias(column_of(column.name)) for column in own)
        cells = self._counted(posts)
        if "region" in self._named:
            cells = by_region(cells).drop_nulls("region")
        for name, values in self.selection.where.items():
            self._values[name].update(cells[column_of(name)].drop_nulls().unique())
            cells = cells.filter(pl.col(column_of(name)).is_in(list(values)))
        if "region" in self._named and "region" not in self._by:
            cells = cells.unique(["key", "topic"])
        reach: list[pl.Expr] = []
        if self.selection.weight == "reach":
            counts = pl.col("like_count", "repost_count")
            self._has_reach |= any(cells.select(counts.count()).row(0))
            reach = [(1.0 + pl.sum_horizontal(counts.clip(0))).alias("reach")]
        for topic, day in self._imputed:
            is_kept = (pl.col("topic") != topic) | (pl.col("day") != day)
            cells = cells.with_columns(pl.when(is_kept).then(_SCORED))
        grouped = dict.fromkeys(["topic", *map(column_of, self._by)])
        return cells.select(
            pl.col(*grouped).cast(pl.Categorical),
            pl.col("key", "text_key", "day", *extra),
            _SCORED,
            *reach,
            author=pl.when(pl.col("author").is_not_null()).then(pl.col("author").hash()),
        )

    def _counted(self, posts: pl.DataFrame) -> pl.DataFrame:
        """Each post once for each topic, on the days for which the topic has figures."""
        pipeline = self._pipeline
        if self._is_alone:
            posts, pipeline = posts.with_columns(series=pl.lit(["query"])), self._query_pipeline
        cells = counted_cells(posts, pipeline, self._verdicts)
        parts = [
            cells.filter(
                pl.col("series") == topic.series, pl.col("day").is_in(self._collected[name])
            ).with_columns(topic=pl.lit(name))
            for name, topic in self.topics.items()
        ]
        return pl.concat(parts)

    @cached_property
    def _query_pipeline(self) -> Pipeline:
        """One under which the exclusions of the topics that contain the query are its own."""
        ((name, topic),) = self.topics.items()
        topics = dict.fromkeys(self._reviewed_as(name), topic)
        return Pipeline(replace(self.definitions, topics=topics), self._pipeline.scorer)

    @cached_property
    def _collected(self) -> dict[str, pl.Series]:
        days = self.calendar.filter(COLLECTED, ~pl.col("expired"))
        return {name: days.filter(topic=pl.lit(name))["day"].implode() for name in self.topics}

    @cached_property
    def _imputed(self) -> list[tuple[str, date]]:
        return self.calendar.filter("imputed").select("topic", "day").rows()

    def check_found(self) -> None:
        """Once the posts are read, refuse a value or a weight that none of them had."""
        for name, values in self.selection.where.items():
            if absent := [value for value in values if value not in self._values[name]]:
                found = sorted(self._values[name])
                listed = ", ".join(found[:12]) + ", ..." * (len(found) > 12)
                raise MoodwatchError(
                    f"none of these posts has {name} '{absent[0]}' (they have {listed or 'none'})"
                )
        if self.selection.weight == "reach" and not self._has_reach:
            raise MoodwatchError("these posts have no counts of likes or reposts to weigh them by")
