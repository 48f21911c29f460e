"""The log of alerts. An alert is raised, then perhaps revised or withdrawn, and never deleted."""

import dataclasses
import time
from collections.abc import Mapping

from msgspec.structs import replace

from moodwatch.storage.alerts import ALERT_EVENTS, ALERTS, Alert, AlertEvent
from moodwatch.storage.store import Change, ConflictError, Store
from moodwatch.streaming.scoring import fingerprint

NEW_POSTS = "new posts"


def series_of(alert: Alert) -> tuple[object, ...]:
    """What two alerts must share to be the same one, besides their days."""
    series = alert.topic, alert.region, alert.measure, alert.direction, alert.since
    return (*series, alert.rule, alert.start.timestamp()) if alert.start else series


def alert_id(alert: Alert) -> str:
    """The id for a new alert. Every runner gives the same one."""
    return f"{alert.day}-{fingerprint(series_of(alert))[:8]}"


def withdrawn(alert: Alert, reason: str) -> Alert:
    """An alert as it is to be recorded when it no longer holds."""
    return replace(alert, state="withdrawn", reason=reason)


def record(store: Store, alerts: Mapping[str, Alert], along_with: Change | None = None) -> None:
    """Store alerts by id, and log each that is new or has changed. Repeating it changes nothing.

    An alert that has changed gives its `reason`; by default, new posts. It keeps the `announced`,
    `raised` and first figures that it was raised with. The change `along_with` is applied in the
    same step, and only its own expectations raise `ConflictError`.
    """
    given = along_with or Change()
    while True:
        change = dataclasses.replace(given, expect=dict(given.expect), put=dict(given.put))
        length = ALERT_EVENTS.append(store, change) if alerts else None
        events = [
            event for key, alert in alerts.items() for event in _update(store, change, key, alert)
        ]
        if events:
            ALERT_EVENTS.append(store, change, *events)
        try:
            return store.apply(change)
        except ConflictError:
            if length in (None, ALERT_EVENTS.length(store)):
                raise


def _update(store: Store, change: Change, key: str, alert: Alert) -> list[AlertEvent]:
    earlier, now = ALERTS.get(store, key), time.time()
    if earlier is None:
        alert = replace(alert, first=alert.as_raised, reason=None)
        ALERTS.put(change, key, alert)
        return [AlertEvent(key, now, alert, raised=True)]
    reason = alert.reason or NEW_POSTS
    alert = replace(
        alert,
        announced=earlier.announced,
        raised=earlier.raised,
        first=earlier.first,
        reason=earlier.reason,
    )
    if alert == earlier:
        return []
    alert = replace(alert, first=earlier.as_raised)
    if _is_running_total(earlier, alert):
        ALERTS.put(change, key, alert)
        return []
    alert = replace(alert, reason=reason)
    ALERTS.put(change, key, alert)
    return [AlertEvent(key, now, alert, raised=False, revised=alert.state == earlier.state)]


def _is_running_total(earlier: Alert, alert: Alert) -> bool:
    """The figures of an alert that is still going on change all the time, and are not logged."""
    is_same = (earlier.days, earlier.story) == (alert.days, alert.story)
    return is_same and earlier.state == alert.state == "provisional"
