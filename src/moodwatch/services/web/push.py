"""Telling open pages that the store has changed, and answering them all for the cost of one."""

import asyncio
import logging
from collections.abc import AsyncIterator
from threading import Event
from time import monotonic, time_ns
from typing import NamedTuple

from fastapi.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from moodwatch.errors import MoodwatchError
from moodwatch.interface.responses import to_json
from moodwatch.interface.site import Site
from moodwatch.services.web.api.status import Status, status
from moodwatch.services.web.pacing import Pacing

REVISION_HEADER = "Moodwatch-Revision"
_POLL_S = 0.1
_LEAST_GAP_S = 1.3  # Each change costs the pages their figures, and should show within 2 s.
_HEARTBEAT_S = 2.0
_MAX_SHARED = 200
# Who asks is part of the key, so that an answer only goes to those who could have had their own.
_KEY_HEADERS = ("authorization", "cookie", "accept-encoding")
log = logging.getLogger(__name__)


class Publisher:
    """Watches the store while any page listens. Each event has the status and a revision."""

    def __init__(self, site: Site, stopping: Event) -> None:
        self.revisions = range(0)  # Those published since the store was last not being watched.
        self.pacing = Pacing()
        self._site, self._stopping = site, stopping
        self._listeners = 0
        self._watching: asyncio.Task[None] | None = None
        self._event = b""
        self._published = asyncio.Event()

    async def events(self) -> AsyncIterator[bytes]:
        """Server-sent events: one after each change, and a heartbeat between changes."""
        self._listeners += 1
        self._watching = self._watching or asyncio.create_task(self._watch())
        try:
            while not self._stopping.is_set():
                published = self._published
                if self._event:
                    yield self._event
                await published.wait()
        finally:
            self._listeners -= 1

    async def _watch(self) -> None:
        site, seen, sent = self._site, None, -_HEARTBEAT_S
        news: dict[str, object] = {}
        while self._listeners and not self._stopping.is_set():
            try:
                state = await run_in_threadpool(site.workspace.store.revision), site.tasks.latest
                if state != seen or monotonic() - sent >= _HEARTBEAT_S:
                    sent, overall = monotonic(), await run_in_threadpool(status, site)
                    if not (self._must_wait(overall) and seen):
                        if state != seen:
                            seen, self.revisions = state, _one_more(self.revisions)
                        news = {"revision": self.revisions[-1], "status": overall}
                    self._publish(news)
            except Exception as error:  # Pages then ask for the status, and are told the cause.
                if seen and not isinstance(error, MoodwatchError):
                    log.exception("The dashboard cannot read the store.")
                seen, self.revisions, sent = None, range(0), monotonic()
                self._publish({})
            await asyncio.sleep(max(_POLL_S, sent + _LEAST_GAP_S - monotonic()))
        self._watching, self.revisions = None, range(0)
        self._publish(None)

    def _must_wait(self, overall: Status) -> bool:
        kept = sum(source.account.kept for source in overall.sources)
        return self.pacing.must_wait(0 if self._site.workspace.config.cluster.enabled else kept)

    def _publish(self, data: object) -> None:
        self._event = b"" if data is None else b"data: %b\n\n" % to_json(data)
        published, self._published = self._published, asyncio.Event()
        published.set()


def _one_more(revisions: range) -> range:
    """Numbering starts from the time, so that none is taken for one of an earlier server."""
    if revisions:
        return range(revisions.start, revisions.stop + 1)
    return range(now := time_ns() // 1_000_000, now + 1)


class _Recorded(NamedTuple):
    revision: int
    messages: "asyncio.Task[list[Message]]"


class ResponseCache:
    """Middleware that works out one answer for all the pages that ask the same.

    A page names the last revision that it heard of, and may get any answer that is no older.
    So pages that fall behind on a busy server cost it less, not more.
    """

    def __init__(self, app: ASGIApp, publisher: Publisher) -> None:
        self.app, self._publisher = app, publisher
        self._answers: dict[tuple[object, ...], _Recorded] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers, revisions = Headers(scope=scope), self._publisher.revisions
        heard = headers.get(REVISION_HEADER, "")
        is_known = heard.isdecimal() and len(heard) < 20 and int(heard) in revisions
        if not is_known or scope["method"] != "GET" or scope["path"] == "/api/events":
            return await self.app(scope, receive, send)
        key = scope["path"], scope["query_string"], *map(headers.get, _KEY_HEADERS)
        answer = self._answers.get(key)
        if answer is None or answer.revision < int(heard):
            answer = _Recorded(revisions[-1], asyncio.create_task(self._record(scope, receive)))
            self._keep(key, answer)
        try:
            with self._publisher.pacing.answering():
                messages = await asyncio.shield(answer.messages)
        except Exception:
            self._answers.pop(key, None)
            raise
        if messages[0]["status"] != 200:
            self._answers.pop(key, None)
        for message in messages:
            await send(dict(message))
        return None

    def _keep(self, key: tuple[object, ...], answer: _Recorded) -> None:
        """The answers are in the order of their making, and the oldest make room."""
        self._answers.pop(key, None)
        self._answers[key] = answer
        if len(self._answers) > _MAX_SHARED:
            del self._answers[next(iter(self._answers))]

    async def _record(self, scope: Scope, receive: Receive) -> list[Message]:
        messages: list[Message] = []

        async def keep(message: Message) -> None:
            messages.append(message)

        await self.app(scope, receive, keep)
        return messages
