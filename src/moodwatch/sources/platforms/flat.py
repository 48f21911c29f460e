"""A format made to measure for objects whose keys are like a table's header."""

from collections.abc import Callable, Collection, Sequence
from functools import lru_cache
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
    names = "".join(keys)
    if len(wanted) < 2 or not names.isprintable() or '"' in names or "\\" in names:
        return None
    kind, values = _shape(tuple(keys), tuple(wanted), tuple(plain))
    return Format(kind, lambda decoded: Record(plan, values(decoded)))


@lru_cache(maxsize=1024)
def _shape(
    keys: tuple[str, ...], wanted: tuple[str, ...], plain: tuple[str, ...]
) -> tuple[type[Any], Callable[[Any], tuple[Any, ...]]]:
    fields = {key: f"field{place}" for place, key in enumerate(keys)}
    kinds: dict[str, Any] = dict.fromkeys(wanted, Any) | dict.fromkeys(plain, str | int | None)
    kind = defstruct(
        "Flat",
        [(name, kinds.get(key, Raw)) for key, name in fields.items()],
        bases=(Shape,),
        rename={name: key for key, name in fields.items()},
        forbid_unknown_fields=True,
    )
    return kind, attrgetter(*(fields[key] for key in wanted))
