"""Finding the posts in JSON, at any depth: in a platform's format, or with keys like a header."""

from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from itertools import islice
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import asdict

from moodwatch.sources.blocks import TOO_LONG
from moodwatch.sources.columns import Roles
from moodwatch.sources.documents import OPENED
from moodwatch.sources.json_values import Object, Path, as_text, follow, is_text, transposed
from moodwatch.sources.plans import MOST_CACHED, PEERS, Peers, Planner, is_context, resolve
from moodwatch.sources.platforms import FORMATS
from moodwatch.sources.platforms.post import NOTICE, Format, Post, Record

_KEYED_BY_ID = 30  # An object with this many objects in it, and nothing else, is a list of them.
_PATH_KEYS = 8  # Deeper replies to replies are all read alike.

Row = Post | Record | dict[str, Any]


class Complaint(NamedTuple):
    """Why the items of a list are not posts."""

    items: int = 0
    path: Path = ()
    problem: str = ""


class PostFinder:
    """Turns JSON values into rows."""

    def __init__(self, roles: Roles) -> None:
        self._roles, self._planner = roles, Planner(roles)
        wants_posts = "text" in roles.synonyms and "text" not in roles.named
        formats = FORMATS if wants_posts and roles.is_complete({"text", "time"}) else ()
        self._formats_for = lru_cache(MOST_CACHED)(
            lambda keys: [format for format in formats if format.may_fit(keys)]
        )
        self._misfit: str | None = None  # Why the line is not in the format that it seems to be.
        self.likely: Format | None = None  # The format of the last line, if it has one.
        self.has_posts = False
        self.complaint = Complaint()  # About the longest list so far that held none.

    def rows_of_line(self, value: Any, peers: Peers) -> list[Row]:
        """At least one row for a whole line. `peers` gives the objects of the lines around it."""
        self.likely = self._misfit = None
        if isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
            items: Peers = value[:PEERS].copy
            return self._in_list(value, (), items) or [self._stray(value[0], (), items)]
        if not isinstance(value, dict):
            return [Post(problem="not a JSON object")]
        if value == {OPENED: None}:
            return [Post(problem=TOO_LONG)]
        table = transposed(value)
        if table and self._roles.is_complete(self._roles.recognised(list(table[0]))):
            return self.rows_of_line(table, peers)

        def with_own() -> list[Object]:
            return peers() if value in peers() else [value, *peers()]

        rows = self._in_object(value, (), with_own, is_line=True)
        return rows or [self._stray(value, (), with_own)]

    def _in_object(
        self, value: Object, path: Path, peers: Peers, *, is_line: bool = False
    ) -> list[Row]:
        formats = self._formats_for(tuple(value))
        for format in formats:
            if posts := self._as_platform(format, value, path):
                self.likely = format if is_line and not self._roles.stated else None
                self.has_posts = True
                return posts
        if len(value) > _KEYED_BY_ID and all(isinstance(inner, dict) for inner in value.values()):
            items = list(value.values())
            return self._in_list(items, path, lambda: items[:PEERS])
        plan = self._planner.plan(value, path, peers)
        text_path = plan.text_path
        text = follow(value, text_path) if text_path else None
        is_post = plan.is_complete and is_text(text) and (text is not None or len(text_path) < 2)
        if is_post and len(text_path) < 2 and text_path != ("title",):
            replies = self._inside(value, plan.replies, path, peers)
            self.likely = plan.flat if is_line and not formats else None
            self.has_posts = True
            return [plan.record(value), *replies]
        # A text that is nested may be one of several posts; a title, a video's above its comments.
        inner = self._inside(value, list(value), path, peers)
        is_same = (
            len(inner) == 1
            and isinstance(row := inner[0], Record)
            and row.plan.text_of(row) is text
        )
        if is_post and (is_same or not inner):  # Seen from here, the post has more fields.
            self.has_posts = True
            return [plan.record(value)]
        return inner

    def _inside(self, value: Object, keys: Sequence[str], path: Path, peers: Peers) -> list[Row]:
        found: dict[str, list[Row]] = {}
        for key in keys:
            if (inner := value[key]) and isinstance(inner, dict | list) and self._may_enter(key):
                below, like = (*path[-_PATH_KEYS:], key), partial(_objects_under, key, peers)
                if isinstance(inner, dict):
                    found[key] = self._in_object(inner, below, like)
                else:
                    found[key] = self._in_list(inner, below, like)
        # A comment comes with the post that it is on, and a list of them with its video's title.
        parts = list(filter(None, [found["comment"]] if found.get("comment") else found.values()))
        return [row for rows in parts if len(parts) == 1 or not _is_title(rows) for row in rows]

    def _in_list(self, items: list[Any], path: Path, peers: Peers) -> list[Row]:
        """Once any item holds a post, every item is accounted for."""
        objects = list(_objects_in(items))
        found = [self._in_object(item, path, peers) if item else [] for item in objects]
        if any(found):
            self._misfit = None
            return [
                row
                for item, rows in zip(objects, found, strict=True)
                for row in rows or [self._stray(item, path, peers) if item else NOTICE]
            ]
        if len(objects) > self.complaint.items:
            self.complaint = Complaint(len(objects), path, self._problem(objects[0], path, peers))
        return []

    def _stray(self, value: Object, path: Path, peers: Peers) -> Post:
        """The row of an object that holds no post: an empty page, a photo, or a bad row."""
        plan = self._planner.plan(value, path, peers)
        has_list = any(isinstance(inner, list) for inner in value.values())
        is_page = has_list and not (
            plan.text_path or plan.is_dated or (plan.has_prose and not path)
        )
        is_blank = plan.is_complete and follow(value, plan.text_path) is None
        if not self._misfit and (is_page or is_blank or plan.is_textless_post):
            return NOTICE
        return Post(problem=self._problem(value, path, peers))

    def _problem(self, value: Object, path: Path, peers: Peers) -> str:
        plan = self._planner.plan(value, path, peers)
        return self._misfit or plan.choice.problem or "the text is not a JSON string"

    def _may_enter(self, key: str) -> bool:
        named = self._roles.named.values()
        return not is_context(key) or any(key in name.split(".") for name in named)

    def _as_platform(self, format: Format, value: Object, path: Path) -> list[Row]:
        try:
            found = format.read(format.decode_leniently(msgspec.json.encode(value)))
        except msgspec.DecodeError as error:
            self._misfit = f"a field is not as its platform documents: {error}"
            return []
        posts = found if isinstance(found, list) else [found] if found else []
        if not self._roles.stated:
            return [*posts]
        paths = {role: resolve(name, value, path) for role, name in self._roles.stated.items()}
        own = {role: keys and as_text(follow(value, keys)) for role, keys in paths.items()}
        return [asdict(post) | own | {"exact": True} for post in posts]


def _is_title(rows: list[Row]) -> bool:
    return len(rows) == 1 and type(row := rows[0]) is Record and row.plan.text_path == ("title",)


def _objects_in(items: list[Any]) -> Iterator[Object]:
    for item in items:
        if isinstance(item, dict):
            yield item
        elif isinstance(item, list):
            yield from _objects_in(item)


def _objects_under(key: str, peers: Peers) -> list[Object]:
    return list(islice(_objects_in([peer.get(key) for peer in peers()]), PEERS))
