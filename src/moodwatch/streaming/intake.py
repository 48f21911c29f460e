"""A live source as batches, with its clock and what it keeps, for `watch` and `ingest` alike."""

import logging
import time
from collections.abc import Iterator
from dataclasses import replace
from threading import Event

import polars as pl
from msgspec import structs

from moodwatch.config import Config
from moodwatch.errors import MoodwatchError
from moodwatch.sources.decode import Batch, Decoder
from moodwatch.sources.feed import Selective
from moodwatch.sources.live import LiveSource
from moodwatch.sources.live.folder import FolderFeed
from moodwatch.sources.live.network import NetworkFeed
from moodwatch.sources.live.pipe import PipeFeed
from moodwatch.sources.posts import reading_of
from moodwatch.storage.definitions import Definitions, Keep, current_definitions
from moodwatch.storage.sources import CURSORS, SOURCES
from moodwatch.storage.store import Change
from moodwatch.storage.workspace import Workspace
from moodwatch.streaming.clock import REPLAYED_UNTIL, after_rows, resumed
from moodwatch.streaming.pipeline import screen_for
from moodwatch.streaming.queries import typed_queries
from moodwatch.text.pseudonyms import Pseudonyms

_SELECT_RETRY_S = 60
log = logging.getLogger(__name__)


def feed_decoder(config: Config, pseudonyms: Pseudonyms, zone: str) -> Decoder:
    """How a feed's rows are understood."""
    return replace(reading_of(config).decoder(pseudonyms, zone), live=True)


class Intake:
    """The `clock` and the cursor are those of the batch that was yielded last."""

    def __init__(self, workspace: Workspace, feed: LiveSource, pseudonyms: Pseudonyms) -> None:
        store, definitions = workspace.store, current_definitions(workspace.store)
        self._feed, self._config, self._pseudonyms = feed, workspace.config, pseudonyms
        self._zone = definitions.timezone
        self.name = feed.name
        # Whether it says when it was collecting. If not, its rows vouch for that.
        self.vouches = not isinstance(feed, FolderFeed | PipeFeed)
        self.clock = resumed(store, feed.name)
        self._saved_cursor = CURSORS.get(store, feed.name)
        self._cursor = self._saved_cursor or _cursor_of_format_1(workspace, feed.name)
        replays = isinstance(feed, NetworkFeed) and feed.history_s and not self._cursor
        self._replayed_until = time.time() if replays else None
        self._typed = typed_queries(self._config, pseudonyms)
        self._select_after = 0.0
        self.keep = self._select(definitions.live_keep)

    def batches(self, stop: Event) -> Iterator[Batch | None]:
        """Until `stop` is set or the source ends. None comes about every second without one."""
        for batch, cursor in self._deliveries(stop):
            self._cursor = cursor
            if not self.vouches:
                times = pl.Series() if batch is None else batch.posts["time"]
                self.clock = after_rows(self.clock, times, time.time())
            yield batch
            self._saved_cursor = self._cursor

    def note_cursor(self, change: Change) -> Change:
        """Add the cursor to the change that stores its batch, if it has moved."""
        if self._cursor != self._saved_cursor:
            CURSORS.put(change, self.name, self._cursor)
            if self._replayed_until and not self._saved_cursor:
                REPLAYED_UNTIL.put(change, self.name, self._replayed_until)
        return change

    def learn(self, config: Config) -> None:
        """Remember how the queries of these settings were typed."""
        self._typed |= typed_queries(config, self._pseudonyms)

    def follow(self, definitions: Definitions) -> Keep:
        """Keep what these definitions need. A service that refuses is asked again later."""
        if definitions.live_keep != self.keep and time.time() > self._select_after:
            try:
                self.keep = self._select(definitions.live_keep)
                log.info("Now collecting for: %s.", ", ".join(definitions.topics))
            except MoodwatchError as error:
                log.error("The new topics are not being collected: %s", error)
                self._select_after = time.time() + _SELECT_RETRY_S
        return self.keep

    def _deliveries(self, stop: Event) -> Iterator[tuple[Batch | None, str]]:
        if isinstance(self._feed, FolderFeed):
            yield from self._feed.batches(self._cursor, stop, self._pseudonyms, self._zone)
            return
        decoder = feed_decoder(self._config, self._pseudonyms, self._zone)
        for delivery in self._feed.read(self._cursor, stop):
            batch = None
            if len(delivery.rows) or len(delivery.covered):
                # A cluster's workers do the filtering, and must see every row.
                is_own = self.vouches and not self._config.cluster.enabled
                screen = screen_for(self.keep) if is_own else None
                rows = delivery.rows
                batch = decoder.decode_matching(rows, screen) if screen else decoder.decode(rows)
                batch = replace(batch, covered=delivery.covered) if self.vouches else batch
            if delivery.watermark > self.clock.watermark:
                self.clock = structs.replace(self.clock, watermark=delivery.watermark)
            yield batch, delivery.cursor

    def _select(self, keep: Keep) -> Keep:
        """Tell a service that sends only what it is asked for, with the names as typed."""
        if isinstance(self._feed, Selective):
            self._feed.select([self._typed.get(part.text, part.text) for part in keep] or ["*"])
        return keep


def _cursor_of_format_1(workspace: Workspace, name: str) -> str:
    """It was kept in the source's own record, of which the unfinished one is the latest."""
    own = [each for each in SOURCES.all(workspace.store).values() if each.name == name]
    return max(own, key=lambda each: (each.watermark, not each.finished)).position if own else ""
