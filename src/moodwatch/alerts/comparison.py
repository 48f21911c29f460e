"""A window's posts beside those of ordinary times, read from the archive."""

from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, timedelta
from itertools import compress

import numpy as np
import polars as pl

from moodwatch.alerts.attribution import Shift, value_of
from moodwatch.alerts.daily import DailyScores
from moodwatch.alerts.measures import LEAST_POSTS, Scored
from moodwatch.alerts.windows import Window, usual_windows, window_forecast
from moodwatch.errors import MoodwatchError
from moodwatch.index.coverage import union
from moodwatch.index.days import DAY, with_local_time
from moodwatch.index.tally import ALL_REGIONS
from moodwatch.storage.alerts import Measure
from moodwatch.streaming.history import read_posts
from moodwatch.streaming.pipeline import stored_pipeline
from moodwatch.streaming.settle import RECOUNT_COLUMNS, counted_cells

MOST_POSTS = 5_000_000
_LOOK_BACK = 21 * DAY
_ODD = 3  # A day with a score beyond this is no ordinary one.
_USUAL_DAYS = 7
# More days are taken while they have fewer posts than the first; more than the second add nothing.
_FEW_POSTS, _ENOUGH_POSTS = 200, 30_000
_CACHED_POSTS = 300_000
_LEAST_LEAD = timedelta(minutes=30)
_VALUES = {
    "mood": {"value": 100 * pl.col("signed"), "weight": pl.col("weight")},
    "volume": {"value": pl.lit(1.0), "weight": pl.lit(0.0)},
    "tendency": {"value": pl.col("tendency_signed"), "weight": pl.col("tendency_weight")},
}


@dataclass(frozen=True)
class Comparison:
    """A window against what was expected of it."""

    shift: Shift
    # For words: the same, but against whole days where the usual hours have too few posts.
    wording: Shift
    everyone: pl.DataFrame  # The window's posts, with those that have no value of the measure.
    expected: float | None
    score: float | None
    is_whole: bool  # It was collected without a gap.
    rescaled_on: date | None  # The series changed in size with the stream, since the usual days.
    as_share: bool


class Comparer:
    """Asking about days in order reads each from the archive about once."""

    def __init__(self, scores: DailyScores) -> None:
        self._scores, self._figures = scores, scores.figures
        store = scores.workspace.store
        self._snapshot = scores.workspace.archive.snapshot()
        self._pipeline = stored_pipeline(store, self._figures.definitions)
        self._verdicts = self._figures.reviews.in_force.values()
        self._days: dict[date, pl.DataFrame] = {}

    def compare(self, topic: str, region: str, measure: Measure, window: Window) -> Comparison:
        """A whole day is expected to be as the daily rule says; any other window, as the same
        hours were on ordinary days.
        """
        is_day, is_count = window.is_day, measure == "volume"
        window = self._collected_part(window)
        scored = self._scores.series(topic, region, measure, window.days[-1])
        if np.nansum(scored.posts[0, -len(window.days) :]) > MOST_POSTS and len(window.days) > 2:
            raise MoodwatchError(f"the window has over {MOST_POSTS:,} posts: choose a shorter one")
        usual = self._usual(topic, scored, window)
        self._load({day for one in (window, *usual) for day in one.days})
        everyone, *earlier = (self._posts(topic, region, one) for one in (window, *usual))
        if measure == "tendency" and "tendency_weight" not in everyone:
            raise MoodwatchError(f"'{topic}' has no attitudes then")
        posts, *parts = (_valued(table, measure) for table in (everyone, *earlier))
        scale = window.length / usual[0].length if usual else 1
        ruled = scored.forecasts.expected[0, -1], scored.forecasts.score[0, -1]
        forecast = window_forecast(posts, parts, scale, is_count=is_count)
        if is_day and np.isfinite(ruled).all():
            forecast = float(ruled[0]), float(ruled[1])
        if not is_count and posts.height < LEAST_POSTS:
            forecast = None
        expected, score = forecast or (None, None)
        assumed = value_of(posts, is_count=is_count) or 0 if expected is None else expected
        pooled = pl.concat([posts.clear(), *parts], how="diagonal")
        since = usual[0].days[0] if usual else window.days[0] - DAY
        changes = compress(scored.days, scored.rescaled[0])
        shift = Shift.of(posts, pooled, assumed, scale / max(len(parts), 1), is_count=is_count)
        wording = shift
        days = sorted({day for one in usual for day in one.days if day < window.days[0]})
        if days and not is_day and pooled.height < _FEW_POSTS:
            whole = (self._posts(topic, region, Window.between(d, d, window.zone)) for d in days)
            wide = pl.concat([_valued(table, measure) for table in whole], how="diagonal")
            each = shift.usual_scale * pooled.height / max(wide.height, 1)
            wording = Shift.of(posts, wide, assumed, each, is_count=is_count)
        return Comparison(
            shift,
            wording,
            everyone,
            expected,
            score,
            self._is_whole(topic, window),
            max((day for day in changes if day > since), default=None),
            is_day and bool(scored.as_share[0, -1]),
        )

    def _collected_part(self, window: Window) -> Window:
        days, reached = self._figures.days, self._figures.reached
        if not days or window.days[-1] < days[0] or window.days[0] > days[-1]:
            raise MoodwatchError(f"{window.days[0]} is outside the days collected")
        whole = Window.between(days[0], days[-1], window.zone)
        start, end = max(window.start, whole.start), min(window.end, whole.end)
        if reached and self._figures.open_hour(replace(window, end=end).days[-1]) is not None:
            # The newest posts may be a little ahead of what every source has reached.
            now = datetime.fromtimestamp(reached, UTC) + timedelta(minutes=1)
            end = min(end, now) if now > start else end
        return Window(start, end, window.zone)

    def _usual(self, topic: str, scored: Scored, window: Window) -> list[Window]:
        """The choice rests on the figures alone, and not on the alerts stored so far."""
        first = window.days[0]
        since = max(first - max(_LOOK_BACK, window.length), self._figures.definitions.archived_from)
        history = self._figures.daily(topic, [ALL_REGIONS], since, window.days[-1])
        scores = dict(zip(scored.days, scored.forecasts.score[0], strict=True))
        whole = history.filter(pl.col("status").is_in(["ok", "thin"]))["day"].to_list()
        ordinary = {day for day in whole if not abs(scores.get(day, 0)) > _ODD}
        changes = compress(scored.days, scored.rescaled[0])
        changed = max((day for day in changes if day < first), default=date.min)
        # A day that is unusual since collection changed is compared with the days before that.
        is_settled = (
            not abs(scores.get(first, 0)) > _ODD or scored.as_share[0, -1] or not window.is_day
        )
        candidates = [{day for day in ordinary if day >= changed}, ordinary]
        if changed > date.min and is_settled:
            candidates.insert(1, {day for day in whole if day >= changed})
        windows = next(filter(None, (usual_windows(window, days) for days in candidates)), [])
        posts = dict(zip(scored.days, np.nan_to_num(scored.posts[0]), strict=True))
        sizes = [posts.get(one.days[0], 0) * (one.length / DAY) for one in windows]
        few, many = np.searchsorted(np.cumsum(sizes), [_FEW_POSTS, _ENOUGH_POSTS]) + 1
        return windows[: min(max(few, _USUAL_DAYS, len(window.days)), many)] or self._lead(window)

    def _lead(self, window: Window) -> list[Window]:
        """With no earlier day to go by, the hours just before."""
        coverage = self._figures.coverage()
        began = datetime.fromtimestamp(int(union([coverage.connected, coverage.seen])[0, 0]), UTC)
        lead = Window(max(began, window.start - DAY), window.start, window.zone)
        is_usable = lead.length >= _LEAST_LEAD and not window.is_day
        return [lead] if is_usable else []

    def _is_whole(self, topic: str, window: Window) -> bool:
        figures = self._figures
        if all(figures.is_whole(topic, day) for day in window.days):
            return True
        start, end = window.start.timestamp(), window.end.timestamp()
        return figures.was_collecting(figures.definitions.topic(topic), start, end)

    def _posts(self, topic: str, region: str, window: Window) -> pl.DataFrame:
        days = pl.concat(self._days[day] for day in window.days)
        series = self._figures.definitions.topics[topic].series
        own = days.filter(window.holds, pl.col("series").list.contains(series))
        cells = counted_cells(own, self._pipeline, self._verdicts).filter(series=series)
        in_region = pl.col("regions").list.contains(region)
        return cells if region == ALL_REGIONS else cells.filter(in_region)

    def _load(self, days: set[date]) -> None:
        """Have the posts of some days at hand, for all topics."""
        if sum(posts.height for posts in self._days.values()) > _CACHED_POSTS:
            self._days = {day: posts for day, posts in self._days.items() if day in days}
        if absent := sorted(days - self._days.keys()):
            columns, zone = (*RECOUNT_COLUMNS, "id", "text"), self._figures.definitions.timezone
            wanted = pl.col("day").is_in(absent), pl.col("series").list.len() > 0
            parts = read_posts(self._snapshot, self._pipeline, columns, absent[0], absent[-1])
            posts = pl.concat(with_local_time(part, zone).filter(*wanted) for part in parts)
            self._days |= {day: posts.filter(day=day) for day in absent}


def _valued(posts: pl.DataFrame, measure: Measure) -> pl.DataFrame:
    if measure == "tendency" and "tendency_weight" not in posts:
        return posts.clear().with_columns(value=pl.lit(0.0), weight=pl.lit(0.0))
    return posts.with_columns(**_VALUES[measure]).drop_nulls("value")
