"""The state on which a verdict is given, and whether that still holds."""

from collections.abc import Iterator
from datetime import date

from moodwatch.alerts.wording import show
from moodwatch.errors import MoodwatchError
from moodwatch.index.tally import ALL_REGIONS
from moodwatch.storage.reviews import Reviews
from moodwatch.storage.verdicts import REVIEWED, DayState, Verdict
from moodwatch.streaming.figures import Figures

# A few late posts do not make a closed day another one. Those of an open day always come.
_MOOD_POINTS, _POSTS_SHARE = 0.5, 0.02


class StaleVerdictError(MoodwatchError):
    """The day has changed since its reviewer looked."""


def day_state(figures: Figures, reviews: Reviews, topic: str, day: date) -> DayState:
    """What a reviewer finds on a day now."""
    if day not in figures.days:
        raise MoodwatchError(f"{day} is outside the days collected")
    total = figures.daily(topic, [ALL_REGIONS], day, day)
    shown = total.select("posts", "mood", "mood_low", "mood_high", "review").row(0, named=True)
    alerts = reviews.on(topic, day)
    days = sorted({one for alert in alerts.values() if alert.is_daily for one in alert.days})
    last = max(_bearing_on(reviews, topic, {day, *days}), default=0)
    return DayState(**shown, verdict=last, alerts=tuple(alerts), days=tuple(days))


def refuse_if_stale(
    figures: Figures, reviews: Reviews, verdict: Verdict, seen: DayState | None, now: DayState
) -> None:
    """Raise an error that says what has changed since a day was `seen`, or what rules it out."""
    entries = _bearing_on(reviews, verdict.topic, {verdict.day, *now.days})
    if verdict.undoes and verdict.undoes not in reviews.in_force:
        undoing = next(n for n, entry in entries.items() if entry.undoes == verdict.undoes)
        raise StaleVerdictError(
            f"there is no verdict {verdict.undoes} in force: {_told(undoing, entries[undoing])}"
        )
    if seen:
        changes = [
            _told(number, entry) for number, entry in entries.items() if number > seen.verdict
        ]
        if changes or figures.open_hour(verdict.day) is None:
            changes += _moved(seen, now)
        if not verdict.burst:
            changes += _raised(reviews, seen, now)
        if changes:
            raise StaleVerdictError(
                f"{verdict.day} has changed since you looked: {'; '.join(changes)}. "
                "Nothing was recorded: look again"
            )
    is_altered = reviews.of_day(verdict.topic, verdict.day) in ("excluded", "imputed")
    if verdict.action == "accept" and is_altered and not any(map(reviews.is_open, now.alerts)):
        number = max(
            number
            for number in entries.keys() & reviews.in_force
            if entries[number].day == verdict.day and entries[number].action != "accept"
        )
        raise StaleVerdictError(
            f"{_told(number, entries[number])}. To accept the day as it was, undo that first"
        )


def _bearing_on(reviews: Reviews, topic: str, days: set[date]) -> dict[int, Verdict]:
    """The entries of the log on some days of a topic."""
    return {
        number: entry
        for number, entry in reviews.log.items()
        if entry.topic == topic and (entry.day in days or days & reviews.days_of(entry))
    }


def _told(number: int, verdict: Verdict) -> str:
    if verdict.undoes:
        deed = f"undid verdict {verdict.undoes}"
    else:
        what = "a burst on " if verdict.burst else "posts of " * (verdict.action == "exclude")
        deed = f"{REVIEWED[verdict.action]} {what}{verdict.day}"
    return f"{verdict.who} {deed} (verdict {number}: {verdict.why})"


def _moved(seen: DayState, now: DayState) -> Iterator[str]:
    for measure, before, after, slack in (
        ("mood", seen.mood, now.mood, _MOOD_POINTS),
        ("volume", seen.posts, now.posts, _POSTS_SHARE * (seen.posts or 0)),
    ):
        if before != after and (before is None or after is None or abs(after - before) > slack):
            yield f"{measure} went from {show(measure, before)} to {show(measure, after)}"


def _raised(reviews: Reviews, seen: DayState, now: DayState) -> Iterator[str]:
    for key in now.alerts:
        if key not in seen.alerts:
            yield f"an alert was raised on {reviews.alerts[key].measure}"
    if added := sorted(set(now.days) - set(seen.days)):
        yield f"its alerts now include {', '.join(map(str, added))}"
