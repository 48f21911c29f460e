"""Sources to the `posts` topic. A position is saved only once Kafka has all that came before it."""

import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from threading import Event

import polars as pl
from msgspec import structs

from moodwatch.sources.counts import RowCounts
from moodwatch.sources.decode import Batch
from moodwatch.sources.feed import Feed
from moodwatch.sources.files import InputFile
from moodwatch.sources.posts import TRIED_FILES, PostFile, check_mostly_good, reading_of
from moodwatch.storage import rejected_rows
from moodwatch.storage.definitions import Keep
from moodwatch.storage.sources import SOURCES, Source
from moodwatch.storage.store import Change
from moodwatch.streaming.cluster import clocks, wire
from moodwatch.streaming.cluster.broker import POSTS, Sender
from moodwatch.streaming.cluster.clocks import CLAIMS, Claim
from moodwatch.streaming.cluster.context import Context, Patience
from moodwatch.streaming.cluster.wire import FILES, WIRE_VERSION, Note, Origin
from moodwatch.streaming.define import stated_keep, typed_queries
from moodwatch.streaming.scoring import fingerprint
from moodwatch.streaming.watch import ask_for, feed_decoder, live_keep

log = logging.getLogger(__name__)


class Ingest:
    """Decodes, pseudonymises and sends. Its own sources account for the rows that are no posts."""

    def __init__(self, context: Context, sender: Sender, stop: Event) -> None:
        self._context, self._sender, self._stop = context, sender, stop
        self._store, self._config = context.workspace.store, context.workspace.config
        self.patience = Patience(stop)
        self.sent = 0
        self.dropped = RowCounts()

    def files(self, files: Sequence[InputFile], on_progress: Callable[[int], object]) -> None:
        """Send what is left of each file, telling `on_progress` how many bytes are done."""
        pseudonyms, reading = self._context.pseudonyms, reading_of(self._config)
        zone = self._context.pipeline().definitions.timezone
        origin = Origin(FILES, stated_keep(self._config, pseudonyms))
        tasks = [PostFile(file, reading, pseudonyms, zone) for file in files]
        for task in tasks[:TRIED_FILES]:
            task.check()
        self._save(lambda: clocks.start(self._store, Change(), FILES))
        before = 0
        try:
            for task in tasks:
                key = f"ingest-{fingerprint(task.file.fingerprint, reading, origin.keep, zone)}"
                with task.file.blamed():
                    self._file(task, key, origin, lambda done: on_progress(before + done))  # noqa: B023
                before += task.file.size
        finally:
            if not self._stop.is_set():  # Otherwise days stay open until the rest is sent.
                self._save(lambda: CLAIMS.put(Change(), FILES, Claim(finished=True)))

    def feed(self, feed: Feed) -> None:
        """Send a feed from its cursor, until told to stop or it ends."""
        key, config, pseudonyms = f"ingest-{feed.name}", self._config, self._context.pseudonyms
        source = SOURCES.get(self._store, key) or Source(feed.name)
        definitions = self._context.pipeline().definitions
        decoder = feed_decoder(config.replace(timezone=definitions.timezone), pseudonyms)
        keep = self._select(feed, live_keep(definitions, config, pseudonyms))
        has_begun = False
        for delivery in feed.read(source.position, self._stop):
            received = time.time()
            if not (has_begun or len(delivery.rows) or delivery.watermark):
                continue  # An empty folder, say, must not keep the days of other sources open.
            if not has_begun:
                self._save(lambda: clocks.start(self._store, Change(), feed.name))
                has_begun = True
            batch = replace(decoder.decode(delivery.rows), covered=delivery.covered)
            watermark = max(source.watermark, delivery.watermark)
            source = structs.replace(source, position=delivery.cursor, watermark=watermark)
            change = CLAIMS.put(Change(), feed.name, Claim(watermark))
            note = Note(WIRE_VERSION, Origin(feed.name, keep, live=True), received)
            source = self._send(batch, note, key, source, change)
            definitions = self.patience(self._context.pipeline).definitions
            if keep != (wanted := live_keep(definitions, config, pseudonyms)):
                keep = self.patience(lambda: self._select(feed, wanted))
        if has_begun and not self._stop.is_set():
            self._save(lambda: CLAIMS.put(Change(), feed.name, Claim(source.watermark, True)))

    def wait(self) -> bool:
        """Wait until the workers have stored all that Kafka has now. False if told to stop."""
        return self.patience(
            lambda: (
                not any(self._stop.wait(0.1) for _ in clocks.passage(self._context, self._sender))
            )
        )

    def _file(
        self, task: PostFile, key: str, origin: Origin, on_progress: Callable[[int], object]
    ) -> None:
        source = self.patience(lambda: SOURCES.get(self._store, key)) or Source(task.file.name)
        if source.finished:
            log.info("%s was sent before.", task.file.name)
            return
        done = int(source.position or 0)
        for rows in task.rows(done, on_progress):
            if self._stop.is_set():
                return
            received, batch = time.time(), task.decoder.decode(rows)
            check_mostly_good(batch, source.account + RowCounts(kept=done - source.account.read))
            done += len(rows)
            source = structs.replace(source, position=str(done))
            source = self._send(batch, Note(WIRE_VERSION, origin, received), key, source, Change())
        self._save(lambda: SOURCES.put(Change(), key, structs.replace(source, finished=True)))

    def _select(self, feed: Feed, keep: Keep) -> Keep:
        ask_for(feed, keep, typed_queries(self._config, self._context.pseudonyms))
        return keep

    def _send(self, batch: Batch, note: Note, key: str, source: Source, change: Change) -> Source:
        # Raw rows hold real names, so they stay out of Kafka.
        reasons = batch.rejected.with_columns(partition=pl.lit(None), raw=pl.lit(None))
        messages = [
            *wire.pack(POSTS, batch, note, self._context.topics[POSTS].partitions),
            *wire.rejections(source.name, reasons),
        ]
        self.patience(lambda: self._sender.send(messages))
        rejected_rows.add(change, key, source.account.read, batch.rejected)
        source = structs.replace(source, account=source.account + batch.account)
        self._save(lambda: SOURCES.put(change, key, source))
        self.sent += batch.posts.height
        self.dropped += batch.account
        return source

    def _save(self, change: Callable[[], Change]) -> None:
        """These changes only set values, so making one twice does no harm."""
        self.patience(lambda: self._store.apply(change()))
