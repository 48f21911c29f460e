"""JSON Lines: an object a line, in a platform's format or with keys like a table's header."""

import ast
import io
import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial, reduce
from operator import attrgetter, iadd
from typing import Any

import msgspec
import numpy as np
import polars as pl
from msgspec.structs import astuple

from moodwatch.errors import MoodwatchError
from moodwatch.sources import documents
from moodwatch.sources.blocks import NOT_UTF8, TOO_LONG, Block
from moodwatch.sources.columns import CARRIED, Roles
from moodwatch.sources.json_values import Object, as_text, follow
from moodwatch.sources.objects import PostFinder, Row
from moodwatch.sources.plans import PEERS, Peers, Plan
from moodwatch.sources.platforms.post import NOTICE, Post, Record
from moodwatch.sources.rows import Rows, unreadable

TOO_MANY = f"the line has more than {documents.MAX_ITEMS:,} items"
_BATCH_LINES = 50_000
_LONGEST_REPR = 200_000
_MOST_STRAYS = 100_000  # A large document with no post in this many items has none.
_UNREADABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)
_TEXT = {str, type(None)}


class JsonLines:
    """Reads objects. A column named `a.b` is the key `b` inside the key `a`."""

    def __init__(self, roles: Roles) -> None:
        self._roles = roles
        self._finder = PostFinder(roles)
        self._announced: set[object] = set()
        self._first_problem: str | None = None

    def read(self, blocks: Iterator[Block]) -> Iterator[Rows]:
        """The rows of a whole file. Raises if its posts cannot be found or dated."""
        line = 1
        for block in blocks:
            if block.too_long:
                yield unreadable(line, TOO_LONG, block.data)
                line += 1
                continue
            lines = io.BytesIO(block.data).readlines()
            for start in range(0, len(lines), _BATCH_LINES):
                rows = self.parse_lines(lines[start : start + _BATCH_LINES], line + start)
                self._check(is_enough=line + start > _MOST_STRAYS)
                yield replace(rows, raw_bytes=len(block.data))
            line += len(lines)
        self._check(is_enough=True)

    def parse(self, data: bytes, first_line: int = 1) -> Rows:
        """The rows of some whole lines. Blank lines are not rows; a page is many."""
        return self.parse_lines(data.split(b"\n"), first_line)

    def parse_lines(self, lines: list[bytes], first_line: int) -> Rows:
        """`parse` for lines that are already apart."""
        rows: list[Row] = []
        irregular = {}  # How many rows a line has, unless it is one.
        append, likely, peers = rows.append, self._finder.likely, cache(partial(_objects, lines))
        for number, line in enumerate(lines):
            try:
                found = (
                    likely and len(line) < documents.MAX_ITEMS and likely.read(likely.decode(line))
                )
            except _UNREADABLE:
                found = None
            if type(found) is Post or type(found) is Record:
                append(found)
            else:
                several = found if found and type(found) is list else self._examine(line, peers)
                rows += several
                irregular[number], likely = len(several), self._finder.likely
        counts = np.ones(len(lines), np.int64)
        counts[list(irregular)] = list(irregular.values())
        numbers = np.arange(first_line, first_line + len(lines)).repeat(counts)
        table = self._table(rows).hstack([pl.Series("line", numbers)])
        return Rows(table, lambda line: lines[line - first_line])

    def _check(self, *, is_enough: bool) -> None:
        if self._first_problem:
            raise MoodwatchError(self._first_problem)
        items, path, problem = self._finder.complaint
        # One odd line of a stream is only rejected, and a large document may have more to come.
        is_clear = is_enough or (items > 1 and documents.OPENED not in path)
        if items and is_clear and not self._finder.has_posts:
            raise MoodwatchError(problem)

    def _examine(self, line: bytes, peers: Peers) -> list[Row]:
        """The rows of a line in any format."""
        if not line or line.isspace():
            return []
        if documents.has_too_many_items(line):
            return [Post(problem=TOO_MANY)]
        try:
            return self._finder.rows_of_line(_decode(line), peers)
        except UnicodeDecodeError:
            return [Post(problem=NOT_UTF8)]
        except RecursionError:
            return [Post(problem=documents.TOO_DEEP)]
        except ValueError as error:
            if getattr(error, "msg", "") == "Extra data" and line.lstrip().startswith(b"{"):
                parts = b"".join(documents.as_lines(iter([line]))).splitlines()
                if len(parts) > 1:
                    peers = cache(partial(_objects, parts))
                    return [row for part in parts for row in self._examine(part, peers)]
            return [Post(problem="not valid JSON")]

    def _table(self, rows: list[Any]) -> pl.DataFrame:
        """A text column for `problem`, and for each role that some row has."""
        # Most of a firehose is notices, which share the first row until the end.
        posts = [row for row in rows if row is not NOTICE]
        if has_notices := len(posts) < len(rows):
            posts.insert(0, NOTICE)
        is_plain = set(map(type, posts)) <= {Post}
        table = _from_posts(posts) if is_plain else self._from_mixed(posts)
        if not has_notices:
            return table
        is_post = np.array([row is not NOTICE for row in rows])
        places = pl.Series(is_post.cumsum() * is_post)
        return pl.DataFrame([column.gather(places) for column in table])

    def _from_mixed(self, rows: list[Any]) -> pl.DataFrame:
        kinds: dict[Any, list[int]] = defaultdict(list)
        for place, row in enumerate(rows):
            kinds[row.plan if type(row) is Record else type(row)].append(place)
        kinds = dict(sorted(kinds.items(), key=lambda kind: -len(kind[1])))
        tables = []
        for kind, places in kinds.items():
            alike = [rows[place] for place in places] if len(kinds) > 1 else rows
            if isinstance(kind, Plan):
                self._announce(kind)
                tables.append(_from_records(kind, alike))
            elif kind is Post:
                tables.append(_from_posts(alike))
            else:
                tables.append(_frame({role: [row[role] for row in alike] for role in alike[0]}))
        if len(tables) == 1:
            return tables[0]
        return pl.concat(tables, how="diagonal")[np.argsort(np.concatenate(list(kinds.values())))]

    def _announce(self, plan: Plan) -> None:
        """Objects differ in their optional keys, so only those with a new role or text are told."""
        roles = {*plan.paths, plan.paths.get("text")}
        if not self._announced:
            self._first_problem = plan.choice.problem
        if not (roles - {"date"} <= self._announced or plan.choice.problem):
            self._roles.accept(plan.choice)
        self._announced |= roles


def _decode(line: bytes) -> Any:
    with suppress(msgspec.DecodeError):
        value = msgspec.json.decode(line)
        # A line may have been encoded twice.
        return _decode(value.encode()) if type(value) is str and value[:1] == "{" else value
    if line.startswith(b"{'") and len(line) < _LONGEST_REPR:  # As Python prints it.
        with suppress(SyntaxError, TypeError, MemoryError):
            return msgspec.json.decode(msgspec.json.encode(ast.literal_eval(line.decode())))
    # Python writes NaN for a blank, and text cut short may end in half an emoji.
    lenient = json.loads(line.decode("utf-8-sig"), parse_constant=lambda _: None)
    return msgspec.json.decode(json.dumps(lenient, ensure_ascii=False).encode(errors="replace"))


def _objects(lines: list[bytes]) -> list[Object]:
    """The objects of the first lines, but for any that is costly to decode twice."""
    values = []
    for line in lines[:PEERS]:
        with suppress(ValueError, RecursionError):
            values.append(_decode(line) if len(line) < 50_000 else None)
    return [value for value in values if isinstance(value, dict)]


def _from_posts(posts: list[Post]) -> pl.DataFrame:
    table = _frame(_transposed(map(astuple, posts), Post.__struct_fields__))
    return table.hstack([pl.Series("exact", np.ones(len(posts), bool))])


def _from_records(plan: Plan, records: list[Record]) -> pl.DataFrame:
    columns = _transposed(map(attrgetter("values"), records), plan.paths)
    for role, path in plan.paths.items():
        column = [follow(cell, path[1:]) for cell in columns[role]] if path[1:] else columns[role]
        is_text, whole = set(map(type, column)) <= _TEXT, role == "text"
        columns[role] = column if is_text else [as_text(cell, whole=whole) for cell in column]
    columns["problem"] = [None] * len(records)
    return plan.choice.applied_to(_frame(columns))


def _transposed(rows: Iterable[tuple[Any, ...]], roles: Collection[str]) -> dict[str, list[Any]]:
    """Quicker than `zip`, which keeps the garbage collector busy."""
    cells: list[Any] = reduce(iadd, rows, [])
    return {role: cells[place :: len(roles)] for place, role in enumerate(roles)}


def _frame(columns: dict[str, list[Any]]) -> pl.DataFrame:
    """Without empty columns: one of a place would wake that stage."""
    return pl.DataFrame(
        [
            pl.Series(role, cells, pl.Boolean if role == "exact" else pl.String, strict=False)
            for role, cells in columns.items()
            if role in ("text", "problem")
            or role.startswith(CARRIED)
            or any(cells)
            or (role in ("likes", "reposts") and 0 in cells)
        ]
    )
