"""What a story is called, and which of its posts show it best."""

from typing import NamedTuple

import numpy as np
import polars as pl

from moodwatch.alerts.stories.grouping import Group
from moodwatch.alerts.stories.phrases import phrases
from moodwatch.alerts.stories.spikes import WEEK, Ints, Stream, WordIndex
from moodwatch.alerts.stories.words import NO_WORD, spellings
from moodwatch.text.tokens import tokenise

_WORDS, _EXAMPLES, _TYPICAL = 10, 5, 12
_CONTEXT_SHARE = 0.25  # A word gives context if this share of the story's posts have it...
_CONTEXT_RATIO = 3  # ...and that is over this many times its usual share...
_CONTEXT_EVIDENCE = 5  # ...by more than chance, as a log-likelihood ratio.
FEW_POSTS = 30  # Fewer earlier posts cannot tell which words are ordinary.
_MOST_READ = 2000  # Of a story's posts, evenly spread.


class Name(NamedTuple):
    """A story's words, and some posts by their numbers."""

    codes: list[int]
    holders: list[int]  # A post with each word, to spell it by.
    typical: list[int]  # The most typical first, each with a text and an author of its own.

    @property
    def examples(self) -> list[int]:
        """The posts to show."""
        return self.typical[:_EXAMPLES]


def name_story(group: Group, members: Ints, stream: Stream, index: WordIndex) -> Name:
    """The words that spiked, and then those that say what these are about: `halt` alone tells
    little without `trump` and `funding`.
    """
    own = members[:: len(members) // _MOST_READ + 1]
    lengths = stream.offsets[own + 1] - stream.offsets[own]
    owners = np.arange(len(own)).repeat(lengths)
    places = np.arange(len(owners)) + (stream.offsets[own] - np.cumsum(lengths) + lengths)[owners]
    pairs = np.sort(stream.codes[places].astype(np.int64) * len(own) + owners)
    codes, owners = np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], len(own))

    spiked = [spike.code for spike in sorted(group.joined, key=lambda spike: -spike.score)]
    candidates = list(dict.fromkeys(spiked + _context(codes, own, stream, index)))
    bounds = np.searchsorted(codes, [candidates, [code + 1 for code in candidates]]).T.tolist()
    held = {code: owners[a:b] for code, (a, b) in zip(candidates, bounds, strict=True) if b > a}
    words = list(held)[:_WORDS]
    typical = np.zeros(len(own))
    for code in words:
        typical[held[code]] += len(held[code])
    examples = _varied(own[np.argsort(-typical, kind="stable")], stream)
    return Name(words, [int(own[held[code][0]]) for code in words], examples)


def spell_names(names: list[Name], texts: pl.Series) -> list[tuple[str, ...]]:
    """Each name as phrases, given the texts of all the posts."""
    numbers = sorted({post for name in names for post in name.holders + name.typical})
    tokens = tokenise(texts.gather(numbers))
    spelt = spellings(tokens, (code for name in names for code in name.codes))
    written = dict(zip(numbers, tokens.to_lists(), strict=True))
    return [
        phrases(
            [spelt[code] for code in name.codes if code in spelt],
            [written[post] for post in name.typical],
        )
        for name in names
    ]


def _context(held: Ints, own: Ints, stream: Stream, index: WordIndex) -> list[int]:
    codes, counts = np.unique(held, return_counts=True)
    is_common = (counts >= max(3, _CONTEXT_SHARE * len(own))) & (codes != NO_WORD)
    codes, counts = codes[is_common], counts[is_common]
    first, end = int(np.searchsorted(stream.times, stream.times[own[0]] - WEEK)), int(own[0])
    usual = (index.count(codes, first, end) + 1) / max(end - first + 1, FEW_POSTS)
    ratios = counts / len(own) / usual
    evidence = counts * np.log(ratios / _CONTEXT_RATIO)
    is_telling, order = evidence >= _CONTEXT_EVIDENCE, np.argsort(-evidence, kind="stable")
    return [int(code) for code in codes[order][is_telling[order]]]


def _varied(ranked: Ints, stream: Stream) -> list[int]:
    chosen: list[int] = []
    texts, authors = set(), set()
    for post in ranked[: 20 * _EXAMPLES].tolist():
        if stream.texts[post] not in texts and stream.authors[post] not in authors:
            chosen.append(post)
            texts.add(stream.texts[post])
            authors.add(stream.authors[post])
        if len(chosen) == _TYPICAL:
            break
    return chosen
