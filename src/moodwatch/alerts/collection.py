"""Changes in how much is collected, so that a new keyword or quota is not taken for news."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl

from moodwatch.alerts.baseline import Flags, Floats
from moodwatch.index.days import DAY, with_local_time
from moodwatch.storage.definitions import Definitions
from moodwatch.storage.records import Records
from moodwatch.storage.store import Change
from moodwatch.storage.workspace import Workspace
from moodwatch.streaming.history import posts_by_utc_day, read_posts
from moodwatch.streaming.pipeline import stored_pipeline
from moodwatch.streaming.scoring import fingerprint

# By local day: what the archive held when the day was counted, and its posts in each hour.
_HOURLY = Records("alerts/collected", tuple[str, list[int]])
_PRIOR_POSTS = 5
_LEAST_POSTS = 40  # On a usual day. In a thinner stream, any day of news lifts every hour.
_WEEK = 7
_FIRST_DAYS = 3  # Too few to say what is usual.
_SHARE_DAYS = 28  # For this long after a change, counts are judged as shares.
_MOST_OF_THE_STREAM = 0.7


def posts_by_hour(
    workspace: Workspace, definitions: Definitions, days: Sequence[date], remember: Change
) -> Floats:
    """Everything kept, on any topic or none: a row for each day, and a column for each hour.

    Only days whose posts have changed are read. Applying `remember` keeps their counts, which
    then outlast the posts.
    """
    known = _HOURLY.all(workspace.store)
    sizes, zone = posts_by_utc_day(workspace.archive.contents()), definitions.timezone
    states = {
        day: fingerprint(zone, [sizes[day + DAY * step] for step in (-1, 0, 1)]) for day in days
    }
    stale = [
        day
        for day, state in states.items()
        if day >= definitions.archived_from and known.get(str(day), [None])[0] != state
    ]
    if stale:
        counts = np.zeros(((stale[-1] - stale[0]).days + 1) * 24, int)
        pipeline = stored_pipeline(workspace.store, definitions)
        for posts in read_posts(
            workspace.archive.snapshot(), pipeline, ["time"], stale[0], stale[-1]
        ):
            hour = 24 * (pl.col("day") - stale[0]).dt.total_days() + pl.col("hour")
            hours = with_local_time(posts, zone).select(hour).to_series().to_numpy()
            counts += np.bincount(hours, minlength=len(counts))
        for day in stale:
            known[str(day)] = states[day], counts.reshape(-1, 24)[(day - stale[0]).days].tolist()
            _HOURLY.put(remember, str(day), known[str(day)])
    rows = [known[key][1] if key in known else [np.nan] * 24 for key in map(str, days)]
    return np.array(rows, float).reshape(-1, 24)


@dataclass(frozen=True)
class Stream:
    """All that was collected on consecutive days. NaN is a day that was not wholly collected."""

    posts: Floats
    changes: Flags  # The days on which it changed in size, throughout the day.

    @staticmethod
    def of(hours: Floats) -> "Stream":
        """Find the changes, from each day's posts by hour."""
        posts = hours.sum(axis=1)
        changes = np.zeros(len(hours), bool)
        recent: list[int] = []  # The last days since the last change.
        for day in np.flatnonzero(~np.isnan(posts)).tolist():
            if recent and _is_rescaled(hours[day], _typical(hours[recent])):
                folds = np.exp(np.abs(np.log((posts[day] + 1) / (posts[:day] + 1))))
                is_abrupt = folds[recent[-1]] >= 2 or folds[recent[-2:][0]] >= 3
                # A quiet Sunday is no change, but going back on this week's change is one.
                is_weekly = day >= _WEEK and folds[-_WEEK] < 2
                is_weekly &= not changes[day - _WEEK + 1 : day].any()
                changes[day] = is_abrupt and not is_weekly and day >= _FIRST_DAYS
            recent = [day] if changes[day] else [*recent[1 - _WEEK :], day]
        return Stream(posts, changes)

    def effects(self, counts: Floats) -> "Effects":
        """What the changes meant for some series of counts, a row for each."""
        others = np.maximum(self.posts - counts, 0) + 0.5
        rescaled, as_share = np.zeros((2, *counts.shape), bool)
        known, start = np.flatnonzero(~np.isnan(self.posts)), 0
        for day in np.flatnonzero(self.changes).tolist():
            before = known[(known >= start) & (known < day)][-_WEEK:]
            usual, usual_others = (
                np.median(part[:, before], axis=1) for part in (counts + 0.5, others)
            )
            own = np.log((counts[:, day] + 0.5) / usual)
            rest = np.log(others[:, day] / usual_others)
            is_stream = usual > _MOST_OF_THE_STREAM * (usual + usual_others)
            follows = ~is_stream & (np.abs(rest) > 0.5) & (np.abs(own - rest) < np.abs(own))
            rescaled[:, day] = is_stream | follows
            as_share[:, day : day + _SHARE_DAYS] = follows[:, None]
            start = day
        return Effects(others, rescaled, as_share)


@dataclass(frozen=True)
class Effects:
    """Arrays with a row for each series and a column for each day."""

    others: Floats  # The posts collected outside the series.
    rescaled: Flags  # It changed in size with the stream on that day.
    as_share: Flags  # It has done so lately, and enough else is collected to measure it by.


def _typical(hours: Floats) -> Floats:
    """Some days' mean shape over the hours, at their median size."""
    return np.asarray(hours.sum(axis=0) * np.median(hours.sum(axis=1)) / max(hours.sum(), 1))


def _is_rescaled(hours: Floats, usual: Floats) -> bool:
    """News breaks at some hour, and lifts some topics. A new keyword or quota lifts everything:
    twofold in each quarter of a usual day's posts or, if begun in the morning, fourfold in three.
    """
    if usual.sum() < _LEAST_POSTS:
        return False
    smaller = min(hours, usual, key=np.sum) + (usual.sum() + hours.sum()) / 1000
    quarters = (4 * (smaller.cumsum() - smaller / 2) / smaller.sum()).astype(int)
    now, before = (np.bincount(quarters, part, 4) + _PRIOR_POSTS for part in (hours, usual))
    return any(
        (ratio >= 2).all() or (ratio >= 4).sum() >= 3 for ratio in (now / before, before / now)
    )
