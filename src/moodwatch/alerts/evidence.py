"""Why a day or a window is as it is, worked out from the archive whenever it is asked for.

Every page, summary, report and alert gets its reading from here.
"""

import dataclasses
from collections.abc import Iterator
from datetime import date, datetime, time
from difflib import get_close_matches

import polars as pl
from msgspec.structs import replace

from moodwatch.alerts import attribution
from moodwatch.alerts.comparison import Comparer, Comparison
from moodwatch.alerts.daily import DailyScores
from moodwatch.alerts.explanation import TOO_FEW, Explanation, alert_notes, meaning, summary
from moodwatch.alerts.measures import COLUMNS, LEAST_POSTS
from moodwatch.alerts.stories.stored import Story, stories_during
from moodwatch.alerts.windows import Window
from moodwatch.alerts.word_shift import WordShift
from moodwatch.errors import MoodwatchError
from moodwatch.index.tally import ALL_REGIONS
from moodwatch.storage import bots
from moodwatch.storage.alerts import Alert, Measure
from moodwatch.storage.workspace import Workspace
from moodwatch.streaming.figures import Figures

_UNUSUAL = 2.5  # Below this score, and with no alert, there is nothing to give a reading of.
_STORY_SHARE = 0.05  # A story with fewer of the posts than this is not what they are about.
_STORIES, _ALERT_WORDS = 3, 5


def explain(
    workspace: Workspace,
    topic: str,
    start: date,
    end: date | None = None,
    region: str = ALL_REGIONS,
    measure: Measure | None = None,
) -> Explanation:
    """Explain a day, or the window from one day or time to another.

    With no `measure`, a day is explained by mood, unless its alerts are all on more unusual ones.
    A window is explained by the more unusual of mood and volume.
    """
    figures = Figures(workspace.store)
    if measure and measure not in COLUMNS:
        raise MoodwatchError(f"the measure is one of {', '.join(COLUMNS)}")
    if region not in (regions := figures.regions(topic)):
        near = get_close_matches(region, regions, 1)
        raise MoodwatchError(f"there is no region '{region}'" + "".join(f": '{n}'?" for n in near))
    if end is None and isinstance(start, datetime):
        if start.time() != time():
            raise MoodwatchError("give a day, or both ends of a window")
        start = start.date()  # As pandas gives days.
    window = Window.between(start, end or start, figures.definitions.timezone)
    return Evidence(DailyScores(workspace, figures)).explain(topic, region, measure, window)


class Evidence:
    """Looks into the days and windows of one reading of a store."""

    def __init__(self, scores: DailyScores) -> None:
        self._scores, self._store = scores, scores.workspace.store
        self._zone, self._comparer = scores.figures.definitions.timezone, Comparer(scores)

    def describe(self, alert: Alert) -> Alert:
        """A daily alert with its reading, and its story or else its leading words."""
        topic = alert.topic
        if topic is None:
            return alert
        window = Window.between(alert.peak, alert.peak, self._zone)
        found = self._comparer.compare(topic, alert.region, alert.measure, window)
        alert = replace(alert, reading=_reading(found, alert.measure), story=None, words=())
        if alert.reading == attribution.COLLECTION:
            return alert
        words = WordShift(found.wording)
        if stories := self._stories(topic, window, found, words):
            return replace(alert, story=stories[0].id, words=stories[0].words)
        if alert.reading == attribution.FEW_ACCOUNTS:  # Words are counted by their authors.
            return alert
        risen = words.words().filter(
            pl.col("uses") > pl.col("usual_uses"), pl.col("contribution") * found.shift.size > 0
        )
        # A word alone would be taken for a cause, and is often chance.
        return replace(alert, words=tuple(risen["word"][:_ALERT_WORDS] if risen.height > 1 else ()))

    def explain(
        self, topic: str, region: str, measure: Measure | None, window: Window
    ) -> Explanation:
        """See `explain`."""
        alerts = self._alerts(topic, region, window)
        measures = [measure] if measure else _measures(alerts, region, window)
        measure, found = max(
            ((name, self._comparer.compare(topic, region, name, window)) for name in measures),
            key=lambda pair: (pair[1].shift.observed is not None, abs(pair[1].score or 0)),
        )
        shift, days = found.shift, window.days
        index = self._scores.figures.daily(topic, [region], days[0], days[-1])
        is_gone = days[0] < self._scores.figures.definitions.archived_from
        if shift.observed is None or is_gone or not index["posts"].count():
            when = f"on {days[0]}" if window.is_day else "in that window"
            raise MoodwatchError(f"'{topic}' has no archived posts to explain its {measure} {when}")
        is_unusual = found.score is not None and (
            abs(found.score or 0) >= _UNUSUAL
            or any(_accounts_for(alert, review, found, measure, window) for alert, review in alerts)
        )
        reading = _reading(found, measure) if is_unusual else None
        text, authors, words = shift.top_text, shift.top_authors, WordShift(found.wording)
        copies = shift.posts.filter(pl.col("text_key").cast(pl.String).is_in(text.members))
        suspects = bots.suspected(self._store)
        suspects = suspects.filter(suspects.is_in(shift.posts["author"].implode()))
        start, end = window.local()
        explanation = Explanation(
            topic=topic,
            region=region,
            measure=measure,
            day=days[0],
            start=start,
            end=end,
            whole_day=window.is_day,
            status=index["status"][0] if window.is_day else "ok" if found.is_whole else "partial",
            posts=found.everyone.height,
            authors=found.everyone["author"].drop_nulls().n_unique() or None,
            observed=shift.observed,
            expected=found.expected,
            score=found.score,
            reading=reading,
            meaning=meaning(reading, text, authors) if reading else _no_reading(found),
            notes=list(_notes(found, measure, index)),
            alerts=list(alert_notes(alerts, region, self._zone)),
            stories=[list(story.words) for story in self._stories(topic, window, found, words)],
            top_text=text,
            top_authors=authors,
            suspected_bots=shift.group("author", suspects),
            copied_text=copies.sort("time", "key")["text"][0] if copies.height else None,
            words=words.words(),
            hashtags=words.hashtags(),
            links=words.links(),
            examples=words.examples(authors.members if reading == attribution.FEW_ACCOUNTS else ()),
        )
        return dataclasses.replace(explanation, summary=summary(explanation.without_people()))

    def _alerts(self, topic: str, region: str, window: Window) -> list[tuple[Alert, str | None]]:
        """The alerts that bear on a window of a series, with their reviews; daily ones first."""
        reviews, days = self._scores.figures.reviews, set(window.days)
        found = [
            (alert, reviews.of_alert(key))
            for key, alert in reviews.alerts.items()
            if alert.topic == topic and days.intersection(alert.days)
            if region in (ALL_REGIONS, alert.region, *alert.regions)
            if not (alert.start and alert.end)
            or (alert.start < window.end and alert.end > window.start)
        ]
        return sorted(
            found, key=lambda pair: (pair[0].state == "withdrawn", pair[0].start or window.start)
        )

    def _stories(
        self, topic: str, window: Window, found: Comparison, words: WordShift
    ) -> list[Story]:
        """The stories of the time that are large enough, and whose words rose in these posts."""
        if found.rescaled_on and not found.as_share:
            return []  # A new keyword brings new words, and no news.
        rising = words.rising()
        return [
            story
            for story in stories_during(self._store, topic, window.start, window.end)
            if story.posts >= _STORY_SHARE * found.everyone.height
            if (leading := story.words[:_ALERT_WORDS])
            if sum(not rising.isdisjoint(words.split()) for words in leading) > len(leading) / 2
        ][:_STORIES]


def _measures(alerts: list[tuple[Alert, str | None]], region: str, window: Window) -> list[Measure]:
    """The measures among which to explain the most unusual."""
    if not window.is_day:
        return ["mood", "volume"]
    standing = (alert for alert, _ in alerts if alert.state != "withdrawn")
    alerted = {alert.measure for alert in standing if region in (alert.region, *alert.regions)}
    return ["mood"] if "mood" in alerted else ["mood", *sorted(alerted)]


def _reading(found: Comparison, measure: Measure) -> str:
    # A volume that is judged as a share has had the change of collection allowed for.
    is_rescaled = found.rescaled_on is not None and not (measure == "volume" and found.as_share)
    text, authors = found.shift.top_text, found.shift.top_authors
    return attribution.reading(text, authors, collection_changed=is_rescaled or not found.is_whole)


def _no_reading(found: Comparison) -> str:
    if found.score is not None:
        return "Nothing unusual: it is within the range of ordinary days."
    if not found.shift.is_count and found.shift.posts.height < LEAST_POSTS:
        return TOO_FEW
    return "There are too few earlier posts to say whether this is unusual."


def _accounts_for(
    alert: Alert, review: str | None, found: Comparison, measure: Measure, window: Window
) -> bool:
    """Whether an alert says that this very window is unusual, as it now stands."""
    if alert.measure != measure or alert.state == "withdrawn" or review == "excluded":
        return False
    if (found.shift.size > 0) != (alert.direction == "up"):
        return False
    if alert.start and alert.end:
        overlap = min(alert.end, window.end) - max(alert.start, window.start)
        return overlap >= window.length / 2 and abs(found.score or 0) >= _UNUSUAL / 2
    return window.is_day and abs(found.score or 0) >= (alert.limit or _UNUSUAL)


def _notes(found: Comparison, measure: Measure, index: pl.DataFrame) -> Iterator[str]:
    if not found.is_whole:
        yield "Part of this time was not collected."
    if measure == "volume" and found.as_share:
        yield "Collection changed lately, so what is expected is a share of all that is collected."
    elif found.rescaled_on:
        yield f"All that is collected changed in size on {found.rescaled_on}."
    for day, review, imputed in index.select("day", "review", "imputed").rows():
        if imputed:
            measures = imputed.replace("|", " and ")
            yield f"The index has imputed {measures} for {day}. These figures are the posts' own."
        elif review == "excluded":
            yield f"Some posts of {day} are excluded by a verdict, and are left out here."
