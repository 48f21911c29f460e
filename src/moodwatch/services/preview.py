"""What a query would make of a topic, worked out from the archive without changing anything."""

from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
from msgspec.structs import replace

from moodwatch.config import Config
from moodwatch.display import Displayed
from moodwatch.errors import MoodwatchError
from moodwatch.index.coverage import seconds_between, union
from moodwatch.index.days import DAY, days_from, start_of
from moodwatch.index.series import daily_series
from moodwatch.index.tally import ALL_REGIONS
from moodwatch.storage.definitions import Topic
from moodwatch.storage.workspace import Workspace, open_workspace
from moodwatch.streaming.define import as_topic
from moodwatch.streaming.figures import Figures
from moodwatch.streaming.history import posts_by_utc_day, read_posts, spans_of
from moodwatch.streaming.pipeline import Pipeline
from moodwatch.streaming.recount import recount
from moodwatch.streaming.scoring import Scorer, series_of
from moodwatch.streaming.settle import RECOUNT_COLUMNS, counted_cells

if TYPE_CHECKING:
    import pandas as pd

MAX_POSTS = 2_000_000
_EXAMPLES = 12
_SIDES = ("current", "proposed")
_SHOWN = ("posts", "mood", "mood_low", "mood_high", "status")


@dataclass(frozen=True)
class TopicPreview(Displayed):
    """The current definition beside the proposed one. Neither takes account of verdicts."""

    kept: int
    gained: int
    lost: int
    day_table: pl.DataFrame
    example_table: pl.DataFrame

    @property
    def days(self) -> "pd.DataFrame":
        """`day`, then each figure with the prefixes `current_` and `proposed_`.

        `proposed_unkept` marks the days on which the store did not keep all that the query needs.
        """
        return self.day_table.to_pandas()

    @property
    def examples(self) -> "pd.DataFrame":
        """Posts that only one of them has: `change` (gained or lost), `time` and `text`."""
        return self.example_table.to_pandas()


def preview_topic(
    name: str,
    query: str,
    config: Config | None = None,
    *,
    first: date | None = None,
    last: date | None = None,
) -> TopicPreview:
    """Try a query for a topic, new or not, on the archive. Nothing is changed."""
    with open_workspace(config or Config()) as workspace:
        return compare(workspace, name, query, first, last)


def compare(
    workspace: Workspace, name: str, query: str, first: date | None = None, last: date | None = None
) -> TopicPreview:
    """Try a query on some days; by default, on the latest that hold up to `MAX_POSTS` posts."""
    figures = Figures(workspace.store)
    filters = {"proposed": as_topic(workspace, figures.definitions, name, query)}
    if current := figures.definitions.topics.get(name):
        filters["current"] = current.query, current.within
    # Both are scored by the installed models, as they would be once the topic was saved.
    definitions = figures.definitions
    scorer = Scorer(definitions.models, definitions.lexicons)
    topics = {
        side: Topic(*pair, series_of(side, *pair, definitions, scorer.fingerprint), built=True)
        for side, pair in filters.items()
    }
    pipeline = Pipeline(replace(definitions, topics=topics), scorer)
    series = {side: topics[side].series if side in topics else "" for side in _SIDES}
    snapshot = workspace.archive.snapshot()
    parts = snapshot.contents.values()
    days = _days(figures, posts_by_utc_day(parts), first, last)

    calendars = {
        side: figures.calendar(topics.get(side, topics["proposed"]), days) for side in _SIDES
    }

    def counted(side: str) -> pl.Expr:
        """A day on which some of a query's posts were not kept is missing, with those that were."""
        collected = calendars[side].filter(pl.col("collection") != "missing")["day"].implode()
        day = pl.col("time").dt.convert_time_zone(definitions.timezone).dt.date()
        return pl.col("series").list.contains(series[side]) & day.is_in(collected)

    now, then = map(counted, _SIDES)
    change = pl.when(now & then).then(pl.lit("kept")).when(now).then(pl.lit("lost"))
    no_suspects = pl.Series(dtype=pl.String)
    tallies, counts, examples = [], [], []
    for span in spans_of(days, parts):
        batches = read_posts(snapshot, pipeline, (*RECOUNT_COLUMNS, "text"), span[0], span[-1])
        posts = pl.concat(batch.filter(now | then) for batch in batches).with_columns(
            change=change.otherwise(pl.lit("gained")), regions=pl.col("regions").list.head(0)
        )
        cells = recount(counted_cells(posts, pipeline, ()), no_suspects)
        tallies.append(cells.filter(pl.col("hour").is_null()))
        counts.append(posts["change"].value_counts())
        examples.append(_sample(posts.filter(pl.col("change") != "kept")))

    table = pl.DataFrame({"day": days})
    for side in _SIDES:
        grid = calendars[side].with_columns(series=pl.lit(series[side]), region=pl.lit(ALL_REGIONS))
        daily = daily_series(grid, pl.concat(tallies, how="diagonal"), definitions.min_posts)
        table = table.hstack(daily.select(pl.col(_SHOWN).name.prefix(f"{side}_")))
    is_unkept = (table["proposed_status"] == "missing") & _had_posts(figures, days)
    table = table.with_columns(proposed_unkept=is_unkept)
    totals = dict(pl.concat(counts).group_by("change").sum().rows())
    kept, gained, lost = (totals.get(kind, 0) for kind in ("kept", "gained", "lost"))
    sample = _sample(pl.concat(examples)).sort("time").select("change", "time", "text")
    return TopicPreview(kept, gained, lost, table, sample)


def _had_posts(figures: Figures, days: list[date]) -> pl.Series:
    """Whether anything was being collected on each day, whatever was kept of it."""
    zone, coverage = figures.definitions.timezone, figures.coverage()
    edges = np.array([start_of(day, zone).timestamp() for day in (*days, days[-1] + DAY)], np.int64)
    return pl.Series(seconds_between(union([coverage.seen, coverage.connected]), edges) > 0)


def _days(
    figures: Figures, counts: dict[date, int], first: date | None, last: date | None
) -> list[date]:
    archived = [day for day in figures.days if day >= figures.definitions.archived_from]
    days = [day for day in archived if (first or day) <= day <= (last or day)]
    if not days:
        raise MoodwatchError("the archive has no posts on those days")
    start, posts = days[-1], counts.get(days[-1], 0)
    while start > days[0] and (posts := posts + counts.get(start - DAY, 0)) <= MAX_POSTS:
        start -= DAY
    if first and start > days[0]:
        raise MoodwatchError(
            f"a preview reads up to {MAX_POSTS:,} posts: begin on {start} or later"
        )
    return days_from(start, days[-1])


def _sample(posts: pl.DataFrame) -> pl.DataFrame:
    """A fair sample of the distinct texts of each `change`, whatever batches they came in."""
    shuffled = posts.select("change", "time", "text", "text_key").sort(pl.col("text_key").hash())
    return (
        shuffled.unique("text_key", keep="first", maintain_order=True)
        .group_by("change")
        .head(_EXAMPLES)
    )
