"""Daily means of tendency and polarity, and their LOWESS trends."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

MEASURES = ("tendency", "polarity")
SPAN = 0.2  # The share of the days that each local line is fitted to.
_FEWEST_DAYS = 7
_THIN_POSTS = 10  # A day with this many posts weighs half as much as the busiest.

Vector = NDArray[np.float64]


def daily_trend(posts: pl.DataFrame) -> pl.DataFrame:
    """From posts with a `day` and both measures, a row for each day that has any."""
    days = (
        posts.drop_nulls("day")
        .group_by("day")
        .agg(pl.len().cast(pl.Int64).alias("posts"), pl.col(MEASURES).cast(pl.Float64).mean())
        .sort("day")
    )
    x, counts = (days[name].to_physical().to_numpy().astype(float) for name in ("day", "posts"))
    weights = counts / (counts + _THIN_POSTS)
    nearest = max(_FEWEST_DAYS, int(SPAN * len(x)))
    return days.with_columns(
        pl.Series(f"{name}_trend", lowess(x, days[name].to_numpy(), weights, nearest))
        for name in MEASURES
    )


def lowess(x: Vector, y: Vector, weights: Vector, nearest: int) -> Vector:
    """At each of the distinct `x`, the line through its nearest points under tricube weights."""
    smooth, farthest = y.copy(), min(nearest, len(x)) - 1
    for point in range(len(x) if farthest else 0):
        around = slice(max(0, point - farthest), point + farthest + 1)
        offset = x[around] - x[point]
        reach = np.partition(np.abs(offset), farthest)[farthest]
        pull = weights[around] * np.clip(1 - np.abs(offset / reach) ** 3, 0, None) ** 3
        pull /= pull.sum()
        centre, level = pull @ offset, pull @ y[around]
        spread = pull @ (offset - centre) ** 2
        slope = pull @ ((offset - centre) * y[around]) / spread if spread > 0 else 0
        smooth[point] = level - slope * centre
    return smooth
