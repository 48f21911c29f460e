"""Failures as one line that a user can act on."""

from collections.abc import Mapping
from typing import Any

from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse

from moodwatch.errors import MoodwatchError
from moodwatch.services import metrics
from moodwatch.storage.store import ConflictError

# By the start of pydantic's error type. Its own messages speak of types and patterns.
_REMEDIES = {
    "missing": "is missing",
    "string_too_short": "is empty",
    "string_too_long": "is too long: use at most {max_length:,} characters",
    "too_short": "needs at least {min_length:,}",
    "too_long": "has too many entries: give at most {max_length:,}",
    "greater_than_equal": "cannot be below {ge}",
    "greater_than": "must be above {gt}",
    "less_than_equal": "cannot be above {le}",
    "less_than": "must be below {lt}",
    "literal_error": "must be {expected}",
    "date_": "is not a day in the calendar: write it as YYYY-MM-DD",
    "datetime_": "is not a time: write it as YYYY-MM-DDTHH:MM",
    "timezone_aware": "needs its offset from UTC, such as Z or +01:00",
    "int_": "must be a whole number",
    "float_": "must be a number",
    "json_invalid": "is not JSON",
}


def plain_words(fault: Mapping[str, Any]) -> str:
    """One of pydantic's errors, as a line that does not repeat the input."""
    name = [part for part in fault["loc"] if isinstance(part, str)][-1].replace("_", " ")
    remedies = (text for kind, text in _REMEDIES.items() if fault["type"].startswith(kind))
    return f"'{name}' {next(remedies, 'is not valid').format_map(fault.get('ctx', {}))}"


async def _refuse(request: Request, error: MoodwatchError) -> Response:
    """The fault is the request's, unless the store is down."""
    is_down = await run_in_threadpool(metrics.not_ready, request.app.state.site.workspace)
    return JSONResponse({"detail": str(error)}, 503 if is_down else 400)


async def _conflict(request: Request, error: ConflictError) -> Response:
    return JSONResponse({"detail": "something else changed the store meanwhile: try again"}, 409)


async def _invalid(request: Request, error: RequestValidationError) -> Response:
    return JSONResponse({"detail": plain_words(error.errors()[0])}, 422)


HANDLERS: dict[Any, Any] = {
    MoodwatchError: _refuse,
    ConflictError: _conflict,
    RequestValidationError: _invalid,
}
