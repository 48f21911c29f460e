"""Taking erased posts out of the archive. `commit` keeps them from coming back."""

import time
from collections.abc import Callable, Sequence
from datetime import date

import polars as pl

from moodwatch.index.days import DAY, with_local_time
from moodwatch.sources.decode import Erasures
from moodwatch.storage import attitudes, bots, rejected_rows, tallies, tombstones
from moodwatch.storage.definitions import current_definitions
from moodwatch.storage.records import Records
from moodwatch.storage.store import Change, Store
from moodwatch.storage.workspace import Workspace
from moodwatch.streaming.settle import settle

# A pass reads the ids of the whole archive, so it rests this many times as long as it took.
_REST_FACTOR = 20
_NEXT_PASS = Records("erasure/next", float)

# Adds to a change the removal of what the analyses have stored about some authors.
Forget = Callable[[Store, Change, list[str]], None]


def _until_callers_pass_it(store: Store, change: Change, authors: list[str]) -> None:
    attitudes.forget(store, change, authors)
    bots.forget(store, change, authors)


def of_authors(workspace: Workspace, authors: Sequence[str]) -> Erasures:
    """The erasure of some authors, given by name or pseudonym."""
    return Erasures(authors=tuple(workspace.pseudonyms().of_names(pl.Series(authors))))


def count_posts(workspace: Workspace, erased: Erasures) -> int:
    """How many archived posts an erasure would take."""
    parts = workspace.archive.snapshot().parts()
    return sum(part.read(["key"], tombstones.condemns(erased)).height for part in parts)


def request(workspace: Workspace, authors: Sequence[str]) -> None:
    """Ask for authors to be erased. Any process may."""
    erased = of_authors(workspace, authors)
    workspace.store.apply(_NEXT_PASS.put(tombstones.add(Change(), erased), "due", None))
    rejected_rows.blank_raw_rows(workspace.store, authors)


def erase(workspace: Workspace, forget: Forget = _until_callers_pass_it) -> None:
    """Carry out what is pending, and settle the days that it changes, open or not."""
    store, began = workspace.store, time.time()
    pending = tombstones.pending(store)
    if not pending:
        return
    erased = Erasures.join(list(pending.values()))
    zone = current_definitions(store).timezone
    days: set[date] = set()

    def note(posts: pl.DataFrame) -> None:
        touched, change = with_local_time(posts, zone)["day"].unique(), Change()
        days.update(touched)
        tallies.mark_unsettled(change, touched)
        store.apply(change)

    workspace.archive.rewrite(tombstones.condemns(erased), note)
    change = Change()
    tallies.mark_unsettled(change, days)  # Again, as another process may have settled meanwhile.
    if erased.authors:
        forget(store, change, list(erased.authors))
    store.apply(change)
    tombstones.finish(store, pending, began)
    if days:
        settle(workspace, max(days) + DAY)


def erase_when_due(workspace: Workspace, forget: Forget = _until_callers_pass_it) -> None:
    """`erase`, as a job that takes a bounded share of the time however large the archive is."""
    store, began = workspace.store, time.time()
    if tombstones.pending(store) and began >= (_NEXT_PASS.get(store, "due") or 0):
        erase(workspace, forget)
        store.apply(_NEXT_PASS.put(Change(), "due", began + _REST_FACTOR * (time.time() - began)))
