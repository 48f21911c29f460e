"""Unusual windows, joined so that one event is one burst."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from moodwatch.alerts.bursts.scores import Windows, limits
from moodwatch.alerts.bursts.series import DAY, HOUR, Floats, Series, known_or_zero

QUIET = HOUR  # A burst is over once it has not grown for this long.


class Burst(NamedTuple):
    """Its places are steps of the series. Its figures are those of its most unusual window."""

    first: int
    raised: int
    last: int
    peak: int
    window: Windows
    limit: float | None


def strongest(windows: Sequence[Windows]) -> Floats:
    """For each step, the largest size of score among its windows that matter."""
    sizes = [known_or_zero(np.abs(window.score) * window.matters) for window in windows]
    return np.array(np.max(sizes, axis=0))


def unusual(
    series: Series, windows: Sequence[Windows], per_month: float, *, of_counts: bool
) -> list[Burst]:
    """The bursts of a series, at a budget of so many a month."""
    limit = limits(series, strongest(windows), per_month)
    return [
        burst
        for side in ((1,) if of_counts else (1, -1))
        for burst in _bursts(series, windows, limit, side, of_counts)
    ]


def runs(series: Series, window: Windows, size: Floats) -> list[Burst]:
    """The stretches in which a window `matters`, each with its peak of `size`."""
    steps = np.flatnonzero(window.matters)
    breaks = np.flatnonzero(np.diff(series.starts[steps]) > QUIET) + 1
    return [
        Burst(int(window.firsts[run[0]]), run[0], run[-1], run[np.argmax(size[run])], window, None)
        for run in (part.tolist() for part in np.split(steps, breaks))
        if run
    ]


def _bursts(
    series: Series, windows: Sequence[Windows], limit: Floats, side: int, of_counts: bool
) -> list[Burst]:
    scores = np.array([known_or_zero(side * window.score * window.matters) for window in windows])
    bursts: list[Burst] = []
    done = -1  # A window that holds part of the last burst raises no other.
    for step in np.flatnonzero(scores.max(axis=0) > limit).tolist():
        if step <= done:
            continue
        free = scores[:, step] * [window.firsts[step] > done for window in windows]
        if free.max() <= limit[step]:
            continue
        window = windows[free.argmax()]
        first, last = _extent(series, window, step, of_counts)
        if bursts and _is_continued(series, bursts[-1], first, free.max()):
            first, step = bursts.pop()[:2]
        best, peak = divmod(int(scores[:, step : last + 1].argmax()), last + 1 - step)
        bursts.append(Burst(first, step, last, step + peak, windows[best], float(limit[step])))
        done = last
    return bursts


def _is_continued(series: Series, burst: Burst, first: int, score: float) -> bool:
    """Whether what starts soon after a burst is more of the same, and not something greater."""
    is_soon = series.starts[first] - series.ends[burst.last] <= QUIET
    is_young = series.starts[first] - series.starts[burst.first] < DAY
    return bool(is_soon and is_young and score <= abs(burst.window.score[burst.peak]))


def _extent(series: Series, window: Windows, step: int, of_counts: bool) -> tuple[int, int]:
    """The first and last step of the burst that a window raised: the stretch around it that is
    furthest beyond a value between the usual one and the window's.
    """
    first, observed, expected = window.firsts[step], window.observed[step], window.expected[step]
    steps = slice(first, np.searchsorted(series.starts, series.starts[step] + DAY))
    if of_counts:
        rate = np.nan_to_num(window.expected[steps], nan=expected) / window.length
        excess = series.counts[steps]
        waiting = 2 * rate * np.diff(series.ends[steps], prepend=series.starts[first])
        excess, lost = excess - 2 * rate * series.step, waiting - 2 * rate * series.step
    else:
        middle = (observed + expected) / 2
        excess = (series.signed[steps] - middle * series.weights[steps]) * np.sign(
            observed - middle
        )
        lost = np.zeros_like(excess)
    after = np.cumsum(excess - lost)
    at = step - first
    later, times = after[at:], series.starts[steps][at:]
    gains = np.flatnonzero(later >= np.maximum.accumulate(later))
    pauses = np.flatnonzero(np.diff(times[gains]) > QUIET)
    last = gains[pauses[0] if len(pauses) else -1]
    return int(first + np.argmin((after - excess)[: at + 1])), step + int(last)
