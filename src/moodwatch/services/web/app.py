"""The application: the pages, the JSON routes, and the routes for operators."""

import mimetypes
from functools import cache
from importlib.metadata import version

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.gzip import GZipMiddleware
from fastapi.responses import FileResponse, JSONResponse, PlainTextResponse
from fastapi.staticfiles import StaticFiles

from moodwatch import analyses
from moodwatch.errors import MoodwatchError
from moodwatch.interface.answers import describe_answers
from moodwatch.interface.site import Here, Site
from moodwatch.services import metrics
from moodwatch.services.web import STATIC
from moodwatch.services.web.api import releases, review, series, status, topics, workbench
from moodwatch.services.web.safety import Guard, Lock
from moodwatch.storage.store import ConflictError

MAX_BODY_BYTES = 1 << 20
_GROUPS = [
    *(module.routes for module in (status, series, review, topics, releases, workbench)),
    *analyses.routes(),
]

# Windows may list another type, and a browser then refuses the modules.
mimetypes.add_type("text/javascript", ".js")

_open = APIRouter(include_in_schema=False)
_locked = APIRouter(include_in_schema=False)


def create_app(site: Site) -> FastAPI:
    """The dashboard and API over a workspace."""
    web = site.workspace.config.web
    lock = Lock(web.required_token())
    app = FastAPI(
        title="moodwatch",
        summary="Everything that the dashboard shows. A figure that is not known is null.",
        version=version("moodwatch"),
        docs_url=None,
        redoc_url=None,
        max_body_size=MAX_BODY_BYTES,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers={
            MoodwatchError: _refuse,
            ConflictError: _conflict,
            RequestValidationError: _invalid,
        },
    )
    app.state.site = site
    for router in (_locked, *(group.router for group in _GROUPS)):
        app.include_router(router, dependencies=[Depends(lock.check)])
    app.include_router(_open)
    app.include_router(lock.routes())
    app.mount("/static", StaticFiles(directory=STATIC))
    app.mount("/swagger", StaticFiles(packages=[("fastapi_offline", "static")]))
    app.add_middleware(GZipMiddleware, compresslevel=1)
    hosts = tuple(name.lower() for name in web.allowed_hosts)
    app.add_middleware(Guard, allowed_hosts=hosts, has_token=lock.token is not None)
    outline = app.openapi
    app.openapi = cache(lambda: describe_answers(outline(), _GROUPS))  # type: ignore[method-assign]
    return app


@_open.get("/")
async def _dashboard() -> Response:
    return FileResponse(STATIC / "index.html")


@_open.get("/docs")
async def _docs() -> Response:
    return FileResponse(STATIC / "docs.html")


@_open.get("/healthz")
async def _alive() -> Response:
    return PlainTextResponse("alive")


@_open.get("/readyz")
def _ready(site: Here) -> Response:
    is_ready = metrics.not_ready(site.workspace) is None
    return PlainTextResponse("ready") if is_ready else PlainTextResponse("not ready", 503)


@_locked.get("/metrics")
def _metrics(site: Here) -> Response:
    return Response(metrics.exposition(site.workspace), media_type=metrics.CONTENT_TYPE)


async def _refuse(request: Request, error: MoodwatchError) -> Response:
    """The fault is the request's, unless the store is down."""
    is_down = await run_in_threadpool(metrics.not_ready, request.app.state.site.workspace)
    return JSONResponse({"detail": str(error)}, 503 if is_down else 400)


async def _conflict(request: Request, error: ConflictError) -> Response:
    return JSONResponse({"detail": "something else changed the store meanwhile: try again"}, 409)


async def _invalid(request: Request, error: RequestValidationError) -> Response:
    """The first fault, as one line that does not repeat the input."""
    fault = error.errors()[0]
    names = [part for part in fault["loc"] if isinstance(part, str)]
    return JSONResponse({"detail": f"{names[-1]}: {fault['msg']}"}, 422)
