"""The series that are watched, as matrices for the detector."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl

from moodwatch.alerts.baseline import Flags, Floats
from moodwatch.alerts.collection import Effects, Stream
from moodwatch.alerts.detector import Forecasts, score_days, threshold
from moodwatch.index.tally import ALL_REGIONS
from moodwatch.storage.alerts import Measure

# The column of the index that each measure is.
COLUMNS: dict[Measure, str] = {"mood": "mood", "volume": "posts", "tendency": "tendency"}
LEAST_POSTS = 5


@dataclass(frozen=True)
class Scored:
    """One measure of some series: a row for each topic and region, and a column for each day."""

    measure: Measure
    names: list[tuple[str, str]]
    days: Sequence[date]
    values: Floats
    posts: Floats
    forecasts: Forecasts
    rescaled: Flags  # The series changed in size with all that was collected.
    as_share: Flags  # Its volume is judged as a share of that.

    def one(self, name: tuple[str, str], last: date) -> "Scored":
        """A single series, up to a day."""
        row, days = self.names.index(name), (last - self.days[0]).days + 1
        part = np.s_[row : row + 1, :days]
        return Scored(
            self.measure,
            [name],
            self.days[:days],
            self.values[part],
            self.posts[part],
            Forecasts(self.forecasts.expected[part], self.forecasts.score[part]),
            self.rescaled[part],
            self.as_share[part],
        )


def score(table: pl.DataFrame, measure: Measure, days: Sequence[date], stream: Stream) -> Scored:
    """Score rows of the index, which come as whole runs of `days` for each topic and region.

    Days that were not wholly collected, and imputed ones, are not observed.
    """
    shape = -1, len(days)

    def matrix(column: pl.Expr) -> Floats:
        return table.select(column.cast(pl.Float64)).to_series().to_numpy().reshape(shape)

    observed = pl.col("status").is_in(["ok", "thin"])
    posts = matrix(pl.col("posts"))
    effects = stream.effects(posts)
    if measure == "volume":
        values = matrix(pl.when(observed).then("posts"))
        forecasts = _score_counts(days[0], values, effects)
    else:
        sizes = pl.col("scored") if measure == "mood" else pl.col("posts") - pl.col("reposts")
        observed &= sizes >= LEAST_POSTS
        values = matrix(pl.when(observed).then(measure))
        spreads = matrix(pl.when(observed).then(f"{measure}_spread"))
        if measure == "mood":
            forecasts = _score_moods(days[0], values, spreads, matrix(sizes))
        else:
            errors = _usual_errors(spreads, matrix(sizes), np.ones_like(values))
            forecasts = score_days(days[0], values, "level", errors)
    names = table.select("topic", "region").gather_every(shape[1]).rows()
    return Scored(
        measure, names, days, values, posts, forecasts, effects.rescaled, effects.as_share
    )


def _score_counts(first: date, counts: Floats, effects: Effects) -> Forecasts:
    """Counts as they are or, after collection has changed, as shares of all that is collected."""
    expected, scores = score_days(first, counts, "count")
    if (rows := effects.as_share.any(axis=1)).any():
        shares = score_days(first, counts[rows], "count", exposure=effects.others[rows])
        # A share that moves while its count does not is news of some other topic.
        as_count, as_share = (
            np.log((counts[rows] + 0.5) / forecast)
            for forecast in (expected[rows], shares.expected)
        )
        moved = as_count * np.sign(as_share) > np.abs(as_share) / 2
        is_smaller = np.abs(shares.score) < np.abs(scores[rows])
        chosen = effects.as_share[rows] & (moved | is_smaller) & ~np.isnan(shares.score)
        expected[rows] = np.where(chosen, shares.expected, expected[rows])
        scores[rows] = np.where(chosen, shares.score, scores[rows])
    return Forecasts(expected, scores)


def _score_moods(first: date, moods: Floats, spreads: Floats, sizes: Floats) -> Forecasts:
    """Like a proportion, mood varies less near the ends of its scale. Its arcsine does not."""
    angles = np.arcsin((moods / 100).clip(-1, 1))
    errors = _usual_errors(spreads / 100, sizes, np.cos(angles).clip(0.1))
    expected, scores = score_days(first, angles, "level", errors)
    return Forecasts(100 * np.sin(expected.clip(-np.pi / 2, np.pi / 2)), scores)


def _usual_errors(spreads: Floats, sizes: Floats, units: Floats) -> Floats:
    """Each day's sampling error, from its size and the spread of posts on the days so far, as
    measured in each day's `units`.

    A day's own clustered error would not do: one viral text widens it enough to hide itself.
    """
    weights = np.where(np.isnan(spreads), 0, sizes - 1)
    squares, scales = (np.nancumsum(weights * part**2, axis=1) for part in (spreads, units))
    with np.errstate(invalid="ignore", divide="ignore"):
        errors: Floats = np.sqrt(squares / scales / sizes)
    return errors


def limits(watched: Sequence[Scored], false_alerts_per_year: float) -> list[Floats]:
    """For each series and day, the score to pass.

    The allowance is shared by the series that are scored on that day. Where there are regions,
    they get half of it, so that many of them do not blunt the totals.
    """
    totals = [np.array([name[1] == ALL_REGIONS for name in part.names], bool) for part in watched]
    scored = [np.isfinite(part.forecasts.score) for part in watched]
    pairs = list(zip(scored, totals, strict=True))
    whole = np.sum([days[is_total].sum(axis=0) for days, is_total in pairs], axis=0)
    regional = np.sum([days[~is_total].sum(axis=0) for days, is_total in pairs], axis=0)
    rate = false_alerts_per_year / np.where(regional > 0, 2, 1)
    each = np.vectorize(threshold, otypes=[float])
    of_totals, of_regions = each(rate, whole), each(rate, regional)
    return [np.array([of_regions, of_totals])[is_total.astype(int)] for is_total in totals]
