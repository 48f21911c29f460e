"""The tables of a release, from the daily index."""

from collections.abc import Iterable

import polars as pl

from moodwatch.index.periods import period_of, pooled_days, pooled_mean
from moodwatch.index.seasons import with_adjustment
from moodwatch.index.series import first_of, measured_weight, wider_side, with_means

KEY = ["topic", "region", "day"]
MONTH = ["month", "topic", "region", "definition"]
CHANGE = ("change", "change_low", "change_high", "change_p_value")
_DECIMALS = 4
_WINDOWS = (7, 15, 30)
# A month is uneven if its effective number of days is under this share of what its posts would
# give if they fell on days at random.
_EVEN = 0.6
_VISIBLE = 0.05  # A smaller move does not show in a figure that is printed to one decimal.
_MEASURED = ("posts", "mood", "mood_low", "mood_high", "status", "definition")
_DERIVED = ("adjusted", "trend")


def rounded(table: pl.DataFrame) -> pl.DataFrame:
    """Figures as they are published. Early releases have every digit, so round those to compare."""
    return table.with_columns(pl.col(pl.Float64).round(_DECIMALS))


def daily_table(index: pl.DataFrame) -> pl.DataFrame:
    """The index with its means over 7, 15 and 30 days, its `trend` and its `adjusted` series."""
    lines = index.drop("^mood_[0-9]+d.*$").partition_by("topic", "region", "definition")
    return pl.concat(with_adjustment(with_means(line, _WINDOWS)) for line in lines)


def monthly_table(daily: pl.DataFrame, intervals: pl.DataFrame, min_posts: int) -> pl.DataFrame:
    """The mood of all of each month's posts, where more than half of its days were collected.

    `intervals` has `mood` and `change` with their bounds, for the months whose posts are known.
    A figure that is not among them gets the widest interval that its days allow.
    """
    daily = daily.with_columns(period_of("month"))
    status, weight = pl.col("status"), measured_weight()
    months = daily.group_by(MONTH, maintain_order=True).agg(
        *(pooled_mean(name).alias(name) for name in _DERIVED),
        days=pl.col("mood").count(),
        thin_days=(status == "thin").sum(),
        partial_days=(status == "partial").sum(),
        missing_days=pl.col("day").first().dt.days_in_month() - pl.col("posts").count(),
        imputed_days=(status == "imputed").sum(),
        provisional_days=(pl.col("review") == "provisional").sum(),
        collected=pl.col("posts").count(),
        effective=weight.sum() ** 2 / weight.pow(2).sum(),
    )
    table = pooled_days(daily, MONTH).join(months, MONTH, maintain_order="left")
    is_given = pl.col("collected") > pl.col("missing_days")
    table = table.with_columns(pl.when(is_given).then(pl.col("^mood.*$", *_DERIVED)))
    by_chance = 1 / (1 / pl.col("collected") + 1.5 / pl.col("scored"))
    states = {
        "missing": ~is_given,
        "thin": pl.col("scored") < min_posts,
        "partial": pl.col("missing_days") + pl.col("partial_days") > 0,
        "uneven": pl.col("effective") < _EVEN * by_chance,
        "provisional": pl.col("provisional_days") > 0,
    }
    return _with_intervals(table, intervals).select(
        *MONTH,
        *("posts", "mood", "mood_low", "mood_high"),
        wider_side(pl.col("mood"), pl.col("mood_low"), pl.col("mood_high")).alias("mood_margin"),
        first_of(states, "ok").alias("status"),
        *(*_DERIVED, *CHANGE, "scored"),
        pl.col("^.*days$").cast(pl.Int64),
    )


def _with_intervals(months: pl.DataFrame, intervals: pl.DataFrame) -> pl.DataFrame:
    def before(name: str) -> pl.Expr:
        return pl.col(name).shift().over(MONTH[1:])

    def with_known(table: pl.DataFrame, figure: str, *columns: str) -> pl.DataFrame:
        """Take some columns from the last row of `intervals` whose `figure` is this one."""
        same = (pl.col(figure) - pl.col(f"{figure}_own")).abs() < 1e-3
        known = intervals.join(
            table.select(*MONTH, figure), MONTH, suffix="_own", maintain_order="left"
        )
        known = known.filter(same).unique(MONTH, keep="last").select(*MONTH, *columns)
        return table.update(known, MONTH, include_nulls=True)

    table = with_known(months, "mood", "mood_low", "mood_high").with_columns(
        change=pl.col("mood") - before("mood"),
        change_low=pl.col("mood_low") - before("mood_high"),
        change_high=pl.col("mood_high") - before("mood_low"),
        change_p_value=pl.lit(None, pl.Float64),
    )
    return with_known(table, *CHANGE)


def as_published(tables: Iterable[tuple[int, pl.DataFrame]]) -> pl.DataFrame | None:
    """Each day as the latest release to reach it gave it, with that `release`'s number.

    `tables` are newest first. A release that stops early leaves the later days as they stood.
    """
    parts: list[pl.DataFrame] = []
    reached = None
    for number, table in tables:
        later = table if reached is None else table.filter(pl.col("day") > pl.lit(reached))
        if later.height:
            parts.append(later.with_columns(release=pl.lit(number, pl.Int64)))
            reached = later["day"].max()
    return pl.concat(parts[::-1], how="diagonal_relaxed") if parts else None


def revisions(published: pl.DataFrame, current: pl.DataFrame) -> pl.DataFrame:
    """The published days that now read differently, and why.

    Both have `verdicts`, which differs where a day's exclusions and imputations do.
    """
    compared = (*_MEASURED, *_DERIVED, "verdicts")
    before = published.filter(pl.col("day") <= current["day"].max())
    before = before.select(*KEY, "release", pl.col(compared).name.suffix("_before"))
    both = before.join(current.select(*KEY, *compared), KEY, "left", maintain_order="left")

    def differs(name: str) -> pl.Expr:
        return pl.col(name).ne_missing(pl.col(f"{name}_before"))

    def moved(name: str) -> pl.Expr:
        gap = (pl.col(name) - pl.col(f"{name}_before")).abs()
        return pl.col(f"{name}_before").is_not_null() & (gap >= _VISIBLE).fill_null(True)

    is_remeasured = pl.any_horizontal(map(differs, _MEASURED))
    causes = {
        "no longer published": pl.col("status").is_null(),
        "definition changed": differs("definition"),
        "verdict": differs("verdicts") & is_remeasured,
        "posts added or erased": differs("posts"),
        "recomputed": is_remeasured,
        "seasonal pattern re-estimated": moved("adjusted"),
        "trend re-estimated": moved("trend"),
    }
    shown = ("posts", "mood", "status", *_DERIVED)
    return both.select(
        "day",
        "topic",
        "region",
        *(name + when for name in shown for when in ("_before", "")),
        change=pl.col("mood") - pl.col("mood_before"),
        cause=first_of(causes, None),
        published_in="release",
    ).drop_nulls("cause")


def with_monthly_revisions(monthly: pl.DataFrame, published: pl.DataFrame | None) -> pl.DataFrame:
    """Add each month's `revision`: its mood less that which was last published for it."""
    keys = MONTH[:3]
    before = (monthly.clear() if published is None else published).unique(keys, keep="last")
    table = monthly.join(before.select(*keys, before="mood"), keys, "left", maintain_order="left")
    return table.with_columns(revision=pl.col("mood").round(_DECIMALS) - pl.col("before")).drop(
        "before"
    )
