"""Spearman correlation of daily series, with p-values that allow for autocorrelation."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.special import stdtr

from moodwatch.index.interval import Z

Floats = NDArray[np.float64]
Method = Literal["effective", "paper"]
MIN_DAYS = 10
_WEEK = 7


class Correlation(NamedTuple):
    """All but `days` are NaN when the days are too few, or a series is constant."""

    days: int
    rho: float = np.nan
    rho_low: float = np.nan
    rho_high: float = np.nan
    effective_days: float = np.nan
    p_value: float = np.nan


def spearman(first: Floats, second: Floats, method: Method = "effective") -> Correlation:
    """Of two series on the same consecutive days, with NaN where a day has no value."""
    days = np.flatnonzero(np.isfinite(first) & np.isfinite(second))
    if len(days) < MIN_DAYS or not (np.ptp(first[days]) and np.ptp(second[days])):
        return Correlation(len(days))
    x, y = _unit_ranks(first[days]), _unit_ranks(second[days])
    rho = float(np.clip(x @ y, -1 + 1e-12, 1 - 1e-12))
    size = len(days) if method == "paper" else _effective_days(x, y, days - days[0])
    freedom = max(size - 2, 0.5)
    p_value = 2 * stdtr(freedom, -abs(rho) * np.sqrt(freedom / (1 - rho**2)))
    margin = Z / np.sqrt(size - 3) if size > 3 else np.inf
    low, high = np.tanh(np.arctanh(rho) + np.array([-margin, margin]))
    return Correlation(len(days), round(rho, 10), low, high, float(size), p_value)


def lagged(
    index: Floats, outside: Floats, lags: Iterable[int], method: Method
) -> list[Correlation]:
    """`outside` begins earlier and ends later by the longest lag; at a positive lag it leads."""
    spare = (len(outside) - len(index)) // 2
    return [spearman(index, outside[spare - lag :][: len(index)], method) for lag in lags]


def false_discovery_rates(p_values: pl.Series) -> pl.Series:
    """Benjamini and Hochberg's q-values. Nulls are not tests."""
    order = p_values.arg_sort(nulls_last=True)
    scaled = p_values.gather(order) * p_values.count() / pl.Series(np.arange(len(order)) + 1)
    return scaled.cum_min(reverse=True).gather(order.arg_sort())


def _unit_ranks(values: Floats) -> Floats:
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    ranks = (np.cumsum(counts) - counts / 2)[places] - len(values) / 2
    unit: Floats = ranks / np.sqrt(ranks @ ranks)
    return unit


def _effective_days(x: Floats, y: Floats, days: NDArray[np.int64]) -> float:
    """How many independent days would make the correlation vary as much by chance.

    That variance is the sum over lags of the product of the two autocorrelations. Beyond a fifth
    of the span their estimates are mostly noise, and only the weekly pattern is counted.
    """
    span, weekdays = int(days[-1]) + 1, days % _WEEK
    per_weekday = np.bincount(weekdays)[weekdays]
    weekly = [np.bincount(weekdays, values)[weekdays] / per_weekday for values in (x, y)]
    series = np.zeros((5, span))
    series[:, days] = [x, y, *weekly, np.ones(len(days))]
    size = 1 << (2 * span).bit_length()
    sums = np.fft.irfft(np.abs(np.fft.rfft(series, size)) ** 2)[:, 1:span]
    is_near = np.arange(1, span) <= span // 5
    products = np.where(is_near, sums[0] * sums[1], sums[2] * sums[3])
    variance = 1 / len(days) + 2 * np.sum(products / np.maximum(sums[4], 1))
    return float(1 / max(variance, 1 / len(days)))
