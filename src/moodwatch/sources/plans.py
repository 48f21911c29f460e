"""How JSON objects in no platform's format are read: each set of keys is a table's header."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from itertools import islice
from typing import Any

from moodwatch.sources.choice import Choice
from moodwatch.sources.columns import Roles
from moodwatch.sources.documents import OPENED
from moodwatch.sources.evidence import Column
from moodwatch.sources.json_values import Object, Path, as_text, follow, paths_in
from moodwatch.sources.names import ranks_of, words_of
from moodwatch.sources.platforms.flat import flat_format
from moodwatch.sources.platforms.post import Format, Record

PEERS = 200  # How many objects are looked at to choose the keys of those like them.
MOST_CACHED = 4096
_MOST_KEYS = 1000
_OBJECT_ROLES = {"author", "repost", "repost_of", "reply_to", "coordinates", "place", "profile"}
_OBJECT_ROLES |= {"region", "country", "lang"}
# Under these keys are posts that came only as another's context, and things that are not posts.
_CONTEXT = re.compile(
    r"includes|quote|retweeted|referenced|reblog|parent|root|reply$|reason|embed|entities|pinned"
)
_REPLIES = re.compile(r"replies|comments|children|answers", re.IGNORECASE)

Peers = Callable[[], list[Object]]


@dataclass(eq=False)
class Plan:
    """How objects with certain keys are read."""

    paths: dict[str, Path]  # For each role.
    choice: Choice
    is_complete: bool  # Whether it has every role that a post needs.
    replies: list[str]  # The keys that may hold more posts.
    has_prose: bool = False  # Whether an incomplete one has anything that could be a text.
    is_textless_post: bool = False  # Whether it lacks only a text, which its peers have.
    flat: Format | None = None  # A quicker way to the same result, for a whole line.

    @property
    def text_path(self) -> Path:
        return self.paths.get("text", ())

    @property
    def is_dated(self) -> bool:
        return "time" in self.paths or "date" in self.paths

    def record(self, value: Object) -> Record:
        """The row of an object with these keys."""
        return Record(self, tuple(value[path[0]] for path in self.paths.values()))

    def text_of(self, record: Record) -> Any:
        """The value that is a record's text."""
        values = dict(zip(self.paths, record.values, strict=True))
        return follow(values.get("text"), self.text_path[1:])


class Planner:
    """Makes the plan for each set of keys once. A key's sample is kept for all of them."""

    def __init__(self, roles: Roles) -> None:
        self._roles = roles
        self._plans: dict[tuple[Path, tuple[str, ...]], Plan] = {}
        self._columns: dict[tuple[Path, str], dict[Path, Column]] = {}

    def plan(self, value: Object, path: Path, peers: Peers) -> Plan:
        """For an object that is reached by the keys of `path`, as its `peers` are."""
        shape = path, tuple(value)
        if shape not in self._plans:
            if len(self._plans) > MOST_CACHED or len(self._columns) > 4 * MOST_CACHED:
                self._plans, self._columns = {}, {}
            self._plans[shape] = self._make(value, path, cache(lambda: peers() or [value]))
        return self._plans[shape]

    def _make(self, value: Object, path: Path, peers: Peers) -> Plan:
        columns = self._columns_of(value, path, peers)
        choice, listed = self._roles.choose(list(columns.values()), optional=True), list(columns)
        paths = {role: listed[place] for role, place in choice.places.items()}
        replies = list(filter(_REPLIES.search, value))
        plan = Plan(paths, choice, self._roles.is_complete(paths), replies)
        if not plan.is_complete:
            plan.has_prose = any(column.is_prose for column in columns.values())
            others = (list(peer) for peer in peers() if peer.keys() != value.keys())
            if plan.is_dated and not plan.text_path:
                plan.is_textless_post = any(
                    "text" in self._roles.recognised(keys) for keys in others
                )
        elif not path:
            wanted = [own[0] for own in paths.values()]
            plan.flat = flat_format(plan, tuple(value), wanted, [*replies, *plan.text_path[:1]])
        return plan

    def _columns_of(self, value: Object, path: Path, peers: Peers) -> dict[Path, Column]:
        """A column for each key, and each key inside one. Those that the user named come first."""
        columns = {}
        for name in filter(None, self._roles.stated.values()):
            if named := resolve(name, value, path):
                columns[named] = Column(name, partial(_cells, named, peers))
        for key in islice(value, _MOST_KEYS):
            if (path, key) not in self._columns:
                self._columns[path, key] = _columns_under(key, value[key], peers)
            for own, column in self._columns[path, key].items():
                columns.setdefault(own, column)
        return columns


@lru_cache(MOST_CACHED)
def is_context(key: str) -> bool:
    """Whether what is under a key is not counted, as a quoted post is not."""
    return bool(_CONTEXT.search(words_of(key)))


def resolve(name: str, value: Object, path: Path) -> Path | None:
    """The keys that a dotted name means in an object. It may begin with those that lead there."""
    parts = tuple(name.split("."))
    tails = [
        parts[start:]
        for start in range(1, len(parts))
        if OPENED in path or path[-start:] == parts[:start]
    ]
    return next((keys for keys in [(name,), parts, *tails] if keys[0] in value), None)


def _columns_under(key: str, own: Any, peers: Peers) -> dict[Path, Column]:
    if is_context(key) and not (ranks_of(key) or key.startswith("retweeted")):
        return {}
    may_nest = own is None or isinstance(own, dict) or key == "data"  # Which may be in pieces.
    paths = paths_in(key, [own, *(peer.get(key) for peer in peers())]) if may_nest else [(key,)]
    # An object is a cell only if it stands for a user or a place, or is MongoDB's `{"$date": …}`.
    parents = {path[:-1] for path in paths if not path[-1].startswith("$")}
    cells = [
        path for path in paths if path not in parents or _OBJECT_ROLES & ranks_of(path[-1]).keys()
    ]
    return {path: Column(".".join(path), partial(_cells, path, peers)) for path in cells}


def _cells(path: Path, peers: Peers) -> list[str | None]:
    return [as_text(follow(peer, path)) for peer in peers()]
