"""Settling a day: recount it from the archive, and work out its clustered interval.

The store gets the difference between the recount and the tallies as of the same moment, so
posts may keep arriving meanwhile. A new topic, zone or model is built by settling every day.
"""

from collections.abc import Callable, Iterable, Iterator
from datetime import date

import polars as pl
from msgspec.structs import replace

from moodwatch.errors import MoodwatchError
from moodwatch.index.days import day_of
from moodwatch.index.tally import MEMBERSHIP, by_series
from moodwatch.storage import bots, sources, tallies
from moodwatch.storage.definitions import CURRENT, DEFINITIONS, Definitions, current_definitions
from moodwatch.storage.records import Records
from moodwatch.storage.store import Change, ConflictError, Range
from moodwatch.storage.verdicts import Verdict, in_force
from moodwatch.storage.workspace import Workspace
from moodwatch.streaming.define import adopt_fits
from moodwatch.streaming.history import read_posts, spans_of
from moodwatch.streaming.pipeline import Pipeline, stored_pipeline
from moodwatch.streaming.recount import recount
from moodwatch.streaming.scoring import SCORES

RECOUNT_COLUMNS = ("key", "time", "author", "text_key", "repost", "regions", *MEMBERSHIP, *SCORES)
# Changes with each correction. Two made from the same moment would be one too many.
CORRECTIONS = Records("corrections", int)
_TRIES = 5
_BATCH_POSTS = 60_000


def settle(
    workspace: Workspace,
    before: date | None = None,
    on_progress: Callable[[int, int], object] = lambda done, total: None,
) -> None:
    """Settle the days that have changed. Any process may, at any time.

    Days from `before` on (by default, those still open) are only touched to build a new topic
    or attitude fit.
    """
    for tries_left in reversed(range(_TRIES)):
        try:
            return _settle(workspace, before, on_progress)
        except ConflictError:  # The definitions changed, or another process settled first.
            if not tries_left:
                raise MoodwatchError(
                    "another process is settling the same days: try again"
                ) from None
    return None


def _settle(
    workspace: Workspace, before: date | None, on_progress: Callable[[int, int], object]
) -> None:
    store = workspace.store
    adopt_fits(workspace)
    definitions = current_definitions(store)
    before = before or first_open_day(workspace, definitions.timezone)
    building = not all(topic.built and topic.fit_built for topic in definitions.topics.values())
    changes = tallies.unsettled(store)
    if final := {day: count for day, count in changes.items() if day < definitions.archived_from}:
        store.apply(_seen(Change(), final))
    if days := [day for day in changes if day not in final and (building or day < before)]:
        pipeline, done = stored_pipeline(store, definitions), 0
        for span in spans_of(days, workspace.archive.contents()):
            _settle_span(workspace, pipeline, span)
            done += len(span)
            on_progress(done, len(days))
    if building or definitions.retired:
        _finish_building(workspace, definitions)


def first_open_day(workspace: Workspace, zone: str) -> date:
    """Earlier days are closed: collection has passed them, whatever the clock says."""
    reached = sources.closed_until(workspace.store)
    return date.max if reached is None else day_of(reached, zone)


def counted_cells(
    posts: pl.DataFrame, pipeline: Pipeline, verdicts: Iterable[Verdict]
) -> pl.DataFrame:
    """Each post once for each series in which it counts, weighed."""
    cells, topics = by_series(pipeline.weigh(posts)), pipeline.definitions.topics
    days = set(cells["day"].unique())
    for verdict in verdicts:
        if verdict.action == "exclude" and verdict.day in days and verdict.topic in topics:
            cells = cells.remove(
                pl.col("text_key").is_in([int(key) for key in verdict.texts])
                | pl.col("author").is_in(verdict.authors),
                series=topics[verdict.topic].series,
                day=verdict.day,
            )
    return cells


def _settle_span(workspace: Workspace, pipeline: Pipeline, days: list[date]) -> None:
    store, change = workspace.store, Change()
    first, last = days[0], days[-1]
    made = CORRECTIONS.get(store, "made", unchanged_in=change) or 0
    if DEFINITIONS.get(store, CURRENT, unchanged_in=change) != pipeline.definitions:
        raise ConflictError("the definitions have changed")
    # What changes a day marks it in the same step, so the marks are read first.
    changes = {
        day: count for day, count in tallies.unsettled(store).items() if first <= day <= last
    }
    verdicts, suspects = in_force(store).values(), bots.suspected(store)

    def stored_ranges() -> list[Range]:
        return [
            wanted
            for series in pipeline.definitions.series
            for wanted in (
                tallies.hour_range(series, first, last),
                *(
                    tallies.day_range(series, region, first, last)
                    for region in tallies.regions(store, series)
                ),
            )
        ]

    ranges = None
    while ranges != (listed := stored_ranges()):  # A region may appear while we look.
        ranges = listed
        snapshot, entries = workspace.archive.snapshot_with(*ranges)
    batches = _joined(read_posts(snapshot, pipeline, RECOUNT_COLUMNS, first, last))
    counted = recount((counted_cells(posts, pipeline, verdicts) for posts in batches), suspects)
    tallies.correct(change, counted, listed, entries)
    store.apply(CORRECTIONS.put(_seen(change, changes), "made", made + 1))


def _joined(batches: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Small batches as larger ones, since each has a fixed cost."""
    held: list[pl.DataFrame] = []
    for posts in batches:
        if sum(map(len, held)) >= _BATCH_POSTS:
            yield pl.concat(held)
            held = []
        held.append(posts)
    yield pl.concat(held)


def _seen(change: Change, changes: dict[date, int]) -> Change:
    for day, count in changes.items():
        tallies.mark_unsettled(change, [day], -count)
    return change


def _finish_building(workspace: Workspace, built: Definitions) -> None:
    """Publish the series that are now whole, and delete those that they replace."""
    change = Change()
    if DEFINITIONS.get(workspace.store, CURRENT, unchanged_in=change) != built:
        raise ConflictError("the definitions have changed")
    for series in built.retired:
        tallies.drop(workspace.store, series)
    topics = {
        name: replace(topic, built=True, fit_built=True) for name, topic in built.topics.items()
    }
    workspace.store.apply(
        DEFINITIONS.put(change, CURRENT, replace(built, topics=topics, retired=()))
    )
