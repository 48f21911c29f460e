"""A topic's last hours, step by step, beside what was expected of them."""

from datetime import UTC, date, datetime

import numpy as np
import polars as pl

from moodwatch.alerts.bursts import stored
from moodwatch.alerts.bursts.series import HOUR, MINUTE, Floats, Ints, Series
from moodwatch.alerts.bursts.usual import USUAL_DAYS, usual_counts
from moodwatch.index.coverage import Spans, seconds_between, union, without
from moodwatch.index.days import DAY, day_of, start_of
from moodwatch.storage.definitions import Topic
from moodwatch.storage.store import Store
from moodwatch.streaming.figures import Figures

MOOD_POSTS = 20  # The mood at a step is that of the fewest last steps that have this many posts...
_MOOD_STEPS = 60  # ...if it takes no more than these.
_FIRST_DAYS_S = 3 * 24 * HOUR


def collected(figures: Figures, topic: Topic, since: date) -> Spans:
    """When a topic's silence, from a day on, says that nobody posted.

    In a store's first days it cannot be told whether its rows fell silent or were cut off, so only
    the hour after a row counts.
    """
    coverage = figures.coverage(topic)
    spans = coverage.spans
    if len(coverage.seen):
        first_days = np.array([[0, coverage.seen[0, 0] + _FIRST_DAYS_S]])
        spans = without(
            spans,
            without(first_days, union([coverage.connected, coverage.seen + np.array([0, HOUR])])),
        )
    return without(spans, np.array([[0, int(start_of(since, "UTC").timestamp())]]))


def timeline(
    store: Store, figures: Figures, name: str, end: float, step: int, steps: int
) -> pl.DataFrame:
    """The `time` at which each step before `end` starts, its `posts`, how many were `expected`,
    and the running `mood`. A step that was not collected has no posts, rather than none.
    """
    topic, zone = figures.definitions.topic(name), figures.definitions.timezone
    edges = (int(end - 1) // step + np.arange(1 - steps - _MOOD_STEPS, 2)) * step
    first = max(day_of(max(edges[0], 0), "UTC") - DAY * USUAL_DAYS, topic.since)
    minutes = stored.read_minutes(store, name, first, day_of(end, "UTC"))
    minutes, spans = minutes.filter(pl.col("minute") < edges[-1]), collected(figures, topic, first)
    places = np.searchsorted(minutes["minute"].to_numpy(), edges)
    posts, scored, weight, signed = (
        np.r_[0, np.cumsum(minutes[column].to_numpy())][places]
        for column in ("posts", "scored", "weight", "signed")
    )
    since = np.searchsorted(scored, scored - MOOD_POSTS, side="right") - 1
    steps_so_far, last_post = np.arange(len(edges)), np.searchsorted(scored, scored)
    is_known = (since >= 0) & (steps_so_far - since <= _MOOD_STEPS)
    is_known &= steps_so_far - last_post <= _MOOD_STEPS / 6  # A silence has no mood.
    mood = 100 * (signed - signed[since]) / np.where(is_known, weight - weight[since], np.nan)
    is_collected = (seconds_between(spans, edges) > 0) | (np.diff(posts) > 0)
    closing = pl.DataFrame([(edges[-1] - MINUTE, 0, 0, 0, 0, 0)], minutes.schema, orient="row")
    series = stored.as_series(pl.concat([minutes, closing]), spans, zone)
    table = pl.DataFrame(
        {
            "time": [datetime.fromtimestamp(edge, UTC) for edge in edges[:-1].tolist()],
            "posts": np.diff(posts),
            "expected": _expected(series, edges),
            "mood": mood[1:],
        },
        nan_to_null=True,
    )
    return table.with_columns(pl.when(pl.Series(is_collected)).then(pl.col("posts", "mood"))).tail(
        steps
    )


def _expected(series: Series, edges: Ints) -> Floats:
    hourly = np.r_[np.nan, usual_counts(series)]
    hours = ((edges[:-1] - series.edges[0]) // HOUR + 1).clip(0)
    return np.array(hourly[hours] * np.diff(edges) / HOUR)
