"""Checking the arguments of the public functions against their annotations, in one place."""

import inspect
import os
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from difflib import get_close_matches
from functools import cache, wraps
from typing import TYPE_CHECKING, Any, get_type_hints

import msgspec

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
    annotation = inspect.signature(function).parameters[name].annotation
    wanted = re.sub(r"\b(?:[a-z_]+\.)+|^'|'$", "", inspect.formatannotation(annotation))
    readings = [value]
    if hasattr(value, "columns"):  # To iterate over a frame would give the names of its columns.
        readings = [] if "Iterable" in wanted and "DataFrame" not in wanted else readings
    elif isinstance(value, str):
        readings.append([value])
    elif isinstance(value, Collection) and not isinstance(value, Mapping):
        readings.append(list(value))
    for number, reading in enumerate(readings):
        for strict in (True, False):
            with suppress(ValidationError, TypeError):
                result = adapter.validate_python(reading, strict=strict)
                return value if strict and not number else result
    is_short = isinstance(value, str | int | float | None)
    shown = f"{value!r:.60}" if is_short else type(value).__name__
    raise MoodwatchError(f"{function.__name__}: `{name}` takes {wanted}, not {shown}")


def check_keywords(given: Iterable[str], known: Collection[str]) -> None:
    """Refuse the name of a setting that does not exist, and suggest the nearest that does."""
    for name in set(given).difference(known):
        near = "".join(f": '{other}'?" for other in get_close_matches(name, known, 1))
        raise MoodwatchError(f"there is no setting '{name}'{near}")


class KnownKeywords(msgspec.StructMeta):
    """The metaclass of a struct that answers an unknown keyword with a `MoodwatchError`."""

    def __call__(cls, *positional: Any, **named: Any) -> Any:
        """Make the struct."""
        check_keywords(named, cls.__struct_fields__)
        return super().__call__(*positional, **named)


def check_fields(settings: msgspec.Struct) -> None:
    """Refuse a struct that was made in Python with a value of the wrong type."""
    for name, kind in _field_types(type(settings)).items():
        value = getattr(settings, name)
        if isinstance(kind, type) and isinstance(value, kind):
            continue
        try:
            if isinstance(kind, type) and issubclass(kind, msgspec.Struct):
                raise TypeError(f"Expected `{kind.__name__}(...)`")
            msgspec.convert(msgspec.to_builtins(value, enc_hook=os.fspath), kind)
        except (TypeError, msgspec.ValidationError) as error:
            raise MoodwatchError(f"the setting `{name}` cannot be {value!r:.60}: {error}") from None


_field_types = cache(get_type_hints)


@cache
def _adapter(function: Callable[..., Any], name: str) -> "TypeAdapter[Any] | None":
    """None where the annotation is one that only type checkers can resolve, as for inputs."""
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
    except (NameError, TypeError, PydanticUserError):
        return None
