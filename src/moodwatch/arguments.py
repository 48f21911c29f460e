"""Checking the arguments of the public functions against their annotations, in one place."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from functools import cache, wraps
from typing import TYPE_CHECKING, Any

from moodwatch.errors import MoodwatchError

if TYPE_CHECKING:
    from pydantic import TypeAdapter


def checked(function: Callable[..., Any]) -> Callable[..., Any]:
    """A function that answers a wrong argument with a `MoodwatchError` that names it.

    What can only mean one thing is converted: "2024-03-01" to a date, and one name to a list.
    """
    signature = inspect.signature(function)

    @wraps(function)
    def call(*positional: Any, **named: Any) -> Any:
        try:
            given = signature.bind(*positional, **named)
        except TypeError as error:
            takes = ", ".join(signature.parameters)
            raise MoodwatchError(f"{function.__name__}: {error} (it takes {takes})") from None
        for name, value in given.arguments.items():
            given.arguments[name] = _converted(function, name, value)
        return function(*given.args, **given.kwargs)

    return call


def _converted(function: Callable[..., Any], name: str, value: Any) -> Any:
    from pydantic import ValidationError

    if (adapter := _adapter(function, name)) is None:
        return value
    readings = [value]
    if isinstance(value, str):
        readings.append([value])
    elif (
        isinstance(value, Iterable) and not isinstance(value, Mapping) and iter(value) is not value
    ):
        readings.append(list(value))
    for number, reading in enumerate(readings):
        for strict in (True, False):
            try:
                result = adapter.validate_python(reading, strict=strict)
            except (ValidationError, TypeError):
                continue
            return value if strict and not number else result
    parameter = inspect.signature(function).parameters[name]
    wanted = inspect.formatannotation(parameter.annotation).replace("'", '"').strip('"')
    shown = (
        repr(value)[:60]
        if isinstance(value, str | int | float | None)
        else f"a {type(value).__name__}"
    )
    raise MoodwatchError(f"{function.__name__}: `{name}` takes {wanted}, not {shown}")


@cache
def _adapter(function: Callable[..., Any], name: str) -> "TypeAdapter[Any] | None":
    """None where the annotation names something that only type checkers import."""
    import os
    from typing import get_type_hints

    import pandas as pd
    from pydantic import ConfigDict, PydanticUserError, TypeAdapter

    original = inspect.unwrap(function)
    parameter = inspect.signature(function).parameters[name]
    if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
        return None
    holder = type("holder", (), {"__annotations__": {name: parameter.annotation}})
    known = {"pd": pd, "os": os, "Iterable": Iterable, **original.__globals__}
    try:
        hint = get_type_hints(holder, known)[name]
        return TypeAdapter(hint, config=ConfigDict(arbitrary_types_allowed=True))
    except (NameError, PydanticUserError):
        return None
