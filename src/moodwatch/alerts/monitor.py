"""Keeping the daily alerts and outages in step with the figures."""

import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from datetime import date
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from moodwatch.alerts import finding, log
from moodwatch.alerts.daily import DailyScores
from moodwatch.alerts.evidence import Evidence
from moodwatch.alerts.incidents import continues
from moodwatch.alerts.outages import outages
from moodwatch.config.alerts import FALSE_ALERTS_PER_YEAR
from moodwatch.errors import MoodwatchError
from moodwatch.index.days import DAY, day_of
from moodwatch.storage.alerts import DAILY, SURVEYS, Alert
from moodwatch.storage.records import Records
from moodwatch.storage.reviews import Reviews
from moodwatch.storage.store import Change
from moodwatch.storage.verdicts import VERDICTS
from moodwatch.storage.workspace import Workspace
from moodwatch.streaming.clock import replayed_until
from moodwatch.streaming.figures import Figures
from moodwatch.streaming.scoring import fingerprint
from moodwatch.streaming.settle import CORRECTIONS, first_open_day

_RULE = 2  # Raise it when the same figures would give other alerts or readings.
_NEWS = 2 * DAY  # An incident that began longer ago than this is history, and pages nobody.


class _Inputs(Struct, frozen=True):
    """All that alerts follow from. A check is skipped if none has changed."""

    rule: int
    rate: float
    today: date
    corrections: int
    verdicts: int
    topics: dict[str, str]  # Each one's definition and fit.
    rest: str


_CHECKED = Records("alerts/inputs", _Inputs)
_CHECKED_OPEN = Records("alerts/checked", str)


def false_alert_rate(workspace: Workspace) -> float:
    """The false alerts a year that the settings allow or, if they do not say, last allowed."""
    last = _CHECKED.get(workspace.store, "")
    stated = workspace.config.alerts.false_alerts_per_year
    return stated or (last.rate if last else FALSE_ALERTS_PER_YEAR)


def check(workspace: Workspace) -> None:
    """Bring the alerts on closed days, and then on the open one, up to date."""
    store = workspace.store
    counters = CORRECTIONS.get(store, "made") or 0, VERDICTS.length(store)
    figures = Figures(store)
    definitions = figures.definitions
    if not all(topic.built and topic.fit_built for topic in definitions.topics.values()):
        return
    rate, today = false_alert_rate(workspace), first_open_day(workspace, definitions.timezone)
    topics = {name: f"{topic.series}/{topic.fit}" for name, topic in definitions.topics.items()}
    inputs = _Inputs(_RULE, rate, today, *counters, topics, fingerprint(definitions))
    scores, last = DailyScores(workspace, figures), _CHECKED.get(store, "")
    if last != inputs:
        _check_closed(scores, last, inputs)
    if figures.reached is not None:
        state = fingerprint(inputs, figures.open_hour(today))
        if _CHECKED_OPEN.get(store, "open") != state:
            found = finding.open_day_alerts(scores, rate)
            change = _CHECKED_OPEN.put(scores.remember, "open", state)
            log.record(store, _Reconciler(scores).updates(found), change)


def check_feeds(workspace: Workspace, now: float) -> None:
    """Raise an outage for each long gap in collection, or end it."""
    figures, silence = Figures(workspace.store), workspace.config.alerts.outage_minutes * 60
    change = Change()
    found = list(outages(workspace.store, change, figures, silence, now))
    reconciler = _Reconciler(DailyScores(workspace, figures), lambda _: "coverage changed")
    updates = reconciler.updates(found, lambda alert: alert.since is not None)
    log.record(workspace.store, updates, change)


def _check_closed(scores: DailyScores, last: _Inputs | None, inputs: _Inputs) -> None:
    workspace, change = scores.workspace, scores.remember
    reconciler = _Reconciler(
        scores,
        lambda alert: _cause(alert, last, inputs, reconciler.reviews),
        reread=last is None or last.rule != inputs.rule,
    )
    stored = reconciler.reviews.alerts.values()
    standing = [alert for alert in stored if alert.is_daily and alert.state != "withdrawn"]
    watched = scores.closed(inputs.today)
    is_same_rate = last is not None and last.rate == inputs.rate
    found = finding.closed_day_alerts(watched, inputs.rate, standing if is_same_rate else ())
    if watched:
        shown = [*found, *standing]
        found += finding.collection_alerts(scores, watched[0].days, shown, inputs.rate)
    surveys = dict.fromkeys(SURVEYS.all(workspace.store)) | finding.surveys(watched)
    for topic, survey in surveys.items():
        SURVEYS.put(change, topic, survey)

    def is_closed(alert: Alert) -> bool:
        return alert.day < inputs.today if alert.topic else alert.since is None

    updates = reconciler.updates(found, is_closed)
    log.record(workspace.store, updates, _CHECKED.put(change, "", inputs))


def _cause(alert: Alert, last: _Inputs | None, now: _Inputs, reviews: Reviews) -> str:
    """What has changed since the last check, that may have changed an alert."""
    if alert.topic and alert.topic not in now.topics:
        return "its topic was removed"
    if alert.topic and alert.state == "provisional":
        return "its day closed"
    if last is None or last.rule != now.rule:
        return "the rule was upgraded"
    if alert.topic and last.topics.get(alert.topic) != now.topics[alert.topic]:
        return "its topic was defined or fitted anew"
    if last.rate != now.rate:
        return f"false alerts a year went from {last.rate:g} to {now.rate:g}"
    for number in range(now.verdicts, last.verdicts, -1):
        if reviews.log[number].topic == alert.topic:
            return f"verdict {number}"
    return "posts were added or erased"


class _Reconciler:
    """Turns the alerts that are found into changes to those that are stored."""

    def __init__(
        self,
        scores: DailyScores,
        cause: Callable[[Alert], str] = lambda _: log.NEW_POSTS,
        *,
        reread: bool = False,
    ) -> None:
        self._scores, self._cause, self._reread = scores, cause, reread
        self.reviews = Reviews(scores.workspace.store)

    def updates(
        self, found: list[Alert], replaces: Callable[[Alert], bool] | None = None
    ) -> dict[str, Alert]:
        """The alerts to record. Of those that they `replace`, any not found again is withdrawn.

        With nothing to replace, alerts that are already confirmed or withdrawn stay as they are.
        """
        stored = {key: alert for key, alert in self.reviews.alerts.items() if alert.rule == DAILY}
        matched, lost = _match(found, stored)
        updates = {}
        for key, alert in matched.items():
            if not (earlier := stored.get(key)):
                updates[key] = self._with_evidence(replace(alert, announced=self._is_news(alert)))
            elif replaces or earlier.state == "provisional":
                updates[key] = self._revised(earlier, alert)
        for key, earlier in lost.items():
            if replaces and replaces(earlier) and earlier.state != "withdrawn":
                updates[key] = self._revised(earlier, None)
        return updates

    def _is_news(self, alert: Alert) -> bool:
        zone, store = self._scores.figures.definitions.timezone, self._scores.workspace.store
        recent = max(day_of(time.time(), zone) - _NEWS, day_of(replayed_until(store), zone))
        return alert.day >= recent or (alert.topic is None and alert.state == "provisional")

    def _revised(self, earlier: Alert, found: Alert | None) -> Alert:
        """A day with a verdict stays in its alert, with the figures that were reviewed."""
        cause = self._cause(earlier)
        reviews = {day: self.reviews.of_day(earlier.topic, day) for day in earlier.days}
        decided = {day for day, review in reviews.items() if review}
        if found is None and not decided:
            return log.withdrawn(earlier, cause)
        if found is None or reviews[earlier.peak] in ("excluded", "imputed"):
            alert = replace(earlier, state="confirmed")
        elif not self._reread and _figures(found) == _figures(earlier):
            kept = {name: getattr(earlier, name) for name in ("reading", "story", "words")}
            alert = replace(found, **kept, limit=earlier.limit)
        else:
            kept = {name: getattr(earlier, name) for name in ("announced", "reading", "words")}
            alert = self._with_evidence(replace(found, **kept))
        days = {*decided, alert.peak, *(found.days if found else ())}
        return replace(alert, days=tuple(sorted(days)), reason=cause)

    def _with_evidence(self, alert: Alert) -> Alert:
        """Add an alert's reading, and what it is about."""
        if alert.peak >= self._scores.figures.definitions.archived_from:
            with suppress(MoodwatchError):  # Its posts are gone.
                return self._evidence.describe(alert)
        return alert

    @cached_property
    def _evidence(self) -> Evidence:
        return Evidence(self._scores)


def _figures(alert: Alert) -> tuple[object, ...]:
    return alert.peak, alert.observed, alert.expected, alert.state


def _match(
    found: list[Alert], stored: dict[str, Alert]
) -> tuple[dict[str, Alert], dict[str, Alert]]:
    """The alerts found, in order of day, under their old ids or new ones; and the stored rest."""
    rest: dict[object, dict[str, Alert]] = defaultdict(dict)
    for key, alert in stored.items():
        rest[log.series_of(alert)][key] = alert
    matched = {}
    for alert in sorted(found, key=lambda alert: alert.peak):
        rivals = rest[log.series_of(alert)]
        same = (key for key, rival in rivals.items() if continues(rival.days, alert.days))
        if (key := next(same, "")) in rivals:
            del rivals[key]
        else:
            key = log.alert_id(alert)
            while key in stored:  # The alert that began on this day has moved to others.
                key += "x"
        matched[key] = alert
    return matched, {key: alert for rivals in rest.values() for key, alert in rivals.items()}
