"""Describing the tables inside records, for the API's schema."""

from typing import Any

import msgspec


def columns(**kinds: Any) -> msgspec.Meta:
    """Describes a table in `Annotated[pl.DataFrame, ...]`. It is sent as a list of rows."""
    properties = {name: msgspec.json.schema(kind) for name, kind in kinds.items()}
    row = {"type": "object", "properties": properties, "required": list(kinds)}
    return msgspec.Meta(extra_json_schema={"type": "array", "items": row})
