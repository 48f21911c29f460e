"""Alerts and verdicts as tables."""

from collections import Counter

import polars as pl
from msgspec import structs

from moodwatch.storage.alerts import ALERTS, Alert
from moodwatch.storage.definitions import current_definitions
from moodwatch.storage.store import Store
from moodwatch.storage.verdicts import REVIEWED, VERDICTS, Verdict, in_force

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
    }
)


def alert_table(store: Store) -> pl.DataFrame:
    """Every alert, oldest first. `review` is the last verdict on any of its days."""
    verdicts = list(in_force(store).values())
    rows = [
        structs.asdict(alert)
        | {
            "id": key,
            "day": alert.day,
            "peak_day": alert.peak,
            "last_day": alert.days[-1],
            "regions": "|".join(alert.regions) or None,
            "review": _review(alert, verdicts),
            "rule": alert.rule if alert.topic else "outage",
            "words": " ".join(alert.words) or None,
        }
        for key, alert in ALERTS.all(store).items()
    ]
    table = pl.DataFrame(rows, _ALERT_SCHEMA)
    local = pl.col("start", "end", "raised").dt.convert_time_zone(
        current_definitions(store).timezone
    )
    return table.with_columns(local).sort("day", "start", "topic", "region", "measure", "id")


def verdict_table(store: Store) -> pl.DataFrame:
    """The whole log of verdicts."""
    standing = in_force(store)
    rows = [
        structs.asdict(verdict)
        | {
            "number": number,
            "texts": "|".join(verdict.texts) or None,
            "authors": "|".join(verdict.authors) or None,
            "in_force": number in standing,
        }
        for number, verdict in VERDICTS.read(store).items()
    ]
    return pl.DataFrame(rows, _VERDICT_SCHEMA)


def open_alerts(store: Store) -> Counter[tuple[str, str]]:
    """By topic and measure, the announced alerts that stand and that nobody has reviewed.

    An outage has an empty topic, and is open while it lasts.
    """
    verdicts = list(in_force(store).values())
    return Counter(
        (alert.topic or "", alert.measure)
        for alert in ALERTS.all(store).values()
        if alert.announced and alert.state != "withdrawn" and not _review(alert, verdicts)
        if alert.topic or alert.state == "provisional"
    )


def _review(alert: Alert, verdicts: list[Verdict]) -> str | None:
    own = (it for it in reversed(verdicts) if it.topic == alert.topic and it.day in alert.days)
    return next((REVIEWED[verdict.action] for verdict in own), None)
