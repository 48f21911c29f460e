"""Which times become a gap when Kafka loses records, whatever other rows those times have.

For a file, they are the times of its rows that were sent and not yet stored, until it has been sent
again. Any other record is taken to hold posts from about when Kafka got it.
"""

import time

import numpy as np

from moodwatch.index.coverage import Spans
from moodwatch.storage import progress, sources
from moodwatch.storage.records import Records
from moodwatch.storage.sources import LOST, SOURCES, UNCONFIRMED
from moodwatch.storage.store import Change, Range, Store
from moodwatch.streaming.cluster.broker import POSTS, SCORED, Topic
from moodwatch.streaming.scoring import fingerprint

# All that Kafka got before this time, in seconds since 1970, has been stored.
_STORED_UNTIL = Records("cluster/stored-until", float)
_DELAY_S = 300  # From a post's time to its record's.


def kafka_state(store: Store, topics: dict[str, Topic]) -> str:
    """A name that changes whenever Kafka may have lost something."""
    return fingerprint([topics[name].id for name in (POSTS, SCORED)], progress.lost(store))


def note_sent(store: Store, change: Change, file: str, spans: Spans) -> None:
    """Note the times of a file's rows that Kafka has acknowledged."""
    sources.add_spans(store, change, (UNCONFIRMED, file), spans)


def unconfirmed(store: Store) -> dict[str, bytes]:
    """What has been sent by now, for `confirm`."""
    return store.read(Range(UNCONFIRMED))[0]


def confirm(
    store: Store, change: Change, topics: dict[str, Topic], sent: dict[str, bytes], until: float
) -> None:
    """Note that what was `sent` at the time `until` has been stored."""
    _STORED_UNTIL.put(change, "", until)
    for file, spans in unconfirmed(store).items():
        if sent.get(file) == spans:
            change.put[UNCONFIRMED, file] = None
            source = SOURCES.get(store, file)
            if source and source.finished and source.sent_to == kafka_state(store, topics):
                change.put[LOST, file] = None


def note_lost(store: Store, change: Change, records: int, until: float | None = None) -> None:
    """Count lost records, which Kafka got before `until` or else before now, and make the gap."""
    progress.note_lost(change, records)
    for file, spans in unconfirmed(store).items():
        sources.add_spans(store, change, (LOST, file), sources.to_spans(spans))
    start, end = _STORED_UNTIL.get(store, ""), until or time.time()
    if start is not None and start < end:
        sources.add_spans(store, change, (LOST, ""), np.array([[start - _DELAY_S, end]], np.int64))
