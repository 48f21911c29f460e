"""Telling open pages that the store has changed, and answering them all for the cost of one."""

import asyncio
import logging
import secrets
from collections.abc import AsyncIterator
from dataclasses import dataclass
from threading import Event
from time import monotonic

from fastapi.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from moodwatch.errors import MoodwatchError
from moodwatch.interface.answers import to_json
from moodwatch.interface.site import Site
from moodwatch.services.web.api.status import status

REVISION_HEADER = "Moodwatch-Revision"
_POLL_S = 0.1
_LEAST_GAP_S = 1.3  # Each change costs the pages their figures, and should show within 2 s.
_HEARTBEAT_S = 2.0
_MAX_SHARED = 500
# Who asks is part of the key, so that an answer only goes to those who could have had their own.
_KEY_HEADERS = ("authorization", "cookie", "accept-encoding")
log = logging.getLogger(__name__)


class Publisher:
    """Watches the store while any page listens. Each event has the status and a revision."""

    def __init__(self, site: Site, stopping: Event) -> None:
        self.revision: str | None = None
        self.answers: dict[tuple[object, ...], asyncio.Task[list[Message]]] = {}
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
        while self._listeners and not self._stopping.is_set():
            try:
                state = await run_in_threadpool(site.workspace.store.revision), site.tasks.latest
                if state != seen or monotonic() - sent >= _HEARTBEAT_S:
                    sent, overall = monotonic(), await run_in_threadpool(status, site)
                    if state != seen:
                        seen, self.revision, self.answers = state, secrets.token_hex(8), {}
                    self._publish({"revision": self.revision, "status": overall})
            except Exception as error:  # Pages then ask for the status, and are told the cause.
                if seen and not isinstance(error, MoodwatchError):
                    log.exception("The dashboard cannot read the store.")
                seen, self.revision, sent = None, None, monotonic()
                self._publish({})
            await asyncio.sleep(max(_POLL_S, sent + _LEAST_GAP_S - monotonic()))
        self._watching, self.revision, self.answers = None, None, {}
        self._publish(None)

    def _publish(self, data: object) -> None:
        self._event = b"" if data is None else b"data: %b\n\n" % to_json(data)
        published, self._published = self._published, asyncio.Event()
        published.set()


@dataclass(frozen=True)
class SharedAnswers:
    """Middleware that works out one answer for all the requests that name the present revision.

    The answer is never older than that revision, and the next change is pushed to whoever got it.
    """

    app: ASGIApp
    publisher: Publisher

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        publisher, headers = self.publisher, Headers(scope=scope)
        is_shared = (
            scope["method"] == "GET"
            and headers.get(REVISION_HEADER, "") == publisher.revision
            and scope["path"] != "/api/events"
            and len(publisher.answers) < _MAX_SHARED
        )
        if not is_shared:
            return await self.app(scope, receive, send)
        answers = publisher.answers
        key = scope["path"], scope["query_string"], *map(headers.get, _KEY_HEADERS)
        if key not in answers:
            answers[key] = asyncio.create_task(self._record(scope, receive))
        messages = await asyncio.shield(answers[key])
        if messages[0]["status"] != 200:
            answers.pop(key, None)
        for message in messages:
            await send(dict(message))
        return None

    async def _record(self, scope: Scope, receive: Receive) -> list[Message]:
        messages: list[Message] = []

        async def keep(message: Message) -> None:
            messages.append(message)

        await self.app(scope, receive, keep)
        return messages
