"""A daily series without its weekly and yearly patterns, and its trend.

A month's patterns are estimated from the days up to its end, so later months never move it. They
are shrunk towards zero by how well the days support them, so a thin series is left as it is.
"""

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.special import fdtri

from moodwatch.index.clusters import Floats
from moodwatch.index.series import measured_weight

LEAST_DAYS = 28
_WEEK, _YEAR = 7, 365
_TREND_REACH = 14  # In days, on each side.
# A day of this weight, which is about 40 posts, owes as much to sampling as to its news.
_EVEN_WEIGHT = 20
_USUAL_EFFECT = 10  # In points. A larger effect needs the more evidence.
_OUTLIER = 2.5  # In standard deviations. An event is no pattern.


def with_adjustment(line: pl.DataFrame) -> pl.DataFrame:
    """Add `trend` and `adjusted` to one series' consecutive days, once `LEAST_DAYS` have a mood."""
    weight = measured_weight().fill_null(0)
    precision = line.select(weight / (weight + _EVEN_WEIGHT)).to_series().to_numpy()
    mood = line["mood"].cast(pl.Float64).to_numpy()
    adjusted, trend = np.full((2, line.height), np.nan)
    if np.count_nonzero(precision) >= LEAST_DAYS:
        adjusted = (mood - _patterns(line["day"], np.nan_to_num(mood), precision)).clip(-100, 100)
        distance = np.abs(np.arange(-_TREND_REACH, _TREND_REACH + 1)) / (_TREND_REACH + 1)
        trend = _local_mean(np.nan_to_num(adjusted), precision, (1 - distance**3) ** 3)
    columns = {"trend": trend, "adjusted": adjusted}
    return line.with_columns(
        pl.Series(name, np.where(np.isnan(mood), np.nan, values), nan_to_null=True)
        for name, values in columns.items()
    )


def _patterns(days: pl.Series, mood: Floats, precision: Floats) -> Floats:
    """What each day's weekday, and from the third year its date, add to its mood."""
    weekdays = days.dt.weekday().to_numpy().astype(np.int64)
    dates = days.dt.month().to_numpy().astype(np.int64) * 31 + days.dt.day().to_numpy()
    months = days.dt.truncate("1mo").rle_id().to_numpy()
    enough = np.flatnonzero(precision)[LEAST_DAYS - 1] + 1
    patterns = np.zeros(len(days))
    for month in np.unique(months):
        own = np.flatnonzero(months == month)
        known = slice(max(own[-1] + 1, enough))
        lately = np.where(np.arange(known.stop) >= known.stop - _YEAR, precision[known], 0)
        pattern = _effects(
            mood[known], lately if lately.any() else precision[known], weekdays[known], _WEEK
        )
        if known.stop > 2 * _YEAR:
            pattern += _effects(mood[known] - pattern, precision[known], dates[known], _YEAR)
        patterns[own] = pattern[own]
    return patterns


def _effects(values: Floats, precision: Floats, seasons: NDArray[np.int64], cycle: int) -> Floats:
    """The effect of each day's season, as a random effect in a one-way analysis of variance."""
    deviations = np.nan_to_num(values - _local_mean(values, precision, np.ones(cycle)))
    weights = np.bincount(seasons, precision)
    count, seen = np.count_nonzero(precision), weights > 0
    if count <= seen.sum() or seen.sum() < 2:
        return np.zeros(len(values))

    def means_of(values: Floats) -> Floats:
        return np.bincount(seasons, precision * values) / np.where(seen, weights, 1)

    for _ in range(3):  # Pull outliers in, and take the means again.
        fitted, root = means_of(deviations)[seasons], np.sqrt(np.where(precision > 0, precision, 1))
        limit = (
            _OUTLIER * np.sqrt(precision @ (deviations - fitted) ** 2 / (count - seen.sum())) / root
        )
        deviations = deviations.clip(fitted - limit, fitted + limit)
    means = means_of(deviations)
    noise = precision @ (deviations - means[seasons]) ** 2 / (count - seen.sum())
    means -= means[seen].mean()
    freedom = seen.sum() - 1
    by_chance = freedom * noise * fdtri(freedom, count - seen.sum(), 0.99)  # An F test at 1%.
    signal = min((weights @ means**2 - by_chance) / weights.sum(), _USUAL_EFFECT**2)
    if signal <= 0:
        return np.zeros(len(values))
    effects = means * signal * weights / np.where(seen, signal * weights + noise, 1)
    return np.asarray((effects - effects[seen].mean() * seen)[seasons])


def _local_mean(values: Floats, precision: Floats, window: Floats) -> Floats:
    def smoothed(series: Floats) -> Floats:
        return np.convolve(series, window)[len(window) // 2 :][: len(series)]

    with np.errstate(invalid="ignore"):
        return smoothed(values * precision) / smoothed(precision)
