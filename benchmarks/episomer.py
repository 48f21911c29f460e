"""episomer's alert rule, from its published description, as a score that can be thresholded."""

import numpy as np
from scipy.stats import t

DAYS, OUTLIER_ALPHA, DECAY = 7, 0.05, 4


def scores(values, two_sided):
    """Each day's t statistic against the week before, with that week's outliers down-weighted.

    The rule only looks upwards; `two_sided` gives the low side the same treatment. A NaN is a
    gap: the week before is then the last seven days that were observed.
    """
    result = np.full(values.shape, np.nan)
    for series, row in zip(np.atleast_2d(values), np.atleast_2d(result), strict=True):
        known = ~np.isnan(series)
        row[known] = _without_gaps(series[known], two_sided)
    return result


def _without_gaps(values, two_sided):
    weeks = np.lib.stride_tricks.sliding_window_view(values, DAYS, axis=-1)[..., :-1, :]
    total, squares = weeks.sum(-1, keepdims=True), (weeks**2).sum(-1, keepdims=True)
    others = (total - weeks) / (DAYS - 1)
    spread = np.sqrt(np.maximum(squares - weeks**2 - (DAYS - 1) * others**2, 1e-18) / (DAYS - 2))
    residuals = (weeks - others) / (spread * np.sqrt(DAYS / (DAYS - 1)))
    residuals = np.abs(residuals) if two_sided else residuals
    limit = t.ppf(1 - OUTLIER_ALPHA, DAYS - 2)
    weights = (limit / np.maximum(residuals, limit)) ** DECAY
    weights *= DAYS / weights.sum(-1, keepdims=True)
    mean = (weights * weeks).mean(-1)
    variance = (weights * (weeks - mean[..., None]) ** 2).sum(-1) / (DAYS - 1)
    result = np.full(values.shape, np.nan)
    result[..., DAYS:] = (values[..., DAYS:] - mean) / np.sqrt(variance * (1 + 1 / DAYS) + 1e-18)
    return np.abs(result) if two_sided else result
