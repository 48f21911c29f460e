"""Spikes whose words occur in the same posts, grouped so that one event is one story."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from moodwatch.alerts.stories.leads import Lead, are_alike
from moodwatch.alerts.stories.spikes import DAY, HOUR, Ints, Spike, Stream, WordIndex

_SHARED = 0.4  # A word joins the story that has this share of its posts so far.
_TELLING = 6.0  # A post is a story's if its words, together, are this many times their usual.
_NO_STORY = -1


@dataclass
class Group:
    """The spikes of one story, each with the post at which it joined."""

    raised: int  # A post's number.
    joined: dict[Spike, int] = field(default_factory=dict)

    def members(self, index: WordIndex) -> Ints:
        """The numbers of its posts, in order. One word of a long copied text is not enough."""
        holders = [np.unique(index.posts(spike)) for spike in self.joined]
        weights = np.log([spike.ratio for spike in self.joined])
        numbers = np.concatenate(holders)
        first = int(numbers.min())
        evidence = np.bincount(numbers - first, weights.repeat(list(map(len, holders))))
        typical = np.median(evidence[holders[0] - first])
        return np.flatnonzero(evidence >= min(max(np.log(_TELLING), typical / 5), typical)) + first


def group_spikes(
    stream: Stream,
    index: WordIndex,
    spikes: list[Spike],
    leads: Mapping[Spike, Lead],
) -> list[Group]:
    """Take the spikes in the order in which they were found. Each joins the story that has many of
    its posts or else, if it is among the `leads`, starts one. Later posts change none of this.
    """
    grouping = _Grouping(stream.times, index, leads)
    chances = [(index.post(spike.faint), True, spike) for spike in spikes]
    chances += [(lead.post, False, spike) for spike, lead in leads.items()]
    for now, is_faint, spike in sorted(chances):
        grouping.place(spike, now, may_start=not is_faint)
    return grouping.groups


class _Grouping:
    def __init__(self, times: Ints, index: WordIndex, leads: Mapping[Spike, Lead]) -> None:
        self.groups: list[Group] = []
        self._times, self._index, self._leads = times, index, leads
        self._story_of = np.full(len(times), _NO_STORY)
        self._placed: set[Spike] = set()
        self._waiting: list[Spike] = []

    def place(self, spike: Spike, now: int, *, may_start: bool) -> None:
        if spike in self._placed:
            return
        number = self._sharing_posts(spike, now)
        if number == _NO_STORY and not may_start:
            self._waiting.append(spike)
            return
        if number == _NO_STORY:
            number = self._telling(spike, now)
        if number == _NO_STORY:
            number = self._spelt_alike(spike, now)
        if number == _NO_STORY:
            number = len(self.groups)
            self.groups.append(Group(now))
        self._join(spike, number, now)
        if may_start:
            self._waiting = [
                other
                for other in self._waiting
                if other not in self._placed
                and self._age(self._index.post(other.faint), now) < DAY / 2
            ]
            since = self._index.post(spike.first)
            for other in self._waiting:
                if (
                    self._index.post(other.last) >= since
                    and self._sharing_posts(other, now) == number
                ):
                    self._join(other, number, now)

    def _join(self, spike: Spike, number: int, now: int) -> None:
        self.groups[number].joined[spike] = now
        self._placed.add(spike)
        own = self._index.posts(spike)
        self._story_of[own[self._story_of[own] == _NO_STORY]] = number

    def _sharing_posts(self, spike: Spike, now: int) -> int:
        own = self._index.posts(spike)
        stories = self._story_of[own[: own.searchsorted(now, "right")]].tolist()
        if stories.count(_NO_STORY) > (1 - _SHARED) * len(stories):
            return _NO_STORY
        for number, count in Counter(stories).most_common(2):
            if number != _NO_STORY and count >= _SHARED * len(stories):
                return number if self._age(self.groups[number].raised, now) <= DAY else _NO_STORY
        return _NO_STORY

    def _telling(self, spike: Spike, now: int) -> int:
        """A small story that mostly has this word is the same event, found by a rarer word."""
        own = self._index.posts(spike)
        own = np.unique(own[own <= now])
        for number, count in Counter(self._story_of[own].tolist()).most_common(2):
            if number != _NO_STORY and self._age(self.groups[number].raised, now) <= 3 * HOUR:
                first = min(self._index.post(other.first) for other in self.groups[number].joined)
                if 2 * count > np.count_nonzero(self._story_of[first : now + 1] == number):
                    return int(number)
        return _NO_STORY

    def _spelt_alike(self, spike: Spike, now: int) -> int:
        """People tag one event in many ways, and seldom use two of them in a post."""
        word = self._leads[spike].word
        for number in reversed(range(len(self.groups))):
            group = self.groups[number]
            if self._age(group.raised, now) > 18 * HOUR:
                break
            for other in group.joined:
                lead = self._leads.get(other)
                if lead and lead.post <= now and are_alike(word, lead.word):
                    return number
        return _NO_STORY

    def _age(self, post: int, now: int) -> int:
        return int(self._times[now] - self._times[post])
