"""Taking erased posts out of the archive. `commit` keeps them from coming back.

A post leaves its day's sums in the step that removes it. The measures that need the whole day,
such as its interval, follow when the day is settled again, which a large day waits for.
"""

import time
from collections.abc import Callable, Sequence
from datetime import date
from functools import cache

import polars as pl

from moodwatch.index.days import DAY
from moodwatch.index.tally import TALLY, tally_cells
from moodwatch.sources.decode import Erasures
from moodwatch.storage import rejected_rows, tallies, tombstones
from moodwatch.storage.records import Records
from moodwatch.storage.store import Change, Store
from moodwatch.storage.verdicts import in_force
from moodwatch.storage.workspace import Workspace
from moodwatch.streaming.history import as_defined, posts_by_utc_day
from moodwatch.streaming.pipeline import Pipeline, stored_pipeline
from moodwatch.streaming.settle import CORRECTIONS, RECOUNT_COLUMNS, counted_cells, settle

# A pass reads the ids of the whole archive, so it rests this many times as long as it took.
_REST_FACTOR = 40
_RECOUNT_WAIT_S = 0.001  # For each post of the day.
_NEXT_PASS = Records("erasure/next", float)
_RECOUNTS = Records("erasure/recounts", float)  # By local day: when it is to be settled again.

# Adds to a change the removal of what the analyses have stored about some authors.
Forget = Callable[[Store, Change, list[str]], None]


def of_authors(workspace: Workspace, authors: Sequence[str]) -> Erasures:
    """The erasure of some authors, given by name or pseudonym. Only a name needs the key."""
    return Erasures(authors=tuple(workspace.pseudonyms().of_names(pl.Series(authors))))


def count_posts(workspace: Workspace, erased: Erasures) -> int:
    """How many archived posts an erasure would take."""
    parts = workspace.archive.snapshot().parts()
    return sum(part.read(["key"], tombstones.condemns(erased)).height for part in parts)


def request(workspace: Workspace, authors: Sequence[str]) -> None:
    """Ask for authors to be erased. Any process may."""
    erased = of_authors(workspace, authors)
    workspace.store.apply(_NEXT_PASS.put(tombstones.add(Change(), erased), "due", None))
    rejected_rows.screen(workspace.store, workspace.pseudonyms(), erased, authors)


def erase(workspace: Workspace, forget: Forget) -> None:
    """Carry out all that is pending, and settle the days that it changes, open or not."""
    _remove_pending(workspace, forget)
    _screen_new_rows(workspace)
    _recount(workspace, float("inf"), with_open_days=True)


def erase_when_due(workspace: Workspace, forget: Forget) -> None:
    """`erase`, as a job that takes a bounded share of the time however large the archive is."""
    store, began, cpu_s = workspace.store, time.time(), time.process_time()
    if began >= (_NEXT_PASS.get(store, "due") or 0) and _remove_pending(workspace, forget):
        cost_s = max(time.time() - began, time.process_time() - cpu_s)
        store.apply(_NEXT_PASS.put(Change(), "due", began + _REST_FACTOR * cost_s))
    _screen_new_rows(workspace)
    _recount(workspace, time.time(), with_open_days=False)  # They are settled when they close.


def make_due(store: Store) -> None:
    """Have the next `erase_when_due` leave nothing waiting, as before a collector stops."""
    change = _NEXT_PASS.put(Change(), "due", None)
    for day in _RECOUNTS.all(store):
        _RECOUNTS.put(change, day, 0)
    store.apply(change)


def _remove_pending(workspace: Workspace, forget: Forget) -> bool:
    """One pass over the archive, if any erasure is pending."""
    store, began = workspace.store, time.time()
    pending = tombstones.pending(store)
    if not pending:
        return False
    erased = Erasures.join(list(pending.values()))
    pipeline = cache(lambda: stored_pipeline(store))
    sizes = posts_by_utc_day(workspace.archive.contents())

    def take_out(posts: pl.DataFrame) -> Change:
        change = tombstones.keep_out(Change(), posts["key"].to_numpy())
        for day in _subtract(store, change, pipeline(), posts):
            if _RECOUNTS.get(store, day.isoformat()) is None:
                _RECOUNTS.put(change, day.isoformat(), began + _RECOUNT_WAIT_S * sizes[day])
        return change

    workspace.archive.rewrite(tombstones.condemns(erased), take_out)
    if erased.authors:
        forget(store, change := Change(), list(erased.authors))
        store.apply(change)
    rejected_rows.screen(store, workspace.pseudonyms(), erased)
    tombstones.finish(store, pending, began)
    workspace.archive.checkpoint()  # The last one still holds what the analyses had.
    return True


def _subtract(store: Store, change: Change, pipeline: Pipeline, posts: pl.DataFrame) -> set[date]:
    """Add to a change the removal of posts from the sums of days that are not final."""
    defined = as_defined(posts, pipeline, RECOUNT_COLUMNS, posts["scorer"].unique())
    cells = counted_cells(defined, pipeline, in_force(store).values())
    cells = cells.filter(pl.col("day") >= pipeline.definitions.archived_from)
    whole_day = pl.when(pl.col("hour").is_null())
    sums = tally_cells(cells).with_columns(settled_posts=whole_day.then("posts"))
    tallies.add(change, sums.with_columns(-pl.selectors.by_name(TALLY, require_all=False)))
    # A settling that began before this would take them off again.
    CORRECTIONS.put(change, "made", time.time_ns())
    return set(cells["day"].unique())


def _screen_new_rows(workspace: Workspace) -> None:
    if rejected_rows.has_unscreened(workspace.store):
        rejected_rows.screen(workspace.store, workspace.pseudonyms())


def _recount(workspace: Workspace, now: float, *, with_open_days: bool) -> None:
    waiting = _RECOUNTS.all(workspace.store)
    if days := [date.fromisoformat(day) for day, due in waiting.items() if due <= now]:
        tallies.mark_unsettled(change := Change(), days)
        workspace.store.apply(change)
        settle(workspace, max(days) + DAY if with_open_days else None)
        workspace.store.apply(Change(put={(_RECOUNTS.collection, str(day)): None for day in days}))
