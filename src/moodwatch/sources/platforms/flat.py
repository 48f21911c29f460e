"""A format made to measure for objects whose keys are like a table's header."""

from collections.abc import Mapping, Sequence
from operator import attrgetter
from typing import Any

from msgspec import Raw, defstruct

from moodwatch.sources.platforms.post import Format, Post, Shape

_MAY_BE_NUMBERS = ("id", "time", "likes", "reposts")


def flat_format(keys: Sequence[str], roles: Mapping[str, str]) -> Format | None:
    """For objects with just these keys, given the key of each role. None if it cannot be made."""
    is_plain = all(key.isprintable() and '"' not in key and "\\" not in key for key in keys)
    is_one_each = len(set(roles.values())) == len(roles)
    if not (is_plain and is_one_each and roles.keys() <= set(Post.__struct_fields__)):
        return None
    others = {f"other{place}": key for place, key in enumerate(keys) if key not in roles.values()}
    fields: list[tuple[str, Any]] = [
        *((role, str | int | None if role in _MAY_BE_NUMBERS else str | None) for role in roles),
        *((name, Raw) for name in others),
    ]
    kind = defstruct(
        "Flat",
        fields,
        bases=(Shape,),
        namespace={"absent": None},
        rename={**roles, **others},
        forbid_unknown_fields=True,
    )
    cells = attrgetter(*(name if name in roles else "absent" for name in Post.__struct_fields__))

    def read(record: Any) -> Post:
        id, time, *rest = cells(record)
        return Post(None if id is None else str(id), None if time is None else str(time), *rest)

    return Format(kind, read)
