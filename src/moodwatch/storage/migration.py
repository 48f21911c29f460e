"""Upgrading a store of format 1, from release 0.2.0. Each step may be cut short and made again."""

import logging
import secrets
from collections.abc import Callable
from datetime import date

import numpy as np

from moodwatch.storage import final_days, rejected_rows, tallies, tombstones
from moodwatch.storage.archive import Archive, Edit
from moodwatch.storage.catalogue import local_days_with_posts
from moodwatch.storage.definitions import current_definitions
from moodwatch.storage.parts import Part
from moodwatch.storage.store import Change, Store, get
from moodwatch.text.pseudonyms import Pseudonyms, WithoutKey

_DUE = "upgrade", "due"  # Checkpoints hold it, since the first comes before the posts are cleaned.
_KEYS_AN_ENTRY = 50_000
log = logging.getLogger(__name__)


def mark_due(change: Change) -> Change:
    """Note that a store, which is getting its identity, has format 1."""
    change.put[_DUE] = b"1"
    return change


def is_due(store: Store) -> bool:
    """Whether the store still has to be upgraded."""
    return get(store, _DUE) is not None


def upgrade(archive: Archive, pseudonyms: Callable[[], Pseudonyms]) -> None:
    """Give the archive its first checkpoint, and hide the names that format 1 left in posts."""
    if not is_due(archive.store):
        return
    archive.check()
    log.info("Upgrading the store. Earlier releases cannot open it afterwards.")
    upgrade_records(archive)
    if archive.contents():
        _hide_names(archive, pseudonyms())
    archive.store.apply(Change(put={_DUE: None}))
    archive.checkpoint()


def upgrade_records(archive: Archive) -> None:
    """Record what format 1 held only in its tallies and its seen keys, so that checkpoints do."""
    store, change = archive.store, Change()
    rejected_rows.set_raw_rows_apart(store)
    definitions = current_definitions(store)
    if definitions.archived_from > date.min:
        final_days.keep(store, change, definitions, date.min, definitions.archived_from)
    if tombstones.exist(store):
        archived = [part.read(["key"])["key"].to_numpy() for part in archive.snapshot().parts()]
        known = np.concatenate([tombstones.recorded_keys(store), *archived])
        erased = np.setdiff1d(store.backend.remembered(), known)
        for start in range(0, len(erased), _KEYS_AN_ENTRY):
            tombstones.keep_out(change, erased[start : start + _KEYS_AN_ENTRY])
    # Settling gives these days the measures that are new.
    tallies.mark_unsettled(change, local_days_with_posts(archive.contents()))
    store.apply(change)


def _hide_names(archive: Archive, pseudonyms: Pseudonyms) -> None:
    if isinstance(pseudonyms, WithoutKey):  # The names are hidden, though no query will find them.
        pseudonyms = Pseudonyms(secrets.token_bytes(32))

    def edit(part: Part, is_superseded: bool) -> Edit:
        """Every file is revised, so that other programs find the same columns in all of them."""
        posts = part.read()
        hidden = map(pseudonyms.hide_possible_names, posts.select("id", "text"))
        return posts.with_columns(hidden), Change()

    archive.revise(edit)
