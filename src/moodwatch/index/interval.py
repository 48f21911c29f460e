"""The 95% interval of a ratio Σ signed / Σ weight, from its standard error."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from moodwatch.index.tally import UNIT, ratio_sums

WIDEST = 2.0  # The margin when nothing is known: mood, as a ratio, runs from -1 to 1.
Z = 1.959964


def student_margin(error: pl.Expr, freedom: pl.Expr) -> pl.Expr:
    """The 95% margin under Student's t. Without degrees of freedom it is the `WIDEST`."""
    quantile = freedom.cast(pl.Float64).map_batches(
        lambda column: pl.Series(student_quantiles(column.to_numpy())), return_dtype=pl.Float64
    )
    return (quantile * error).fill_nan(None).fill_null(WIDEST)


def student_quantiles(freedom: NDArray[np.float64]) -> NDArray[np.float64]:
    """Student's t at 97.5%, with at least one degree of freedom. NaN stays NaN."""
    if np.isnan(freedom).all():
        return freedom
    from scipy.special import stdtrit  # Settled days are read without it.

    distinct, places = np.unique(freedom.clip(1), return_inverse=True)
    return np.asarray(stdtrit(distinct, 0.975)[places])


def independent_error(kind: str) -> pl.Expr:
    """The standard error from tallies, taking posts as independent. One post has none."""
    count, weight, signed, weight_squared, weight_signed, signed_squared = map(
        pl.col, ratio_sums(kind)
    )
    ratio = signed / weight
    spread = (signed_squared - 2 * ratio * weight_signed + ratio**2 * weight_squared).clip(0)
    return pl.when(count > 1).then((spread * UNIT * count / (count - 1)).sqrt() / weight)


def unseen_share(size: pl.Expr) -> pl.Expr:
    """How common a kind of post could be, although a sample of this size has none."""
    return Z**2 / (size + Z**2)


def mood_bounds(mood: pl.Expr, margin: pl.Expr, size: pl.Expr) -> tuple[pl.Expr, pl.Expr]:
    """The interval of a ratio that runs from -1 to 1.

    A few posts that happen to agree have no spread, so the interval also leaves room for an
    `unseen_share` of posts at either end of the scale. That only widens it for small samples.
    """
    unseen = unseen_share(size)
    low = mood - pl.max_horizontal(margin, unseen * (1 + mood))
    high = mood + pl.max_horizontal(margin, unseen * (1 - mood))
    return low.clip(-1), high.clip(None, 1)


def share_bounds(share: pl.Expr, margin: pl.Expr, size: pl.Expr) -> tuple[pl.Expr, pl.Expr]:
    """Wilson's interval, at the sample size that the margin implies (Korn and Graubard 1998)."""
    spread = share * (1 - share)
    effective = pl.when(spread > 0).then(spread * (Z / margin) ** 2)
    size = pl.min_horizontal(effective, size)
    unseen = unseen_share(size)
    centre = share + unseen * (0.5 - share)
    half = (unseen * (1 - unseen) * spread + unseen**2 / 4).sqrt()
    return (centre - half).clip(0, share), (centre + half).clip(share, 1)
