"""One pass over the days whose bursts and stories are out of date."""

from collections import defaultdict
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
from moodwatch.alerts.stories.recent import HeldPosts, RecentPosts
from moodwatch.config.rules import Rule
from moodwatch.index.days import DAY, start_of
from moodwatch.storage.alerts import ALERTS, BURST, Alert
from moodwatch.storage.archive import Snapshot
from moodwatch.storage.records import Records
from moodwatch.storage.store import Change, ConflictError, Store
from moodwatch.streaming.clock import replayed_until
from moodwatch.streaming.figures import Figures
from moodwatch.streaming.history import posts_by_utc_day

HISTORY = DAY * HISTORY_DAYS  # How long a day bears on later ones.
_LEAD = timedelta(seconds=LEAD)
_SPAN_POSTS = 300_000


class Progress(Struct, frozen=True):
    """What a topic's bursts and stories were worked out from."""

    series: str
    per_month: float
    rules: tuple[Rule, ...]
    days: dict[date, int] = {}  # The archive's posts on each day in UTC.


PROGRESS = Records("stories-progress", Progress)


class Pass:
    """Works through the stale days, oldest first. Each span of days is stored in one step."""

    def __init__(
        self,
        store: Store,
        figures: Figures,
        recent: RecentPosts,
        done: dict[str, Progress],
        wanted: dict[str, Progress],
        stale: dict[str, set[date]],
        reached: float,
    ) -> None:
        self._store, self._figures, self._recent = store, figures, recent
        self._done, self._stale, self._reached = done, stale, reached
        self._replayed_until = replayed_until(store)
        self._reasons = {name: _reason(done.get(name), own) for name, own in wanted.items()}
        # Stale days are marked as changed, so that a pass that is cut short is carried on.
        self._progress = {
            name: replace(progress, days=progress.days | dict.fromkeys(stale[name], -1))
            for name, progress in wanted.items()
        }

    def run(self, snapshot: Snapshot) -> None:
        """Raises `ConflictError` if another process has made a pass since this one began."""
        counts = posts_by_utc_day(snapshot.contents.values())
        for days in _spans(set().union(*self._stale.values()), counts):
            self._recent.follow(snapshot, days[0] - _LEAD, days[-1] + DAY)
            change, alerts, held = Change(), dict[str, Alert](), self._recent.by_series()
            keys = (days[0] - DAY).isoformat(), (days[-1] + 2 * DAY).isoformat()
            logged = defaultdict[str | None, dict[str, Alert]](dict)
            for key, alert in ALERTS.all(self._store, *keys).items():
                logged[alert.topic][key] = alert
            for name, stale in self._stale.items():
                if not (own := sorted(stale.intersection(days))):
                    continue
                if PROGRESS.get(self._store, name, unchanged_in=change) != self._done.get(name):
                    raise ConflictError("another process has made a pass over the stories")
                alerts |= self._work_out(change, held, name, own[0], own[-1], logged[name])
                progress = self._progress[name]
                seen = progress.days | {day: counts[day] for day in own}
                progress = replace(progress, days={day: n for day, n in seen.items() if n})
                self._done[name] = self._progress[name] = progress
                PROGRESS.put(change, name, progress)
            alert_log.record(self._store, alerts, change)

    def _work_out(
        self,
        change: Change,
        held: HeldPosts,
        name: str,
        first: date,
        last: date,
        logged: dict[str, Alert],
    ) -> dict[str, Alert]:
        """Add a topic's minutes and stories of some days to a change, and give its alerts."""
        definitions, progress = self._figures.definitions, self._progress[name]
        topic = definitions.topics[name]
        start, end = _seconds(first), _seconds(last + DAY)
        minutes, talk = held.minutes(topic.series), Talk(name, *held.posts(topic.series))
        found = self._save_stories(change, name, first, last, talk)

        minutes = minutes.filter(pl.col("minute") >= start)
        since = max(first - HISTORY, topic.since)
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
        before = {
            key: alert for key, alert in logged.items() if alert.rule in rules and is_due(alert)
        }
        reason, replayed = self._reasons[name], self._replayed_until
        return reconcile.updates(filter(is_due, alerts), before, self._reached, reason, replayed)

    def _save_stories(
        self, change: Change, name: str, first: date, last: date, talk: Talk
    ) -> list[Found]:
        """Save those raised on some days. A burst may be about one from a day before or after."""
        records, around = stories.records(name), (first - DAY, last + 2 * DAY)
        found = talk.stories(*map(_seconds, around))
        before = records.all(self._store, *map(str, around))
        ids = reconcile.story_ids((each.story for each in found), before)
        found = [each._replace(story=replace(each.story, id=ids[each.story.id])) for each in found]
        after = {each.story.id: each.story for each in found}
        for key in before.keys() | after.keys():
            if str(first) < key < str(last + DAY) and before.get(key) != after.get(key):
                records.put(change, key, after.get(key))
        return found


def _seconds(day: date) -> int:
    return int(start_of(day, "UTC").timestamp())


def _reason(done: Progress | None, wanted: Progress) -> str:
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
