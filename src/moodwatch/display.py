"""Results as readable tables, in a notebook and at the prompt."""

from collections.abc import Iterator, Mapping
from html import escape
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

_ROWS, _COLUMNS, _ITEMS = 12, 10, 12


class Displayed:
    """A dataclass or struct that shows its figures as one table, and then each of its tables.

    Where it has properties that give pandas frames, those stand for its polars fields.
    """

    __slots__ = ()

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls.__repr__ = Displayed.__repr__  # type: ignore[method-assign]  # Or dataclass's wins.

    def __repr__(self) -> str:
        return "\n\n".join(
            f"{title}\n{table.to_string(**layout) if len(table) else 'none'}"
            for title, table, layout in _sections(self)
        )

    def _repr_html_(self) -> str:
        return "".join(
            f"<p><b>{escape(title)}</b></p>{table.to_html(**layout) if len(table) else 'none'}"
            for title, table, layout in _sections(self)
        )


def _sections(result: object) -> Iterator[tuple[str, "pd.DataFrame", dict[str, Any]]]:
    import pandas as pd

    values = dict(_flattened(result))
    tables = {name: value for name, value in values.items() if hasattr(value, "columns")}
    facts = {name: _shown(value) for name, value in values.items() if name not in tables}
    members = vars(type(result)).items()
    offered = {
        name: getattr(result, name)
        for name, member in members
        if isinstance(member, property) and "pd.DataFrame" in str(member.fget.__annotations__)
    }
    yield type(result).__name__, pd.Series(facts, dtype=object).to_frame(), {"header": False}
    for name, table in (offered or tables).items():
        frame = table if isinstance(table, pd.DataFrame) else table.to_pandas()
        size = f" ({len(frame):,} rows, {frame.shape[1]} columns)"
        is_cut = len(frame) > _ROWS or frame.shape[1] > _COLUMNS
        layout = {"index": False, "max_rows": _ROWS, "na_rep": "", "float_format": _shown}
        yield name + size * is_cut, frame.iloc[:, :_COLUMNS], layout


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
        return f"{value:,.1f}" if abs(value) >= 10 else f"{value:.3g}"
    return "" if value is None else f"{value:,}" if type(value) is int else str(value)
