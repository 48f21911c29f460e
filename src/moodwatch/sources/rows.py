"""Rows as a source gives them, before any check. Every reader produces these."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import polars as pl

# A `problem` that is no fault: a notice, a repeated header, a stub.
NOT_A_POST = "not a post"
IN_THE_FUTURE = "the time is in the future"
_RAW_LIMIT = 10_000


@dataclass(frozen=True)
class Rows:
    """A table of `line`, `problem` (null if none), and a text column for each role it has.

    A platform's own formats may add `uri`, which identifies a post where its id does not, and
    `deleted_post` and `deleted_author`, and mark their rows as `exact`: nothing in them is escaped.
    Rows of a file also have its name in `file`, and their
    number among its rows, from 1, in `row`.
    """

    table: pl.DataFrame
    raw: Callable[[int], bytes]  # The source's own bytes for the row that starts at a line.
    raw_bytes: int = 0  # How much `raw` holds on to.

    def __len__(self) -> int:
        return self.table.height

    @staticmethod
    def join(parts: Sequence["Rows"]) -> "Rows":
        """The rows of consecutive lines of one source, as one."""
        parts = [part for part in parts if len(part)]
        if len(parts) < 2:
            return parts[0] if parts else NO_ROWS
        firsts = [part.table["line"][0] for part in parts]
        return Rows(
            pl.concat((part.table for part in parts), how="diagonal", rechunk=True),
            lambda line: parts[bisect_right(firsts, line) - 1].raw(line),
        )

    def head(self, count: int) -> "Rows":
        """The first rows; or with a negative count, all but the last."""
        return replace(self, table=self.table.head(count))

    def excerpts(self, lines: Sequence[int]) -> list[str]:
        """Enough of some rows to see what is wrong with them."""
        # The many rows of one long line share it, so only the first shows much.
        limits = [
            _RAW_LIMIT if line != before else 100 for before, line in pairwise([None, *lines])
        ]
        return [
            self.raw(line)[:limit].decode(errors="replace").rstrip()
            for line, limit in zip(lines, limits, strict=True)
        ]


NO_ROWS = Rows(pl.DataFrame(schema={"line": pl.Int64, "problem": pl.String}), lambda _: b"")


def unreadable(line: int, problem: str, raw: bytes) -> Rows:
    """One row that could not even be split into fields."""
    return Rows(pl.DataFrame({"line": [line], "problem": [problem]}), lambda _: raw)
