"""Stories in the store. They hold words and post ids, and no text or handle."""

from datetime import UTC, datetime, timedelta
from typing import Literal

from msgspec import Struct

from moodwatch.storage.records import Records
from moodwatch.storage.store import Store

Nature = Literal["many voices", "one copied text", "a few accounts"]

LONGEST = timedelta(days=1)  # From when a story is raised to its end, and back to its start.
_QUIET = timedelta(hours=1)


class Story(Struct, frozen=True, kw_only=True):
    """Words that many authors of a topic suddenly used together."""

    id: str  # It begins with the day in UTC on which the story was raised.
    topic: str
    words: tuple[str, ...]  # Phrases, words, tags and links, the most telling first.
    start: datetime
    raised: datetime  # The time of the post with which there was enough to tell.
    end: datetime  # Its last post so far.
    posts: int
    authors: int | None  # None where posts have no authors.
    mood: float | None
    mood_low: float | None
    mood_high: float | None
    nature: Nature
    copied_share: float  # Of its posts that are copies of its commonest text.
    top_authors_share: float  # Of its posts that its three busiest authors wrote.
    emotions: dict[str, float] = {}  # The share of its posts that show each leading emotion.
    examples: tuple[str, ...]  # The ids of its most typical posts, where they have ids.
    example_keys: tuple[int, ...]  # The same posts, as the archive knows them.
    score: float
    sampled: bool  # The topic was so busy that its figures are estimates from a sample.


def records(topic: str) -> Records[Story]:
    """A topic's stories by id."""
    return Records(f"stories/{topic}", Story)


def stories_during(
    store: Store, topic: str, start: datetime | None = None, end: datetime | None = None
) -> list[Story]:
    """A topic's stories that were going on at some time from `start` to `end`, largest first."""
    first = _key(start, -LONGEST) if start else ""
    last = _key(end, 2 * LONGEST) if end else "~"
    stories = [
        story
        for story in records(topic).all(store, first, last).values()
        if (start is None or story.end >= start) and (end is None or story.start < end)
    ]
    return sorted(stories, key=lambda story: (-story.posts, story.id))


def going_on(store: Store, topic: str, now: datetime) -> list[Story]:
    """The stories that had a post in the hour before a time, largest first."""
    return stories_during(store, topic, now - _QUIET, now + _QUIET)


def _key(moment: datetime, shift: timedelta) -> str:
    return (moment + shift).astimezone(UTC).date().isoformat()
