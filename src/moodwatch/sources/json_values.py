"""JSON values as the cells of a table."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

from moodwatch.sources.names import ranks_of

Object = dict[str, Any]
Path = tuple[str, ...]  # Keys, each inside the one before.

# Where a role holds an object, such as a user, these are the keys that name it.
_NAMING_KEYS = (
    *("screen_name", "username", "handle", "acct", "full_name", "name", "coordinates", "id"),
    *("$date", "$numberLong", "$oid"),
)
_DEEPEST, _WIDEST = 6, 100


def follow(value: Any, path: Path) -> Any:
    """What is at the end of some keys, or None."""
    for key in path:
        value = (value if isinstance(value, dict) else _as_object(value)).get(key)
    return value


def _as_object(value: Any) -> Object:
    """An object; or a list of its pieces, which share no key and have no time of their own."""
    if isinstance(value, list) and len(value) < 5 and all(type(item) is dict for item in value):
        whole = {key: inner for piece in value for key, inner in piece.items()}
        is_dated = any(ranks_of(key).keys() & {"time", "date"} for key in whole)
        return whole if len(whole) == sum(map(len, value)) and not is_dated else {}
    return value if isinstance(value, dict) else {}


def paths_in(key: str, values: Sequence[Any], depth: int = 0) -> list[Path]:
    """The key, and the path of every key in the objects among its values."""
    objects = [value for value in map(_as_object, values) if 0 < len(value) <= _WIDEST]
    if not objects:
        return [(key,)]
    keys = list(dict.fromkeys(inner for value in objects for inner in value))[:_WIDEST]
    return [(key,)] + [
        (key, *rest)
        for inner in keys * (depth < _DEEPEST)
        for rest in paths_in(inner, [value.get(inner) for value in objects], depth + 1)
    ]


def is_text(value: Any) -> bool:
    """Whether a value can be a post's text. Chat exports give styled text as a list of pieces."""
    if not isinstance(value, list):
        return not isinstance(value, dict)
    return all(isinstance(piece, str) or _is_styled(piece) for piece in value)


def as_text(value: Any, *, whole: bool = False) -> str | None:
    """A value as a cell. Of a list it is the first item, or with `whole`, all its pieces."""
    if type(value) is str or value is None:
        return value
    if isinstance(value, dict):
        keys = chain(_NAMING_KEYS, (key for key in value if key.lower().endswith("id")))
        return as_text(next((value[key] for key in keys if key in value), None))
    if not isinstance(value, list):
        return str(value)
    if is_text(value) and (whole or any(map(_is_styled, value))):
        return "".join(piece if isinstance(piece, str) else piece["text"] for piece in value)
    is_point = len(value) == 2 and all(isinstance(item, int | float) for item in value)
    return str(value) if is_point else as_text(value[0]) if value else None


def transposed(value: dict[str, Any]) -> list[dict[str, Any]]:
    """The rows of a table that is saved a column to a key, or below its header; or none."""
    header, rows = value.get("columns"), value.get("data")
    if isinstance(header, list) and isinstance(rows, list) and set(map(type, rows)) == {list}:
        return [dict(zip(map(str, header), row, strict=False)) for row in rows]
    columns = list(value.values())
    if len(columns) > 1 and all(isinstance(column, dict) for column in columns):
        if any(column.keys() != columns[0].keys() for column in columns):
            return []
        columns = [[column[label] for label in columns[0]] for column in columns]
    if not all(isinstance(column, list) and len(column) == len(columns[0]) for column in columns):
        return []
    if all(isinstance(item, dict) for column in columns for item in column[:1]):
        return []
    return [dict(zip(value, row, strict=True)) for row in zip(*columns, strict=True)]


def _is_styled(piece: Any) -> bool:
    return (
        isinstance(piece, dict)
        and isinstance(piece.get("text"), str)
        and "type" in piece
        and len(piece) <= 3
        and piece.keys().isdisjoint(["date", "time", "created_at", "timestamp"])
    )
