"""A labelled account as different archives would have caught it.

Labelled sets are whole timelines, but an archive holds a few posts of each author, often picked
by keyword and without reposts, replies or links. A model that has not seen such views takes
every person in such an archive for a bot.
"""

from collections.abc import Callable

import numpy as np
import polars as pl

from moodwatch.analyses.bots.method.timelines import REPOST_PREFIX

_TEXT = pl.col("text")
_IS_REPOST = pl.col("repost") | _TEXT.str.contains(REPOST_PREFIX)
_IS_REPLY = _TEXT.str.starts_with("@") | pl.col("reply_to").is_not_null()


def _without(pattern: str) -> Callable[[pl.DataFrame], pl.DataFrame]:
    return lambda posts: posts.with_columns(_TEXT.str.replace_all(pattern, "").str.strip_chars())


def _searched_for(*spellings: str) -> Callable[[pl.DataFrame], pl.DataFrame]:
    """Put one of the spellings of a keyword into each post, as a search would find it."""

    def insert(posts: pl.DataFrame) -> pl.DataFrame:
        rng = np.random.default_rng(posts.height)
        spelling = pl.Series(spellings).gather(rng.integers(len(spellings), size=posts.height))
        words = _TEXT.str.split(" ")
        place = 2 + (1.5 * words.list.len() * pl.Series(rng.random(posts.height))).cast(pl.Int64)
        parts = [words.list.head(place), pl.lit(spelling), words.list.slice(place)]
        return posts.with_columns(text=pl.concat_list(parts).list.join(" "))

    return insert


# Each way in which an archive differs from a timeline, and the share of views that get it.
CHANGES: dict[str, tuple[Callable[[pl.DataFrame], pl.DataFrame], float]] = {
    "no reposts": (lambda posts: posts.filter(~_IS_REPOST), 0.6),
    "no replies": (lambda posts: posts.filter(~_IS_REPLY), 0.4),
    "long posts": (lambda posts: posts.filter(_TEXT.str.count_matches(r"\S+") >= 12), 0.3),
    "no reply names": (_without(r"^(?:@\w+\s+)+"), 0.2),
    "no links": (_without(r"https?://\S*"), 0.2),
    "no emoji": (_without(r"[\p{Extended_Pictographic}\x{1F1E6}-\x{1F1FF}\n]"), 0.25),
    "masked names": (
        lambda posts: posts.with_columns(_TEXT.str.replace_all(r"@\w+", "@user")),
        0.1,
    ),
    "by word": (_searched_for("keyword", "Keyword", "the keyword", "#keyword", "KEY-19"), 0.3),
    "by hashtag": (_searched_for("#tag", "#Tag", "#tag19", "#tag #tag19"), 0.35),
    "lower case": (lambda posts: posts.with_columns(_TEXT.str.to_lowercase()), 0.15),
}


def sample(posts: pl.DataFrame, fewest: int, most: int, rng: np.random.Generator) -> pl.DataFrame:
    """A run of each author's posts, whose length is log-uniform from `fewest` to `most`."""
    owners = posts["author"].rle_id().to_numpy()
    counts = np.bincount(owners)
    sizes = (
        np.minimum(np.exp(rng.uniform(np.log(fewest), np.log(most + 1), len(counts))), counts) // 1
    )
    starts = np.cumsum(counts) - counts + rng.integers(counts - sizes + 1)
    place = np.arange(posts.height) - starts[owners]
    return posts.filter((place >= 0) & (place < sizes[owners]))


def distort(posts: pl.DataFrame, rng: np.random.Generator) -> pl.DataFrame:
    """Give each author a random choice of `CHANGES`."""
    for change, share in CHANGES.values():
        authors = posts["author"].unique(maintain_order=True)
        chosen = pl.col("author").is_in(authors.filter(rng.random(len(authors)) < share).implode())
        posts = pl.concat([posts.filter(~chosen), change(posts.filter(chosen))])
    return posts
