"""Scored posts as integer sums, which no order or batching can change."""

import math
from collections.abc import Collection

import numpy as np
import polars as pl

from moodwatch.text.emotions import EMOTIONS as EMOTIONS
from moodwatch.text.emotions import SHOWN

ALL_REGIONS = "all"
UNIT = 1_000_000  # Fractions are summed as whole millionths.


def ratio_sums(kind: str) -> tuple[str, ...]:
    """What is tallied for an estimate Σ signed / Σ weight, and for its variance.

    The `kind` is the start of their names, and of its posts' columns; for mood it is empty.
    """
    fractions = ("weight", "signed", "weight_squared", "weight_signed", "signed_squared")
    return (f"{kind}posts" if kind else "scored", *(kind + name for name in fractions))


RATIOS = ("", "lexicon_", "clean_", "tendency_", "polarity_")
# The order is a stored format: add at the end only. What `settled_posts` counts, the authors,
# the texts, the errors and margins, and the clean mood need all of a day's posts: settling sets
# them. A margin of 0 has not been set.
TALLY = (
    *("posts", "reposts", "negative", "neutral", "positive", "leaning_positive"),
    *ratio_sums(""),
    *ratio_sums("lexicon_"),
    *("settled_posts", "authors", "error", "margin"),
    *ratio_sums("clean_"),
    *ratio_sums("tendency_"),
    *ratio_sums("polarity_"),
    *("tendency_error", "tendency_margin"),
    *("texts", "lexicon_margin", "clean_margin", "polarity_margin"),
    *(f"{name}_{part}" for name in EMOTIONS for part in ("posts", "shown", "margin")),
)
# Lists with an item for each topic that a post matches.
MEMBERSHIP = ("series", "tendency", "polarity")


def intensity(positive: pl.Expr, negative: pl.Expr) -> pl.Expr:
    """A post's weight in the index."""
    return (positive.pow(2) + negative.pow(2)).sqrt()


def polarity(positive: pl.Expr, negative: pl.Expr) -> pl.Expr:
    """From -1 for a purely negative post to 1 for a purely positive one."""
    return 1 - 4 * pl.arctan2(negative, positive) / math.pi


def shows(emotion: str) -> pl.Expr:
    """Whether a post shows an emotion; null if it was not judged for that one."""
    return pl.col(emotion) >= SHOWN


def classes() -> dict[str, pl.Expr]:
    """Whether each class is a post's likeliest; null if it has no scores."""
    negative, neutral, positive = pl.col("negative"), pl.col("neutral"), pl.col("positive")
    is_polar = (neutral < negative) | (neutral < positive)
    return {
        "negative": is_polar & (negative >= positive),
        "neutral": ~is_polar,
        "positive": is_polar & (positive > negative),
    }


def weigh(posts: pl.DataFrame, *, reposts_in_mood: bool) -> pl.DataFrame:
    """Add whether each post is `counted` in mood, and its `weight` and `signed` weight, by model
    and by lexicon. One that is not counted loses its scores.
    """
    counted = ~pl.col("repost") | reposts_in_mood
    sentiment = ("negative", "neutral", "positive", "lexicon_negative", "lexicon_positive")
    scores = pl.selectors.by_name(*sentiment, *EMOTIONS, require_all=False)
    posts = posts.with_columns(pl.when(counted).then(scores), counted=counted)
    weights, signs = {}, {}
    for kind in ("", "lexicon_") if "lexicon_positive" in posts else ("",):
        sides = [pl.col(kind + side).cast(pl.Float64) for side in ("positive", "negative")]
        weights[f"{kind}weight"] = intensity(*sides)
        signs[f"{kind}signed"] = pl.col(f"{kind}weight") * polarity(*sides)
    return posts.with_columns(**weights).with_columns(**signs)


def by_series(posts: pl.DataFrame) -> pl.DataFrame:
    """Each weighed post once for each of its `series`, with its attitude as two more ratios."""
    cells = posts.explode([name for name in MEMBERSHIP if name in posts])
    if "tendency" not in cells or not cells["tendency"].count():
        return cells
    for name in ("tendency", "polarity"):
        signed = pl.when("counted").then(pl.col(name).cast(pl.Float64))
        weight = pl.when(signed.is_not_null()).then(1.0)
        cells = cells.with_columns(signed.alias(f"{name}_signed"), weight.alias(f"{name}_weight"))
    return cells


def with_clean(cells: pl.DataFrame, suspects: pl.Series) -> pl.DataFrame:
    """Add the ratio for mood without suspected bots, and with a day's copies of a text as one."""
    is_human = ~pl.col("author").is_in(suspects.implode()).fill_null(False)
    eligible = pl.when(is_human, pl.col("weight").is_not_null()).then("key")
    keys = cells.select(eligible.fill_null(np.iinfo(np.int64).max)).to_series().to_numpy()
    # Sorted, since a table of three million groups takes thrice the time.
    copies = cells.select("series", "day", "text_key").hash_rows().to_numpy()
    order = np.argsort(copies)
    starts = np.flatnonzero(np.diff(copies[order], prepend=~copies[order[:1]]))
    lowest = np.empty_like(keys)
    lowest[order] = np.minimum.reduceat(keys[order], starts).repeat(
        np.diff(starts, append=len(keys))
    )
    is_clean = pl.col("key") == pl.Series(lowest)
    return cells.with_columns(
        pl.when(is_clean).then(pl.col("weight", "signed")).name.prefix("clean_")
    )


def by_region(cells: pl.DataFrame) -> pl.DataFrame:
    """Each row once under the `region` for the total, and once for each of its `regions`."""
    total = cells.drop("regions").with_columns(region=pl.lit(ALL_REGIONS))
    regional = cells.with_columns(region="regions").drop("regions").explode("region")
    return pl.concat([total, regional])


def sums(columns: Collection[str] = ("weight", "lexicon_weight")) -> dict[str, pl.Expr]:
    """The aggregations that tally weighed posts with these columns."""
    totals = {
        "posts": pl.len(),
        "reposts": pl.col("repost").sum(),
        **{name: is_likeliest.sum() for name, is_likeliest in classes().items()},
        "leaning_positive": (pl.col("positive") > pl.col("negative")).sum(),
    }
    for name in (name for name in EMOTIONS if name in columns):
        totals |= {f"{name}_posts": pl.col(name).count(), f"{name}_shown": shows(name).sum()}
    for kind in (kind for kind in RATIOS if f"{kind}weight" in columns):
        weight, signed = pl.col(f"{kind}weight"), pl.col(f"{kind}signed")
        terms = weight, signed, weight * weight, weight * signed, signed * signed
        wholes = [(term * UNIT).round().cast(pl.Int64).sum() for term in terms]
        totals |= zip(ratio_sums(kind), [weight.count(), *wholes], strict=True)
    return {name: total.cast(pl.Int64) for name, total in totals.items()}


def tally(posts: pl.DataFrame) -> pl.DataFrame:
    """What weighed posts, with a day and an hour, add to the store."""
    return tally_cells(by_series(posts.drop(pl.selectors.string())))


def tally_cells(cells: pl.DataFrame) -> pl.DataFrame:
    """Sums by `series`, `region`, `day` and `hour`, from the rows of `by_series`.

    The whole day has a null hour; the total of the regions also has a row for each local hour.
    """
    totals, whole_day = sums(cells.columns), ("series", "region", "day")
    hours = cells.group_by("series", "day", "hour").agg(**totals)
    hours = hours.with_columns(region=pl.lit(ALL_REGIONS))
    days = hours.group_by(whole_day).agg(pl.col(list(totals)).sum())
    # No page shows emotions by the hour, and they would make each hour's tally four times as long.
    parts = [hours.drop(pl.selectors.starts_with(*EMOTIONS)), days]
    regional = cells.with_columns(region="regions").drop("regions").explode("region")
    if not regional.is_empty():
        parts.append(regional.group_by(whole_day).agg(**totals))
    return pl.concat(parts, how="diagonal")
