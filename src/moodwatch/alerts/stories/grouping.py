"""Spikes whose words occur in the same posts, grouped so that one event is one story."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from difflib import SequenceMatcher

import numpy as np
import polars as pl
from numpy.typing import NDArray

from moodwatch.alerts.stories.spikes import DAY, HOUR, WEEK, Ints, Spike, Stream, WordIndex

_SHARED = 0.4  # A word joins the story that has this share of its posts so far.
_FEWEST_TEXTS = 5  # To start a story. A text that a few outlets syndicate is none...
_FEWEST_COPIES = 20  # ...but one that this many authors copy is.
_FEWEST_RERUNS = 60  # So is an old text that this many bring back.
_RERUN = 6 * HOUR
_TELLING = 6.0  # A post is a story's if its words, together, are this many times their usual.
_SHORTEST_STEM = 5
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
        first = numbers.min()
        evidence = np.bincount(numbers - first, weights.repeat(list(map(len, holders))))
        typical = np.median(evidence[holders[0] - first])
        return np.flatnonzero(evidence >= min(max(np.log(_TELLING), typical / 5), typical)) + first


def group_spikes(
    stream: Stream, spikes: list[Spike], index: WordIndex, spellings: Mapping[int, str]
) -> list[Group]:
    """Take the spikes in the order in which they were found. Each joins the story that has many of
    its posts or else, if it is strong enough, starts one. Later posts change none of this.
    """
    grouping = _Grouping(stream.times, index, spellings)
    is_rerun = _reruns(stream)
    chances = [(index.post(spike.faint), True, spike) for spike in spikes]
    for spike in spikes:
        if spike.raised >= 0 and (now := _strong_at(stream, spike, index, is_rerun)) is not None:
            chances.append((now, False, spike))
    for now, is_faint, spike in sorted(chances):
        grouping.place(spike, now, may_start=not is_faint)
    return grouping.groups


def _reruns(stream: Stream) -> NDArray[np.bool_]:
    """The posts whose text was posted between a week and six hours before."""
    posts = pl.DataFrame({"text": stream.texts, "time": stream.times}).with_row_index()
    copies = posts.filter(pl.col("text").is_duplicated()).with_columns(
        until=pl.col("time") - _RERUN
    )
    earlier = copies.join_asof(
        copies.select("text", until="time", found=True),
        on="until",
        by="text",
        tolerance=WEEK,
        check_sortedness=False,
    )
    is_rerun = np.zeros(posts.height, np.bool_)
    is_rerun[earlier.filter("found")["index"].to_numpy()] = True
    return is_rerun


def _strong_at(
    stream: Stream, spike: Spike, index: WordIndex, is_rerun: NDArray[np.bool_]
) -> int | None:
    """The post from which a spike can start a story. One made of copies needs more authors."""
    texts, authors, fresh_authors = set(), set(), set()
    posts = index.posts(spike)
    columns = posts, stream.authors[posts], stream.texts[posts], is_rerun[posts]
    rows = zip(*(column.tolist() for column in columns), strict=True)
    for place, (post, author, text, is_old) in enumerate(rows, spike.first):
        authors.add(author)
        if not is_old:
            texts.add(text)
            fresh_authors.add(author)
        if place >= spike.raised and (
            len(texts) >= max(_FEWEST_TEXTS, len(authors) / 2)
            or len(fresh_authors) >= max(_FEWEST_COPIES, 2 * len(authors) / 3)
            or len(authors) >= _FEWEST_RERUNS
        ):
            return int(post)
    return None


class _Grouping:
    def __init__(self, times: Ints, index: WordIndex, spellings: Mapping[int, str]) -> None:
        self.groups: list[Group] = []
        self._times, self._index, self._spellings = times, index, spellings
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
                    return number
        return _NO_STORY

    def _spelt_alike(self, spike: Spike, now: int) -> int:
        """People tag one event in many ways, and seldom use two of them in a post."""
        word = self._spellings[spike.code]
        for number in reversed(range(len(self.groups))):
            group = self.groups[number]
            if self._age(group.raised, now) > 18 * HOUR:
                break
            for other in group.joined:
                is_strong = other.raised >= 0 and self._index.post(other.raised) <= now
                if is_strong and _are_alike(word, self._spellings[other.code]):
                    return number
        return _NO_STORY

    def _age(self, post: int, now: int) -> int:
        return int(self._times[now] - self._times[post])


def _are_alike(first: str, second: str) -> bool:
    """Whether one is a tag that holds the other, or that is mostly made of the same pieces."""
    if "/" in first + second or "#" not in first + second:
        return False
    shorter, longer = sorted((first.lstrip("#"), second.lstrip("#")), key=len)
    if len(shorter) < _SHORTEST_STEM:
        return False
    if shorter in longer:
        return True
    is_possible = len(set(shorter) ^ set(longer)) <= 6  # Far quicker than the ratio.
    return is_possible and SequenceMatcher(None, shorter, longer).ratio() >= 0.7
