"""The embedded runner for feeds. The cursor is saved with the posts, so a kill loses nothing."""

import logging
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from threading import Event, Thread

from msgspec import structs

from moodwatch.config import Config
from moodwatch.errors import MoodwatchError
from moodwatch.sources.counts import RowCounts
from moodwatch.sources.decode import Decoder
from moodwatch.sources.feed import Delivery, Feed, Selective
from moodwatch.sources.posts import reading_of
from moodwatch.storage.definitions import (
    CURRENT,
    DEFINITIONS,
    Definitions,
    Keep,
    current_definitions,
)
from moodwatch.storage.progress import note_posts
from moodwatch.storage.sources import SOURCES, Source
from moodwatch.storage.store import Change, ConflictError
from moodwatch.storage.workspace import Workspace
from moodwatch.streaming.commit import commit
from moodwatch.streaming.define import (
    DEFAULT_TOPICS,
    define,
    stated_keep,
    stored_pipeline,
    typed_queries,
)
from moodwatch.streaming.erasure import erase
from moodwatch.streaming.jobs import Job, due, run_job
from moodwatch.streaming.pipeline import Pipeline
from moodwatch.streaming.scoring import fingerprint
from moodwatch.streaming.settle import settle
from moodwatch.text.pseudonyms import Pseudonyms

_SELECT_RETRY_S = 60
log = logging.getLogger(__name__)


def feed_decoder(config: Config, pseudonyms: Pseudonyms) -> Decoder:
    """How a feed's rows are understood."""
    return replace(reading_of(config).decoder(pseudonyms, config.timezone or "UTC"), live=True)


def live_keep(definitions: Definitions, config: Config, pseudonyms: Pseudonyms) -> Keep:
    """What a feed keeps: the stated filter, or else whatever any topic needs."""
    if config.keep is not None:
        return stated_keep(config, pseudonyms)
    topics = definitions.topics.values()
    parts = {part for topic in topics for part in topic.within or (topic.query,)}
    if any(part.text == "*" for part in parts):
        return ()
    return tuple(sorted(parts, key=structs.astuple))


def ask_for(feed: Feed, keep: Keep, typed: Mapping[str, str]) -> None:
    """Tell a service that sends only what it is asked for. `typed` is from `typed_queries`."""
    if isinstance(feed, Selective):
        feed.select([typed.get(part.text, part.text) for part in keep] or ["*"])


def watch(
    workspace: Workspace,
    feed: Feed,
    stop: Event,
    *,
    jobs: Sequence[Job],
    reload: Callable[[], Mapping[str, str]] | None = None,
    on_commit: Callable[[RowCounts], object] | None = None,
) -> RowCounts:
    """Collect until `stop` is set or the feed ends, and account for the rows of this call.

    `reload` is asked every second for topics to add or change.
    """
    collector = _Collector(workspace, feed)
    with _running(workspace, jobs):
        for delivery in feed.read(collector.source.position, stop):
            if reload and (topics := reload()):
                collector.add_topics(topics)
            if collector.save(delivery) and on_commit:
                on_commit(collector.account)
    if has_ended := not stop.is_set():
        collector.finish()
    erase(workspace)
    workspace.archive.flush()
    settle(workspace)
    for job in jobs if has_ended else ():
        run_job(workspace, job)
    return collector.account


class _Collector:
    """Commits a feed's deliveries under the definitions in force. Each keep is its own source."""

    def __init__(self, workspace: Workspace, feed: Feed) -> None:
        self._workspace, self._feed, config = workspace, feed, workspace.config
        self._pseudonyms = workspace.pseudonyms_for_writing()
        if not (config.topics or current_definitions(workspace.store).topics):
            config = config.replace(topics=DEFAULT_TOPICS)
        self._typed: dict[str, str] = {}
        self._pipeline = self._define(config)
        definitions = self._pipeline.definitions
        zoned = config.replace(timezone=definitions.timezone)
        self._decoder = feed_decoder(zoned, self._pseudonyms)
        self._select_after = 0.0
        self.account = RowCounts()
        running = (
            source
            for source in SOURCES.all(workspace.store).values()
            if source.live and source.name == feed.name and not source.finished
        )
        self.source = next(running, Source(feed.name, live=True))
        self._keep(live_keep(definitions, config, self._pseudonyms))

    def add_topics(self, topics: Mapping[str, str]) -> None:
        """A mistake in a topic is reported, and collection goes on."""
        while True:
            try:
                self._define(self._workspace.config.replace(topics=dict(topics)))
            except ConflictError:
                continue
            except MoodwatchError as error:
                log.error("The topics stay as they were: %s", error)
            return

    def save(self, delivery: Delivery) -> bool:
        """Commit a delivery, unless it holds nothing new."""
        moved = (
            delivery.cursor != self.source.position or delivery.watermark > self.source.watermark
        )
        if not (len(delivery.rows) or len(delivery.covered) or moved):
            self._follow_definitions(Change())
            return False
        received = time.time()
        batch = replace(self._decoder.decode(delivery.rows), covered=delivery.covered)
        while True:
            with suppress(ConflictError):  # The definitions changed meanwhile.
                self._follow_definitions(change := Change())
                source = structs.replace(
                    self.source,
                    position=delivery.cursor,
                    watermark=max(delivery.watermark, self.source.watermark),
                )
                classified = self._pipeline.classify(batch, source.keep)
                note_posts(change, _key(source), batch.posts, received)
                self.source = commit(
                    self._workspace, self._pipeline, classified, _key(source), source, change
                )
                self.account += self.source.account - source.account
                return True

    def finish(self) -> None:
        """The feed has ended, so no day waits for it."""
        ended = structs.replace(self.source, finished=True)
        self._workspace.store.apply(SOURCES.put(Change(), _key(ended), ended))

    def _define(self, config: Config) -> Pipeline:
        self._typed |= typed_queries(config, self._pseudonyms)
        return define(self._workspace, config)

    def _follow_definitions(self, change: Change) -> None:
        """Catch up with the store's definitions, and make `change` depend on them."""
        definitions = DEFINITIONS.get(self._workspace.store, CURRENT, unchanged_in=change)
        if definitions and definitions != self._pipeline.definitions:
            self._pipeline = stored_pipeline(self._workspace.store, definitions)
            self._select_after = 0
        keep = live_keep(self._pipeline.definitions, self._workspace.config, self._pseudonyms)
        if keep != self.source.keep and time.time() > self._select_after:
            try:
                self._keep(keep)
                log.info("Now collecting for: %s.", ", ".join(self._pipeline.definitions.topics))
            except MoodwatchError as error:
                log.error("The new topics are not being collected: %s", error)
                self._select_after = time.time() + _SELECT_RETRY_S

    def _keep(self, keep: Keep) -> None:
        """Carry the cursor over to the source for this keep."""
        store, old = self._workspace.store, self.source
        ask_for(self._feed, keep, self._typed)
        new = structs.replace(old, keep=keep, account=RowCounts())
        if earlier := SOURCES.get(store, _key(new)):
            new = structs.replace(new, account=earlier.account)
        if keep != old.keep and SOURCES.get(store, _key(old)):
            change = SOURCES.put(Change(), _key(old), structs.replace(old, finished=True))
            store.apply(SOURCES.put(change, _key(new), new))
        self.source = new


def _key(source: Source) -> str:
    return f"live-{fingerprint(source.name, source.keep)}"


@contextmanager
def _running(workspace: Workspace, jobs: Sequence[Job]) -> Iterator[None]:
    """Run jobs as they come due, each lane on its own thread."""
    over = Event()

    def work(lane: str) -> None:
        while not over.wait(0.5):
            try:
                for job in due(
                    workspace.store, (it for it in jobs if it.lane == lane), time.time()
                ):
                    if not over.is_set():
                        run_job(workspace, job)
            except MoodwatchError as error:  # The store may be usable again in a moment.
                log.error("%s", error)

    lanes = [Thread(target=work, args=[lane], daemon=True) for lane in {it.lane for it in jobs}]
    for lane in lanes:
        lane.start()
    try:
        yield
    finally:
        over.set()
        for lane in lanes:
            lane.join()
