"""Each source's position, row counts and coverage."""

import numpy as np
from msgspec import Struct

from moodwatch.index.coverage import NO_SPANS, Spans, merge
from moodwatch.sources.counts import RowCounts
from moodwatch.sources.posts import Reading
from moodwatch.storage.definitions import Keep
from moodwatch.storage.records import Records
from moodwatch.storage.store import SUM_TYPE, Change, Range, Store, get


class Source(Struct, frozen=True):
    """A file or a feed. It is saved in the same commit as its posts."""

    name: str
    keep: Keep = ()
    live: bool = False
    reading: Reading = Reading()
    zone: str = "UTC"  # The zone that times without one were read in.
    account: RowCounts = RowCounts()  # For a file, the rows read are also its position.
    position: str = ""  # A feed's own cursor.
    # A feed has delivered everything before this, in seconds since 1970.
    watermark: float = 0
    finished: bool = False
    withdrawn: bool = False  # Its posts are being taken out, to be read another way.


SOURCES = Records("sources", Source)
_COVERAGE = "coverage"


def watermark(store: Store) -> float | None:
    """The time that live collection has reached, or None if there is none.

    Sources that share a name are partitions of one feed, which is as far on as the slowest.
    """
    feeds: dict[str, float] = {}
    for source in SOURCES.all(store).values():
        if source.live and not source.finished:
            feeds[source.name] = min(source.watermark, feeds.get(source.name, source.watermark))
    return max(feeds.values(), default=None)


def add_coverage(store: Store, change: Change, source: str, spans: Spans) -> None:
    """Extend a source's coverage. Only the holder of its position may."""
    known = _to_spans(get(store, (_COVERAGE, source)))
    change.put[_COVERAGE, source] = merge(np.concatenate([known, spans])).astype(SUM_TYPE).tobytes()


def coverage(store: Store) -> list[tuple[Source, Spans]]:
    """When each source was collecting."""
    sources, spans = store.read(Range(SOURCES.collection), Range(_COVERAGE))
    return [(source, _to_spans(spans.get(key))) for key, source in SOURCES.decode(sources).items()]


def _to_spans(stored: bytes | None) -> Spans:
    return np.frombuffer(stored, SUM_TYPE).reshape(-1, 2) if stored else NO_SPANS


def remove(change: Change, source: str) -> Change:
    """Add to a change the deletion of a source's record and coverage."""
    change.put[_COVERAGE, source] = None
    return SOURCES.put(change, source, None)
