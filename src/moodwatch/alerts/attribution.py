"""Who moved some posts away from their expected value.

Every post gets a `contribution`. Those of the period add up to observed minus expected, and those
of ordinary periods before it to nothing, so any way of sharing out the two adds up to the shift.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

_TOP_AUTHORS = 10
_FLOOD_POSTS = 5  # Fewer posts than this make neither a viral text nor a flooding account.
_FLOOD_RATIO, _FLOOD_DEVIATIONS = 2.5, 3  # How far beyond its own habit an account must go.
_MOST_OF_IT, _NEARLY_ALL = 0.5, 0.8
_PASSAGE_WORDS = 8  # People who write freely seldom share this many words in a row.
_SEARCHED_POSTS = 1000  # A passage that makes half of a shift shows in a sample of this size.

BROAD, VIRAL, FEW_ACCOUNTS, COLLECTION = READINGS = (
    "broad shift",
    "one viral text",
    "a few accounts",
    "collection change",
)


@dataclass(frozen=True)
class Group:
    """Some of the posts, and the difference that they make."""

    members: list[str]  # The authors, or the keys of the text and its variants.
    posts: int
    usual_posts: float
    # From 0 to 1: as much of the shift as goes away without them, and is beyond their usual part.
    share: float
    without: float | None  # The value without them.


@dataclass(frozen=True)
class Shift:
    """A period's posts and those of ordinary periods, each with a `value` and a `weight`.

    A level is Σ value / Σ weight. A count has no weights, and a value of 1 for each post.
    """

    posts: pl.DataFrame
    usual: pl.DataFrame
    expected: float
    is_count: bool
    usual_scale: float  # What one of the `usual` posts counts for, in a period like this one.

    @staticmethod
    def of(
        posts: pl.DataFrame, usual: pl.DataFrame, expected: float, scale: float, *, is_count: bool
    ) -> "Shift":
        """Give the posts their contributions."""
        value, weight = pl.col("value"), pl.col("weight")
        if is_count:
            now, ordinarily = value, value * expected / pl.len()
            scale = expected / max(usual.height, 1)
        else:
            now = (value - expected * weight) / weight.sum()
            ordinarily = (value - value.sum() / weight.sum() * weight) / weight.sum()
        posts, usual = (
            table.with_columns(contribution=part.fill_nan(0).fill_null(0).cast(pl.Float64))
            for table, part in ((posts, now), (usual, ordinarily))
        )
        return Shift(posts, usual, expected, is_count, scale)

    @cached_property
    def observed(self) -> float | None:
        """The measure in the period."""
        return value_of(self.posts, is_count=self.is_count)

    @property
    def size(self) -> float:
        """Observed minus expected."""
        return 0 if self.observed is None else self.observed - self.expected

    def group(self, column: str, members: pl.Series) -> Group:
        """The effect of the posts that have one of these values in a column."""
        chosen = pl.col(column).is_in(members.implode()).fill_null(False)
        now, usual = (table.filter(chosen)["contribution"] for table in (self.posts, self.usual))
        without = value_of(self.posts.filter(~chosen), is_count=self.is_count)
        shares = [1.0, (float(now.sum()) - float(usual.sum())) / self.size if self.size else 0]
        # Those who fall silent cannot be taken out: their absence is the shift.
        if self.size and without is not None and not self._is_silence:
            shares.append(1 - (without - self.expected) / self.size)
        names = members.cast(pl.String).to_list()
        return Group(names, len(now), len(usual) * self.usual_scale, max(0.0, min(shares)), without)

    @cached_property
    def top_text(self) -> Group:
        """The copied text that does most for the shift. Where copies with words added make half of
        the shift, and exact ones do not, it is all of those.
        """
        exact = self._leading("text_key", 1)
        if exact.share >= _MOST_OF_IT or self._is_silence or not (passage := self._top_passage()):
            return exact
        has_passage = pl.col("text").str.contains(passage, literal=True)
        near = self.group("text_key", self.posts.filter(has_passage)["text_key"].unique().sort())
        usual = self.usual.filter(has_passage).height * self.usual_scale
        is_flood = near.posts >= max(_FLOOD_POSTS, _FLOOD_RATIO * usual)
        return near if is_flood and near.share >= _MOST_OF_IT else exact

    @cached_property
    def top_authors(self) -> Group:
        """The authors who posted far more, or far less, than they usually do, and moved it most."""
        return self._leading("author", _TOP_AUTHORS)

    @property
    def _is_silence(self) -> bool:
        return self.is_count and self.size < 0

    def _top_passage(self) -> str | None:
        """The run of words whose posts do most for the shift. It has no link or mention, and is
        no mere repetition.
        """
        posts = self.posts.bottom_k(_SEARCHED_POSTS, by=pl.col("key").hash())
        word, push = pl.col("word"), pl.col("contribution").sum() * np.sign(self.size)
        run = [word.shift(-step) for step in range(_PASSAGE_WORDS)]
        passages = (
            posts.select("key", "contribution", word=(pl.col("text") + " ").str.split(" "))
            .explode("word")
            .with_columns(pl.when(~word.str.contains("^@|://|^$")).then(word))
            .select("key", "contribution", passage=pl.concat_str(run, separator=" "))
            .drop_nulls()
            .unique(["key", "passage"])
        )
        pushes = passages.group_by("passage").agg(push=push.round(9), posts=pl.len())
        is_varied = pl.col("passage").str.split(" ").list.n_unique() > _PASSAGE_WORDS / 2
        pushes = pushes.filter(pl.col("posts") > 1).filter(is_varied)
        return next(iter(pushes.top_k(1, by=["push", "passage"])["passage"]), None)

    def _leading(self, column: str, most: int) -> Group:
        sums = {"posts": pl.len().cast(pl.Float64), "push": pl.col("contribution").sum()}
        now, usual = (table.group_by(column).agg(**sums) for table in (self.posts, self.usual))
        more, fewer = pl.col("posts"), pl.col("posts_usual") * self.usual_scale
        if self._is_silence:
            more, fewer = fewer, more
        side = np.sign(self.size)
        pushes = (
            now.drop_nulls(column)
            .join(usual.drop_nulls(column), column, "full", suffix="_usual", coalesce=True)
            .fill_null(0)
            .filter(
                more >= _FLOOD_POSTS,
                more >= _FLOOD_RATIO * fewer,
                more >= fewer + _FLOOD_DEVIATIONS * fewer.sqrt(),
                (side * pl.col("push") > 0) | self._is_silence,
            )
            .select(column, push=side * (pl.col("push") - pl.col("push_usual")))
        )
        ranked = pushes.filter(pl.col("push") > 0).sort("push", column, descending=True)
        # Those who add little beside the first are not named with it.
        leaders = ranked.filter(pl.col("push") >= pl.col("push").max() / 10)[column].head(most)
        group = self.group(column, leaders)
        return group if group.share else self.group(column, leaders.clear())


def value_of(posts: pl.DataFrame, *, is_count: bool) -> float | None:
    """The measure, for some posts."""
    value, weight = posts.select(pl.col("value", "weight").sum()).row(0)
    return float(value) if is_count else value / weight if weight else None


def reading(text: Group, authors: Group, *, collection_changed: bool) -> str:
    """The one-line answer to "is it real?", for a period that is unusual."""
    # When everyone is quieter, the busiest accounts lose most posts.
    needed = _NEARLY_ALL if authors.posts < authors.usual_posts else _MOST_OF_IT
    if authors.share >= max(needed, 0.9 * text.share):
        return FEW_ACCOUNTS
    if text.share >= _MOST_OF_IT and text.posts > text.usual_posts:
        return VIRAL
    return COLLECTION if collection_changed else BROAD
