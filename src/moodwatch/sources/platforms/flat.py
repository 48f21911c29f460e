"""A format made to measure for objects whose keys are like a table's header."""

from collections.abc import Collection, Sequence
from operator import attrgetter
from typing import Any

from msgspec import Raw, defstruct

from moodwatch.sources.platforms.post import Format, Record, Shape


def flat_format(
    plan: object, keys: Sequence[str], wanted: Sequence[str], plain: Collection[str]
) -> Format | None:
    """For objects with just these keys, whose `plain` ones hold no list or object.

    It gives a `Record` of the `wanted` keys' values. None if it cannot be made.
    """
    if len(wanted) < 2 or not all(key.isprintable() and not {*key} & {'"', "\\"} for key in keys):
        return None
    fields = {key: f"field{place}" for place, key in enumerate(keys)}
    kinds = dict.fromkeys(wanted, Any) | dict.fromkeys(plain, str | int | None)
    kind = defstruct(
        "Flat",
        [(name, kinds.get(key, Raw)) for key, name in fields.items()],
        bases=(Shape,),
        rename={name: key for key, name in fields.items()},
        forbid_unknown_fields=True,
    )
    values = attrgetter(*map(fields.get, wanted))  # type: ignore[arg-type]
    return Format(kind, lambda decoded: Record(plan, values(decoded)))
