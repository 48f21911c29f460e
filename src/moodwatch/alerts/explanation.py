"""What is known of a day or a window, and the same in sentences."""

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime
from typing import Annotated
from zoneinfo import ZoneInfo

import polars as pl

from moodwatch.alerts.attribution import COLLECTION, FEW_ACCOUNTS, VIRAL, Group
from moodwatch.alerts.wording import many, series_name, show
from moodwatch.display import Displayed
from moodwatch.schemas import columns
from moodwatch.storage.alerts import BURST, DAILY, Alert, Measure

TOO_FEW = "There are too few scored posts to give a figure."
_SUMMARY_WORDS, _SUMMARY_ALERTS = 6, 5


@dataclass(frozen=True)
class Explanation(Displayed):
    """A day or a window of one series, against what was expected of it."""

    topic: str
    region: str
    measure: Measure
    day: date  # The first day that it touches.
    start: datetime
    end: datetime
    whole_day: bool
    status: str  # That of the index; for a window, `ok` or `partial`.
    posts: int
    authors: int | None
    observed: float
    expected: float | None  # None where there is nothing earlier to go by.
    score: float | None
    reading: str | None  # None unless it is unusual.
    meaning: str  # The reading, or the lack of one, in a sentence with its figures.
    notes: list[str]  # What else a reader must know: on collection and verdicts.
    alerts: list[str]  # A line for each alert that bears on it.
    stories: list[list[str]]  # The words of each story that shows in it, the largest first.
    top_text: Group
    top_authors: Group
    suspected_bots: Group
    copied_text: str | None  # A post with the top text.
    # The contributions add up to observed minus expected.
    words: Annotated[pl.DataFrame, columns(word=str, contribution=float, uses=int | None)]
    hashtags: Annotated[pl.DataFrame, columns(hashtag=str, posts=int)]
    links: Annotated[pl.DataFrame, columns(link=str, posts=int)]
    examples: Annotated[pl.DataFrame, columns(time=datetime, text=str, text_key=str, copies=int)]
    summary: str = ""  # All that matters, to be forwarded. It holds no post and no handle.

    def without_people(self) -> "Explanation":
        """A copy with no post, link or author in it."""
        return dataclasses.replace(
            self,
            top_text=dataclasses.replace(self.top_text, members=[]),
            top_authors=dataclasses.replace(self.top_authors, members=[]),
            suspected_bots=dataclasses.replace(self.suspected_bots, members=[]),
            stories=[[word for word in story if "/" not in word] for story in self.stories],
            copied_text=None,
            links=self.links.clear(),
            examples=self.examples.clear(),
        )

    def leading_words(self, most: int) -> list[str]:
        """The words that do most for the shift, each with ↑ if it is used more, and ↓ if less."""
        side = 1 if self.expected is None or self.observed >= self.expected else -1
        words = self.words.head(-1).filter(side * pl.col("contribution") > 0)
        words = words.filter(pl.col("word").str.strip_prefix("#").is_first_distinct()).head(most)
        rows = words.select("word", pl.col("uses") < pl.col("usual_uses")).rows()
        return [f"{word} {'↓' if is_rarer else '↑'}" for word, is_rarer in rows]


def summary(found: Explanation) -> str:
    """The lines to forward."""
    when = str(found.day) if found.whole_day else span(found.start, found.end)
    figures = show(found.measure, found.observed)
    if found.measure == "volume":
        figures = many(round(found.observed), "post")
    if found.meaning == TOO_FEW:
        figures = "no figure"
    if found.expected is not None:
        figures += f" against {show(found.measure, found.expected)} expected"
    if found.score is not None:
        figures += f" (score {found.score:+.1f})"
    if found.measure != "volume":
        figures += f", from {many(found.posts, 'post')}"
    if found.authors:
        figures += f"{',' * (found.measure == 'volume')} by {many(found.authors, 'author')}"
    # Words are counted by authors, so they say little of what a few accounts wrote.
    words = [] if found.reading in (None, FEW_ACCOUNTS) else found.leading_words(_SUMMARY_WORDS)
    lines = [
        f"{found.measure.capitalize()} on {series_name(found.topic, found.region)}, {when}: "
        f"{figures}.",
        f"Reading: {found.reading}. {found.meaning}" if found.reading else found.meaning,
        *(f"Story: {', '.join(story)}." for story in found.stories),
        f"Leading words (↑ used more than usual, ↓ less): {', '.join(words)}." if words else "",
        *found.notes,
        *found.alerts,
    ]
    return "\n".join(filter(None, lines))


def span(start: datetime, end: datetime) -> str:
    """Two local times, with the date once if they share it."""
    until = f"{end:%H:%M}" if end.date() == start.date() else f"{end:%Y-%m-%d %H:%M}"
    return f"{start:%Y-%m-%d %H:%M} to {until} {end:%Z}"


def meaning(reading: str | None, text: Group, authors: Group) -> str:
    """A reading in a sentence."""
    if reading == VIRAL:
        varied = ", with other words around it," * (len(text.members) > 1)
        return f"{text.posts:,} copies of one text{varied} make {text.share:.0%} of the difference."
    if reading == FEW_ACCOUNTS:
        count = len(authors.members)
        return (
            f"{many(count, 'account')} wrote {many(authors.posts, 'post')} against a usual "
            f"{authors.usual_posts:,.0f}, which makes {authors.share:.0%} of the difference."
        )
    if reading == COLLECTION:
        return (
            "Posts are missing, or all that is collected changed in size, at every hour. Check the "
            "source: if it has not changed, this is news that lasted all day."
        )
    if authors.posts < authors.usual_posts:
        return "Many authors wrote less, and no handful of accounts explains the fall."
    return "No one text or handful of accounts makes half of the difference."


def alert_notes(alerts: list[tuple[Alert, str | None]], region: str, zone: str) -> Iterator[str]:
    """A line for each alert, with its review. A day has the figures that it was raised with, and
    a burst those of its peak.
    """
    if not alerts:
        yield "It raised no alert."
    for alert, review in alerts[:_SUMMARY_ALERTS]:
        where = "" if alert.region == region else " in all regions together"
        where = f" in {alert.region}" if alert.region not in (region, "all") else where
        state = f"withdrawn ({alert.reason})" if alert.state == "withdrawn" else review
        kind = {DAILY: "Alert", BURST: "Burst"}.get(alert.rule, f"Rule '{alert.rule}'")
        yield (
            f"{kind}: {alert.measure} {alert.direction}{where}, {_when_and_size(alert, zone)}; "
            f"{state or 'not yet reviewed'}."
        )
    if len(alerts) > _SUMMARY_ALERTS:
        yield f"It has {len(alerts) - _SUMMARY_ALERTS} more alerts."


def _when_and_size(alert: Alert, zone: str) -> str:
    def against(observed: float | None, expected: float | None, minutes: int | None = None) -> str:
        size = show(alert.measure, observed) + (f" in {minutes} minutes" if minutes else "")
        return size if expected is None else f"{size} against {show(alert.measure, expected)}"

    if alert.start and alert.end:
        start, raised, end = (
            moment.astimezone(ZoneInfo(zone))
            for moment in (alert.start, alert.raised or alert.start, alert.end)
        )
        peak = against(alert.observed, alert.expected, alert.minutes)
        return f"{span(start, end)}, raised at {raised:%H:%M}, peaking at {peak}"
    first, days = alert.as_raised, " to ".join(map(str, sorted({alert.day, alert.days[-1]})))
    on_day = f" on {first.day}" if len(alert.days) > 1 else ""
    return f"{days}, raised at {against(first.observed, first.expected)}{on_day}"
