"""Alerts and verdicts as tables."""

from collections import Counter
from collections.abc import Iterable
from datetime import UTC, date, datetime

import polars as pl
from msgspec import structs

from moodwatch.index.tally import ALL_REGIONS
from moodwatch.storage.alerts import ALERT_EVENTS, ALERTS, SURVEYS, Alert
from moodwatch.storage.definitions import current_definitions
from moodwatch.storage.reviews import Reviews
from moodwatch.storage.store import Store

_ALERT_SCHEMA = pl.Schema(
    {
        "day": pl.Date(),
        "topic": pl.String(),
        "region": pl.String(),
        "measure": pl.String(),
        "direction": pl.String(),
        "observed": pl.Float64(),
        "expected": pl.Float64(),
        "score": pl.Float64(),
        "posts": pl.Int64(),
        "reading": pl.String(),
        "state": pl.String(),
        "review": pl.String(),
        "peak_day": pl.Date(),
        "last_day": pl.Date(),
        "regions": pl.String(),
        "id": pl.String(),
        "rule": pl.String(),
        **dict.fromkeys(("start", "end", "raised"), pl.Datetime("us", "UTC")),
        "minutes": pl.Int64(),
        "story": pl.String(),
        "words": pl.String(),
        "reason": pl.String(),
        "open": pl.Boolean(),
        "days": pl.String(),
        "days_to_review": pl.String(),
        "raised_day": pl.Date(),
        "raised_observed": pl.Float64(),
        "raised_expected": pl.Float64(),
    }
)
_VERDICT_SCHEMA = pl.Schema(
    {
        "number": pl.Int64(),
        "time": pl.Datetime("us", "UTC"),
        "topic": pl.String(),
        "day": pl.Date(),
        "action": pl.String(),
        "who": pl.String(),
        "why": pl.String(),
        "texts": pl.String(),
        "authors": pl.String(),
        "undoes": pl.Int64(),
        "in_force": pl.Boolean(),
        **dict.fromkeys(("days", "measures", "burst"), pl.String()),
        **dict.fromkeys(("posts_before", "posts_after"), pl.Int64()),
        **dict.fromkeys(("mood_before", "mood_after"), pl.Float64()),
    }
)
_NOTABLE_SCHEMA = pl.Schema(
    {
        "topic": pl.String(),
        "rank": pl.Int64(),
        "day": pl.Date(),
        "measure": pl.String(),
        **dict.fromkeys(("observed", "expected", "score", "notability"), pl.Float64()),
        "alert": pl.Boolean(),
    }
)


def alert_table(store: Store) -> pl.DataFrame:
    """Every alert as it stands, oldest first. It has a `review` once all its days have one."""
    reviews = Reviews(store)
    rows = [
        _row(key, alert)
        | {
            "review": reviews.of_alert(key),
            "open": reviews.is_open(key),
            "days_to_review": _days(reviews.undecided(alert) if alert.is_daily else ())
            if reviews.is_open(key)
            else None,
        }
        for key, alert in reviews.alerts.items()
    ]
    table = _in_local_time(store, pl.DataFrame(rows, _ALERT_SCHEMA))
    return table.sort("day", "start", "topic", "region", "measure", "id")


def history_table(store: Store) -> pl.DataFrame:
    """Every time that an alert was raised, revised, confirmed or withdrawn, and why."""
    rows = [
        _row(event.id, event.alert)
        | {
            "number": number,
            "time": datetime.fromtimestamp(event.time, UTC),
            "change": "raised"
            if event.raised
            else "revised"
            if event.revised
            else event.alert.state,
        }
        for number, event in ALERT_EVENTS.read(store).items()
    ]
    leading = {"number": pl.Int64(), "time": pl.Datetime("us", "UTC"), "change": pl.String()}
    table = pl.DataFrame(rows, pl.Schema(leading | _ALERT_SCHEMA))
    return _in_local_time(store, table.drop("review", "open", "days_to_review"))


def notable_table(store: Store) -> pl.DataFrame:
    """Each topic's most notable days, and whether each has an `alert` on the total."""
    alerted = {
        (alert.topic, day)
        for alert in ALERTS.all(store).values()
        if alert.state != "withdrawn" and alert.region == ALL_REGIONS
        for day in alert.days
    }
    rows = [
        structs.asdict(found)
        | {"topic": topic, "rank": rank, "alert": (topic, found.day) in alerted}
        for topic, survey in SURVEYS.all(store).items()
        for rank, found in enumerate(survey.notable, 1)
    ]
    return pl.DataFrame(rows, _NOTABLE_SCHEMA)


def tested_table(store: Store) -> pl.DataFrame:
    """For each `topic`, its closed `days` and how many of them the daily rule `tested`."""
    rows = [(topic, found.days, found.tested) for topic, found in SURVEYS.all(store).items()]
    schema = {"topic": pl.String, "days": pl.Int64, "tested": pl.Int64}
    return pl.DataFrame(rows, schema, orient="row")


def verdict_table(store: Store) -> pl.DataFrame:
    """The whole log of verdicts, with what each was given on and what it changed."""
    reviews = Reviews(store)
    rows = [
        structs.asdict(verdict)
        | {
            name: "|".join(getattr(verdict, name)) or None
            for name in ("texts", "authors", "measures")
        }
        | {
            "number": number,
            "in_force": number in reviews.in_force,
            "days": _days(reviews.days_of(verdict)),
            "posts_before": verdict.before and verdict.before.posts,
            "mood_before": verdict.before and verdict.before.mood,
        }
        for number, verdict in reviews.log.items()
    ]
    return pl.DataFrame(rows, _VERDICT_SCHEMA)


def open_alerts(store: Store) -> Counter[tuple[str, str]]:
    """By topic and measure, the announced alerts that are open. An outage has an empty topic."""
    reviews = Reviews(store)
    return Counter(
        (alert.topic or "", alert.measure)
        for key, alert in reviews.alerts.items()
        if alert.announced and reviews.is_open(key)
    )


def _row(key: str, alert: Alert) -> dict[str, object]:
    first = alert.as_raised
    return structs.asdict(alert) | {
        "id": key,
        "day": alert.day,
        "days": _days(alert.days),
        "peak_day": alert.peak,
        "last_day": alert.days[-1],
        "regions": "|".join(alert.regions) or None,
        "rule": "outage" if alert.is_outage else alert.rule,
        "words": " ".join(alert.words) or None,
        "raised_day": first.day,
        "raised_observed": first.observed,
        "raised_expected": first.expected,
    }


def _days(days: Iterable[date]) -> str | None:
    return "|".join(map(str, sorted(days))) or None


def _in_local_time(store: Store, table: pl.DataFrame) -> pl.DataFrame:
    zone = current_definitions(store).timezone
    return table.with_columns(pl.selectors.datetime().dt.convert_time_zone(zone))
