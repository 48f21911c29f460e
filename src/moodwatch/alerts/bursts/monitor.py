"""Keeping bursts and stories in step with the archive.

They are a function of the archived posts and their times alone. A pass works out again each day
in UTC that has changed, so `run`, `watch` and the workers come to the same results.
"""

import logging
import math
import time
from datetime import date

from msgspec.structs import replace

from moodwatch.alerts import log as alert_log
from moodwatch.alerts.bursts import reconcile, stored
from moodwatch.alerts.bursts.passes import HISTORY, PROGRESS, Pass, Progress
from moodwatch.alerts.stories import stored as stories
from moodwatch.alerts.stories.recent import RecentPosts
from moodwatch.config.alerts import Alerts
from moodwatch.index.days import DAY, day_of
from moodwatch.storage import sources
from moodwatch.storage.alerts import ALERTS
from moodwatch.storage.store import Change, ConflictError, Range, Store
from moodwatch.storage.workspace import Workspace
from moodwatch.streaming.figures import Figures
from moodwatch.streaming.history import posts_by_utc_day
from moodwatch.streaming.pipeline import stored_pipeline

_SLIGHT = 0.02  # Late or erased posts that change an old day by less than this share can wait.
_REST_FACTOR, _LONGEST_REST_S = 50, 12  # A pass rests this many times as long as it took.
_REVISION_REST_FACTOR = 200
_TRIES = 5
log = logging.getLogger(__name__)


class Monitor:
    """The job. Between passes it keeps the last days' posts in memory, which only saves time."""

    def __init__(self) -> None:
        self._recent: RecentPosts | None = None
        self._next_pass = self._next_revision = 0.0

    def __call__(self, workspace: Workspace, _part: str = "") -> None:
        """Make a pass, unless the last one was so recent that passes would take over the process.

        The pass after a feed has ended is never left out.
        """
        began = time.monotonic()
        if began < self._next_pass and sources.watermark(workspace.store) is not None:
            return
        is_thorough = began >= self._next_revision
        self.update(workspace, workspace.config.alerts, thorough=is_thorough)
        took = time.monotonic() - began
        self._next_pass = time.monotonic() + min(_REST_FACTOR * took, _LONGEST_REST_S)
        if is_thorough:
            self._next_revision = time.monotonic() + _REVISION_REST_FACTOR * took

    def update(self, workspace: Workspace, settings: Alerts | None, *, thorough: bool) -> None:
        """Work out the days that have changed; unless `thorough`, not old ones changed slightly."""
        store, figures = workspace.store, Figures(workspace.store)
        definitions, done = figures.definitions, PROGRESS.all(store)
        for name in done.keys() - definitions.topics.keys():
            _drop(store, name)
        reached = math.inf if figures.reached is None else figures.reached
        counts = posts_by_utc_day(workspace.archive.contents())
        recent = date.min if thorough or figures.reached is None else day_of(reached, "UTC") - DAY
        wanted, stale = {}, {}
        for name, topic in definitions.topics.items():
            wanted[name] = _wanted(name, topic.series, settings, done.get(name))
            days = _stale_days(wanted[name].days, counts, recent)
            stale[name] = {day for day in days if day >= definitions.archived_from}
        if any(stale.values()):
            if self._recent is None or self._recent.pipeline.definitions != definitions:
                self._recent = RecentPosts(stored_pipeline(store, definitions))
            snapshot = workspace.archive.snapshot()
            Pass(store, figures, self._recent, done, wanted, stale, reached).run(snapshot)
        _confirm(store, reached)


def update_stories(workspace: Workspace, settings: Alerts | None = None) -> None:
    """Bring bursts and stories up to date. Any process may.

    Without `settings`, each topic keeps those that it was last watched with.
    """
    monitor = Monitor()
    for tries_left in reversed(range(_TRIES)):
        try:
            return monitor.update(workspace, settings, thorough=True)
        except ConflictError:  # Another process made a pass meanwhile.
            if not tries_left:
                log.warning("The process that is collecting will bring the stories up to date.")
    return None


def _wanted(name: str, series: str, settings: Alerts | None, done: Progress | None) -> Progress:
    """A topic's settings, with the days that have been worked out under them."""
    if settings is None and done:
        wanted = Progress(series, done.per_month, done.rules)
    else:
        settings = settings or Alerts()
        rules = tuple(rule for rule in settings.rules if rule.topic in (None, name))
        wanted = Progress(series, settings.false_bursts_per_month, rules)
    return done if done and replace(done, days={}) == wanted else wanted


def _stale_days(done: dict[date, int], counts: dict[date, int], recent: date) -> set[date]:
    """The days that have changed, and those whose results depend on them."""
    known, stale = sorted(done.keys() | counts.keys()), set[date]()
    until = date.min
    for day in known:
        change = abs(counts.get(day, 0) - done.get(day, 0))
        is_slight = change < _SLIGHT * done.get(day, 0)
        if change and (day >= recent or not is_slight):
            stale.add(day - DAY)  # Its stories may go on into this one.
            until = max(until, day + (DAY if is_slight else HISTORY))
        if day <= until:
            stale.add(day)
    return stale.intersection(known)


def _confirm(store: Store, reached: float) -> None:
    """Close the bursts that quiet time has ended, with no new post to say so."""
    since = "" if reached == math.inf else (day_of(reached, "UTC") - 7 * DAY).isoformat()
    over = {
        key: replace(alert, state="confirmed", reason="it is over")
        for key, alert in ALERTS.all(store, since).items()
        if alert.end and alert.state == "provisional" and reconcile.is_over(alert, reached)
    }
    if over:
        alert_log.record(store, over)


def _drop(store: Store, name: str) -> None:
    """Delete the minutes and stories of a topic that is gone. Its alerts stay in the log."""
    ranges = stored.day_range(name), Range(stories.records(name).collection)
    change = PROGRESS.put(Change(), name, None)
    for where, entries in zip(ranges, store.read(*ranges), strict=True):
        change.put |= {(where.collection, key): None for key in entries}
    store.apply(change)
