"""A release's peaks: the days that readers will ask about, each with its story and verdict."""

import polars as pl

from moodwatch.alerts.stories.stored import stories_during
from moodwatch.alerts.tables import alert_table, verdict_table
from moodwatch.index.days import DAY, start_of
from moodwatch.index.periods import period_of
from moodwatch.index.release import KEY
from moodwatch.index.tally import ALL_REGIONS
from moodwatch.storage.alerts import DAILY
from moodwatch.storage.store import Store

_STORY_SHARE = 0.03  # Of a day's posts. A smaller story does not account for it.
_FEWEST_DAYS = 7  # For a month to have a highest and a lowest.


def peak_table(store: Store, daily: pl.DataFrame, zone: str) -> pl.DataFrame:
    """The days with an alert or a verdict, and each month's highest and lowest full sample."""
    alerts = alert_table(store).filter(pl.col("topic").is_not_null(), rule=DAILY)
    standing = alerts.filter(pl.col("state") != "withdrawn").with_columns(day="peak_day")
    verdicts = (
        verdict_table(store)
        .filter("in_force")
        .group_by("topic", "day", maintain_order=True)
        .agg(pl.col("who", "why").unique(maintain_order=True).str.join("; "))
    )
    totals = daily.filter(region=ALL_REGIONS)
    full = totals.filter(status="ok").with_columns(period_of("month"))
    full = full.filter(pl.len().over("topic", "month") >= _FEWEST_DAYS)
    mood = pl.col("mood")
    kinds = [
        standing.select(*KEY, peak=pl.format("{} {}", "measure", "direction")),
        full.filter(mood == mood.max().over("topic", "month")).select(
            *KEY, peak=pl.lit("month's high")
        ),
        full.filter(mood == mood.min().over("topic", "month")).select(
            *KEY, peak=pl.lit("month's low")
        ),
        totals.join(verdicts, ["topic", "day"]).select(*KEY, peak=pl.lit("reviewed")),
    ]
    peaks = pl.concat(kinds).group_by(KEY, maintain_order=True).agg(pl.col("peak").str.join("; "))
    readings = standing.group_by(KEY).agg(pl.col("reading", "words").drop_nulls().first())
    figures = daily.select(*KEY, "posts", "mood", "mood_low", "mood_high", "status", "review")
    table = (
        peaks.join(figures, KEY)
        .join(readings, KEY, "left")
        .join(verdicts, ["topic", "day"], "left")
        .sort("topic", "day", pl.col("region") != ALL_REGIONS, "region")
    )
    return table.hstack(_stories(store, table, zone)).select(
        *("day", "topic", "region", "peak", "posts", "mood", "mood_low", "mood_high", "status"),
        pl.coalesce("story", "words").alias("story"),
        *("story_posts", "story_mood", "reading"),
        pl.col("review").alias("verdict"),
        *("who", "why"),
    )


def _stories(store: Store, peaks: pl.DataFrame, zone: str) -> pl.DataFrame:
    """The largest story of each day of a total, if it is a fair part of that day."""
    rows: list[tuple[str | None, int | None, float | None]] = []
    for topic, region, day, posts in peaks.select(*KEY, "posts").iter_rows():
        stories = stories_during(store, topic, start_of(day, zone), start_of(day + DAY, zone))
        if region == ALL_REGIONS and stories and stories[0].posts >= _STORY_SHARE * (posts or 0):
            rows.append((" ".join(stories[0].words), stories[0].posts, stories[0].mood))
        else:
            rows.append((None, None, None))
    schema = {"story": pl.String, "story_posts": pl.Int64, "story_mood": pl.Float64}
    return pl.DataFrame(rows, schema, orient="row")
