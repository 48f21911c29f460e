"""Retention: old days keep their figures and lose their posts."""

import time
from datetime import date

import polars as pl
from msgspec.structs import replace

from moodwatch.index.days import DAY, day_of, start_of
from moodwatch.storage import final_days, tallies
from moodwatch.storage.definitions import CURRENT, DEFINITIONS, current_definitions
from moodwatch.storage.store import Change
from moodwatch.storage.workspace import Workspace
from moodwatch.streaming.settle import first_open_day


def retire(workspace: Workspace) -> None:
    """Make the days before the retention period final, then remove their posts and keys."""
    if workspace.config.live.retention_days is None:
        return
    _move_limit(workspace, workspace.config.live.retention_days)
    definitions = current_definitions(workspace.store)
    if definitions.archived_from > date.min:
        start = start_of(definitions.archived_from, definitions.timezone)
        workspace.archive.rewrite(
            pl.col("time") < start,
            lambda posts: workspace.store.apply(Change(forget=posts["key"].to_numpy())),
            lambda contents: contents.overlaps(None, start),
        )


def _move_limit(workspace: Workspace, days: int) -> None:
    """A day that still waits to be settled, for any topic, holds the limit back."""
    store, change = workspace.store, Change()
    definitions = DEFINITIONS.get(store, CURRENT, unchanged_in=change)
    if definitions is None or not all(topic.built for topic in definitions.topics.values()):
        return
    zone = definitions.timezone
    today = min(first_open_day(workspace, zone), day_of(time.time(), zone))
    limit = min([today - DAY * days, *tallies.unsettled(store)])
    has_older = any(min(part.days) < limit for part in workspace.archive.contents())
    if has_older and limit > definitions.archived_from:
        final_days.keep(store, change, definitions, definitions.archived_from, limit)
        store.apply(DEFINITIONS.put(change, CURRENT, replace(definitions, archived_from=limit)))
