"""What `ingest` and the workers set up alike."""

import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from threading import Event, RLock
from typing import TypeVar

from moodwatch.errors import MoodwatchError
from moodwatch.storage import progress
from moodwatch.storage.definitions import CURRENT, DEFINITIONS
from moodwatch.storage.records import Records
from moodwatch.storage.store import Change, ConflictError, Store
from moodwatch.storage.workspace import Workspace
from moodwatch.streaming.cluster import losses
from moodwatch.streaming.cluster.broker import POSTS, SCORED, Topic
from moodwatch.streaming.define import define
from moodwatch.streaming.pipeline import Pipeline, stored_pipeline
from moodwatch.text.pseudonyms import Pseudonyms

Result = TypeVar("Result")
# By the id of `scored`: how many of its partitions own posts. Later ones would split a post's
# repeats between two writers, so they stay unused.
_OWNERS = Records("cluster/owners", int)
_IDS = Records("cluster/topic-ids", str)
_LONGEST_WAIT_S = 2.0
log = logging.getLogger(__name__)


class StoppedError(MoodwatchError):
    """The process was asked to stop while it waited for a server."""


@dataclass
class Context:
    """A cluster that is ready for use."""

    workspace: Workspace
    topics: dict[str, Topic]
    pseudonyms: Pseudonyms
    _pipeline: Pipeline

    def pipeline(self, unchanged_in: Change | None = None) -> Pipeline:
        """The pipeline for the definitions in force, which any process may change."""
        known = self._pipeline
        current = DEFINITIONS.get(self.workspace.store, CURRENT, unchanged_in=unchanged_in)
        if current is None:
            raise MoodwatchError("Redis has lost the store: restore it, or restart to begin anew")
        if current != known.definitions:
            known = self._pipeline = stored_pipeline(self.workspace.store, current)
        return known


def prepare(workspace: Workspace, topics: dict[str, Topic]) -> Context:
    """Apply the settings to a store for these Kafka topics. Several processes may at once."""
    config, store = workspace.config, workspace.store
    pseudonyms = workspace.pseudonyms_for_writing()
    while True:
        with suppress(ConflictError):
            scored, change = topics[SCORED], Change()
            owners = _OWNERS.get(store, scored.id, unchanged_in=change) or scored.partitions
            store.apply(_OWNERS.put(change, scored.id, owners))
            _note_topics(store, topics)
            used = topics | {SCORED: scored._replace(partitions=owners)}
            return Context(workspace, used, pseudonyms, define(workspace, config, collecting=True))


def _note_topics(store: Store, topics: dict[str, Topic]) -> None:
    """A topic that has been made anew has lost its backlog, as far as that was last measured."""
    change = Change()
    for name in (POSTS, SCORED):
        known = _IDS.get(store, name, unchanged_in=change)
        if known not in (None, topics[name].id):
            lost = progress.BACKLOG.get(store, name) or 0
            log.error("%s was deleted, with at least %d records unread.", topics[name].name, lost)
            losses.note_lost(store, progress.BACKLOG.put(change, name, None), lost)
        _IDS.put(change, name, topics[name].id)
    store.apply(change)


class Retry:
    """Repeats a step until the servers allow it, and says so once for each new cause."""

    def __init__(self, stop: Event) -> None:
        self._stop = stop
        self.trouble: str | None = None
        self.busy = RLock()  # Held while a step is being tried.

    def __call__(self, step: Callable[[], Result]) -> Result:
        wait_s = 0.1
        while True:
            try:
                with self.busy:
                    result = step()
            except ConflictError:
                continue
            except (MoodwatchError, OSError) as error:
                if self.trouble != str(error):
                    log.warning("Trying again: %s", error)
                self.trouble = str(error)
                if self._stop.wait(wait_s):
                    raise StoppedError(f"stopped while waiting: {error}") from error
                wait_s = min(2 * wait_s, _LONGEST_WAIT_S)
            else:
                if self.trouble:
                    log.info("Working again.")
                self.trouble = None
                return result
