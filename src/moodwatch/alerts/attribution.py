"""Who and what moved a day away from its expected value.

Every post gets a `contribution`. Those of the day add up to observed minus expected, and those of
the ordinary days before it to nothing, so any way of sharing out the two adds up to the shift.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from moodwatch.text.tokens import Tokens

OTHER_WORDS = "(other words)"
_TOP_AUTHORS = 10
_FLOOD_POSTS = 5  # Fewer posts than this make neither a viral text nor a flooding account.
_MOST_OF_IT = 0.5
_ORDINARY_WORD = 0.01  # The pull of a word that is exactly as common as usual.
_PRIOR_USES = 5

BROAD, VIRAL, FEW_ACCOUNTS, COLLECTION = READINGS = (
    "broad shift",
    "one viral text",
    "a few accounts",
    "collection change",
)


@dataclass(frozen=True)
class Group:
    """Some of the day's posts, and the difference that they make."""

    members: list[str]  # The authors, or the key of the text.
    posts: int
    share: float  # Of the shift, beyond what they do on an ordinary day.
    without: float | None  # The day's value without them.


@dataclass(frozen=True)
class Shift:
    """A day's posts and those of ordinary days, each with a `value` and a `weight`.

    A level is Σ value / Σ weight. A count has no weights, and a value of 1 for each post.
    """

    day: pl.DataFrame
    usual: pl.DataFrame
    expected: float
    is_count: bool

    @staticmethod
    def of(day: pl.DataFrame, usual: pl.DataFrame, expected: float, *, is_count: bool) -> "Shift":
        """Give the posts their contributions."""
        value, weight = pl.col("value"), pl.col("weight")
        if is_count:
            today, ordinarily = value, value * expected / pl.len()
        else:
            today = (value - expected * weight) / weight.sum()
            ordinarily = (value - value.sum() / weight.sum() * weight) / weight.sum()
        day, usual = (
            posts.with_columns(contribution=part.fill_nan(0).fill_null(0).cast(pl.Float64))
            for posts, part in ((day, today), (usual, ordinarily))
        )
        return Shift(day, usual, expected, is_count)

    def value_of(self, posts: pl.DataFrame) -> float | None:
        """The measure, for some of the posts."""
        value, weight = posts.select(pl.col("value", "weight").sum()).row(0)
        return float(value) if self.is_count else value / weight if weight else None

    @property
    def size(self) -> float:
        """Observed minus expected."""
        observed = self.value_of(self.day)
        return 0 if observed is None else observed - self.expected

    def group(self, column: str, members: pl.Series) -> Group:
        """The effect of the posts that have one of these values in a column."""
        chosen = pl.col(column).is_in(members.implode()).fill_null(False)
        today, ordinarily = (it.filter(chosen)["contribution"] for it in (self.day, self.usual))
        share = (float(today.sum()) - float(ordinarily.sum())) / self.size if self.size else 0
        without = self.value_of(self.day.filter(~chosen))
        return Group(members.cast(pl.String).to_list(), len(today), share, without)

    def top_text(self) -> Group:
        """The copied text that does most for the shift."""
        return self.group("text_key", self._leaders("text_key", 2).head(1))

    def top_authors(self) -> Group:
        """The prolific authors who do most for the shift."""
        return self.group("author", self._leaders("author", _FLOOD_POSTS).head(_TOP_AUTHORS))

    def _leaders(self, column: str, least_posts: int) -> pl.Series:
        push = pl.col("contribution").sum() * np.sign(self.size)
        today = self.day.group_by(column).agg(posts=pl.len(), push=push)
        ordinarily = self.usual.group_by(column).agg(usual=push)
        return (
            today.filter(pl.col("posts") >= least_posts, pl.col(column).is_not_null())
            .join(ordinarily, column, how="left")
            .with_columns(pl.col("push") - pl.col("usual").fill_null(0))
            .filter(pl.col("push") > 0)
            .sort("push", column, descending=True)[column]
        )

    def words(self, tokens: Tokens, most: int) -> pl.DataFrame:
        """The `word`s with the largest `contribution`s, then one row for all the rest.

        `tokens` are those of the day's posts followed by the usual ones. A post's contribution
        goes mainly to its words that are commoner, or rarer, than usual.
        """
        spellings = tokens.lowercase
        words = spellings.filter(spellings.str.contains(r"^(?:#?\w|\p{So})")).unique().sort()
        words = words.filter(~words.str.contains(r"^(?:https?:|www\.|\p{Lm}$)"))
        numbers = spellings.replace_strict(words, np.arange(len(words)), default=len(words))
        word, post = numbers.to_numpy()[tokens.ids], tokens.owners
        is_today = post < self.day.height

        def count(chosen: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
            return np.bincount(word[chosen], weights, len(words) + 1)

        today = count(is_today)
        usual = count(~is_today) * self.day.height / max(self.usual.height, 1)
        pull = _ORDINARY_WORD + np.log((today + _PRIOR_USES) / (usual + _PRIOR_USES)) ** 2
        pull[-1] = 0
        pulls = np.bincount(post, pull[word], len(tokens))
        amounts = np.r_[self.day["contribution"], -self.usual["contribution"]]
        per_pull = np.divide(amounts, pulls, out=np.zeros(len(pulls)), where=pulls > 0)
        shares = np.bincount(word, per_pull[post], len(pull)) * pull
        table = pl.DataFrame(
            {
                "word": words,
                "contribution": shares[:-1],
                "uses": today[:-1],
                "usual_uses": usual[:-1],
            }
        )
        top = table.filter(pl.max_horizontal("uses", "usual_uses") >= 2).sort(
            pl.col("contribution").abs(), "word", descending=True
        )[:most]
        rest = {"word": OTHER_WORDS, "contribution": self.size - float(top["contribution"].sum())}
        return pl.concat([top, pl.DataFrame([rest])], how="diagonal_relaxed")


def reading(text: Group, authors: Group, *, collection_changed: bool) -> str:
    """The one-line answer to "is it real?"."""
    if authors.share >= max(_MOST_OF_IT, 0.9 * text.share):
        return FEW_ACCOUNTS
    if text.share >= _MOST_OF_IT and text.posts >= _FLOOD_POSTS:
        return VIRAL
    return COLLECTION if collection_changed else BROAD


def stream_rescaled(
    hours: pl.Series, usual_hours: pl.Series, usual_days: int, until_hour: int | None = None
) -> bool:
    """Whether all that was collected, on any topic, changed in size throughout the day.

    News breaks at some hour, and lifts some topics. A new keyword or quota lifts everything:
    twofold in each quarter of the day or, if it began in the morning, fourfold in three.
    """
    end = 24 if until_hour is None else until_hour
    today, usual = (
        np.histogram(it.to_numpy() + 0.5, 4, (0, end))[0] for it in (hours, usual_hours)
    )
    ratios = (today + _PRIOR_USES) / (usual / usual_days + _PRIOR_USES)
    return any((it >= 2).all() or (it >= 4).sum() >= 3 for it in (ratios, 1 / ratios))
