"""What the first values of a column look like, as evidence of the role that it plays."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from enum import IntEnum
from functools import cached_property, lru_cache
from operator import ne

import polars as pl

from moodwatch.sources.times import parse_times

SAMPLE_ROWS = 1000
# What R, pandas, databases, spreadsheets and Reddit write where there is no value.
EMPTY_MARKERS = frozenset(
    ["", "NA", "<NA>", "N/A", "n/a", "#N/A", "NaN", "nan", "NaT", "NULL", "null", "None", "\\N"]
) | {"-", ".", "[]", "{}", "Unknown", "unknown", "[deleted]", "[removed]"}
NO = ("false", "0", "0.0", "no", "n", "f", "none", "falso", "falsch", "faux", "nein", "non")
REPOST_KIND = r"(?i)^(?:\w+ )?(?:retweet|repost)(?:ed)?$"
_FLAGS = frozenset([*NO, "true", "1", "1.0", "yes", "y", "t", "vero", "verdadero", "wahr", "vrai"])
_TESTED = 16  # Values are alike enough that a few tell their kind.
_NUMBER = re.compile(r"[-+−]?(?!\d\d?\.\d\d?\.\d{4})[\d.,'’\s]+(?:[eE][-+]?\d+|[kKM])?")
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?P<clock>[T ]\d\d:\d\d(?::[\d.]+)?(?P<zone>Z|[+-][\d:]+)?)?")
_MAY_BE_DATE = re.compile(
    r"\W*(?:[^\W\d]+\W+)?"  # A weekday.
    r"(?:\d+[-/.]\d\d?[-/.]\d\d|\d{4}[-/.]\d\d?[-/.]\d|\d{8}T\d|\d\d?:\d\d"
    r"|\d{4}(?:[年년]|\. ) ?\d|\d\d[A-Za-z]{3}\d\d(?:\d\d)?\b"
    r"|\d+(?:st|nd|rd|th| de| of)?\W+[^\W\d]{3,}\W+(?:de )?\d\d"
    r"|[^\W\d]{3,}\W+\d\d?(?:st|nd|rd|th)?\W+\d\d)"
)


class Precision(IntEnum):
    """How well a column says when."""

    NONE = 0
    DAY = 1
    LOCAL_TIME = 2
    INSTANT = 3


class Column:
    """A column's name, and a sample of its cells that is fetched only when it is looked at."""

    def __init__(self, name: str, fetch: Callable[[], Sequence[str | None]] = tuple) -> None:
        self.name = name
        self._fetch = fetch

    @cached_property
    def cells(self) -> list[str]:
        return [cell.strip() if cell else "" for cell in self._fetch()]

    @cached_property
    def values(self) -> list[str]:
        """The cells that are not empty."""
        return [cell for cell in self.cells if cell not in EMPTY_MARKERS]

    @cached_property
    def distinct(self) -> set[str]:
        return set(self.values)

    @cached_property
    def is_numeric(self) -> bool:
        return self.mostly(_NUMBER.fullmatch)

    @cached_property
    def is_flag(self) -> bool:
        return 0 < len(self.distinct) < 8 and {value.lower() for value in self.distinct} <= _FLAGS

    @cached_property
    def is_prose(self) -> bool:
        """Whether it holds words, as opposed to numbers, dates, codes, links or JSON."""
        return self.mostly(_is_prose)

    @cached_property
    def is_varied_prose(self) -> bool:
        """Whether its values alone, with no help from its name, make it look like posts."""
        is_varied = len(self.distinct) >= max(5, len(self.values) / 2)
        return is_varied and self.is_prose and self.mostly(lambda value: len(value.encode()) > 24)

    @cached_property
    def precision(self) -> Precision:
        """That of the commonest ways in which it writes a time."""
        if (
            self.values
            and _ISO.fullmatch(first := self.values[0])
            and len(first) == len(self.values[-1])
        ):
            return _precision(_time_form(first))  # The usual case, and much quicker.
        forms = Counter(filter(None, map(_time_form, self._tested)))
        if 4 * forms.total() < len(self._tested):
            return Precision.NONE
        return max((_precision(form) for form, _ in forms.most_common(3)), default=Precision.NONE)

    def mostly(self, test: Callable[[str], object]) -> bool:
        """Whether more than half of the values pass a test."""
        return 2 * sum(bool(test(value)) for value in self._tested) > len(self._tested)

    def follows(self, key: "Column", *apart: "Column") -> bool:
        """Whether it is a fact about `key`, as an account's date is about its author.

        The evidence is the rows that share a key and differ in every column of `apart`.
        """
        firsts: dict[str, list[str]] = {}
        same = []
        for name, *row in zip(*(own.cells for own in (key, self, *apart)), strict=False):
            if name not in EMPTY_MARKERS and row[0] not in EMPTY_MARKERS:
                first = firsts.setdefault(name, row)
                if all(map(ne, first[1:], row[1:])):
                    same.append(first[0] == row[0])
        return 10 * sum(same) > 9 * len(same)

    @cached_property
    def _tested(self) -> list[str]:
        return [value[:200] for value in self.values[:: len(self.values) // _TESTED + 1]]


def _is_prose(value: str) -> bool:
    has_words = " " in value or not value.isascii()
    is_json = value.startswith(("{", "[{", "['", '["'))
    is_date = len(value) < 50 and _MAY_BE_DATE.match(value)
    return has_words and not (is_json or is_date or _NUMBER.fullmatch(value))


def _time_form(value: str) -> str:
    """One time for all those that are written alike, so that few need parsing."""
    if value.replace(".", "", 1).isdecimal():
        whole = value.partition(".")[0]
        if len(whole) in (8, 14) and whole[:2] in ("19", "20"):
            return "20111111111111"[: len(whole)]
        if len(whole) in (10, 13, 16, 19) and whole[0] in "12":
            return "2011-11-11T11:11Z"
        return "45111.5" if len(whole) == 5 and whole[0] in "34" else ""
    if len(value) > 80 or not _MAY_BE_DATE.match(value):
        return ""
    value = re.sub(r"1{8}", "20111111", re.sub(r"\d", "1", value))
    return re.sub(r"^(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)\b", "Mon", value)


@lru_cache(maxsize=1024)
def _precision(form: str) -> Precision:
    if iso := _ISO.fullmatch(form):
        return Precision(1 + bool(iso["clock"]) + bool(iso["zone"]))
    times = parse_times(pl.Series([form]), "UTC", lambda: "dmy")
    if (time := times.values[0]) is None:
        return Precision.NONE
    if not times.zoneless[0]:
        return Precision.INSTANT
    return Precision.LOCAL_TIME if time.hour else Precision.DAY
