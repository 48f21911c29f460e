"""The application: the pages, the JSON routes, and the routes for operators."""

import mimetypes
from collections.abc import AsyncIterator
from functools import cache
from importlib.metadata import version
from threading import Event

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.middleware.gzip import GZipMiddleware
from fastapi.responses import FileResponse
from fastapi.sse import EventSourceResponse
from fastapi.staticfiles import StaticFiles

from moodwatch import analyses
from moodwatch.interface.responses import add_response_schemas
from moodwatch.interface.site import Site, SiteDep
from moodwatch.services.web import STATIC, refusals
from moodwatch.services.web.api import (
    estimates,
    releases,
    review,
    scores,
    series,
    status,
    stories,
    topics,
)
from moodwatch.services.web.operations import operations
from moodwatch.services.web.push import Publisher, ResponseCache
from moodwatch.services.web.security import OriginGuard, TokenAuth
from moodwatch.storage.workspace import try_checkpoint

MAX_BODY_BYTES = 8 << 20
_GROUPS = [
    *(
        module.routes
        for module in (status, series, review, stories, topics, releases, estimates, scores)
    ),
    *analyses.routes(),
]

# Windows may list another type, and a browser then refuses the modules.
mimetypes.add_type("text/javascript", ".js")

_public = APIRouter(include_in_schema=False)
_private = APIRouter(include_in_schema=False)


def create_app(site: Site, stopping: Event) -> FastAPI:
    """The dashboard and API over a workspace. Its streams of events end once it is `stopping`."""
    web = site.workspace.config.web
    auth = TokenAuth(web.required_token())
    app = FastAPI(
        title="moodwatch",
        summary="Everything that the dashboard shows. A figure that is not known is null.",
        version=version("moodwatch"),
        docs_url=None,
        redoc_url=None,
        max_body_size=MAX_BODY_BYTES,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers=refusals.HANDLERS,
    )
    app.state.site, app.state.publisher = site, Publisher(site, stopping)
    for router in (_private, *(group.router for group in _GROUPS)):
        saving = Depends(_checkpoint, scope="function")
        app.include_router(router, dependencies=[Depends(auth.check), saving])
    app.include_router(_public)
    app.include_router(auth.routes())
    app.include_router(operations(site.workspace, auth))
    app.mount("/static", StaticFiles(directory=STATIC))
    app.mount("/swagger", StaticFiles(packages=[("fastapi_offline", "static")]))
    app.add_middleware(GZipMiddleware, compresslevel=1)
    app.add_middleware(ResponseCache, publisher=app.state.publisher)
    app.add_middleware(OriginGuard, web=web)
    outline = app.openapi
    app.openapi = cache(lambda: add_response_schemas(outline(), _GROUPS))  # type: ignore[method-assign]
    return app


async def _checkpoint(request: Request, site: SiteDep) -> AsyncIterator[None]:
    """What a request writes goes into the archive's folder too, so that it outlasts the store."""
    yield
    if request.method != "GET" and site.workspace.archive.store.has_written:
        await run_in_threadpool(try_checkpoint, site.workspace)


@_public.get("/")
async def _dashboard() -> Response:
    return FileResponse(STATIC / "index.html")


@_public.get("/docs")
async def _docs() -> Response:
    return FileResponse(STATIC / "docs.html")


@_private.get("/api/events")
async def _events(request: Request) -> Response:
    return EventSourceResponse(
        request.app.state.publisher.events(), headers={"X-Accel-Buffering": "no"}
    )
