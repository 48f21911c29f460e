"""Days that come round every year, found in a series' own past, with no list of holidays."""

from calendar import monthrange
from collections.abc import Hashable, Sequence
from datetime import date

import numpy as np
from dateutil.easter import easter

from moodwatch.alerts.baseline import Floats

_YEARS = 3
_NOTABLE = 3.0  # The score from which a day's departure is remembered.
_SLACK = 1.3  # A holiday may be this much larger than before.


def _occasions(day: date) -> list[Hashable]:
    """The ways in which a day recurs: 25 December, the fourth Thursday of November, and so on."""
    weekday = day.month, day.weekday()
    occasions: list[Hashable] = [(day.month, day.day), (weekday, (day.day - 1) // 7)]
    if day.day + 7 > monthrange(day.year, day.month)[1]:
        occasions.append((weekday, "last"))
    if abs(after_easter := (day - easter(day.year)).days) <= 2:
        occasions.append(after_easter)
    return occasions


class Holidays:
    """The notable departures of each series, by occasion."""

    def __init__(self) -> None:
        self._history: dict[Hashable, list[Floats]] = {}

    def allowance(self, day: date, departures: Floats) -> Floats:
        """The part of today's departures that earlier years account for.

        It lies between nothing and the holiday's size, so a quiet anniversary is no surprise
        either. An occasion must have stood out in most of its last years.
        """
        low, high = np.zeros((2, len(departures)))
        for occasion in _occasions(day):
            if years := self._history.get(occasion):
                size = _agreed(years)
                low, high = np.minimum(low, size), np.maximum(high, size)
        return departures.clip(_SLACK * low, _SLACK * high)

    def remember(self, day: date, departures: Floats, scores: Floats) -> None:
        """Record today's departures from the ordinary forecast."""
        notable = np.where(np.abs(scores) > _NOTABLE, departures, 0)
        for occasion in _occasions(day):
            self._history[occasion] = [*self._history.get(occasion, ())[1 - _YEARS :], notable]


def _agreed(years: Sequence[Floats]) -> Floats:
    """The median; of two years, the one nearer to nothing."""
    padded = [*years, np.zeros_like(years[0])] if len(years) == 2 else years
    middle: Floats = np.sort(padded, axis=0)[len(padded) // 2]
    return middle
