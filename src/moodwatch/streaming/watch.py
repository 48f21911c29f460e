"""The embedded runner for feeds. The cursor is saved with the posts, so a kill loses nothing."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from threading import Event, Thread

from moodwatch.config import Config
from moodwatch.errors import MoodwatchError
from moodwatch.index.coverage import rows_by_day
from moodwatch.sources.counts import RowCounts
from moodwatch.sources.decode import Batch
from moodwatch.sources.live import LiveSource
from moodwatch.storage import sources
from moodwatch.storage.definitions import CURRENT, DEFINITIONS, Keep
from moodwatch.storage.progress import note_posts
from moodwatch.storage.sources import SOURCES, Source
from moodwatch.storage.store import Change, ConflictError
from moodwatch.storage.workspace import Workspace
from moodwatch.streaming import erasure
from moodwatch.streaming.clock import clock_key, stop_all
from moodwatch.streaming.commit import commit
from moodwatch.streaming.define import define
from moodwatch.streaming.intake import Intake
from moodwatch.streaming.jobs import Job, due, run_job
from moodwatch.streaming.pipeline import stored_pipeline
from moodwatch.streaming.scoring import fingerprint
from moodwatch.streaming.settle import settle

log = logging.getLogger(__name__)


def watch(
    workspace: Workspace,
    feed: LiveSource,
    stop: Event,
    *,
    jobs: Sequence[Job],
    reload: Callable[[], Config | None] = lambda: None,
    on_commit: Callable[[RowCounts], object] = lambda counts: None,
) -> RowCounts:
    """Collect until `stop` is set or the feed ends, and count the rows of this call.

    `reload` is asked every second for settings with topics to add or change.
    """
    collector = _Collector(workspace, feed)
    try:
        with _running(workspace, jobs):
            for batch in collector.intake.batches(stop):
                if edited := reload():
                    collector.add_topics(edited)
                collector.save(batch)
                if batch is not None:
                    on_commit(collector.counts)
    finally:
        with suppress(MoodwatchError):  # The next collector does it, if the store is at fault.
            stop_all(workspace.store)
    has_ended = not stop.is_set()
    workspace.archive.flush()
    settle(workspace)
    erasure.make_due(workspace.store)
    for job in jobs:
        if has_ended or job.at_stop:
            run_job(workspace, job)
    return collector.counts


class _Collector:
    """Commits a feed's batches under the definitions in force. Each keep is its own source."""

    def __init__(self, workspace: Workspace, feed: LiveSource) -> None:
        self._workspace, pseudonyms = workspace, workspace.pseudonyms_for_writing()
        self._pipeline = define(workspace, workspace.config.as_standing(), collecting=True)
        self.intake = Intake(workspace, feed, pseudonyms)
        self.counts = RowCounts()
        self._saved_clock: Source | None = None
        stop_all(workspace.store)
        self.save(None)

    def add_topics(self, config: Config) -> None:
        """A mistake in a topic is reported, and collection goes on."""
        while True:
            try:
                self.intake.learn(config)
                define(self._workspace, config)
            except ConflictError:
                continue
            except MoodwatchError as error:
                log.error("The topics stay as they were: %s", error)
            return

    def save(self, batch: Batch | None) -> None:
        """Commit a batch, if there is one, with the clock and the cursor that follow it."""
        intake, received = self.intake, time.time()
        while True:
            with suppress(ConflictError):  # The definitions changed meanwhile.
                keep = self._follow_definitions(change := Change())
                if intake.clock != self._saved_clock:
                    SOURCES.put(change, clock_key(intake.name), intake.clock)
                intake.note_cursor(change)
                if batch is not None:
                    self._commit(batch, keep, change, received)
                elif change.put:
                    self._workspace.store.apply(change)
                self._saved_clock = intake.clock
                return

    def _commit(self, batch: Batch, keep: Keep, change: Change, received: float) -> None:
        name, vouches = self.intake.name, self.intake.vouches
        key = f"{'live' if vouches else 'rows'}-{fingerprint(name, keep)}"
        fresh = Source(name, keep, live=vouches, finished=True)  # Days wait for the clock alone.
        source = SOURCES.get(self._workspace.store, key) or fresh
        classified = self._pipeline.classify(batch, keep)
        sources.count_rows(change, rows_by_day(batch.times))
        note_posts(change, key, batch.times.to_frame(), received)
        saved = commit(self._workspace, self._pipeline, classified, key, source, change)
        self.counts += saved.account - source.account

    def _follow_definitions(self, change: Change) -> Keep:
        """Catch up with the store's definitions, and make `change` depend on them."""
        definitions = DEFINITIONS.get(self._workspace.store, CURRENT, unchanged_in=change)
        if definitions and definitions != self._pipeline.definitions:
            self._pipeline = stored_pipeline(self._workspace.store, definitions)
        return self.intake.follow(self._pipeline.definitions)


@contextmanager
def _running(workspace: Workspace, jobs: Sequence[Job]) -> Iterator[None]:
    """Run jobs as they come due, each lane on its own thread."""
    over = Event()

    def work(lane: str) -> None:
        while not over.wait(0.5):
            try:
                for job in due(
                    workspace.store, (job for job in jobs if job.lane == lane), time.time()
                ):
                    if not over.is_set():
                        run_job(workspace, job)
            except MoodwatchError as error:  # The store may be usable again in a moment.
                log.error("%s", error)

    lanes = [Thread(target=work, args=[lane], daemon=True) for lane in {job.lane for job in jobs}]
    for lane in lanes:
        lane.start()
    try:
        yield
    finally:
        over.set()
        for lane in lanes:
            lane.join()
