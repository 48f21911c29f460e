"""Each source's position, row counts, coverage and clock."""

import time
from collections import Counter
from collections.abc import Mapping

import numpy as np
from msgspec import Struct

from moodwatch.index.coverage import NO_SPANS, Spans, union, without
from moodwatch.index.days import day_of
from moodwatch.sources.counts import RowCounts
from moodwatch.sources.posts import Reading
from moodwatch.storage.definitions import Keep, current_definitions
from moodwatch.storage.records import Records
from moodwatch.storage.store import SUM_TYPE, Address, Change, Range, Store, from_vector, get


class Source(Struct, frozen=True, omit_defaults=True):
    """A file, what a live source delivered under one `keep`, or a live source's clock."""

    name: str
    keep: Keep = ()
    # A clock, or a feed whose coverage is the time that it was connected. The coverage of any
    # other source is the quarter hours in which it had rows.
    live: bool = False
    reading: Reading = Reading()
    zone: str = "UTC"  # The zone that times without one were read in.
    account: RowCounts = RowCounts()  # For a file of `run`, the rows read are also its position.
    position: str = ""  # For a file of `ingest`, the rows that were sent.
    sent_to: str = ""  # Changes when Kafka may have lost what `ingest` sent.
    finished: bool = False
    withdrawn: bool = False  # Its posts are being taken out, to be read another way.

    # A clock's times, in seconds since 1970. See `streaming.clock`.
    watermark: float = 0  # All before this has been delivered. 0 if the source cannot say.
    pending_from: float | None = None  # Rows from this time on are arriving just now.
    newest: float = 0  # Of a source of rows: the time of its newest row,
    arrived: float = 0  # and when it last had any.


SOURCES = Records("sources", Source)
CURSORS = Records("sources/cursors", str)  # By name: where a live source resumes.
_COVERAGE = "coverage"
# Spans by file, as for `cluster.losses`: rows that are in Kafka alone, and rows that it has lost.
UNCONFIRMED, LOST = "coverage/unconfirmed", "coverage/lost"
_ROWS_BY_DAY = "coverage/rows"


def clocks(store: Store) -> list[Source]:
    """The clocks that days wait for. One that has stopped counts until the end of that day."""
    live = [source for source in SOURCES.all(store).values() if source.live]
    if not any(source.finished and source.watermark for source in live):
        return [source for source in live if not source.finished]
    zone = current_definitions(store).timezone
    today = day_of(time.time(), zone)
    return [each for each in live if not each.finished or day_of(each.watermark, zone) == today]


def watermark(store: Store) -> float | None:
    """The time that live collection has reached, or None if there is none."""
    return max((clock.watermark for clock in clocks(store)), default=0) or None


def closed_until(store: Store) -> float | None:
    """No source is expected to add rows before this time. None if none is expected to add any."""
    running = clocks(store)
    reached = max((clock.watermark for clock in running), default=0) or None
    pending = [clock.pending_from for clock in running if not clock.finished]
    return min((moment for moment in (reached, *pending) if moment is not None), default=None)


def add_coverage(store: Store, change: Change, source: str, spans: Spans) -> None:
    """Extend a source's coverage. Only the holder of its position may."""
    add_spans(store, change, (_COVERAGE, source), spans)


def add_spans(store: Store, change: Change, address: Address, spans: Spans) -> None:
    """Extend the spans that are stored at an address."""
    if len(spans):
        known = change.put[address] if address in change.put else get(store, address)
        if (extended := _to_bytes(union([to_spans(known), spans]))) != known:
            change.put[address] = extended


def uncover(store: Store, change: Change, start: int, end: int) -> None:
    """Take a stretch of time, in seconds since 1970, out of every source's coverage."""
    for source, stored in store.read(Range(_COVERAGE))[0].items():
        left = without(to_spans(stored), np.array([[start, end]]))
        change.put[_COVERAGE, source] = _to_bytes(left)


def lost_spans(store: Store) -> Spans:
    """The times of which some posts are known to be lost."""
    return union(map(to_spans, store.read(Range(LOST))[0].values()))


def coverage_of(store: Store, source: str) -> Spans:
    """The coverage of one source."""
    return to_spans(get(store, (_COVERAGE, source)))


def coverage(store: Store) -> list[tuple[Source, Spans]]:
    """Each source with its coverage."""
    sources, spans = store.read(Range(SOURCES.collection), Range(_COVERAGE))
    return [(source, to_spans(spans.get(key))) for key, source in SOURCES.decode(sources).items()]


def count_rows(change: Change, *by_day: Mapping[int, int]) -> None:
    """Note how many posts were read on some days in UTC, kept or not: the rate of the stream."""
    total = Counter[int]()
    for some in by_day:
        total.update(some)
    for day, rows in total.items():
        change.count((_ROWS_BY_DAY, f"{day:06}"), rows)


def rows_by_day(store: Store) -> dict[int, int]:
    """All that `count_rows` has noted."""
    entries = store.read(Range(_ROWS_BY_DAY))[0]
    return {int(day): from_vector(rows)[0] for day, rows in entries.items()}


def remove(change: Change, source: str) -> Change:
    """Add to a change the deletion of a source's record and coverage."""
    change.put[_COVERAGE, source] = change.put[LOST, source] = None
    return SOURCES.put(change, source, None)


def to_spans(stored: bytes | None) -> Spans:
    """Spans from their stored form."""
    return np.frombuffer(stored, SUM_TYPE).reshape(-1, 2) if stored else NO_SPANS


def _to_bytes(spans: Spans) -> bytes | None:
    return spans.astype(SUM_TYPE).tobytes() or None
