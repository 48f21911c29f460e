"""A topic's stories, from its posts."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np
import polars as pl

from moodwatch.alerts.bursts.series import Floats
from moodwatch.alerts.stories.figures import story_figures
from moodwatch.alerts.stories.grouping import Group, group_spikes
from moodwatch.alerts.stories.naming import name_story
from moodwatch.alerts.stories.spikes import DAY, WEEK, Ints, Stream, WordIndex, find_spikes
from moodwatch.alerts.stories.stored import Story
from moodwatch.alerts.stories.words import spellings
from moodwatch.text.tokens import tokenise

WARM_UP = 2 * DAY  # Words may join a story that was raised this long before them.
LEAD = WARM_UP + WEEK + DAY  # The posts before a time that its stories depend on.


class Found(NamedTuple):
    """A story, with the time and the author of each of its posts."""

    story: Story
    seconds: Ints
    authors: Ints
    stands_for: Floats


def find_stories(topic: str, posts: pl.DataFrame, start: int, end: int) -> list[Found]:
    """The stories raised from one second until another, in order.

    `posts` are as `RecentPosts.posts` gives them, from `LEAD` before until a day after.
    """
    if posts.is_empty():
        return []
    stream = as_stream(posts)
    index = WordIndex(stream)
    spikes = find_spikes(stream, index, start - WARM_UP)
    if not any(spike.raised >= 0 for spike in spikes):
        return []
    holders = (index.post(place) for spike in spikes for place in (spike.faint, spike.last))
    groups = group_spikes(stream, spikes, index, _spellings(posts, holders))
    groups = [group for group in groups if start <= stream.times[group.raised] < end]
    if not groups:
        return []
    members = [_members(group, stream, index) for group in groups]
    names = [name_story(*pair, stream, index) for pair in zip(groups, members, strict=True)]
    spelt = _spellings(posts, (post for name in names for post in name.examples + name.holders))
    found = []
    for group, own, name, figures in zip(
        groups, members, names, story_figures(posts, members), strict=True
    ):
        first, raised, last = (
            datetime.fromtimestamp(int(second), UTC)
            for second in stream.times[[own[0], group.raised, own[-1]]]
        )
        story = Story(
            id=f"{raised:%Y-%m-%d-%H%M}-{next(iter(group.joined)).code:08x}",
            topic=topic,
            words=tuple(spelt[code] for code in name.codes),
            start=min(first, raised),
            raised=raised,
            end=max(last, raised),
            examples=tuple(posts["id"].gather(name.examples).drop_nulls()),
            example_keys=tuple(posts["key"].gather(name.examples)),
            score=round(max(spike.score for spike in group.joined), 1),
            **figures,
        )
        weights = posts["stands_for"].to_numpy()[own]
        found.append(Found(story, stream.times[own], stream.authors[own], weights))
    return found


def as_stream(posts: pl.DataFrame) -> Stream:
    """The arrays that spikes are found in. A post with no author has one of its own."""
    author = pl.when(pl.col("author").is_null()).then(pl.col("key").hash())
    authors = posts.select(author.otherwise(pl.col("author").hash())).to_series().to_numpy()
    words = posts["words"].rechunk().to_arrow()
    offsets = words.offsets.to_numpy()
    return Stream(
        times=posts["second"].to_numpy(writable=True),
        authors=np.unique(authors, return_inverse=True)[1],
        texts=posts["text_key"].fill_null(posts["key"]).to_numpy(),
        codes=words.values.to_numpy(),
        offsets=offsets,
    )


def _spellings(posts: pl.DataFrame, numbers: Iterable[int]) -> dict[int, str]:
    return spellings(tokenise(posts["text"].gather(sorted(set(numbers)))))


def _members(group: Group, stream: Stream, index: WordIndex) -> Ints:
    own = group.members(index)
    own = own[np.abs(stream.times[own] - stream.times[group.raised]) <= DAY]
    # Stray uses of its words in the hours before are not its start, which is where its share of
    # the posts first holds up to a quarter of what it is in its middle.
    share = len(own) / 2 / max(own[3 * len(own) // 4] - own[len(own) // 4], 1)
    gains = (len(own) - np.arange(len(own))) - min(share, 1) / 4 * (own[-1] - own)
    return own[np.argmax(gains[: max(1, np.searchsorted(own, group.raised) - 3)]) :]
