"""The daily alerts that a store's scores call for, and the days that came nearest."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime
from zoneinfo import ZoneInfo

import numpy as np
from msgspec.structs import replace

from moodwatch.alerts.attribution import COLLECTION
from moodwatch.alerts.baseline import Floats
from moodwatch.alerts.daily import DailyScores
from moodwatch.alerts.detector import WARM_UP_DAYS, score_days, threshold
from moodwatch.alerts.incidents import incidents
from moodwatch.alerts.measures import Scored, limits
from moodwatch.index.tally import ALL_REGIONS
from moodwatch.storage.alerts import Alert, NotableDay, Survey

_LOOKS_A_DAY = 6  # Hourly looks at a running total are about as many independent chances.
_NOTABLE_DAYS = 10


def closed_day_alerts(
    watched: Sequence[Scored], false_alerts_per_year: float, standing: Iterable[Alert] = ()
) -> list[Alert]:
    """The incidents in every topic and region.

    The days of `standing` alerts keep the limit that they were raised at, so that more topics,
    which share the allowance, take back nothing.
    """
    bounds = limits(watched, false_alerts_per_year) if watched else []
    rows = {
        (*name, scored.measure): (scored.days[0], row)
        for scored, bound in zip(watched, bounds, strict=True)
        for name, row in zip(scored.names, bound, strict=True)
    }
    for alert in standing:
        for region in (alert.region, *alert.regions):
            if alert.limit and (key := (alert.topic or "", region, alert.measure)) in rows:
                first, row = rows[key]
                places = [n for day in alert.days if 0 <= (n := (day - first).days) < len(row)]
                row[places] = np.minimum(row[places], alert.limit)
    pairs = zip(watched, bounds, strict=True)
    return _fold_regions([alert for scored, bound in pairs for alert in _alerts(scored, bound)])


def open_day_alerts(scores: DailyScores, false_alerts_per_year: float) -> list[Alert]:
    """Provisional alerts on the totals: the day so far, against the same hours of earlier days."""
    figures = scores.figures
    if figures.reached is None or not figures.definitions.topics:
        return []
    now = datetime.fromtimestamp(figures.reached, ZoneInfo(figures.definitions.timezone))
    if now.date() not in figures.days[WARM_UP_DAYS:] or not now.hour:
        return []
    watched = scores.so_far(now.date(), now.hour)
    limit = np.full(watched[0].values.shape, np.inf)
    limit[:, -1] = threshold(false_alerts_per_year, _LOOKS_A_DAY * len(limit) * len(watched))
    found = (alert for scored in watched for alert in _alerts(scored, limit))
    return [replace(alert, state="provisional") for alert in found]


def collection_alerts(
    scores: DailyScores, days: Sequence[date], found: Sequence[Alert], false_alerts_per_year: float
) -> Iterator[Alert]:
    """The changes of collection that no topic's alert has `found`, since each kept its share."""
    stream = scores.stream(days)
    if not stream.changes.any():
        return
    (expected,), (score,) = score_days(days[0], stream.posts[None], "count")
    totals = (one for one in found if (one.region, one.measure) == (ALL_REGIONS, "volume"))
    shown = {day for alert in totals for day in alert.days}
    limit = threshold(false_alerts_per_year, 2)
    for place in np.flatnonzero(stream.changes & (np.abs(score) > limit)).tolist():
        if days[place] not in shown:
            yield Alert(
                topic=None,
                region=ALL_REGIONS,
                measure="collection",
                days=(days[place],),
                peak=days[place],
                direction="up" if score[place] > 0 else "down",
                observed=float(stream.posts[place]),
                expected=round(float(expected[place]), 4),
                score=round(float(score[place]), 2),
                reading=COLLECTION,
            )


def surveys(watched: Sequence[Scored]) -> dict[str, Survey]:
    """For each topic's total, how many days were tested, and which stand out most."""
    found = {}
    for row, (topic, region) in enumerate(watched[0].names if watched else ()):
        if region != ALL_REGIONS:
            continue
        scores = np.array([scored.forecasts.score[row] for scored in watched])
        tested = np.flatnonzero(np.isfinite(scores).any(axis=0))
        squares = np.nan_to_num(scores) ** 2
        notability = np.sqrt(squares.sum(axis=0))
        notable = []
        for day in tested[np.argsort(-notability[tested], kind="stable")[:_NOTABLE_DAYS]]:
            scored = watched[int(np.nanargmax(np.abs(scores[:, day])))]
            numbers = (scored.values, *scored.forecasts)
            observed, expected, score = (round(float(part[row, day]), 4) for part in numbers)
            rank = round(float(notability[day]), 2)
            notable.append(
                NotableDay(
                    scored.days[day], scored.measure, observed, expected, round(score, 2), rank
                )
            )
        found[topic] = Survey(len(notability), len(tested), notable)
    return found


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
            limit=float(limit[row, days].min()),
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
