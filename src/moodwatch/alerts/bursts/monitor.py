"""Keeping bursts and stories in step with the archive.

They are a function of the archived posts and their times alone. A pass works out again each day
in UTC that has changed, so `run`, `watch` and the workers come to the same results.
"""

import logging
import math
import time
from collections.abc import Iterator
from datetime import date, timedelta

import polars as pl
from msgspec import Struct
from msgspec.structs import replace

from moodwatch.alerts import log as alert_log
from moodwatch.alerts.bursts import reconcile, stored
from moodwatch.alerts.bursts.finding import Watched
from moodwatch.alerts.bursts.scores import HISTORY_DAYS
from moodwatch.alerts.bursts.timeline import collected
from moodwatch.alerts.stories import stored as stories
from moodwatch.alerts.stories.finding import LEAD, Found, Talk
from moodwatch.alerts.stories.recent import RecentPosts
from moodwatch.config.alerts import Alerts
from moodwatch.config.rules import Rule
from moodwatch.index.days import DAY, day_of, start_of
from moodwatch.storage import sources
from moodwatch.storage.alerts import ALERTS, BURST, Alert
from moodwatch.storage.archive import Snapshot
from moodwatch.storage.records import Records
from moodwatch.storage.store import Change, ConflictError, Range, Store
from moodwatch.storage.workspace import Workspace
from moodwatch.streaming.define import stored_pipeline
from moodwatch.streaming.figures import Figures
from moodwatch.streaming.history import posts_by_utc_day

_LEAD = timedelta(seconds=LEAD)
_HISTORY = DAY * HISTORY_DAYS
_SLIGHT = 0.02  # Late or erased posts that change an old day by less than this share can wait.
_REST_FACTOR, _LONGEST_REST_S = 15, 15  # A pass rests this many times as long as it took.
_REVISION_REST_FACTOR = 200
_SPAN_POSTS = 150_000
_TRIES = 5
log = logging.getLogger(__name__)


class _Progress(Struct, frozen=True):
    """What a topic's bursts and stories were worked out from."""

    series: str
    per_month: float
    rules: tuple[Rule, ...]
    days: dict[date, int] = {}  # The archive's posts on each day in UTC.


_PROGRESS = Records("stories-progress", _Progress)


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
        definitions, done = figures.definitions, _PROGRESS.all(store)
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
            _Pass(store, figures, self._recent, done, wanted, stale, reached).run(snapshot)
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


def _wanted(name: str, series: str, settings: Alerts | None, done: _Progress | None) -> _Progress:
    """A topic's settings, with the days that have been worked out under them."""
    if settings is None and done:
        wanted = _Progress(series, done.per_month, done.rules)
    else:
        settings = settings or Alerts()
        rules = tuple(rule for rule in settings.rules if rule.topic in (None, name))
        wanted = _Progress(series, settings.false_bursts_per_month, rules)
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
            until = max(until, day + (DAY if is_slight else _HISTORY))
        if day <= until:
            stale.add(day)
    return stale.intersection(known)


class _Pass:
    """Works through the stale days, oldest first. Each span of days is stored in one step."""

    def __init__(
        self,
        store: Store,
        figures: Figures,
        recent: RecentPosts,
        done: dict[str, _Progress],
        wanted: dict[str, _Progress],
        stale: dict[str, set[date]],
        reached: float,
    ) -> None:
        self._store, self._figures, self._recent = store, figures, recent
        self._done, self._stale, self._reached = done, stale, reached
        self._reasons = {name: _reason(done.get(name), it) for name, it in wanted.items()}
        # Stale days are marked as changed, so that a pass that is cut short is carried on.
        self._progress = {
            name: replace(progress, days=progress.days | dict.fromkeys(stale[name], -1))
            for name, progress in wanted.items()
        }

    def run(self, snapshot: Snapshot) -> None:
        counts = posts_by_utc_day(snapshot.contents.values())
        for days in _spans(set().union(*self._stale.values()), counts):
            self._recent.follow(snapshot, days[0] - _LEAD, days[-1] + DAY)
            change, alerts = Change(), dict[str, Alert]()
            for name, stale in self._stale.items():
                if not (own := sorted(stale.intersection(days))):
                    continue
                if _PROGRESS.get(self._store, name, unchanged_in=change) != self._done.get(name):
                    raise ConflictError("another process has made a pass over the stories")
                alerts |= self._work_out(change, name, own[0], own[-1])
                progress = self._progress[name]
                seen = progress.days | {day: counts[day] for day in own}
                progress = replace(progress, days={day: n for day, n in seen.items() if n})
                self._done[name] = self._progress[name] = progress
                _PROGRESS.put(change, name, progress)
            alert_log.record(self._store, alerts, change)

    def _work_out(self, change: Change, name: str, first: date, last: date) -> dict[str, Alert]:
        """Add a topic's minutes and stories of some days to a change, and give its alerts."""
        definitions, progress = self._figures.definitions, self._progress[name]
        topic = definitions.topics[name]
        start, end = (int(start_of(day, "UTC").timestamp()) for day in (first, last + DAY))
        minutes = self._recent.minutes(topic.series)
        talk = Talk(name, self._recent.posts(topic.series, minutes))
        found = self._save_stories(change, name, first, last, talk.stories(start, end))

        minutes = minutes.filter(pl.col("minute") >= start)
        since = max(first - _HISTORY, topic.since)
        where = stored.day_range(name, since, last)
        earlier = self._store.read(where)[0]
        current = stored.encode(minutes.filter(pl.col("minute") < end))
        for key in current.keys() | {key for key in earlier if key >= first.isoformat()}:
            if current.get(key) != earlier.get(key):
                change.put[where.collection, key] = current.get(key)
        history = stored.decode(earlier).filter(pl.col("minute") < start)
        minutes = pl.concat([history, minutes.select(stored.COLUMNS)])

        alerts: list[Alert] = []
        if minutes.height:
            series = stored.as_series(
                minutes, collected(self._figures, topic, since), definitions.timezone
            )
            reached = max(self._reached, minutes["last"][-1])
            alerts += Watched(
                name, minutes, series, found, talk, range(start, end), reached
            ).alerts(progress.per_month, progress.rules)

        def is_due(alert: Alert) -> bool:
            return alert.raised is not None and start <= alert.raised.timestamp() < end

        # A rule that has been taken out of the settings keeps the alerts that it raised.
        rules = {BURST, *(rule.wording for rule in progress.rules)}
        keys = (first - DAY).isoformat(), (last + 2 * DAY).isoformat()
        before = {
            key: alert
            for key, alert in ALERTS.all(self._store, *keys).items()
            if alert.topic == name and alert.rule in rules and is_due(alert)
        }
        return reconcile.updates(filter(is_due, alerts), before, self._reached, self._reasons[name])

    def _save_stories(
        self, change: Change, name: str, first: date, last: date, found: list[Found]
    ) -> list[Found]:
        records = stories.records(name)
        before = records.all(self._store, first.isoformat(), f"{last.isoformat()}~")
        ids = reconcile.story_ids((it.story for it in found), before)
        found = [it._replace(story=replace(it.story, id=ids[it.story.id])) for it in found]
        after = {it.story.id: it.story for it in found}
        for key in before.keys() | after.keys():
            if before.get(key) != after.get(key):
                records.put(change, key, after.get(key))
        return found


def _reason(done: _Progress | None, wanted: _Progress) -> str:
    if done and done.series != wanted.series:
        return "the topic's definition changed"
    is_same = not done or done.per_month == wanted.per_month
    return alert_log.NEW_POSTS if is_same else "the settings changed"


def _spans(days: set[date], counts: dict[date, int]) -> Iterator[list[date]]:
    """Runs of days that fit in memory together, none with a long gap."""
    span: list[date] = []
    posts = 0
    for day in sorted(days):
        if span and (posts + counts[day] > _SPAN_POSTS or day - span[-1] > _LEAD):
            yield span
            span, posts = [], 0
        span.append(day)
        posts += counts[day]
    if span:
        yield span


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
    change = _PROGRESS.put(Change(), name, None)
    for where, entries in zip(ranges, store.read(*ranges), strict=True):
        change.put |= {(where.collection, key): None for key in entries}
    store.apply(change)
