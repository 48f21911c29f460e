"""A release's peaks: the days that readers will ask about, each with its story and verdict."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from moodwatch.alerts.attribution import FEW_ACCOUNTS
from moodwatch.alerts.daily import DailyScores
from moodwatch.alerts.evidence import Evidence
from moodwatch.alerts.stories.stored import stories_during
from moodwatch.alerts.tables import alert_table, verdict_table
from moodwatch.alerts.windows import Window
from moodwatch.errors import MoodwatchError
from moodwatch.index.days import DAY, start_of
from moodwatch.index.periods import period_of
from moodwatch.index.release import KEY
from moodwatch.index.tally import ALL_REGIONS
from moodwatch.storage.alerts import DAILY
from moodwatch.storage.store import Store
from moodwatch.storage.workspace import Workspace
from moodwatch.streaming.figures import Figures

_STORY_SHARE = 0.03  # Of a day's posts. A smaller story does not account for it.
_WORDS, _FEWEST_WORDS = 6, 3  # A word or two would be taken for a cause, and is often chance.
_STORY = pl.Schema({"story": pl.String, "story_posts": pl.Int64, "story_mood": pl.Float64})
_SAME = [*KEY, "posts", "mood"]
_FEWEST_DAYS = 7  # For a month to have a highest and a lowest.


def peak_table(
    workspace: Workspace, figures: Figures, daily: pl.DataFrame, published: pl.DataFrame | None
) -> pl.DataFrame:
    """The days with an alert or a verdict, and each month's highest and lowest full sample.

    A peak that was `published` with the same figures keeps its story.
    """
    store = workspace.store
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
    readings = standing.group_by(KEY).agg(pl.col("reading", "measure").drop_nulls().first())
    shown = daily.select(*KEY, "posts", "mood", "mood_low", "mood_high", "status", "review")
    table = (
        peaks.join(shown, KEY)
        .join(readings, KEY, "left")
        .join(verdicts, ["topic", "day"], "left")
        .sort("topic", "day", pl.col("region") != ALL_REGIONS, "region")
    )
    known = {} if published is None else published.rows_by_key(_SAME, named=True, unique=True)
    evidence = Evidence(DailyScores(workspace, figures))
    stories = [
        [before[name] for name in _STORY]
        if (before := known.get(tuple(peak[name] for name in _SAME))) and before["story"]
        else _story(store, evidence, peak, figures.definitions.timezone)
        for peak in table.iter_rows(named=True)
    ]
    return table.hstack(pl.DataFrame(stories, _STORY, orient="row")).select(
        *("day", "topic", "region", "peak", "posts", "mood", "mood_low", "mood_high", "status"),
        *(*_STORY, "reading"),
        pl.col("review").alias("verdict"),
        *("who", "why"),
    )


def _story(store: Store, evidence: Evidence, peak: dict[str, Any], zone: str) -> Sequence[object]:
    """The day's largest story if it is a fair part of it, or else the words of an unusual day."""
    topic, region, day = (peak[name] for name in KEY)
    stories = stories_during(store, topic, start_of(day, zone), start_of(day + DAY, zone))
    if (
        region == ALL_REGIONS
        and stories
        and stories[0].posts >= _STORY_SHARE * (peak["posts"] or 0)
    ):
        return " ".join(stories[0].words), stories[0].posts, stories[0].mood
    try:
        window = Window.between(day, day, zone)
        found = evidence.explain(topic, region, peak["measure"], window)
        # On an ordinary day the leading words are chance, and a few accounts' words are no story.
        words = [] if found.reading in (None, FEW_ACCOUNTS) else found.leading_words(2 * _WORDS)
    except MoodwatchError:  # Its posts have left the archive.
        words = []
    used_more = [word.removesuffix(" ↑") for word in words if word.endswith("↑")]
    return " ".join(used_more[:_WORDS]) if len(used_more) >= _FEWEST_WORDS else None, None, None
