"""The alerts that a store's figures call for."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date, datetime
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
from msgspec.structs import replace

from moodwatch.alerts.baseline import WARM_UP_DAYS, Floats
from moodwatch.alerts.detector import threshold
from moodwatch.alerts.incidents import incidents
from moodwatch.alerts.measures import COLUMNS, Scored, limits, score
from moodwatch.index.calendar import fragments
from moodwatch.index.days import DAY
from moodwatch.index.tally import ALL_REGIONS
from moodwatch.storage.alerts import Alert, Measure
from moodwatch.storage.definitions import Definitions
from moodwatch.streaming.figures import EARLIER_FIT, Figures

_NEEDED = ("topic", "region", "status", "scored", "reposts", *COLUMNS.values(), "^.*_spread$")
_INTRADAY_HISTORY = 90 * DAY
_LOOKS_A_DAY = 6  # Hourly looks at a running total are about as many independent chances.


def closed_day_alerts(figures: Figures, before: date, false_alerts_per_year: float) -> list[Alert]:
    """The incidents on the days before one, in every topic and region."""
    days = [day for day in figures.days if day < before]
    if len(days) <= WARM_UP_DAYS or not figures.definitions.topics:
        return []
    tables = figures.tables(list(figures.definitions.topics), last=days[-1], spreads=True)
    cut = fragments(figures.days, figures.collected(), figures.definitions.timezone)
    table = pl.concat(_watched(figures.definitions, it, cut) for it in tables)
    watched = [score(table, measure, days) for measure in _measures(table)]
    pairs = zip(watched, limits(watched, false_alerts_per_year), strict=True)
    return _fold_regions([alert for scored, limit in pairs for alert in _alerts(scored, limit)])


def open_day_alerts(figures: Figures, reached: float, false_alerts_per_year: float) -> list[Alert]:
    """Provisional alerts on the totals: the day so far, against the same hours of earlier days."""
    zone = figures.definitions.timezone
    now = datetime.fromtimestamp(reached, ZoneInfo(zone))
    today = now.date()
    days = [day for day in figures.days if today - _INTRADAY_HISTORY <= day <= today]
    if len(days) <= WARM_UP_DAYS or days[-1] != today or not now.hour:
        return []
    tables = []
    for name in figures.definitions.topics:
        state = pl.lit("ok" if figures.is_whole(name, today) else "partial")
        table = figures.until_hour(name, days[0], today, now.hour)
        tables.append(table.with_columns(status=pl.when(day=today).then(state).otherwise("status")))
    if not tables:
        return []
    table = pl.concat(tables)
    watched = [score(table, measure, days) for measure in _measures(table)]
    limit = np.full(len(days), np.inf)
    limit[-1] = threshold(false_alerts_per_year, _LOOKS_A_DAY * len(tables) * len(watched))
    return [replace(it, state="provisional") for each in watched for it in _alerts(each, limit)]


def _watched(definitions: Definitions, index: pl.DataFrame, cut: list[date]) -> pl.DataFrame:
    """The index, without days that were `cut`, or what an earlier definition or fit gave."""
    is_current = pl.col("definition").is_in(list(definitions.series))
    return index.with_columns(
        pl.when(is_current, ~pl.col("day").is_in(cut)).then("status"),
        pl.when(pl.col("attitude_fit") != EARLIER_FIT).then("tendency"),
    ).select(_NEEDED)


def _measures(table: pl.DataFrame) -> list[Measure]:
    return [it for it, column in COLUMNS.items() if it == "volume" or table[column].count()]


def _alerts(scored: Scored, limit: Floats) -> Iterator[Alert]:
    scores = scored.forecasts.score
    for row, days in incidents(scores, limit):
        peak = max(days, key=np.abs(scores[row]).__getitem__)
        topic, region = scored.names[row]
        yield Alert(
            topic=topic,
            region=region,
            measure=scored.measure,
            days=tuple(scored.days[day] for day in days),
            peak=scored.days[peak],
            direction="up" if scores[row, peak] > 0 else "down",
            observed=round(float(scored.values[row, peak]), 4),
            expected=round(float(scored.forecasts.expected[row, peak]), 4),
            score=round(float(scores[row, peak]), 2),
            posts=int(scored.posts[row, peak]),
        )


def _fold_regions(alerts: Sequence[Alert]) -> list[Alert]:
    """A region's alert on a day on which the total has the same one is part of that alert."""
    totals = {
        (alert.topic, alert.measure, alert.direction, day): alert
        for alert in alerts
        if alert.region == ALL_REGIONS
        for day in alert.days
    }
    folded, alone = defaultdict(set), []
    for alert in alerts:
        keys = ((alert.topic, alert.measure, alert.direction, day) for day in alert.days)
        total = next(filter(None, map(totals.get, keys)), alert)
        if total is alert:
            alone.append(alert)
        else:
            folded[total].add(alert.region)
    return [replace(alert, regions=tuple(sorted(folded[alert]))) for alert in alone]
