"""Routes return records and polars tables; this turns them into JSON and its OpenAPI schema."""

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, TypeVar, get_type_hints
from urllib.parse import quote

import msgspec
import polars as pl
from fastapi import APIRouter, Response

from moodwatch.schemas import columns as columns

Endpoint = TypeVar("Endpoint", bound=Callable[..., Any])
_DIGITS = 6
_FILE_TYPE = "application/octet-stream"
_REFUSED: dict[int | str, dict[str, Any]] = {"4XX": {"description": "Refused"}}

Number = float | None


class Problem(msgspec.Struct):
    """Why a request was refused, in one line."""

    detail: str


def _encode_table(table: pl.DataFrame) -> msgspec.Raw:
    short = pl.col(pl.Float32, pl.Float64).cast(pl.Float64).round_sig_figs(_DIGITS)
    return msgspec.Raw(table.with_columns(short).write_json())


to_json = msgspec.json.Encoder(enc_hook=_encode_table).encode


def attachment(name: str, data: bytes) -> Response:
    """A file for the browser to save."""
    disposition = f"attachment; filename*=UTF-8''{quote(name, safe='')}"
    return Response(data, media_type=_FILE_TYPE, headers={"Content-Disposition": disposition})


class Routes:
    """A group of routes under `/api`. The functions stay callable, for the report."""

    def __init__(self, tag: str) -> None:
        self.router = APIRouter(prefix="/api", tags=[tag])
        self.return_types: dict[tuple[str, str], Any] = {}

    def get(self, path: str) -> Callable[[Endpoint], Endpoint]:
        return lambda endpoint: self._add("get", path, endpoint)

    def post(self, path: str) -> Callable[[Endpoint], Endpoint]:
        return lambda endpoint: self._add("post", path, endpoint)

    def file(self, path: str) -> Callable[[Endpoint], Endpoint]:
        """A route that returns an `attachment`."""
        answers = {200: {"content": {_FILE_TYPE: {}}}, **_REFUSED}
        return self.router.get(path, response_class=Response, responses=answers)

    def _add(self, method: str, path: str, endpoint: Endpoint) -> Endpoint:
        @wraps(endpoint)
        def answer(**arguments: Any) -> Response:
            return Response(to_json(endpoint(**arguments)), media_type="application/json")

        self.router.add_api_route(
            path, answer, methods=[method], response_model=None, responses=_REFUSED
        )
        hints = get_type_hints(endpoint, include_extras=True)
        self.return_types[f"/api{path}", method] = hints["return"]
        return endpoint


def add_response_schemas(document: dict[str, Any], groups: Sequence[Routes]) -> dict[str, Any]:
    """Add the responses' schemas to an OpenAPI document. FastAPI derives only pydantic's."""
    answers = {route: kind for group in groups for route, kind in group.return_types.items()}
    (problem, *schemas), components = msgspec.json.schema_components(
        [Problem, *answers.values()], ref_template="#/components/schemas/{name}"
    )
    document["components"].setdefault("schemas", {}).update(components)
    for (path, method), schema in zip(answers, schemas, strict=True):
        responses = document["paths"][path][method]["responses"]
        responses["200"]["content"] = {"application/json": {"schema": schema}}
    for methods in document["paths"].values():
        for operation in methods.values():
            operation["responses"]["4XX"]["content"] = {"application/json": {"schema": problem}}
    return document
