"""JSON Lines: an object a line, in a platform's format or with keys like a table's header."""

import io
import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, reduce
from operator import iadd
from typing import Any, NamedTuple

import msgspec
import numpy as np
import polars as pl
from msgspec.structs import asdict, astuple

from moodwatch.sources.blocks import NOT_UTF8, TOO_LONG, Block
from moodwatch.sources.columns import POST_ROLES, Roles
from moodwatch.sources.platforms import FORMATS
from moodwatch.sources.platforms.flat import flat_format
from moodwatch.sources.platforms.post import NOTICE, Format, Post
from moodwatch.sources.rows import Rows, unreadable

TOO_DEEP = "the JSON is nested too deeply"
# Where a role holds an object, such as a user, these are the keys that name it.
_NAMING_KEYS = (
    "screen_name",
    "username",
    "handle",
    "acct",
    "full_name",
    "name",
    "coordinates",
    "id",
)
# Keys under which tools and services wrap their posts.
_WRAPPERS = (
    *("data", "tweet", "tweets", "statuses", "post", "posts", "results", "items", "records"),
    *("messages", "feed", "thread", "replies", "ancestors", "descendants"),
)
_OPTIONAL = frozenset(Post.__struct_fields__) - {"text"}
_UNREADABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)

Fields = dict[str, str | None]


class _Plan(NamedTuple):
    """How objects with certain keys are read."""

    formats: list[Format]
    keys: dict[str, str]  # For each role.
    problem: str | None
    flat: Format | None  # A quicker way to the same result.


class JsonLines:
    """Reads objects. A column named `a.b` is the key `b` inside the key `a`."""

    def __init__(self, roles: Roles) -> None:
        self._roles = roles
        self._paths = [name for name in roles.stated.values() if "." in name]
        self._plan = lru_cache(maxsize=1024)(self._make_plan)
        wanted = [set(choice.split("|")) for choice in roles.required]
        wants_posts = "text" in roles.synonyms and "text" not in roles.named
        has_all = all(not choice.isdisjoint(Post.__struct_fields__) for choice in wanted)
        self._formats = FORMATS if wants_posts and has_all else ()
        # The format of the last line, which the next is first taken to have.
        self._likely: Format | None = None

    def read(self, blocks: Iterator[Block]) -> Iterator[Rows]:
        """The rows of a whole file."""
        line = 1
        for block in blocks:
            if block.too_long:
                yield unreadable(line, TOO_LONG, block.data)
                line += 1
            else:
                lines = io.BytesIO(block.data).readlines()
                yield replace(self.parse_lines(lines, line), raw_bytes=len(block.data))
                line += len(lines)

    def parse(self, data: bytes, first_line: int = 1) -> Rows:
        """The rows of some whole lines. Blank lines are not rows; a page is many."""
        return self.parse_lines(data.split(b"\n"), first_line)

    def parse_lines(self, lines: list[bytes], first_line: int) -> Rows:
        """`parse` for lines that are already apart."""
        rows: list[Post | Fields] = []
        irregular = {}  # How many rows a line has, unless it is one.
        append, likely = rows.append, self._likely
        for number, line in enumerate(lines):
            try:
                found = likely and likely.read(likely.decode(line))
            except _UNREADABLE:
                found = None
            if isinstance(found, Post):
                append(found)
            else:
                several = found or self._examine(line)
                rows += several
                irregular[number], likely = len(several), self._likely
        counts = np.ones(len(lines), np.int64)
        counts[list(irregular)] = list(irregular.values())
        numbers = np.arange(first_line, first_line + len(lines)).repeat(counts)
        table = _table(rows).hstack([pl.Series("line", numbers)])
        return Rows(table, lambda line: lines[line - first_line])

    def _examine(self, line: bytes) -> list[Post | Fields]:
        """The rows of a line in any format."""
        if not line or line.isspace():
            return []
        try:
            value = _decode(line)
            self._likely = None
            return self._rows_in(value, line)
        except UnicodeDecodeError:
            return [{"problem": NOT_UTF8}]
        except ValueError:
            return [{"problem": "not valid JSON"}]
        except RecursionError:
            return [{"problem": TOO_DEEP}]

    def _rows_in(self, value: Any, line: bytes | None = None) -> list[Post | Fields]:
        if isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
            return [row for item in value for row in self._rows_in(item)]
        if not isinstance(value, dict):
            return [{"problem": "not a JSON object"}]
        for path in self._paths:
            value.setdefault(path, _follow(value, path))
        formats, keys, problem, flat = self._plan(tuple(value))
        for format in formats:
            try:
                found = format.read(format.decode_leniently(msgspec.json.encode(value)))
            except msgspec.DecodeError as error:
                problem = problem and f"a field is not as its platform documents: {error}"
                continue
            if found:
                posts = [found] if isinstance(found, Post) else found
                if not self._roles.stated:
                    self._likely = format if line else None
                    return [*posts]
                named = {role: _as_text(value.get(keys.get(role))) for role in self._roles.stated}
                return [asdict(post) | named for post in posts]
        if problem or not isinstance(value.get(keys.get("text"), ""), str | None):
            inner = [it for key in _WRAPPERS if isinstance(it := value.get(key), dict | list)]
            if inner:
                return [row for it in inner if it for row in self._rows_in(it)] or [NOTICE]
        if problem:
            return [{"problem": problem}]
        self._likely = flat if line else None
        fields = {role: _as_text(value[key]) for role, key in keys.items()}
        return [Post(**fields) if flat else fields]

    def _make_plan(self, keys: tuple[str, ...]) -> _Plan:
        """An object may lack an optional role."""
        places = self._roles.assign(keys)
        is_whole = all(places.keys() & choice.split("|") for choice in self._roles.required)
        formats = [format for format in self._formats if format.may_fit(keys)]
        chosen = {role: keys[place] for role, place in places.items()}
        if not is_whole:
            return _Plan(formats, chosen, self._roles.problem(keys), None)
        is_flat = self._roles.synonyms is POST_ROLES and not (formats or self._paths)
        return _Plan(formats, chosen, None, flat_format(keys, chosen) if is_flat else None)


def _decode(line: bytes) -> Any:
    with suppress(msgspec.DecodeError):
        return msgspec.json.decode(line)
    # Python writes NaN for a blank, and text cut short may end in half an emoji.
    lenient = json.loads(line.decode("utf-8-sig"), parse_constant=lambda _: None)
    return msgspec.json.decode(json.dumps(lenient, ensure_ascii=False).encode(errors="replace"))


def _table(rows: list[Any]) -> pl.DataFrame:
    """A text column for `problem`, and for each role that some row has."""
    # Most of a firehose is notices, which share the first row until the end.
    posts = [row for row in rows if row is not NOTICE]
    if has_notices := len(posts) < len(rows):
        posts.insert(0, NOTICE)
    if set(map(type, posts)) == {Post}:
        cells: list[str | None] = reduce(iadd, map(astuple, posts), [])
        roles = Post.__struct_fields__
        columns = {role: cells[place :: len(roles)] for place, role in enumerate(roles)}
    else:
        records = [asdict(row) if type(row) is Post else row for row in posts]
        roles = tuple(sorted(set().union(*records)))
        columns = {role: [record.get(role) for record in records] for role in roles}
    # A place column, even an empty one, would wake that stage.
    columns = {
        role: it
        for role, it in columns.items()
        if role not in _OPTIONAL or it.count(None) < len(it)
    }
    columns.setdefault("problem", [None] * len(posts))
    table = pl.DataFrame(
        [pl.Series(role, it, pl.String, strict=False) for role, it in columns.items()]
    )
    if not has_notices:
        return table
    is_post = np.array([row is not NOTICE for row in rows])
    places = pl.Series(is_post.cumsum() * is_post)
    return pl.DataFrame([column.gather(places) for column in table])


def _follow(value: Any, path: str) -> Any:
    for key in path.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _as_text(value: Any) -> str | None:
    if type(value) is str or value is None:
        return value
    if isinstance(value, dict):
        return _as_text(next((value[key] for key in _NAMING_KEYS if key in value), None))
    if isinstance(value, list):
        is_point = len(value) == 2 and all(isinstance(it, int | float) for it in value)
        return str(value) if is_point else _as_text(value[0]) if value else None
    return str(value)
