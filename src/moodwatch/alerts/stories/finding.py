"""A topic's stories, from its posts."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from moodwatch.alerts.bursts.series import Floats
from moodwatch.alerts.stories.figures import nature_of, story_figures
from moodwatch.alerts.stories.grouping import Group, group_spikes
from moodwatch.alerts.stories.leads import find_leads
from moodwatch.alerts.stories.naming import FEW_POSTS, Name, name_story, spell_names
from moodwatch.alerts.stories.spikes import DAY, WEEK, Ints, Stream, WordIndex, find_spikes
from moodwatch.alerts.stories.stored import Nature, Story
from moodwatch.alerts.stories.words import spellings
from moodwatch.text.tokens import tokenise

WARM_UP = DAY  # Words may join a story that was raised this long before them.
LEAD = DAY + WARM_UP + WEEK + DAY  # All that the stories going on at a time depend on.
_TWINS = DAY // 12


class Found(NamedTuple):
    """A story, with the time and the author of each of its posts."""

    story: Story
    seconds: Ints
    authors: Ints
    stands_for: Floats


class _Draft(NamedTuple):
    group: Group
    members: Ints
    name: Name


class Talk:
    """A topic's posts, as `HeldPosts.posts` gives them, indexed by word."""

    def __init__(self, topic: str, posts: pl.DataFrame, stream: Stream) -> None:
        self._topic, self._posts, self._stream = topic, posts, stream
        self._index = WordIndex(stream)

    def stories(self, start: int, end: int) -> list[Found]:
        """The stories raised from one second until another, in order.

        They depend on the posts from `LEAD` before until a day after.
        """
        stream, index = self._stream, self._index
        spikes = find_spikes(stream, index, start - WARM_UP)
        if not (strong := [spike for spike in spikes if spike.raised >= 0]):
            return []
        holders = [index.post(spike.raised) for spike in strong]
        texts = tokenise(self._posts["text"].gather(sorted(set(holders))))
        spelt = spellings(texts, (spike.code for spike in strong))
        leads = find_leads(stream, index, strong, spelt, self._posts["text"])
        groups = group_spikes(stream, index, spikes, leads)
        drafts = self._merged(
            group for group in groups if start - DAY <= stream.times[group.raised] < end + _TWINS
        )
        drafts = [draft for draft in drafts if start <= stream.times[draft.group.raised] < end]
        if not drafts:
            return []
        names = spell_names([draft.name for draft in drafts], self._posts["text"])
        figures = story_figures(self._posts, [draft.members for draft in drafts])
        return [
            self._found(*draft, row, words)
            for draft, row, words in zip(drafts, figures, names, strict=True)
        ]

    def _merged(self, groups: Iterable[Group]) -> list[_Draft]:
        """Stories that were raised together and came to have the same words are one."""
        drafts: list[_Draft] = []
        for group in groups:
            draft, times = self._draft(group), self._stream.times
            for place in reversed(range(len(drafts))):
                twin = drafts[place]
                if times[group.raised] - times[twin.group.raised] > _TWINS:
                    drafts.append(draft)
                    break
                shared = len(set(twin.name.codes).intersection(draft.name.codes))
                if shared >= max(2, min(len(twin.name.codes), len(draft.name.codes)) / 2):
                    drafts[place] = self._draft(
                        Group(twin.group.raised, twin.group.joined | group.joined)
                    )
                    break
            else:
                drafts.append(draft)
        return drafts

    def _draft(self, group: Group) -> _Draft:
        members = _members(group, self._stream, self._index)
        return _Draft(group, members, name_story(group, members, self._stream, self._index))

    def leading_words(self, start: int, end: int) -> tuple[str, ...]:
        """The words that set the posts of some seconds apart, whether or not they are a story."""
        first, last = np.searchsorted(self._stream.times, [start, end])
        if first == last:
            return ()
        name = name_story(Group(0), np.arange(first, last), self._stream, self._index)
        words = spell_names([name], self._posts["text"])[0] if name.codes else ()
        # Where the topic was all but silent, short words are likely to be ordinary ones.
        earlier = first - np.searchsorted(self._stream.times, start - WEEK)
        return tuple(word for word in words if earlier >= FEW_POSTS or len(word) > 4)

    def nature(self, start: int, end: int) -> Nature | None:
        """Whether the posts of some seconds are mostly repeats; None if there are too few."""
        posts = slice(*np.searchsorted(self._stream.times, [start, end]))
        texts, authors = self._stream.texts[posts], self._stream.authors[posts]
        return nature_of(texts, authors) if len(texts) >= 5 else None

    def _found(
        self, group: Group, own: Ints, name: Name, figures: dict[str, Any], words: tuple[str, ...]
    ) -> Found:
        times, posts = self._stream.times, self._posts
        first, raised, last = (
            datetime.fromtimestamp(int(second), UTC)
            for second in times[[own[0], group.raised, own[-1]]]
        )
        story = Story(
            id=f"{raised:%Y-%m-%d-%H%M}-{next(iter(group.joined)).code:08x}",
            topic=self._topic,
            words=words,
            start=min(first, raised),
            raised=raised,
            end=max(last, raised),
            examples=tuple(filter(None, (posts["id"][post] for post in name.examples))),
            example_keys=tuple(posts["key"][post] for post in name.examples),
            score=round(max(spike.score for spike in group.joined), 1),
            nature=nature_of(self._stream.texts[own], self._stream.authors[own]),
            **figures,
        )
        return Found(
            story, times[own], self._stream.authors[own], posts["stands_for"].to_numpy()[own]
        )


def _members(group: Group, stream: Stream, index: WordIndex) -> Ints:
    found = group.members(index)
    own: Ints = found[np.abs(stream.times[found] - stream.times[group.raised]) <= DAY]
    # Stray uses of its words in the hours before are not its start, which is where its share of
    # the posts first holds up to a quarter of what it is in its middle.
    share = len(own) / 2 / max(own[3 * len(own) // 4] - own[len(own) // 4], 1)
    gains = (len(own) - np.arange(len(own))) - min(share, 1) / 4 * (own[-1] - own)
    return own[int(np.argmax(gains[: max(1, int(np.searchsorted(own, group.raised)) - 3)])) :]
