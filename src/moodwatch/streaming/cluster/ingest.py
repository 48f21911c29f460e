"""Sources to the `posts` topic. A position is saved only once Kafka has all that came before it."""

import logging
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from functools import partial
from threading import Event

import polars as pl
from msgspec import structs

from moodwatch.errors import MoodwatchError
from moodwatch.index.coverage import NO_SPANS
from moodwatch.sources.counts import RowCounts
from moodwatch.sources.decode import Batch
from moodwatch.sources.live import LiveSource
from moodwatch.sources.owners import Owners
from moodwatch.sources.reader import Piece, Unread, read_files
from moodwatch.storage import rejected_rows
from moodwatch.storage.sources import SOURCES, Source
from moodwatch.storage.store import Change
from moodwatch.streaming.cluster import clocks, losses, wire
from moodwatch.streaming.cluster.broker import POSTS, Message, Sender
from moodwatch.streaming.cluster.context import Context, Retry
from moodwatch.streaming.cluster.wire import FILES, WIRE_VERSION, Note, Origin
from moodwatch.streaming.file_plan import Task, unfinished, withdraw
from moodwatch.streaming.intake import Intake
from moodwatch.streaming.scoring import fingerprint

_WITHDRAWN = "ingest-withdrawn"
log = logging.getLogger(__name__)


class Ingest:
    """Decodes, pseudonymises and sends. Its own sources count the rows that are no posts."""

    def __init__(self, context: Context, sender: Sender, stop: Event) -> None:
        self._context, self._sender, self._stop = context, sender, stop
        self._store = context.workspace.store
        self.retry = Retry(stop)
        self.sent = 0
        self.dropped = RowCounts()

    def files(
        self,
        tasks: Sequence[Task],
        alone: Callable[[], AbstractContextManager[object]],
        on_progress: Callable[[int, int], object],
    ) -> None:
        """Send what is left of each file. Days stay open meanwhile.

        A file that was sent with other options is taken out first, within `alone`, which keeps
        others from rewriting the archive. `on_progress` is told the bytes done and their total.
        """
        name = f"{FILES}-{fingerprint([task.key for task in tasks])}"
        clock = Source(FILES, live=True, pending_from=0)
        self._claim(name, clock)
        try:
            if any(task.replaces for task in tasks) and not self._withdraw(
                tasks, alone, name, clock
            ):
                return
            left = {_unread(task): task for task in unfinished(self._without_losses(tasks))}
            sent = {task.key: task.source for task in left.values()}
            total = sum(file.posts.file.size for file in left)
            for pieces in read_files(left, on_progress=lambda done: on_progress(done, total)):
                if self._stop.is_set():
                    return
                change = self._send_pieces([(left[each.file].key, each) for each in pieces], sent)
                self._claim(name, clock, change)
        finally:
            self._finish(name)

    def feed(self, feed: LiveSource) -> None:
        """Send a feed from its cursor, until told to stop or it ends."""
        intake = Intake(self._context.workspace, feed, self._context.pseudonyms)
        key = f"ingest-{feed.name}"
        source = SOURCES.get(self._store, key) or Source(feed.name, finished=True)
        try:
            for batch in intake.batches(self._stop):
                change, keep = (
                    Change(),
                    intake.follow(self.retry(self._context.pipeline).definitions),
                )
                if batch is not None:
                    if batch.posts.height:  # Before its posts can be counted.
                        self._hold(feed.name, intake.clock)
                    note = Note(WIRE_VERSION, Origin(feed.name, keep, intake.vouches), time.time())
                    self._send(batch, note, _reasons(feed.name, batch))
                    source = _counted(change, key, source, batch)
                self._claim(feed.name, intake.clock, intake.note_cursor(change))
        finally:
            self._finish(feed.name)

    def wait(self, meanwhile: Callable[[], None] = lambda: None) -> bool:
        """Wait until the workers have stored all that Kafka has now. False if told to stop."""

        def wait() -> bool:
            for _ in clocks.barrier(self._context, self._sender):
                meanwhile()
                if self._stop.wait(0.1):
                    return False
            return True

        return self.retry(wait)

    def _withdraw(
        self,
        tasks: Sequence[Task],
        alone: Callable[[], AbstractContextManager[object]],
        name: str,
        clock: Source,
    ) -> bool:
        log.info("Waiting for the workers to store what was sent before.")
        if not self.wait(lambda: self._claim(name, clock)):
            return False
        with alone():
            count = withdraw(self._context.workspace, tasks)
            # The workers counted them as kept, and will again.
            known = SOURCES.get(self._store, _WITHDRAWN) or Source(FILES, finished=True)
            account = known.account + RowCounts(kept=-count, repeated=count)
            self._store.apply(
                SOURCES.put(Change(), _WITHDRAWN, structs.replace(known, account=account))
            )
        return True

    def _without_losses(self, tasks: Sequence[Task]) -> list[Task]:
        """A file starts again if Kafka may have lost part of it."""
        now = self.retry(lambda: losses.kafka_state(self._store, self._context.topics))
        fresh = {"account": RowCounts(), "position": "", "finished": False, "sent_to": now}
        return [
            task
            if task.source.sent_to == now
            else replace(task, source=structs.replace(task.source, **fresh))
            for task in tasks
        ]

    def _send_pieces(self, pieces: list[tuple[str, Piece]], sent: dict[str, Source]) -> Change:
        """Send the pieces of files, by key. The change moves them on, as `sent` is moved."""
        change, messages = Change(), list[Message]()
        note = Note(WIRE_VERSION, Origin(FILES, sent[pieces[0][0]].keep), time.time())
        for key, piece in pieces:
            messages += wire.coverage(key, piece.batch.covered, note)
            self.retry(partial(losses.note_sent, self._store, change, key, piece.batch.covered))
            messages += _reasons(sent[key].name, piece.batch)
            position = str(int(sent[key].position or 0) + piece.rows)
            moved = structs.replace(sent[key], position=position, finished=piece.is_last)
            sent[key] = _counted(change, key, moved, piece.batch)
        batch = Batch.join([piece.batch for _, piece in pieces])
        keys = pl.Series([key for key, _ in pieces])
        own = keys.gather(Owners([piece.batch.posts.height for _, piece in pieces]).numbers)
        posts = batch.posts.with_columns(source=own)
        self._send(replace(batch, posts=posts, covered=NO_SPANS), note, messages)
        return change

    def _send(self, batch: Batch, note: Note, others: Iterable[Message]) -> None:
        messages = [*wire.pack(POSTS, batch, note, self._context.topics[POSTS].partitions), *others]
        self.retry(lambda: self._sender.send(messages))
        self.sent += batch.posts.height
        self.dropped += batch.account

    def _claim(self, name: str, clock: Source, change: Change | None = None) -> None:
        """These changes only set values, so making one twice does no harm."""
        store = self._store
        self.retry(lambda: store.apply(clocks.claim(store, change or Change(), name, clock)))

    def _hold(self, name: str, clock: Source) -> None:
        """Claim that rows are on their way, and no progress yet."""
        known = self.retry(lambda: clocks.CLAIMS.get(self._store, name))
        if known and known.clock.pending_from is None and clock.pending_from is not None:
            self._claim(name, structs.replace(known.clock, pending_from=clock.pending_from))

    def _finish(self, name: str) -> None:
        """If this fails, the leader finds out by the silence."""
        with suppress(MoodwatchError):
            if known := clocks.CLAIMS.get(self._store, name):
                stopped = structs.replace(known.clock, finished=True)
                self._store.apply(clocks.claim(self._store, Change(), name, stopped))


def _unread(task: Task) -> Unread:
    account = task.source.account
    done = account + RowCounts(kept=int(task.source.position or 0) - account.read)
    return Unread(task.posts, done, task.source.keep)


def _reasons(name: str, batch: Batch) -> Iterable[Message]:
    """Raw rows hold real names, so they stay out of Kafka."""
    if batch.rejected.is_empty():
        return ()
    return wire.rejections(name, batch.rejected.with_columns(partition=None, raw=None))


def _counted(change: Change, key: str, source: Source, batch: Batch) -> Source:
    rejected_rows.add(change, key, source.account.read, batch.rejected)
    source = structs.replace(source, account=source.account + batch.account)
    SOURCES.put(change, key, source)
    return source
