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

_TYPES = {
    pl.Date(): "day peak_day last_day raised_day",
    pl.Datetime("us", "UTC"): "start end raised time",
    pl.Boolean(): "open in_force alert",
    pl.Int64(): "posts minutes number undoes posts_before posts_after rank",
    pl.Float64(): "observed expected score raised_observed raised_expected mood_before mood_after "
    "notability",
}


def _schema(names: str) -> pl.Schema:
    """A column has the same type in every table, and is text unless `_TYPES` says otherwise."""
    types = {name: kind for kind, columns in _TYPES.items() for name in columns.split()}
    return pl.Schema({name: types.get(name, pl.String()) for name in names.split()})


_ALERT_SCHEMA = _schema(
    "day topic region measure direction observed expected score posts reading state review "
    "peak_day last_day regions id rule start end raised minutes story words reason open days "
    "days_to_review raised_day raised_observed raised_expected"
)
_VERDICT_SCHEMA = _schema(
    "number time topic day action who why texts authors undoes in_force days measures burst "
    "posts_before posts_after mood_before mood_after"
)
_NOTABLE_SCHEMA = _schema("topic rank day measure observed expected score notability alert")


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
    table = pl.DataFrame(rows, _schema("number time change") | _ALERT_SCHEMA)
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
