"""From tallies to the figures that are published."""

from functools import cache

import polars as pl

from moodwatch.index.interval import (
    WIDEST,
    Z,
    independent_error,
    mood_bounds,
    share_bounds,
    student_margin,
)
from moodwatch.index.tally import EMOTIONS, RATIOS, TALLY, UNIT, classes, ratio_sums

MEAN_WINDOWS = (7, 30)
ATTITUDE_COLUMNS = "^(tendency|polarity).*$"
_SETTLED = pl.col("settled_posts") == pl.col("posts")


def _ratio(part: str, whole: str) -> pl.Expr:
    return pl.when(pl.col(whole) > 0).then(pl.col(part) / pl.col(whole))


@cache
def _margins() -> dict[str, pl.Expr]:
    """Each ratio's margin: the clustered one once it is settled, or that of independent posts."""
    margins = {}
    for kind in RATIOS:
        stored, count = pl.col(f"{kind}margin"), pl.col(ratio_sums(kind)[0])
        is_set = _SETTLED & (stored > 0)
        freedom = pl.when(~is_set, count > 1).then(count - 1)
        independent = student_margin(independent_error(kind), freedom)
        margins[f"{kind}margin"] = pl.when(is_set).then(stored / UNIT).otherwise(independent)
    return margins


def _error(kind: str) -> pl.Expr:
    independent = independent_error(kind).fill_null(WIDEST / 2)
    error = pl.when(_SETTLED).then(pl.col(f"{kind}error") / UNIT).otherwise(independent)
    return pl.when(pl.col(f"{kind}weight") > 0).then(error)


def _cluster_error() -> pl.Expr:
    """What repeated authors and texts add to mood's error, beyond the jackknife's own excess."""
    independent = independent_error("") ** 2 * (1 + 5 / pl.col("scored"))
    return (_error("") ** 2 - independent).clip(0).sqrt()


def _size(posts: pl.Expr) -> pl.Expr:
    """A sample's size, in which copies of a text are one once the day is settled.

    A day that 0.2.0 settled has no count of texts, and keeps its interval until it is recounted.
    """
    settled = pl.when(pl.col("texts") > 0).then(pl.min_horizontal(posts, "texts"))
    return pl.when(_SETTLED).then(settled).otherwise(posts)


def _mood(kind: str) -> tuple[pl.Expr, pl.Expr, pl.Expr]:
    """A mood and its bounds."""
    mood = _ratio(f"{kind}signed", f"{kind}weight")
    weight, squares = pl.col(f"{kind}weight") / UNIT, pl.col(f"{kind}weight_squared") / UNIT
    posts = pl.min_horizontal(weight**2 / squares, ratio_sums(kind)[0])
    low, high = mood_bounds(mood, pl.col(f"{kind}margin"), _size(posts))
    return 100 * mood, 100 * low, 100 * high


def first_of(named: dict[str, pl.Expr], otherwise: str | None) -> pl.Expr:
    """The name of the first condition that holds."""
    names = (pl.when(holds).then(pl.lit(name)) for name, holds in named.items())
    return pl.coalesce(*names, pl.lit(otherwise, pl.String))


def wider_side(value: pl.Expr, low: pl.Expr, high: pl.Expr) -> pl.Expr:
    """The margin that holds an interval which is not even."""
    return pl.max_horizontal(value - low, high - value)


@cache
def _figures() -> dict[str, pl.Expr]:
    mood, low, high = _mood("")
    lexicon, clean = _mood("lexicon_"), _mood("clean_")
    tendency = _ratio("tendency_signed", "tendency_weight")
    polarity = _ratio("polarity_signed", "polarity_weight")
    return {
        "posts": pl.col("posts"),
        "mood": mood,
        "mood_low": low,
        "mood_high": high,
        "positive_share": _ratio("leaning_positive", "scored"),
        "mood_error": 100 * _error(""),
        "scored": pl.col("scored"),
        "reposts": pl.col("reposts"),
        "authors": pl.when(_SETTLED, pl.col("authors") > 0).then("authors"),
        "settled": _SETTLED,
        **{f"class_{name}": _ratio(name, "scored") for name in classes()},
        "lexicon_mood": lexicon[0],
        "lexicon_margin": wider_side(*lexicon),
        "lexicon_posts": pl.col("lexicon_posts"),
        "mood_clean": pl.when(_SETTLED).then(clean[0]),
        "clean_margin": pl.when(_SETTLED).then(wider_side(*clean)),
        "clean_posts": pl.when(_SETTLED).then("clean_posts"),
        "tendency": tendency,
        "tendency_low": tendency - pl.col("tendency_margin"),
        "tendency_high": tendency + pl.col("tendency_margin"),
        "tendency_error": _error("tendency_"),
        "polarity": polarity,
        "polarity_margin": pl.when(polarity.is_not_null()).then("polarity_margin"),
        "weight": pl.col("weight") / UNIT,
        "mood_cluster_error": 100 * _cluster_error(),
    }


def _spreads() -> dict[str, pl.Expr]:
    def spread(kind: str) -> pl.Expr:
        return independent_error(kind).fill_null(WIDEST / 2) * pl.col(ratio_sums(kind)[0]).sqrt()

    return {"mood_spread": 100 * spread(""), "tendency_spread": spread("tendency_")}


def _emotions() -> dict[str, pl.Expr]:
    columns: dict[str, pl.Expr] = {}
    for name in EMOTIONS:
        posts, stored = pl.col(f"{name}_posts"), pl.col(f"{name}_margin")
        share = _ratio(f"{name}_shown", f"{name}_posts")
        independent = Z * (share * (1 - share) / posts).sqrt()
        margin = pl.when(_SETTLED, stored > 0).then(stored / UNIT).otherwise(independent)
        low, high = share_bounds(share, margin, _size(posts))
        columns |= {name: share, f"{name}_low": low, f"{name}_high": high, f"{name}_posts": posts}
    return columns


def figures(
    tallies: pl.DataFrame, *, spreads: bool = False, emotions: bool = False
) -> pl.DataFrame:
    """Replace the tally columns with the figures that they give.

    `spreads` adds the standard deviation of one post, for mood and for tendency. `emotions` adds
    each one's share, its bounds, and the posts that were judged for it.
    """
    columns = _figures() | (_spreads() if spreads else {}) | (_emotions() if emotions else {})
    return tallies.with_columns(**_margins()).select(pl.exclude(TALLY), **columns)


def daily_series(
    grid: pl.DataFrame,
    tallies: pl.DataFrame,
    min_posts: int,
    *,
    spreads: bool = False,
    emotions: bool = False,
) -> pl.DataFrame:
    """Figures for each `series`, `region` and `day` of a grid, whose `collection` says how it went.

    A collected day with no tally had no posts. A missing day has no figures at all.
    """
    collection = pl.col("collection")
    table = grid.join(tallies, ["series", "region", "day"], how="left", maintain_order="left")
    has_figures = collection.is_in(["full", "partial"])
    table = table.with_columns(pl.when(has_figures).then(pl.col(TALLY).fill_null(0)))
    status = (
        pl.when(collection != "full")
        .then(collection)
        .when(pl.col("scored") < min_posts)
        .then(pl.lit("thin"))
        .otherwise(pl.lit("ok"))
    )
    table = figures(table, spreads=spreads, emotions=emotions)
    return table.with_columns(status=status).drop("collection")


def with_means(
    series: pl.DataFrame, windows: tuple[int, ...] = MEAN_WINDOWS, by: str = "region"
) -> pl.DataFrame:
    """Add trailing means of `mood` and their 95% margins, where most of the days have a value.

    A day counts by its `weight`, so a mean is the mood of all the posts of its days. Tallies
    do not say which authors two days share, so the margin takes those who repeat within a day to
    return on every day: their part of the error does not average out.
    """
    mood, weight = pl.col("mood"), measured_weight()
    margin = wider_side(mood, pl.col("mood_low"), pl.col("mood_high"))
    terms = {"_known": mood.is_not_null(), "_weight": weight, "_signed": weight * mood}
    lasting = Z * pl.col("mood_cluster_error").fill_null(0)
    terms["_lasting"] = weight * lasting
    terms["_squares"] = weight**2 * (margin**2 - lasting**2).clip(0)
    table = series.with_columns(
        **{name: term.cast(pl.Float64).fill_null(0) for name, term in terms.items()}
    )
    for days in windows:
        sums = table.select(pl.col(list(terms)).rolling_sum(days, min_samples=1).over(by))
        total = pl.when(2 * pl.col("_known") > days, pl.col("_weight") > 1e-7).then("_weight")
        mean = (pl.col("_signed") / total).clip(-100, 100).alias(f"mood_{days}d")
        variance = pl.col("_squares").clip(0) + pl.col("_lasting") ** 2
        spread = (variance.sqrt() / total).alias(f"mood_{days}d_margin")
        series = series.with_columns(sums.select(mean, spread))
    return series


def measured_weight() -> pl.Expr:
    """A day's weight in a mean. An imputed day has none: it only repeats the days before it."""
    return pl.when(pl.col("mood_low").is_not_null()).then("weight")
