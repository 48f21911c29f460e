"""The series that are watched, as matrices for the detector."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl

from moodwatch.alerts.baseline import Floats
from moodwatch.alerts.detector import Forecasts, score_days, threshold
from moodwatch.index.tally import ALL_REGIONS
from moodwatch.storage.alerts import Measure

# The column of the index that each measure is.
COLUMNS: dict[Measure, str] = {"mood": "mood", "volume": "posts", "tendency": "tendency"}
_LEAST_POSTS = 5


@dataclass(frozen=True)
class Scored:
    """One measure of some series: a row for each topic and region, and a column for each day."""

    measure: Measure
    names: list[tuple[str, str]]
    days: Sequence[date]
    values: Floats
    posts: Floats
    forecasts: Forecasts


def score(table: pl.DataFrame, measure: Measure, days: Sequence[date]) -> Scored:
    """Score rows of the index, which come as whole runs of `days` for each topic and region.

    Days that were not wholly collected, and imputed ones, are not observed.
    """
    shape = -1, max(len(days), 1)

    def matrix(column: pl.Expr) -> Floats:
        return table.select(column.cast(pl.Float64)).to_series().to_numpy().reshape(shape)

    observed = pl.col("status").is_in(["ok", "thin"])
    sizes = pl.col("scored") if measure == "mood" else pl.col("posts") - pl.col("reposts")
    errors = None
    if measure != "volume":
        observed &= sizes >= _LEAST_POSTS
        errors = _usual_errors(matrix(pl.when(observed).then(f"{measure}_spread")), matrix(sizes))
    values = matrix(pl.when(observed).then(COLUMNS[measure]))
    first = days[0] if days else date.today()  # noqa: DTZ011
    forecasts = score_days(first, values, "level" if errors is not None else "count", errors)
    names = table.select("topic", "region").gather_every(shape[1]).rows()
    return Scored(measure, names, days, values, matrix(pl.col("posts")), forecasts)


def _usual_errors(spreads: Floats, sizes: Floats) -> Floats:
    """Each day's sampling error, from its size and the spread of posts on the days so far.

    A day's own clustered error would not do: one viral text widens it enough to hide itself.
    """
    weights = np.where(np.isnan(spreads), 0, sizes - 1)
    with np.errstate(invalid="ignore", divide="ignore"):
        pooled = np.nancumsum(weights * spreads**2, axis=1) / np.nancumsum(weights, axis=1)
        errors: Floats = np.sqrt(pooled / sizes)
    return errors


def limits(watched: Sequence[Scored], false_alerts_per_year: float) -> list[Floats]:
    """For each series and day, the score to pass.

    The allowance is shared by the series that are scored on that day. Where there are regions,
    they get half of it, so that many of them do not blunt the totals.
    """
    totals = [np.array([region == ALL_REGIONS for _, region in it.names], bool) for it in watched]
    scored = [np.isfinite(it.forecasts.score) for it in watched]
    pairs = list(zip(scored, totals, strict=True))
    whole = np.sum([days[is_total].sum(axis=0) for days, is_total in pairs], axis=0)
    regional = np.sum([days[~is_total].sum(axis=0) for days, is_total in pairs], axis=0)
    rate = false_alerts_per_year / np.where(regional > 0, 2, 1)
    each = np.vectorize(threshold, otypes=[float])
    of_totals, of_regions = each(rate, whole), each(rate, regional)
    return [np.array([of_regions, of_totals])[is_total.astype(int)] for is_total in totals]
