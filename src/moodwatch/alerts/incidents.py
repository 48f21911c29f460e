"""Unusual days, grouped so that one event is one alert."""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

import numpy as np

from moodwatch.alerts.baseline import Floats

_QUIET_DAYS = 2  # An incident goes on across this many days without an alert.


class Incident(NamedTuple):
    """Unusual days of one series, on one side, as positions in it."""

    series: int
    days: list[int]


def incidents(scores: Floats, limits: Floats) -> list[Incident]:
    """The incidents where scores, a row for each series, pass their limits on either side."""
    found: list[Incident] = []
    for series, day in np.argwhere(np.abs(scores) > limits).tolist():
        last = found[-1] if found else None
        if (
            last
            and last.series == series
            and day - last.days[-1] <= _QUIET_DAYS + 1
            and scores[series, day] * scores[series, last.days[-1]] > 0
        ):
            last.days.append(day)
        else:
            found.append(Incident(series, [day]))
    return found


def continues(first: Sequence[date], second: Sequence[date]) -> bool:
    """Whether two runs of unusual days are near enough to be one incident."""
    return max(first[0] - second[-1], second[0] - first[-1]).days <= _QUIET_DAYS + 1
