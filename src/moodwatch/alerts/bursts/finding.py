"""The alerts that a topic's minutes and stories call for."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np
import polars as pl
from msgspec.structs import replace

from moodwatch.alerts.attribution import BROAD, COLLECTION
from moodwatch.alerts.bursts.detector import Burst, runs, unusual
from moodwatch.alerts.bursts.scores import Windows, score_counts, score_moods
from moodwatch.alerts.bursts.series import HOUR, MINUTE, Series, window_sums
from moodwatch.alerts.stories.finding import Found, Talk
from moodwatch.alerts.stories.stored import Nature, Story
from moodwatch.config.rules import Rule
from moodwatch.index.days import day_of
from moodwatch.storage.alerts import BURST, Alert, Measure

_STORY_SHARE = 0.15  # A burst is about a story that has this share of its posts.
_OPENING = 3 * HOUR  # A long burst is named for what set it off, and not for later news.
_SURGE, _SURGE_POSTS = 3, 200  # Times the usual, and enough posts to show any new word.


@dataclass(frozen=True)
class Watched:
    """A topic's `minutes`, the same as a `series`, and its stories."""

    topic: str
    minutes: pl.DataFrame
    series: Series
    stories: Sequence[Found]
    talk: Talk
    period: range  # Only the alerts raised in these seconds are wanted.
    # A minute's mood may yet go either way, so it is judged once the posts have passed this.
    reached: float

    def alerts(self, per_month: float, rules: Sequence[Rule]) -> Iterator[Alert]:
        """Its bursts, and the stretches in which a rule is met."""
        counts = list(score_counts(self.series))
        for burst in unusual(self.series, counts, per_month, of_counts=True):
            yield self._alert(burst, "volume", BURST)
        moods = [
            window._replace(matters=window.matters & (self.series.ends <= self.reached))
            for window in score_moods(self.series)
        ]
        for burst in unusual(self.series, moods, per_month, of_counts=False):
            yield self._alert(burst, "mood", BURST)
        for rule in rules:
            yield from self._of_stories(rule) if rule.story_authors else self._of_threshold(rule)

    def _of_threshold(self, rule: Rule) -> Iterator[Alert]:
        series, length = self.series, rule.minutes * MINUTE
        firsts, unknown = series.firsts(length), np.full(len(series.starts), np.nan)
        if rule.posts_over is not None:
            observed = window_sums(series.counts, firsts)
            excess = observed - rule.posts_over
        else:
            scored = window_sums(self.minutes["scored"].to_numpy(), firsts)
            is_judged = (scored >= rule.min_posts) & (series.ends <= self.reached)
            weight = np.where(is_judged, window_sums(series.weights, firsts), np.nan)
            observed = window_sums(series.signed, firsts) / weight
            is_low = rule.mood_below is not None
            excess = rule.mood_below - observed if is_low else observed - rule.mood_above  # type: ignore[operator]
        window = Windows(length, firsts, observed, unknown, unknown, excess > 0)
        for burst in runs(series, window, excess):
            alert = self._alert(
                burst, "mood" if rule.posts_over is None else "volume", rule.wording
            )
            yield replace(alert, direction="up" if rule.mood_below is None else "down")

    def _of_stories(self, rule: Rule) -> Iterator[Alert]:
        for story, seconds, authors, _ in self.stories:
            firsts = np.sort(np.unique(authors, return_index=True)[1])
            for second in seconds[firsts[(rule.story_authors or 1) - 1 :][:1]].tolist():
                raised = max(story.raised, _moment(second))
                day = day_of(raised.timestamp(), self.series.zone)
                yield Alert(
                    topic=self.topic,
                    region="all",
                    measure="volume",
                    direction="up",
                    rule=rule.wording,
                    days=(day,),
                    peak=day,
                    start=story.start,
                    raised=raised,
                    end=story.end,
                    minutes=int((story.end - story.start).total_seconds() // MINUTE) + 1,
                    observed=story.posts,
                    posts=story.posts,
                    reading=_reading(story.nature),
                    story=story.id,
                    words=story.words,
                )

    def _alert(self, burst: Burst, measure: Measure, rule: str) -> Alert:
        series, window, peak = self.series, burst.window, burst.peak
        posts, first = series.counts[window.firsts[peak] : peak + 1].sum(), burst.first
        # A slow rise has no sharp start.
        if 2 * series.counts[first : burst.last + 1].sum() < posts:
            first = min(first, window.firsts[peak])
        start, end = int(series.starts[first]), int(series.ends[burst.last])
        raised = self.minutes["last"][burst.raised]
        day, score = day_of(raised, series.zone), _figure(window.score[peak])
        alert = Alert(
            topic=self.topic,
            region="all",
            measure=measure,
            direction="down" if score and score < 0 else "up",
            rule=rule,
            days=(day,),
            peak=day,
            start=_moment(start),
            raised=_moment(raised),
            end=_moment(end),
            minutes=window.length // MINUTE,
            observed=_figure(window.observed[peak]),
            expected=_figure(window.expected[peak]),
            score=score,
            limit=burst.limit and round(burst.limit, 2),
            posts=int(posts),
        )
        if raised not in self.period:
            return alert
        return self._described(alert, start, min(end, raised + _OPENING))

    def _described(self, alert: Alert, start: int, end: int) -> Alert:
        """An alert with the reading and the words of the posts of some seconds."""
        steps = slice(*np.searchsorted(self.series.starts, [start, end]))
        story = self._story_of(start, end, self.series.counts[steps].sum())
        words = story.words if story else self.talk.leading_words(start, end)
        is_repeated = story and story.nature != "many voices"
        reading = _reading(story.nature if story and is_repeated else self.talk.nature(start, end))
        if reading == BROAD and not words and _is_surge(alert):
            reading = COLLECTION  # News brings new words, and this is only more of the same talk.
        return replace(alert, reading=reading, story=story and story.id, words=words)

    def _story_of(self, start: int, end: int, posts: float) -> Story | None:
        """The story with most of the posts of some seconds, if it has enough of them."""
        best, most = None, _STORY_SHARE * posts
        for story, seconds, _, stands_for in self.stories:
            if seconds[0] < end and seconds[-1] >= start:
                own = stands_for[slice(*np.searchsorted(seconds, [start, end]))].sum()
                best, most = (story, own) if own > most else (best, most)
        return best


def _is_surge(alert: Alert) -> bool:
    if (alert.measure, alert.rule) != ("volume", BURST):
        return False
    return (alert.observed or 0) >= max(_SURGE_POSTS, _SURGE * (alert.expected or 0))


def _reading(nature: Nature | None) -> str | None:
    return BROAD if nature == "many voices" else nature and f"mostly {nature}"


def _moment(second: int) -> datetime:
    return datetime.fromtimestamp(second, UTC)


def _figure(value: float) -> float | None:
    return None if np.isnan(value) else round(float(value), 2)
