"""Keeping the stored alerts in step with the figures, and announcing those that are news."""

import time
from collections import defaultdict
from collections.abc import Callable
from datetime import date
from functools import cache

from msgspec.structs import replace

from moodwatch.alerts import log
from moodwatch.alerts.evidence import Evidence
from moodwatch.alerts.finding import closed_day_alerts, open_day_alerts
from moodwatch.alerts.incidents import continues
from moodwatch.alerts.outages import FILES, feed_outages, file_outages
from moodwatch.index.days import DAY, day_of
from moodwatch.storage.alerts import ALERTS, DAILY, Alert
from moodwatch.storage.records import Records
from moodwatch.storage.store import Change
from moodwatch.storage.verdicts import VERDICTS, in_force
from moodwatch.storage.workspace import Workspace
from moodwatch.streaming.figures import Figures
from moodwatch.streaming.history import posts_by_utc_day
from moodwatch.streaming.scoring import fingerprint
from moodwatch.streaming.settle import CORRECTIONS, first_open_day

_NEWS = 2 * DAY  # An incident that began longer ago than this is history, and pages nobody.
_CHECKED = Records("alerts/checked", str)  # What each check last saw, so that it can be skipped.


def check(workspace: Workspace) -> None:
    """Bring the alerts on closed days, and then on the open one, up to date."""
    store, rate = workspace.store, workspace.config.alerts.false_alerts_per_year
    corrections = CORRECTIONS.get(store, "made")
    figures = Figures(store)
    definitions = figures.definitions
    if not all(topic.built and topic.fit_built for topic in definitions.topics.values()):
        return
    today = first_open_day(workspace, definitions.timezone)
    state = fingerprint(corrections, VERDICTS.length(store), definitions, today, rate)
    if _CHECKED.get(store, "closed") != state:
        found = closed_day_alerts(figures, today, rate)
        found += file_outages(figures, posts_by_utc_day(workspace.archive.contents()))
        change = _CHECKED.put(Change(), "closed", state)
        _reconcile(workspace, figures, change, found, lambda it: _of_closed_days(it, today))
    if figures.reached is not None:
        state = fingerprint(state, figures.open_hour(today))
        if _CHECKED.get(store, "open") != state:
            found = open_day_alerts(figures, figures.reached, rate)
            _reconcile(workspace, figures, _CHECKED.put(Change(), "open", state), found)


def check_feeds(workspace: Workspace, now: float) -> None:
    """Raise an outage for each feed that has been silent for too long, or end it."""
    figures, silence = Figures(workspace.store), workspace.config.alerts.outage_minutes * 60
    change = Change()
    found = list(feed_outages(workspace.store, change, figures.definitions.timezone, silence, now))
    _reconcile(workspace, figures, change, found, lambda it: it.since is not None)


def _of_closed_days(alert: Alert, today: date) -> bool:
    return alert.day < today if alert.topic else alert.region == FILES


def _reconcile(
    workspace: Workspace,
    figures: Figures,
    change: Change,
    found: list[Alert],
    replaces: Callable[[Alert], bool] | None = None,
) -> None:
    """Store the alerts found. Of those that they `replace`, any not found again is taken back.

    With nothing to replace, alerts that are already confirmed or withdrawn stay as they are.
    """
    store, now = workspace.store, time.time()
    stored = {key: alert for key, alert in ALERTS.all(store).items() if alert.rule == DAILY}
    matched, lost = _match(found, stored)
    recent = day_of(now, figures.definitions.timezone) - _NEWS
    evidence = cache(lambda: Evidence(workspace, figures, with_text=False))
    updates: dict[str, Alert] = {}
    for key, alert in matched.items():
        earlier = stored.get(key)
        if replaces or not earlier or earlier.state == "provisional":
            is_news = alert.day >= recent or (alert.topic is None and alert.state == "provisional")
            updates[key] = replace(
                alert,
                announced=earlier.announced if earlier else is_news,
                reading=_reading(alert, earlier, figures.definitions.archived_from, evidence),
            )
    reviewed = {(it.topic, it.day) for it in in_force(store).values()}
    for key, alert in lost.items():
        # An outlier that a verdict has removed stays on record as what was reviewed.
        if (
            replaces
            and replaces(alert)
            and reviewed.isdisjoint((alert.topic, it) for it in alert.days)
        ):
            updates[key] = log.withdrawn(alert, "no longer unusual")
    log.record(store, updates, change)


def _match(
    found: list[Alert], stored: dict[str, Alert]
) -> tuple[dict[str, Alert], dict[str, Alert]]:
    """The alerts found, in order of day, under their old ids or new ones; and the stored rest."""
    rest: dict[object, dict[str, Alert]] = defaultdict(dict)
    for key, alert in stored.items():
        rest[log.series_of(alert)][key] = alert
    matched = {}
    for alert in sorted(found, key=lambda it: it.peak):
        rivals = rest[log.series_of(alert)]
        new = log.alert_id(alert)
        key = next((key for key, it in rivals.items() if continues(it.days, alert.days)), new)
        rivals.pop(key, None)
        matched[key] = alert
    return matched, {key: alert for rivals in rest.values() for key, alert in rivals.items()}


def _reading(
    alert: Alert, earlier: Alert | None, archived_from: date, evidence: Callable[[], Evidence]
) -> str | None:
    """An alert's reading. The archive is read only if its day has changed, and is still there."""
    if alert.topic is None:
        return alert.reading
    is_same = earlier and (earlier.peak, earlier.observed) == (alert.peak, alert.observed)
    if is_same or alert.peak < archived_from:
        return earlier.reading if earlier else None
    return evidence().reading(alert.topic, alert.region, alert.measure, alert.peak, alert.expected)
