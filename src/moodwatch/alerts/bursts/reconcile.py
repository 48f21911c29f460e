"""Matching what a pass has found with what earlier passes stored, so that ids stay the same."""

import time
from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta

from msgspec.structs import replace

from moodwatch.alerts import log
from moodwatch.alerts.bursts.detector import QUIET
from moodwatch.alerts.bursts.series import HOUR
from moodwatch.alerts.stories.stored import Story
from moodwatch.config.rules import STORY_RULE
from moodwatch.storage.alerts import Alert

_NEWS = 2 * HOUR  # A burst that ended longer ago than this is history, and pages nobody.


def story_ids(found: Iterable[Story], stored: Mapping[str, Story]) -> dict[str, str]:
    """For the id of each story found, the id that it has had so far.

    Late posts can change which word came first, and when.
    """
    own = {story.id: story for story in found}
    rest = {key: story for key, story in stored.items() if key not in own}
    ids = {key: key for key in own}
    for key, story in own.items():
        for old in () if key in stored else rest.values():
            before, now = (" ".join(each.words).split() for each in (old, story))
            shares_words = not set(before[:3]).isdisjoint(now)
            if shares_words and old.id[:10] == key[:10] and _overlap(old, story):
                ids[key] = rest.pop(old.id).id
                break
    return ids


def updates(
    found: Iterable[Alert],
    stored: Mapping[str, Alert],
    reached: float,
    reason: str,
    replayed_until: float,
) -> dict[str, Alert]:
    """The alerts to record: those found, under their old ids or new ones, and the stored rest
    withdrawn. `reached` is how far collection has come. An alert that was raised before
    `replayed_until` is part of a feed's history, however recent, and pages nobody.
    """
    rest = dict(sorted(stored.items(), key=lambda pair: pair[1].state == "withdrawn"))
    result = {}
    for alert in found:
        same = (key for key, old in rest.items() if _is_same(old, alert))
        key = next(same, None) or log.alert_id(alert)
        rest.pop(key, None)
        is_replayed = alert.raised is not None and alert.raised.timestamp() < replayed_until
        result[key] = replace(
            alert,
            state="confirmed" if is_over(alert, reached) else "provisional",
            announced=_end(alert) >= time.time() - _NEWS and not is_replayed,
            reason=reason,
        )
    lost = {key: alert for key, alert in rest.items() if alert.state != "withdrawn"}
    return result | {key: log.withdrawn(alert, reason) for key, alert in lost.items()}


def is_over(alert: Alert, reached: float) -> bool:
    """Whether collection has come so far that the burst cannot grow again."""
    return _end(alert) + QUIET < reached


def _end(alert: Alert) -> float:
    return alert.end.timestamp() if alert.end else 0


def _is_same(old: Alert, new: Alert) -> bool:
    if (old.measure, old.direction, old.rule) != (new.measure, new.direction, new.rule):
        return False
    return old.story == new.story if new.rule.startswith(STORY_RULE) else _overlap(old, new)


def _overlap(first: Story | Alert, second: Story | Alert) -> bool:
    starts: list[datetime] = [moment for moment in (first.start, second.start) if moment]
    ends: list[datetime] = [moment for moment in (first.end, second.end) if moment]
    return max(starts) <= min(ends) + timedelta(minutes=5)
