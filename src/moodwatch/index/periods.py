"""Hours, days, weeks and months of local time, and the index over them."""

from collections.abc import Sequence
from typing import Literal

import polars as pl

from moodwatch.index.series import measured_weight, wider_side

Period = Literal["hour", "day", "week", "month", "all"]


def period_of(period: Period) -> list[pl.Expr]:
    """The column that names each `day`'s period, if there is one. A week is named by its Monday."""
    day = pl.col("day")
    labels = {"day": day, "week": day.dt.truncate("1w"), "month": day.dt.strftime("%Y-%m")}
    return [labels[period].alias(period)] if period in labels else []


def pooled_mean(column: str) -> pl.Expr:
    """The mean of a column of the daily index, in which each day counts by its weight."""
    weight = pl.when(pl.col(column).is_not_null()).then(measured_weight())
    return ((weight * pl.col(column)).sum() / weight.sum()).fill_nan(None)


def pooled_days(daily: pl.DataFrame, by: Sequence[str]) -> pl.DataFrame:
    """The mood of all the posts of some days, from the daily index alone.

    The index does not know which authors its days share, so the interval takes the worst case, in
    which every day errs the same way.
    """
    margin = wider_side(pl.col("mood"), pl.col("mood_low"), pl.col("mood_high"))
    return (
        daily.with_columns(margin=margin)
        .group_by(by, maintain_order=True)
        .agg(
            pl.when(pl.col("posts").count() > 0).then(pl.col("posts", "scored").sum()),
            mood=pooled_mean("mood"),
            mood_low=(pooled_mean("mood") - pooled_mean("margin")).clip(-100),
            mood_high=(pooled_mean("mood") + pooled_mean("margin")).clip(None, 100),
        )
    )
