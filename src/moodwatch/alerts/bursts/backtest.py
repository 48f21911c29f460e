"""The rule for bursts on a user's own series."""

import numpy as np
import polars as pl

from moodwatch.alerts.bursts.detector import unusual
from moodwatch.alerts.bursts.scores import score_counts, score_levels
from moodwatch.alerts.bursts.series import DAY, Series
from moodwatch.errors import MoodwatchError
from moodwatch.index.coverage import merge

_MOST_YEARS = 30


def backtest(
    times: pl.Series, values: pl.Series, per_month: float, zone: str, *, of_counts: bool
) -> pl.DataFrame:
    """For each row of a series in order of time: `time`, `value`, `expected`, `score`, `alert`
    (1 where a burst is raised) and `burst` (its number, on all of its rows).

    A row that is left out or blank was not observed.
    """
    table = pl.DataFrame({"time": times.dt.convert_time_zone(zone), "value": values})
    known = table.with_row_index().drop_nulls()
    starts, amounts = known["time"].dt.epoch("s").to_numpy(), known["value"].to_numpy()
    if len(starts) < 2 or starts[-1] - starts[0] > _MOST_YEARS * 365 * DAY:
        raise MoodwatchError(f"a series needs two values, and spans at most {_MOST_YEARS} years")
    step = max(1, int(np.median(np.diff(starts))))
    covered = merge(np.column_stack([starts, starts + step]))
    series = Series(starts, step, amounts, np.ones(len(starts)), amounts, covered, zone)
    windows = list((score_counts if of_counts else score_levels)(series))
    scores = np.array([window.score for window in windows])
    columns = np.full((4, table.height), np.nan)
    expected, score, alert, number = columns
    rows = known["index"].to_numpy()
    expected[rows] = windows[0].expected * (step / windows[0].length if of_counts else 1)
    score[rows] = scores[np.nan_to_num(np.abs(scores)).argmax(axis=0), np.arange(len(rows))]
    bursts = unusual(series, windows, per_month, of_counts=of_counts)
    for count, burst in enumerate(sorted(bursts, key=lambda burst: burst.raised), 1):
        alert[rows[burst.raised]], number[rows[burst.first : burst.last + 1]] = 1, count
    found = pl.from_numpy(columns, ["expected", "score", "alert", "burst"], orient="col")
    is_whole = bool(np.all((amounts % 1 == 0) & (np.abs(amounts) < 2**53)))
    return table.hstack(found.fill_nan(None)).with_columns(
        pl.col("value").cast(pl.Int64 if is_whole else pl.Float64),
        pl.col("alert").fill_null(0).cast(pl.Int8),
        pl.col("burst").cast(pl.Int64),
    )
