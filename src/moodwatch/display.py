"""Results as readable tables, in a notebook and at the prompt."""

from collections.abc import Iterator, Mapping
from html import escape
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

_ROWS, _COLUMNS, _ITEMS, _CELL = 14, 10, 12, 70


class Displayed:
    """A dataclass or struct that shows its figures as one table, and then each of its tables.

    Where it has properties that give pandas frames, those stand for its polars fields.
    """

    __slots__ = ()

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls.__repr__ = Displayed.__repr__  # type: ignore[method-assign]  # Or dataclass's wins.

    def __repr__(self) -> str:
        facts = _facts(self)
        width = max(map(len, facts), default=0) + 2
        lines = [
            name.ljust(width) + fact.replace("\n", "\n" + " " * width)
            for name, fact in facts.items()
        ]
        tables = [
            f"{title}\n{table.to_string(max_colwidth=_CELL, **_LAYOUT) if len(table) else 'none'}"
            for title, table in _tables(self)
        ]
        return "\n\n".join(["\n".join([type(self).__name__, *lines]), *tables])

    def _repr_html_(self) -> str:
        rows = "".join(
            f'<tr><th>{escape(name)}</th><td style="text-align: left; white-space: pre-line">'
            f"{escape(fact)}</td></tr>"
            for name, fact in _facts(self).items()
        )
        tables = "".join(
            f"<p><b>{escape(title)}</b></p>{table.to_html(**_LAYOUT) if len(table) else 'none'}"
            for title, table in _tables(self)
        )
        return f"<p><b>{type(self).__name__}</b></p><table>{rows}</table>{tables}"


def _facts(result: object) -> dict[str, str]:
    plain = ((name, value) for name, value in _flattened(result) if not hasattr(value, "columns"))
    return {name: shown for name, value in plain if (shown := _shown(value))}


def _tables(result: object) -> Iterator[tuple[str, "pd.DataFrame"]]:
    offered = {
        name: getattr(result, name)
        for name, member in vars(type(result)).items()
        if isinstance(member, property) and "pd.DataFrame" in str(member.fget.__annotations__)
    }
    held = {name: value for name, value in _flattened(result) if hasattr(value, "columns")}
    for name, table in (offered or held).items():
        rows, columns = table.shape
        size = f" ({rows:,} rows, {columns} columns)" * (
            rows > _ROWS or (rows and columns > _COLUMNS)
        )
        frame = table.to_pandas() if hasattr(table, "to_pandas") else table
        yield name + size, frame.iloc[:, :_COLUMNS]


def _flattened(value: object, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """The fields of a record, and those of the records and mappings in it, by dotted name."""
    names = getattr(value, "__struct_fields__", None) or getattr(value, "_fields", None)
    names = names or getattr(value, "__dataclass_fields__", None)
    if hasattr(value, "columns") or not (names or isinstance(value, Mapping)):
        yield prefix.removesuffix("."), value
        return
    parts = (
        value
        if isinstance(value, Mapping)
        else {name: getattr(value, name) for name in names or ()}
    )
    for name, part in parts.items():
        if not str(name).startswith("_"):
            yield from _flattened(part, f"{prefix}{name}.")


def _shown(value: object) -> str:
    if isinstance(value, list | tuple):
        return ", ".join([*map(_shown, value[:_ITEMS]), *["..."] * (len(value) > _ITEMS)])
    if isinstance(value, float):
        return f"{value:,.1f}" if abs(value) >= 10 else f"{value:.2f}"
    return "" if value is None else f"{value:,}" if type(value) is int else str(value)


_LAYOUT: dict[str, Any] = {"index": False, "max_rows": _ROWS, "na_rep": "", "float_format": _shown}
