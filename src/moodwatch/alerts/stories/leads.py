"""The spikes that may start a story. Syndicated texts and respelt tags spike all the time."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from difflib import SequenceMatcher
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from moodwatch.alerts.stories.spikes import HOUR, WEEK, Spike, Stream, WordIndex

_FEWEST_TEXTS = 5  # To start a story. A text that a few outlets syndicate is none...
_FEWEST_COPIES = 20  # ...but one that this many authors copy is.
_FEWEST_RERUNS = 60  # So is an old text that this many bring back.
_RERUN = 6 * HOUR
_SHORTEST_STEM = 5
_TAG = re.compile(r"#\w+")
_EARLIER_POSTS, _USUAL_USES = 200, 6  # A tag is usual if so many of the posts before have it.
_SWEEPING = 0.2  # With this share of the posts, even a respelt tag is news.


class Lead(NamedTuple):
    """A spike's word, and the post from which it may start a story."""

    word: str
    post: int


def find_leads(
    stream: Stream,
    index: WordIndex,
    strong: Iterable[Spike],
    spellings: Mapping[int, str],
    texts: pl.Series,
) -> dict[Spike, Lead]:
    """Of the spikes that passed the limit, those that enough authors put in their own words."""
    is_rerun, leads = _reruns(stream), {}
    for spike in strong:
        post, word = _strong_at(stream, spike, index, is_rerun), spellings.get(spike.code)
        if word and post is not None and not _is_respelt(word, spike, index, texts):
            leads[spike] = Lead(word, post)
    return leads


def are_alike(first: str, second: str) -> bool:
    """Whether one is a tag that holds the other, or that is mostly made of the same pieces; or
    for plain words, whether they differ only by a short ending.
    """
    shorter, longer = sorted((first.lstrip("#"), second.lstrip("#")), key=len)
    if len(shorter) < _SHORTEST_STEM or "/" in first + second:
        return False
    if "#" not in first + second:
        return longer.startswith(shorter) and 0 < len(longer) - len(shorter) <= 2
    if shorter in longer:
        return True
    is_possible = len(set(shorter) ^ set(longer)) <= 6  # Far quicker than the ratio.
    return is_possible and SequenceMatcher(None, shorter, longer).ratio() >= 0.7


def _is_respelt(word: str, spike: Spike, index: WordIndex, texts: pl.Series) -> bool:
    """Whether it is a passing form of a tag that is always there, as #covid2019 of #covid19."""
    first, raised = index.post(spike.first), index.post(spike.raised)
    if word[0] != "#" or spike.raised - spike.first >= _SWEEPING * (raised - first):
        return False
    earlier = " ".join(texts[max(0, first - _EARLIER_POSTS) : first]).lower()
    tags = Counter(_TAG.findall(earlier)).items()
    return any(uses >= _USUAL_USES and are_alike(word, tag) for tag, uses in tags)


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
