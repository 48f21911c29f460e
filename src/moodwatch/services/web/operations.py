"""`/metrics`, `/healthz` and `/readyz`, which every process serves."""

from collections.abc import Callable

from fastapi import APIRouter, Depends, Response
from fastapi.responses import PlainTextResponse

from moodwatch.services import metrics
from moodwatch.services.web.security import TokenAuth
from moodwatch.storage.workspace import Workspace

# Says why a process is not doing its work, or None if it is.
NotReady = Callable[[], str | None]


def operations(
    workspace: Workspace, auth: TokenAuth, not_ready: NotReady = lambda: None
) -> APIRouter:
    """The routes for operators. Only the metrics need the token."""
    router = APIRouter(include_in_schema=False)

    @router.get("/healthz")
    async def alive() -> Response:
        return PlainTextResponse("alive")

    @router.get("/readyz")
    def ready() -> Response:
        if not_ready() or metrics.not_ready(workspace):
            return PlainTextResponse("not ready", 503)
        return PlainTextResponse("ready")

    @router.get("/metrics", dependencies=[Depends(auth.check)])
    def exposition() -> Response:
        return Response(metrics.exposition(workspace), media_type=metrics.CONTENT_TYPE)

    return router
