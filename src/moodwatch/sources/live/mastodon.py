"""A Mastodon server's stream, with its timeline for what the stream missed."""

import logging
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import quote, urlsplit

import msgspec

from moodwatch.config.live import Live
from moodwatch.errors import MoodwatchError
from moodwatch.index.coverage import NO_SPANS, Spans
from moodwatch.sources.blocks import whole_lines
from moodwatch.sources.feed import Delivery
from moodwatch.sources.live.network import Interrupted, NetworkFeed
from moodwatch.sources.live.service import Service, safe_for_token
from moodwatch.sources.live.spans import post_times, span
from moodwatch.sources.platforms.mastodon import events_as_json
from moodwatch.sources.rows import Rows

TOKEN_VARIABLE = "MOODWATCH_MASTODON_TOKEN"
_STALL_S = 45  # Three heartbeats.
_PAGE = "40"
_IDLE_TURN_S, _BUSY_TURN_S = 5, 1  # How long catching up may leave the stream unread.
_SILENCE_S = 600  # After this, the server is asked whether the feed is still on.
log = logging.getLogger(__name__)


class _Gap(msgspec.Struct):
    """An outage, of which the timeline has been read up to `after_id` and `start`."""

    after_id: str
    start: float
    end: float


class _Cursor(msgspec.Struct):
    newest_id: str = ""
    reached: float = 0
    gaps: list[_Gap] = []  # Oldest first.


class MastodonFeed(NetworkFeed):
    """The public or local timeline of one server, or one hashtag there."""

    def __init__(self, settings: Live, carried: Sequence[str] = ()) -> None:
        super().__init__(carried)
        if not settings.url:
            raise MoodwatchError("name the Mastodon server, as in --url https://mastodon.example")
        needs = "a user's token with the scope read:statuses"
        self._service = Service(settings.url, TOKEN_VARIABLE, needs, settings.stall_s or _STALL_S)
        timeline = settings.mastodon_timeline
        self.name = f"mastodon {urlsplit(self._service.url).hostname} {timeline}"
        self._timeline_after = 0.0
        # The path and query of the stream, and of the timeline.
        self._stream: tuple[str, dict[str, str]]
        self._timeline: tuple[str, dict[str, str]]
        if timeline == "public":
            self._stream = self._timeline = "public", {}
        elif timeline == "local":
            self._stream, self._timeline = ("public/local", {}), ("public", {"local": "true"})
        elif re.fullmatch(r"#[^\s#/.]+", timeline):
            self._stream = "hashtag", {"tag": timeline[1:]}
            self._timeline = f"tag/{quote(timeline[1:])}", {}
        else:
            raise MoodwatchError("mastodon_timeline must be public, local or a #hashtag")

    def _resume(self, cursor: str) -> None:
        self._at = msgspec.json.decode(cursor or "{}", type=_Cursor)

    def _session(self) -> Iterator[Delivery]:
        """The stream is opened first, and the timeline read in its pauses.

        A server allows about 13 posts a second of paging, which a busy one outruns.
        """
        path, query = self._stream
        url = f"{self._streaming_host()}/api/v1/streaming/{path}"
        with self._service.needing_access(), self._service.stream(url, query) as chunks:
            at, heard = self._at, time.time()
            if at.newest_id:
                at.gaps.append(_Gap(at.newest_id, at.reached, heard))
            at.reached = max(at.reached, heard)
            yield from self._catch_up(_BUSY_TURN_S)
            for block in events_as_json(whole_lines(chunks)):
                rows, before, now = self._rows_of(block), at.reached, time.time()
                if len(rows):
                    heard = now
                elif now - heard > _SILENCE_S:
                    heard = now
                    self._streaming_host()
                at.reached = max(before, now)
                yield self._deliver(rows, span(before, at.reached, post_times(rows)))
                yield from self._catch_up(_BUSY_TURN_S if len(rows) else _IDLE_TURN_S)

    def _streaming_host(self) -> str:
        """Raises if the server has switched the feed off: its stream would only seem quiet."""
        instance = self._fetch("/api/v2/instance", {}, dict[str, Any])
        with suppress(KeyError, TypeError):
            kind = "hashtag_feeds" if self._stream[0] == "hashtag" else "live_feeds"
            access = instance["configuration"]["timelines_access"][kind]
            sides = ["local"] if self._stream[0] == "public/local" else ["local", "remote"]
            closed = [side for side in sides if access[side] == "disabled"]
            if closed == sides:
                raise MoodwatchError(
                    f"{self.name} is disabled on that server (timelines_access): "
                    "use another server, or another mastodon_timeline"
                )
            if closed:
                log.warning("%s: the server leaves out %s posts.", self.name, closed[0])
        with suppress(KeyError, TypeError):
            named = instance["configuration"]["urls"]["streaming"]
            return safe_for_token(re.sub("^ws", "http", named))
        return self._service.url

    def _catch_up(self, turn_s: float) -> Iterator[Delivery]:
        """Page through the outages for a while, then let the stream have a turn."""
        began = time.time()
        while self._at.gaps and time.time() >= self._timeline_after:
            try:
                yield self._next_page(self._at.gaps[0])
            except Interrupted as failure:
                wait_s = max(failure.wait_s, self._pause(failure, 2))
                log.warning("%s: catching up goes on in %.3g s (%s).", self.name, wait_s, failure)
                self._timeline_after = time.time() + wait_s
            if time.time() - began >= turn_s:
                self._timeline_after = max(self._timeline_after, time.time() + _BUSY_TURN_S)

    def _next_page(self, gap: _Gap) -> Delivery:
        rows, start = self._page(min_id=gap.after_id, limit=_PAGE), gap.start
        times, newest = post_times(rows), _newest(gap.after_id, rows)
        # A timeline that is switched off is empty too.
        if newest == gap.after_id and not len(self._page(limit="1")):
            log.warning("%s: its timeline is closed, so the outage is a gap.", self.name)
            del self._at.gaps[0]
            return self._deliver(rows, NO_SPANS)
        if newest == gap.after_id or (len(times) and times.min() > gap.end):
            del self._at.gaps[0]
            return self._deliver(rows, span(start, gap.end, times))
        gap.after_id, gap.start = newest, max(start, min(gap.end, float(times.max(initial=0))))
        return self._deliver(rows, span(start, gap.start, times))

    def _page(self, **bounds: str) -> Rows:
        path, query = self._timeline
        statuses = self._fetch(f"/api/v1/timelines/{path}", query | bounds, list[msgspec.Raw])
        return self._rows([bytes(status) for status in statuses or ()])

    def _fetch(self, path: str, query: dict[str, str], kind: Any) -> Any:
        """None where the server does not offer it."""
        try:
            return self._service.fetch(path, query, kind)[0]
        except Interrupted as failure:
            if failure.is_refusal:
                return None
            raise

    def _deliver(self, rows: Rows, covered: Spans) -> Delivery:
        at = self._at
        at.newest_id = _newest(at.newest_id, rows)
        watermark = min([at.reached, *(gap.start for gap in at.gaps)])
        return Delivery(rows, covered, watermark, msgspec.json.encode(at).decode())


def _newest(known: str, rows: Rows) -> str:
    """Ids are opaque, but the documentation lets them be ordered by length, then as text."""
    ids = rows.table["id"].drop_nulls() if "id" in rows.table else ()
    return str(max([known, *ids], key=lambda id: (len(id), id)))
