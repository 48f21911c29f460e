"""What is expected of each hour, from the hours before it. NaN is an hour that cannot be told."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from moodwatch.alerts.bursts.series import Floats, Series, before

USUAL_DAYS = 22  # All that an expected value depends on.
_LEAST_COVERED = 0.25  # An hour with less says nothing about the rate.
_FIRST_DAY_RISE = 1.5  # Until the time of day is known, an hour may be this far above the last.
_NEW_LEVEL = 2
_PRIOR_WEIGHT = 50  # Of the fortnight's level, beside the last day's.


def usual_counts(series: Series) -> Floats:
    """The count expected of each hour: the usual one at that time of day, at the last day's level.

    Hours that were not collected are left out, so the end of an outage is no burst.
    """
    covered = np.where(series.hours_covered >= _LEAST_COVERED, series.hours_covered, np.nan)
    counts = np.where(np.isnan(covered), np.nan, series.by_hour(series.counts))
    rates = counts / covered
    daily, weekly = (series.days_ago(rates, days) for days in (range(1, 15), range(7, 22, 7)))
    profile = np.fmax(_without_highest(daily, 1), _without_highest(weekly, 2))
    # A thin series has few posts at any one time of day, so it leans on its mean.
    days = np.isfinite(daily).sum(axis=1)
    mean = (before(counts, 14 * 24) + 0.5) / (before(covered, 14 * 24) + 0.5)
    lean = 1 / (1 + mean * days / 3)
    profile = (1 - lean) * profile + lean * mean
    level, held = _level(counts, profile * covered)
    expected = profile * np.where(level > 1, level, np.sqrt(level))
    # What is collected anew may come at other hours, of which only yesterday can tell.
    expected = np.where(held >= _NEW_LEVEL, np.fmax(expected, daily[:, 0]), expected)

    lately = [
        (before(counts, span) + 1) / _or_nan(before(covered, span)) for span in (1, 3, 24 * 14)
    ]
    return np.array(np.where(days > 0, expected, _FIRST_DAY_RISE * np.fmax.reduce(lately)))


def usual_levels(series: Series, is_sampled: bool) -> tuple[Floats, Floats]:
    """The level expected of each hour, and the weight that this rests on.

    It is the last day's level, moved as at that time on earlier days. Where the level `is_sampled`
    from posts, it takes many of them to show that the time of day matters.
    """
    weights, signed = series.by_hour(series.weights), series.by_hour(series.signed)
    typical = before(weights, 7 * 24) / _or_nan(before(np.sign(weights), 7 * 24))
    # An hour with a flood of posts is not the next one's baseline.
    share = np.where(weights > 3 * typical, typical / 4 / _or_nan(weights), 1)
    weights, signed = weights * share, signed * share
    prior = np.fmin(_PRIOR_WEIGHT, before(weights, 14 * 24) / 10)
    fortnight = before(signed, 14 * 24) / _or_nan(before(weights, 14 * 24))
    evidence = _or_nan(before(weights, 24) + prior)
    level = (before(signed, 24) + prior * fortnight) / evidence
    departures = series.days_ago(signed - weights * level, range(1, 15))
    known = series.days_ago(np.where(np.isnan(level), np.nan, weights), range(1, 15))
    doubt = 3 * _PRIOR_WEIGHT if is_sampled else typical
    return level + np.nansum(departures, axis=1) / (np.nansum(known, axis=1) + doubt), evidence


def mean_before(series: Series, hours: int) -> Floats:
    """For each hour, the level of some hours before it."""
    weights, signed = series.by_hour(series.weights), series.by_hour(series.signed)
    return before(signed, hours) / _or_nan(before(weights, hours))


def _level(counts: Floats, usual: Floats) -> tuple[Floats, Floats]:
    """For each hour, how the last 24 that were collected compare with the usual.

    A burst counts for no more than three times the usual. What three quarters of those hours
    reached counts in full: that is a new level, as when collection changes. It is also given alone.
    """
    hours, known = len(usual), np.flatnonzero(np.isfinite(usual))
    counts, usual = np.r_[counts[known], 0], np.r_[usual[known], 0]
    level = (before(np.minimum(counts, 3 * usual + 3), 24, 1) + 20) / (before(usual, 24, 1) + 20)
    ratios = np.r_[np.zeros(24), (counts + 3) / (usual + 3)]
    held = np.partition(sliding_window_view(ratios, 24)[:-1], 6, axis=1)[:, 6]
    places = np.searchsorted(known, np.arange(hours))
    return np.maximum(level, held)[places], held[places]


def _without_highest(rows: Floats, fewest: int) -> Floats:
    """The mean of each row's known values without its highest quarter, which may be bursts."""
    known = np.isfinite(rows).sum(axis=1)
    kept = np.where(known >= fewest, known - (known + 2) // 4, np.nan)
    is_kept = np.arange(rows.shape[1]) < kept[:, None]
    return np.array(np.where(is_kept, np.sort(rows, axis=1), 0).sum(axis=1) / kept)


def _or_nan(values: Floats) -> Floats:
    return np.where(values > 0, values, np.nan)
