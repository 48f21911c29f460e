"""Finding the posts in JSON, at any depth: in a platform's format, or with keys like a header."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import islice
from typing import Any

import msgspec
from msgspec.structs import asdict

from moodwatch.sources.blocks import TOO_LONG
from moodwatch.sources.choice import Choice
from moodwatch.sources.columns import Roles
from moodwatch.sources.documents import OPENED
from moodwatch.sources.evidence import Column
from moodwatch.sources.json_values import Path, as_text, follow, is_text, paths_in, transposed
from moodwatch.sources.names import ranks_of, words_of
from moodwatch.sources.platforms import FORMATS
from moodwatch.sources.platforms.flat import flat_format
from moodwatch.sources.platforms.post import NOTICE, Format, Post, Record

PEERS = 200  # How many objects are looked at to choose the keys of those like them.
# Under these keys are posts that came only as another's context, and things that are not posts.
_CONTEXT = re.compile(
    r"includes|quote|retweeted|referenced|reblog|parent|root|reply$|reason|embed|entities|pinned"
)
_REPLIES = re.compile(r"replies|comments|children|answers")
_KEYED_BY_ID = 30  # An object with this many objects in it, and nothing else, is a list of them.
_MOST_CACHED = 4096

Object = dict[str, Any]
Peers = Callable[[], list[Object]]
Row = Post | Record | dict[str, Any]


@dataclass(eq=False)
class Plan:
    """How objects with certain keys are read."""

    paths: dict[str, Path]  # For each role.
    choice: Choice
    is_complete: bool
    is_title: bool  # Whether its only text is a title, as of a video above its comments.
    is_textless_post: bool  # Whether it lacks only a text, which those beside it have.
    replies: list[str]  # The keys that may hold more posts.
    flat: Format | None = None  # A quicker way to the same result.

    def record(self, value: Object) -> Record:
        return Record(self, tuple(value[path[0]] for path in self.paths.values()))

    def text(self, record: Record) -> Any:
        """The value that is a record's text."""
        values = dict(zip(self.paths, record.values, strict=True))
        return follow(values.get("text"), self.paths.get("text", ())[1:])


class PostFinder:
    """Turns JSON values into rows. It learns each shape of object once."""

    def __init__(self, roles: Roles) -> None:
        self._roles = roles
        wants_posts = "text" in roles.synonyms and "text" not in roles.named
        self._formats = FORMATS if wants_posts and roles.is_complete({"text", "time"}) else ()
        self._formats_for = lru_cache(_MOST_CACHED)(self._fitting_formats)
        self._plans: dict[tuple[Path, tuple[str, ...]], Plan] = {}
        self._columns: dict[Path, dict[Path, Column]] = {}
        self._misfit: str | None = None
        self.likely: Format | None = None  # The format of the last line, if it has one.
        self.has_posts = False
        # Why the items of the longest list are not posts, with that list's length and path.
        self.complaint: tuple[int, Path, str] | None = None

    def rows_of_line(self, value: Any, peers: Peers) -> list[Row]:
        """At least one row for a whole line. `peers` gives the objects of the lines around it."""
        self.likely = self._misfit = None
        if isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
            return self._in_list(value, (), lambda: value[:PEERS]) or [
                self._stray(value[0], (), lambda: value[:PEERS])
            ]
        if not isinstance(value, dict):
            return [Post(problem="not a JSON object")]
        if value == {OPENED: None}:
            return [Post(problem=TOO_LONG)]
        if (items := transposed(value)) and self._roles.is_complete(
            self._roles.recognised(list(value))
        ):
            return self.rows_of_line(items, peers)

        def with_own() -> list[Object]:
            return peers() if value in peers() else [value, *peers()]

        return self._in_object(value, (), with_own, is_line=True) or [
            self._stray(value, (), with_own)
        ]

    def _in_object(
        self, value: Object, path: Path, peers: Peers, is_line: bool = False
    ) -> list[Row]:
        keys = tuple(value)
        for format in self._formats_for(keys):
            if posts := self._as_platform(format, value, path):
                self.likely = format if is_line and not self._roles.stated else None
                self.has_posts = True
                return posts
        if len(keys) > _KEYED_BY_ID and all(isinstance(inner, dict) for inner in value.values()):
            items = list(value.values())
            return self._in_list(items, path, lambda: items[:PEERS])
        plan = self._plans.get((path, keys)) or self._make_plan(value, path, peers)
        text_path = plan.paths.get("text", ())
        text = follow(value, text_path) if text_path else None
        is_post = plan.is_complete and is_text(text) and (text is not None or len(text_path) < 2)
        if is_post and len(text_path) < 2 and not plan.is_title:
            inner = self._inside(value, plan.replies, path, peers) if plan.replies else []
            self.likely = plan.flat if is_line else None
        else:
            inner = self._inside(value, keys, path, peers)
            # Seen from here, the same post has more fields.
            is_same = (
                len(inner) == 1
                and isinstance(inner[0], Record)
                and inner[0].plan.text(inner[0]) is text
            )
            if not is_post or (inner and not is_same):
                return inner
            inner = []
        self.has_posts = True
        return [plan.record(value), *inner]

    def _inside(self, value: Object, keys: Sequence[str], path: Path, peers: Peers) -> list[Row]:
        rows: list[Row] = []
        for key in keys:
            if (inner := value[key]) and isinstance(inner, dict | list) and self._may_enter(key):
                below, like = (*path[-8:], key), partial(_objects_under, key, peers)
                if isinstance(inner, dict):
                    rows += self._in_object(inner, below, like)
                else:
                    rows += self._in_list(inner, below, like)
        return rows

    def _in_list(self, items: list[Any], path: Path, peers: Peers) -> list[Row]:
        """Once any item holds a post, every item is accounted for."""
        objects = list(_objects_in(items))
        found = [item and self._in_object(item, path, peers) for item in objects]
        if not any(found):
            if objects and len(objects) > (self.complaint or [0])[0]:
                plan = self._plan(objects[0], path, peers)
                self.complaint = (
                    len(objects),
                    path,
                    self._misfit or plan.choice.problem or "no text",
                )
            return []
        return [
            row
            for item, rows in zip(objects, found, strict=True)
            for row in rows or [self._stray(item, path, peers) if item else NOTICE]
        ]

    def _stray(self, value: Object, path: Path, peers: Peers) -> Post:
        """The row of an object that holds no post."""
        plan = self._plan(value, path, peers)
        is_wrapper = (
            "text" not in plan.paths
            and plan.paths.keys().isdisjoint(["time", "date"])
            and any(
                isinstance(inner, list) and all(isinstance(item, dict) for item in inner[:1])
                for inner in value.values()
            )
        )
        is_blank = plan.is_complete and follow(value, plan.paths.get("text", ())) is None
        if not self._misfit and (plan.is_textless_post or is_wrapper or is_blank):
            return NOTICE
        if not self._misfit and self.complaint and not (plan.paths or path or self.has_posts):
            return Post(problem=self.complaint[2])
        return Post(problem=self._misfit or plan.choice.problem or "the text is not a JSON string")

    def _may_enter(self, key: str) -> bool:
        return not _is_context(key) or any(
            key in name.split(".") for name in self._roles.named.values()
        )

    def _fitting_formats(self, keys: tuple[str, ...]) -> list[Format]:
        return [format for format in self._formats if format.may_fit(keys)]

    def _as_platform(self, format: Format, value: Object, path: Path) -> list[Row]:
        try:
            found = format.read(format.decode_leniently(msgspec.json.encode(value)))
        except msgspec.DecodeError as error:
            self._misfit = f"a field is not as its platform documents: {error}"
            return []
        posts = [found] if isinstance(found, Post) else found if isinstance(found, list) else []
        if not self._roles.stated:
            return [*posts]
        own = {
            role: as_text(
                next((follow(value, way) for way in _ways(name, path) if way[0] in value), None)
            )
            for role, name in self._roles.stated.items()
        }
        return [asdict(post) | own | {"exact": True} for post in posts]

    def _plan(self, value: Object, path: Path, peers: Peers) -> Plan:
        return self._plans.get((path, tuple(value))) or self._make_plan(value, path, peers)

    def _make_plan(self, value: Object, path: Path, peers: Peers) -> Plan:
        """An object may lack a column that the user named, unless its role is required."""
        if len(self._plans) > _MOST_CACHED or len(self._columns) > 4 * _MOST_CACHED:
            self._plans, self._columns = {}, {}
        columns = self._columns_of(value, path, lru_cache(lambda: peers() or [value]))
        choice = self._roles.choose(list(columns.values()), optional=True)
        listed = list(columns)
        paths = {role: listed[place] for role, place in choice.places.items()}
        is_complete = self._roles.is_complete(paths)
        is_textless_post = (
            "text" not in paths
            and not paths.keys().isdisjoint(["time", "date"])
            and any(
                "text" in self._roles.recognised(list(peer))
                for peer in peers()
                if peer.keys() != value.keys()
            )
        )
        replies = [key for key in value if _REPLIES.search(key.lower())]
        has_flat = is_complete and not path and not self._formats_for(tuple(value))
        plan = Plan(
            paths,
            choice,
            is_complete,
            paths.get("text", [""])[-1] == "title",
            is_textless_post,
            replies,
        )
        if has_flat:
            wanted, plain = [way[0] for way in paths.values()], [*replies, *paths.get("text", [])]
            plan.flat = flat_format(plan, tuple(value), wanted, plain)
        self._plans[path, tuple(value)] = plan
        return plan

    def _columns_of(self, value: Object, path: Path, peers: Peers) -> dict[Path, Column]:
        """A column for each key, and each key inside one. Those that the user named come first."""
        columns = {}
        for name in filter(None, self._roles.stated.values()):
            for way in [way for way in _ways(name, path) if way[0] in value][:1]:
                columns[way] = Column(name, partial(_cells, way, peers))
        for key in islice(value, 1000):
            if (known := self._columns.get((*path, "", key))) is None:
                inner = [peer.get(key) for peer in peers()] if _may_nest(value[key]) else []
                ways = (
                    paths_in(key, [value[key], *inner])
                    if not _is_context(key) or ranks_of(key) or key.startswith("retweeted")
                    else []
                )
                known = {way: Column(".".join(way), partial(_cells, way, peers)) for way in ways}
                self._columns[(*path, "", key)] = known
            for way, column in known.items():
                columns.setdefault(way, column)
        return columns


@lru_cache(_MOST_CACHED)
def _is_context(key: str) -> bool:
    return bool(_CONTEXT.search(words_of(key)))


def _may_nest(value: Any) -> bool:
    return value is None or isinstance(value, dict)


def _ways(name: str, path: Path) -> list[Path]:
    """What a dotted name may mean at `path`. It may begin with the keys that lead there."""
    parts = tuple(name.split("."))
    return [(name,), parts] + [
        parts[start:]
        for start in range(1, len(parts))
        if OPENED in path or path[-start:] == parts[:start]
    ]


def _cells(way: Path, peers: Peers) -> list[str | None]:
    return [as_text(follow(peer, way)) for peer in peers()]


def _objects_in(items: list[Any]) -> Iterator[Object]:
    for item in items:
        if isinstance(item, dict):
            yield item
        elif isinstance(item, list):
            yield from _objects_in(item)


def _objects_under(key: str, peers: Peers) -> list[Object]:
    return list(islice(_objects_in([peer.get(key) for peer in peers()]), PEERS))
