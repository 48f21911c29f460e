"""What every platform's format is turned into."""

from collections.abc import Callable, Collection, Sequence
from typing import Any, TypeVar

import msgspec

from moodwatch.sources.rows import NOT_A_POST

Kind = TypeVar("Kind")


class Shape(msgspec.Struct, gc=False):
    """The few fields that are read of an object. The parser skips the rest, which makes it fast."""


class Post(Shape):
    """One row. The fields are the columns of `Rows`."""

    id: str | None = None
    time: str | None = None
    text: str | None = None
    author: str | None = None
    lang: str | None = None
    reply_to: str | None = None
    repost_of: str | None = None
    repost: str | None = None
    uri: str | None = None
    region: str | None = None
    coordinates: str | None = None
    place: str | None = None
    country_code: str | None = None
    profile: str | None = None
    likes: int | str | None = None
    reposts: int | str | None = None
    deleted_post: str | None = None
    deleted_author: str | None = None
    problem: str | None = None


class Record(Shape):
    """One row of an object in no platform's format: a value for each role of its plan."""

    plan: Any
    values: tuple[Any, ...]


NOTICE = Post(problem=NOT_A_POST)
Count = int | str | None  # Personal archives write their numbers as text.
# The rows of an object, or None if it is not in the format after all.
Found = Post | Record | list[Post] | None


class Format:
    """A shape of object, and how its rows are found.

    It is tried on objects that have all the keys of one of its `signs`.
    """

    def __init__(self, kind: type[Kind], read: Callable[[Kind], Found], *signs: str) -> None:
        self.decode: Callable[[bytes], Any] = msgspec.json.Decoder(kind).decode
        # Slower, and also takes numbers that have been saved as text or as floats.
        self.decode_leniently = msgspec.json.Decoder(kind, strict=False).decode
        self.read: Callable[[Any], Found] = read
        self._signs = [frozenset(sign.split()) for sign in signs]

    def may_fit(self, keys: Collection[str]) -> bool:
        return any(sign.issubset(keys) for sign in self._signs)


def deletion(post: str | int) -> Post:
    """The notice that a post was deleted."""
    return Post(deleted_post=str(post), problem=NOT_A_POST)


def reposted(author: str | None, text: str | None) -> str | None:
    """A repost's text, whole, as Twitter would begin it."""
    return f"RT @{author}: {text}" if author and text else text


def point(longitude_latitude: Sequence[float | str]) -> str:
    """Coordinates as a row holds them."""
    return ",".join(map(str, longitude_latitude))
