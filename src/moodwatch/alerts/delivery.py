"""Sending announced alerts on. Each destination follows the log of events at its own pace, so
one that is down holds up no other, and carries on from where it was after a restart.
"""

import logging
import os
from collections.abc import Callable
from functools import partial
from string import Template
from urllib.parse import urlencode

import msgspec

from moodwatch.config.alerts import Alerts, Route
from moodwatch.errors import MoodwatchError
from moodwatch.storage.alerts import ALERT_EVENTS, Alert, AlertEvent
from moodwatch.storage.records import Records
from moodwatch.storage.store import Change
from moodwatch.storage.workspace import Workspace
from moodwatch.streaming.scoring import fingerprint

_DELIVERED = Records("alerts/delivered", int)  # The last event that each destination has had.
_BACKLOG_S = 24 * 3600  # A new destination is not told of older events.


def deliver(workspace: Workspace, now: float) -> None:
    """Send what is waiting. Raises an error naming the destinations that failed."""
    config, store = workspace.config, workspace.store
    destinations: dict[str, tuple[str, Callable[[AlertEvent], None]]] = {
        fingerprint(route): (f"route {number}", partial(_notify, config.alerts, route))
        for number, route in enumerate(config.alerts.routes, 1)
    }
    if config.cluster.enabled:
        from moodwatch.streaming.cluster.alerts import publish

        destinations["topic"] = "Kafka", lambda it: publish(config, it.id, msgspec.json.encode(it))
    failures = []
    for key, (name, send) in destinations.items():
        done = _DELIVERED.get(store, key)
        if done is None:
            events = ALERT_EVENTS.read(store).items()
            done = max((number for number, it in events if it.time < now - _BACKLOG_S), default=0)
            store.apply(_DELIVERED.put(Change(), key, done))
        try:
            for number, event in ALERT_EVENTS.read(store, done).items():
                send(event)
                store.apply(_DELIVERED.put(Change(), key, number))
        except MoodwatchError as error:
            failures.append(f"{name}: {error}")
    if failures:
        raise MoodwatchError(f"alerts are waiting to be sent again ({'; '.join(failures)})")


def _notify(settings: Alerts, route: Route, event: AlertEvent) -> None:
    if event.raised and route.takes(event.alert.topic):
        send(route, *message(event.alert, settings.dashboard_url))


def send(route: Route, title: str, body: str) -> None:
    """Send one notification as plain text. No error or log line shows the address."""
    import apprise

    try:
        url = Template(route.url).substitute(os.environ)
    except KeyError as error:
        raise MoodwatchError(f"the environment has no {error.args[0]}") from None
    except ValueError:
        raise MoodwatchError("write a $ in the url as $$") from None
    logging.getLogger("apprise").disabled = True
    service = apprise.Apprise()
    if not service.add(url):
        raise MoodwatchError("its url is not one that Apprise knows")
    if not service.notify(body, title, body_format=apprise.NotifyFormat.TEXT):
        raise MoodwatchError("the service did not take the notification")


def message(alert: Alert, dashboard_url: str | None) -> tuple[str, str]:
    """A title and a body that are safe to forward: they hold no post and no handle."""
    link = f"{dashboard_url.rstrip('/')}/#/" if dashboard_url else ""
    if alert.topic is None:
        length = f" for {alert.observed:.0f} minutes" if alert.observed else ""
        lines = [f"Nothing was collected from {alert.region}{length}, from {alert.day}.", link]
        return f"moodwatch outage: {alert.region}", "\n".join(filter(None, lines))
    digits = {"volume": ",.0f", "mood": "+.1f"}.get(alert.measure, "+.3f")
    where = alert.topic if alert.region == "all" else f"{alert.topic} in {alert.region}"
    query = urlencode({"topic": alert.topic, "region": alert.region, "day": alert.peak})
    lines = [
        f"Observed {alert.observed:{digits}} against {alert.expected:{digits}} expected, "
        f"from {alert.posts:,} posts (score {alert.score:+.1f}).",
        f"Reading: {alert.reading}.",
        "The day is still open; there has been no gap in collection so far."
        if alert.state == "provisional"
        else "The whole day was collected.",
        f"Evidence: {link}day?{query}"
        if link
        else f"Evidence: moodwatch explain {alert.peak} --topic '{alert.topic}'",
    ]
    return f"moodwatch: {alert.measure} {alert.direction} on {where}, {alert.peak}", "\n".join(
        lines
    )
