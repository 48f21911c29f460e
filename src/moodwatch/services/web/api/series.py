"""The index: every topic at a glance, one topic's days and hours, and its regions."""

from datetime import date
from typing import Annotated, Any

import polars as pl
from fastapi import Query
from msgspec import Struct

from moodwatch.errors import MoodwatchError
from moodwatch.index.days import DAY
from moodwatch.index.tally import ALL_REGIONS
from moodwatch.interface.responses import Number, Routes, columns
from moodwatch.interface.site import Day, Name, SiteDep, check_region, period
from moodwatch.services.web.api.estimates import region_levels

routes = Routes("Index")

MAX_COMPARED = 8
_GLANCE_DAYS = 60
REGION_DAYS = 30

_MOOD = {"posts": int | None, "mood": Number, "mood_low": Number, "mood_high": Number}
_BRIEF = {
    "day": date,
    **_MOOD,
    "scored": int | None,
    "status": str,
    "mood_7d": Number,
    "mood_7d_margin": Number,
    "mood_30d": Number,
    "mood_30d_margin": Number,
}
Days = Annotated[pl.DataFrame, columns(**_BRIEF, review=str | None)]
BriefDays = Annotated[pl.DataFrame, columns(**_BRIEF)]
Hours = Annotated[pl.DataFrame, columns(day=date, hour=int, scored=int, **_MOOD)]
Regions = Annotated[pl.DataFrame, columns(region=str, scored=int, **_MOOD)]


class Line(Struct):
    """A series, with only the columns that a line needs."""

    topic: str
    region: str
    days: BriefDays


class Series(Struct):
    """A series. Its days have the columns of `export index`."""

    topic: str
    region: str
    timezone: str
    regions: list[str]
    days: Days


class Ranking(Struct):
    """Regions over some days. One with too few scored posts has no mood."""

    first: date
    last: date
    regions: Regions


@routes.get("/overview")
def overview(site: SiteDep) -> list[Line]:
    """The last 60 days of every topic."""
    figures = site.figures()
    if not (names := list(figures.definitions.topics)):
        return []
    table = figures.totals(names, *period(figures, None, None, _GLANCE_DAYS))
    return [_line(table, name, ALL_REGIONS) for name in names]


@routes.get("/series")
def series(
    site: SiteDep,
    topic: Name,
    region: Name = ALL_REGIONS,
    first: Day | None = None,
    last: Day | None = None,
) -> Series:
    """One topic's daily index, for up to ten years. A missing day has nulls, never zeros."""
    figures = site.figures()
    regions = check_region(figures, topic, region)
    days = figures.daily(topic, [region], *period(figures, first, last))
    shown = days.drop("topic", "region", "timezone")
    return Series(topic, region, figures.definitions.timezone, regions, shown)


@routes.get("/compare")
def compare(
    site: SiteDep,
    topic: Annotated[list[Name], Query(max_length=MAX_COMPARED)],
    region: Annotated[list[Name], Query(max_length=MAX_COMPARED)] = [ALL_REGIONS],  # noqa: B006
    first: Day | None = None,
    last: Day | None = None,
) -> list[Line]:
    """Each of some topics in each of some regions: up to eight series."""
    topics, regions = list(dict.fromkeys(topic)), list(dict.fromkeys(region))
    if len(topics) * len(regions) > MAX_COMPARED:
        raise MoodwatchError(f"compare at most {MAX_COMPARED} series at a time")
    figures = site.figures()
    table = figures.totals(topics, *period(figures, first, last), regions)
    return [_line(table, name, place) for name in topics for place in regions]


def _line(table: pl.DataFrame, topic: str, region: str) -> Line:
    own = table.select("topic", "region", *_BRIEF).filter(
        topic=pl.lit(topic), region=pl.lit(region)
    )
    return Line(topic, region, own.drop("topic", "region"))


@routes.get("/hours")
def hours(site: SiteDep, topic: Name, day: Day) -> Hours:
    """A day's total by the local hour. An hour with no post has no row."""
    return site.figures().hourly(topic, day, day).select("day", "hour", "scored", *_MOOD)


@routes.get("/regions")
def regions(
    site: SiteDep, topic: Name, first: Day | None = None, last: Day | None = None
) -> Ranking:
    """Each region's mood over up to 30 days: that of all its posts, as `estimate` gives it."""
    figures = site.figures()
    first, last = period(figures, first, last, REGION_DAYS)
    shown = max(first, min(figures.days, default=first - DAY)), last
    if figures.regions(topic) == [ALL_REGIONS]:
        return Ranking(*shown, pl.DataFrame())
    is_enough = pl.col("scored") >= figures.definitions.min_posts
    table = (
        region_levels(site, topic, first, last)
        .with_columns(pl.when(is_enough).then(pl.col("^mood.*$")))
        .sort("mood", "region", descending=[True, False], nulls_last=True)
    )
    return Ranking(*shown, table)


@routes.get("/region-names")
def region_names(site: SiteDep, topic: Name | None = None) -> list[str]:
    """The total, then every region in which the topic, or any topic, has a post."""
    figures = site.figures()
    topics = [topic] if topic else figures.definitions.topics
    found = {region for name in topics for region in figures.regions(name)}
    return [ALL_REGIONS, *sorted(found - {ALL_REGIONS})]


@routes.get("/shapes")
def shapes(site: SiteDep) -> dict[str, Any]:
    """The configured outlines, as GeoJSON."""
    return site.shapes
