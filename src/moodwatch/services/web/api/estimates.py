"""Estimates and differences from the archive, and the levels that were checked against labels."""

import math
from datetime import date
from typing import Annotated, Literal

import polars as pl
from fastapi import Query
from pydantic import BaseModel, Field

from moodwatch.errors import MoodwatchError
from moodwatch.index.periods import pooled_days
from moodwatch.index.tally import ALL_REGIONS
from moodwatch.interface.carried import carried_names
from moodwatch.interface.responses import Number, Routes, columns
from moodwatch.interface.site import Day, Name, Site, SiteDep
from moodwatch.services.publishing.difference import MOST_GROUPS, between_table, change_table
from moodwatch.services.publishing.estimate import estimate_table
from moodwatch.services.publishing.selection import BUILT_IN, Selection, Weight
from moodwatch.storage import validations
from moodwatch.storage.definitions import current_definitions
from moodwatch.storage.verdicts import VERDICTS
from moodwatch.streaming.history import posts_by_utc_day

routes = Routes("Estimates")

MOST_POSTS = 5_000_000
MOST_ROWS = 20_000
_REMEMBERED_MAPS = 64


Estimates = Annotated[
    pl.DataFrame, columns(posts=int | None, mood=Number, mood_low=Number, mood_high=Number)
]
Differences = Annotated[
    pl.DataFrame, columns(group=str, against=str, difference=Number, p_value=Number)
]
Validations = Annotated[pl.DataFrame, columns(topic=str, mood=Number, corrected=Number, labels=int)]


class EstimateQuery(BaseModel):
    """The options of `moodwatch estimate`."""

    topic: Annotated[list[Name], Field(max_length=MOST_GROUPS)] = []
    region: Annotated[list[Name], Field(max_length=MOST_GROUPS)] = []
    by: Annotated[list[Name], Field(max_length=3)] = []
    period: Literal["day", "week", "month", "all"] = "all"
    query: Name | None = None
    measure: Name = "mood"
    weight: Weight = "posts"
    first: Day | None = None
    last: Day | None = None

    def selection(self, site: Site) -> Selection:
        if _posts_between(site, self.first, self.last) > MOST_POSTS:
            raise MoodwatchError(
                f"the dashboard reads up to {MOST_POSTS:,} posts at a time: "
                "choose fewer days, or use `moodwatch estimate`"
            )
        where = {"region": self.region} if self.region else {}
        return Selection(self.topic, self.query, where, self.first, self.last, self.weight)


class DifferenceQuery(EstimateQuery):
    """Either a column to compare `between`, and some of its groups, or a day of change."""

    between: Name = "topic"
    group: Annotated[list[Name], Field(max_length=MOST_GROUPS)] = []
    change_at: Day | None = None


@routes.get("/estimate")
def estimate(site: SiteDep, question: Annotated[EstimateQuery, Query()]) -> Estimates:
    """A row for each group and period, with the columns of `moodwatch estimate`."""
    with site.heavy() as workspace:
        selection = question.selection(site)
        table = estimate_table(
            workspace, selection, question.by, question.period, [question.measure]
        )
    if table.height > MOST_ROWS:
        raise MoodwatchError(f"that is over {MOST_ROWS:,} rows: take longer periods or fewer days")
    return table


@routes.get("/difference")
def difference(site: SiteDep, question: Annotated[DifferenceQuery, Query()]) -> Differences:
    """Each pair of groups or, with `change_at`, the days from then on against those before."""
    rest = question.by, question.period, [question.measure]
    with site.heavy() as workspace:
        selection = question.selection(site)
        if question.change_at:
            return change_table(workspace, selection, question.change_at, *rest)
        return between_table(workspace, selection, question.between, question.group, *rest)


@routes.get("/groupings")
def groupings(site: SiteDep) -> list[str]:
    """The columns that posts can be grouped by."""
    with site.heavy() as workspace:
        return list(dict.fromkeys([*BUILT_IN, *carried_names(workspace.archive.snapshot())]))


@routes.get("/validations")
def checked_levels(site: SiteDep) -> Validations:
    """Each topic's level as corrected from a labelled sample, where one was saved."""
    store = site.workspace.store
    return validations.saved(store, current_definitions(store))


def region_levels(site: Site, topic: str, first: date, last: date) -> pl.DataFrame:
    """Each region's mood over some days, as `estimate` gives it.

    The levels come from the tallies, so they are always current. The margins need the archive, and
    are read again only when a verdict is given or the posts have grown by a tenth.
    """
    daily = site.figures().daily(topic, None, first, last)
    table = pooled_days(daily, ["region"]).filter(pl.col("posts") > 0)
    if table.height < 2 or _posts_between(site, first, last) > MOST_POSTS:
        return table.filter(pl.col("region") != ALL_REGIONS)
    workspace, size = site.workspace, round(math.log(table["posts"].sum(), 1.1))
    key = topic, daily["definition"][-1], first, last, size, VERDICTS.length(workspace.store)
    if (margins := site.region_margins.get(key)) is None:
        with site.heavy():
            selection = Selection([topic], first=first, last=last)
            levels = estimate_table(workspace, selection, ["region"], measures=["mood"])
        if len(site.region_margins) >= _REMEMBERED_MAPS:
            site.region_margins.clear()
        bounds = pl.col("mood_low", "mood_high") - pl.col("mood")
        margins = site.region_margins[key] = levels.select("region", bounds.name.suffix("_by"))
    bounds_now = (
        pl.coalesce(pl.col("mood") + pl.col(f"{name}_by"), name).clip(-100, 100).alias(name)
        for name in ("mood_low", "mood_high")
    )
    table = table.join(margins, "region", how="left").with_columns(bounds_now)
    return table.drop("^.*_by$").filter(pl.col("region") != ALL_REGIONS)


def _posts_between(site: Site, first: date | None, last: date | None) -> int:
    counts = posts_by_utc_day(site.workspace.archive.contents())
    return sum(posts for day, posts in counts.items() if (first or day) <= day <= (last or day))
