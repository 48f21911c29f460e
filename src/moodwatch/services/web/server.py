"""Running the application."""

import logging
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Event, Thread

import uvicorn
from fastapi import FastAPI

from moodwatch.config import Config
from moodwatch.config.web import Web
from moodwatch.errors import MoodwatchError
from moodwatch.services.web import refusals
from moodwatch.services.web.operations import NotReady, operations
from moodwatch.services.web.security import OriginGuard, TokenAuth
from moodwatch.storage.workspace import Workspace, open_workspace

_SHUTDOWN_S = 3
log = logging.getLogger(__name__)


@contextmanager
def serving(workspace: Workspace, *, clock: Callable[[], float] = time.time) -> Iterator[str]:
    """Serve a workspace on a background thread, as its `[web]` table says. Yields the address."""
    from moodwatch.interface.site import Site
    from moodwatch.services.web.app import create_app  # A worker needs none of its routes.

    stopping = Event()
    with _running(create_app(Site(workspace, clock), stopping), workspace.config.web) as address:
        try:
            yield address
        finally:
            stopping.set()


@contextmanager
def serving_probes(workspace: Workspace, web: Web, not_ready: NotReady) -> Iterator[None]:
    """Serve only `/metrics`, `/healthz` and `/readyz`, for a process that has no dashboard."""
    app = FastAPI(openapi_url=None, exception_handlers=refusals.HANDLERS)
    app.include_router(operations(workspace, TokenAuth(web.required_token()), not_ready))
    app.add_middleware(OriginGuard, web=web)
    with _running(app, web) as address:
        log.info("Metrics: %s/metrics", address)
        yield


@contextmanager
def _running(app: FastAPI, web: Web) -> Iterator[str]:
    settings = uvicorn.Config(
        app,
        log_config=None,
        access_log=False,
        server_header=False,
        lifespan="off",
        ws="none",
        timeout_graceful_shutdown=_SHUTDOWN_S,
    )
    server = uvicorn.Server(settings)
    with _listen(web) as listener:
        thread = Thread(target=server.run, args=([listener],), name="web", daemon=True)
        thread.start()
        try:
            host = f"[{web.host}]" if ":" in web.host else web.host
            yield f"http://{host}:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def serve(config: Config | None = None) -> Iterator[str]:
    """Serve the dashboard, the API and `/metrics` inside a `with` block. Yields the address."""
    with open_workspace(config or Config()) as workspace, serving(workspace) as address:
        yield address


def _listen(web: Web) -> socket.socket:
    """A socket that is already listening, so that no early request is refused."""
    family = socket.AF_INET6 if ":" in web.host else socket.AF_INET
    try:
        listener = socket.create_server((web.host, web.port), family=family, backlog=1024)
    except OSError as error:
        raise MoodwatchError(
            f"cannot listen on {web.host} port {web.port} ({error.strerror}): "
            "choose another with --host or --port"
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
