"""Bluesky's Jetstream. An address whose path has /xrpc/ speaks v2, and any other v1."""

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from urllib.parse import parse_qsl, urlencode

import msgspec
import numpy as np
from websockets.exceptions import InvalidProxy, InvalidStatus, WebSocketException
from websockets.sync.client import ClientConnection, connect
from websockets.typing import Subprotocol

from moodwatch.config.live import Live
from moodwatch.index.coverage import NO_SPANS, Spans
from moodwatch.sources.blocks import MAX_LINE_BYTES
from moodwatch.sources.feed import Delivery
from moodwatch.sources.live.network import Interrupted, NetworkFeed, address, unusable_proxy
from moodwatch.sources.live.spans import LONGEST_SILENCE_S, spans_between
from moodwatch.sources.platforms.bluesky import POSTS
from moodwatch.sources.platforms.post import Shape

DEFAULT_URL = "wss://jetstream.us-east.bsky.network/xrpc/network.bsky.jetstream.subscribeEvents"
_STALL_S = 30
_GATHER_S, _GATHER_BYTES = 0.05, 2 << 20
_HOST_SKEW_US = 10_000_000  # Each server has its own clock, so another is asked for a little more.
_SEAMLESS_S = 60  # A server whose first event is later than this has moved the cursor on.
_CLOCK_SKEW_S = 3600
_MANY_FRAMES = 100
_BEHIND_S, _REPORT_S = 600, 10
_BAD_CURSOR = ("CursorTooOld", "FutureCursor")
log = logging.getLogger(__name__)


class _Cursor(msgspec.Struct):
    time_us: int = 0
    seq: int = 0
    host: str = ""


class _Stamp(Shape):
    """Where a frame is in the stream."""

    class Payload(Shape):
        seq: int = 0
        time: str = ""

    time_us: int = 0
    payload: Payload | None = None
    error: str | None = None


class _Progress:
    """Tells how far a replay has come, and when it has caught up."""

    def __init__(self) -> None:
        self._start: float | None = None
        self._due = 0.0

    def note(self, reached: float) -> None:
        now = time.time()
        if self._start is None and now - reached > _BEHIND_S:
            self._start, self._due = reached, now + _REPORT_S
            log.info("bluesky: replaying %.1f hours of history.", (now - reached) / 3600)
        elif self._start is not None and now - reached < _SEAMLESS_S:
            self._start = None
            log.info("bluesky: caught up, and now live.")
        elif self._start is not None and now >= self._due:
            self._due, share = now + _REPORT_S, (reached - self._start) / (now - self._start)
            moment = f"{datetime.fromtimestamp(reached, UTC):%Y-%m-%d %H:%M}"
            log.info("bluesky: replayed %.0f%%, up to %s UTC.", 100 * share, moment)


class BlueskyFeed(NetworkFeed):
    """Every post of the network. It needs no key."""

    name = "bluesky"

    def __init__(self, settings: Live, carried: Sequence[str] = ()) -> None:
        super().__init__(carried)
        self._address = address(settings.url or DEFAULT_URL, "wss", "ws")
        self._is_v2 = "/xrpc/" in self._address.path
        self._stall_s = settings.stall_s or _STALL_S
        self.history_s = settings.history.total_seconds()
        self._progress = _Progress()
        self._stamp = msgspec.json.Decoder(_Stamp).decode

    def _resume(self, cursor: str) -> None:
        self._at = msgspec.json.decode(cursor or "{}", type=_Cursor)
        self._trusts_seq = self._is_v2 and self._at.host == self._address.netloc

    def _session(self) -> Iterator[Delivery]:
        self._is_joined = self._is_astray = False
        try:
            with connect(
                self._url(),
                subprotocols=[Subprotocol("xrpc.v1.json")] if self._is_v2 else None,
                compression=None,
                open_timeout=self._stall_s,
                close_timeout=1,
                ping_interval=None,
                max_size=MAX_LINE_BYTES,
                max_queue=256,
            ) as socket:
                for frames in self._frames(socket):
                    yield self._deliver(frames)
                    if self._is_astray:
                        raise Interrupted("the server has numbered its events anew")
        except InvalidStatus as refusal:
            reply = refusal.response
            headers = {name.lower(): value for name, value in reply.headers.raw_items()}
            failure = Interrupted.by_reply(reply.status_code, headers, bytes(reply.body))
            if self._trusts_seq and any(name in str(failure) for name in _BAD_CURSOR):
                self._trusts_seq, failure.status = False, None
            raise failure from refusal
        except (ImportError, InvalidProxy) as error:
            raise unusable_proxy(error, "python-socks") from error
        except (OSError, EOFError, WebSocketException) as error:
            raise Interrupted.by_error(error) from error

    def _url(self) -> str:
        at, parts = self._at, self._address
        query: dict[str, object] = {
            "collections" if self._is_v2 else "wantedCollections": POSTS,
            "maxMessageSizeBytes": MAX_LINE_BYTES,
        }
        if self._trusts_seq and at.seq:
            query["cursor"] = at.seq
        elif at.time_us:
            query["cursor"] = at.time_us - _HOST_SKEW_US * (at.host != parts.netloc)
        elif self.history_s:
            query["cursor"] = round((time.time() - self.history_s) * 1e6)
        own = [pair for pair in parse_qsl(parts.query) if pair[0] not in query]
        path = parts.path if parts.path.strip("/") else "/subscribe"
        return parts._replace(path=path, query=urlencode([*own, *query.items()])).geturl()

    def _frames(self, socket: ClientConnection) -> Iterator[list[bytes]]:
        """The frames of each moment, including those that came just before a failure."""
        heard = time.monotonic()
        while time.monotonic() - heard < self._stall_s:
            frames: list[bytes] = []
            size, until = 0, time.monotonic() + _GATHER_S
            try:
                with suppress(TimeoutError):
                    while size < _GATHER_BYTES and (left := until - time.monotonic()) > 0:
                        frames.append(frame := socket.recv(left, decode=False))
                        size += len(frame)
            except WebSocketException:
                yield frames
                raise
            yield frames
            if frames:
                heard = time.monotonic()
        raise Interrupted(f"nothing came for {self._stall_s:g} s")

    def _deliver(self, frames: list[bytes]) -> Delivery:
        stamps = self._stamps(frames)
        covered = NO_SPANS if not stamps or self._has_strayed(stamps[0]) else self._advance(stamps)
        at = self._at
        cursor = msgspec.json.encode(at).decode() if at.time_us else ""
        return Delivery(self._rows(frames), covered, at.time_us / 1e6, cursor)

    def _has_strayed(self, first: _Cursor) -> bool:
        """A sequence number is asked for inclusively, so the first event is the last one seen.

        A rebuilt server starts anywhere, or at its live tip, and says nothing.
        """
        at = self._at
        if self._trusts_seq and at.seq and not self._is_joined:
            self._is_astray = first.seq < at.seq or first.time_us - at.time_us > _SEAMLESS_S * 1e6
            self._trusts_seq = not self._is_astray
        return self._is_astray

    def _advance(self, stamps: list[_Cursor]) -> Spans:
        """Move the cursor past some events, and give the time that they vouch for."""
        at, reached = self._at, self._at.time_us
        if not self._is_joined and (skipped := stamps[0].time_us - reached) > _SEAMLESS_S * 1e6:
            if reached:
                log.warning(
                    "bluesky: %.2f hours could not be replayed, and are a gap.", skipped / 3.6e9
                )
            reached = stamps[0].time_us
        moments = np.maximum.accumulate([reached, *(stamp.time_us for stamp in stamps)])
        seq = max(at.seq * self._trusts_seq, *(stamp.seq for stamp in stamps))
        self._at = _Cursor(int(moments[-1]), seq, self._address.netloc)
        self._is_joined, self._trusts_seq = True, self._is_v2
        self._progress.note(self._at.time_us / 1e6)
        return spans_between(moments // 10**6)

    def _stamps(self, frames: list[bytes]) -> list[_Cursor]:
        """Where the events are in the stream. Of many close together, the two ends are enough."""
        ends = self._stamps([frames[0], frames[-1]]) if len(frames) > _MANY_FRAMES else []
        if len(ends) == 2 and 0 <= ends[1].time_us - ends[0].time_us < LONGEST_SILENCE_S * 1e6:
            return ends
        stamps, latest = [], (time.time() + _CLOCK_SKEW_S) * 1e6
        for frame in frames:
            try:
                stamp = self._stamp(frame)
                if stamp.payload:
                    stamp.time_us = round(
                        datetime.fromisoformat(stamp.payload.time).timestamp() * 1e6
                    )
            except (ValueError, msgspec.DecodeError, RecursionError):
                continue
            if 0 < stamp.time_us < latest:
                stamps.append(_Cursor(stamp.time_us, stamp.payload.seq if stamp.payload else 0))
            elif stamp.error:
                log.warning("bluesky: the server reports %r.", stamp.error[:100])
                self._trusts_seq &= stamp.error not in _BAD_CURSOR
        return stamps
