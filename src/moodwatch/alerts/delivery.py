"""Sending announced alerts on. Each destination follows the log of events at its own pace, so
one that is down holds up no other, and carries on from where it was after a restart.
"""

import logging
import os
from collections.abc import Callable
from functools import partial
from string import Template

import msgspec

from moodwatch.alerts.wording import message
from moodwatch.config.alerts import Route
from moodwatch.errors import MoodwatchError
from moodwatch.storage.alerts import ALERT_EVENTS, AlertEvent
from moodwatch.storage.definitions import current_definitions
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
        fingerprint(route): (f"route {number}", partial(_notify, workspace, route))
        for number, route in enumerate(config.alerts.routes, 1)
    }
    if config.cluster.enabled:
        from moodwatch.streaming.cluster.alerts import publish

        def to_kafka(event: AlertEvent) -> None:
            publish(config, event.id, msgspec.json.encode(event))

        destinations["topic"] = "Kafka", to_kafka
    failures = []
    for key, (name, send) in destinations.items():
        done = _DELIVERED.get(store, key)
        if done is None:
            events = ALERT_EVENTS.read(store).items()
            done = max(
                (number for number, event in events if event.time < now - _BACKLOG_S), default=0
            )
            store.apply(_DELIVERED.put(Change(), key, done))
        try:
            waiting = ALERT_EVENTS.read(store, done)
            for number, event in waiting.items():
                if event.alert.announced:
                    send(event)
                if event.alert.announced or number == done + len(waiting):
                    store.apply(_DELIVERED.put(Change(), key, number))
        except MoodwatchError as error:
            failures.append(f"{name}: {error}")
    if failures:
        raise MoodwatchError(f"alerts are waiting to be sent again ({'; '.join(failures)})")


def _notify(workspace: Workspace, route: Route, event: AlertEvent) -> None:
    if event.raised and route.takes(event.alert.topic):
        zone = current_definitions(workspace.store).timezone
        send(route, *message(event.alert, zone, workspace.config.alerts.dashboard_url))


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
