"""Choosing the columns of a table of posts. A name proposes a role, and the values must agree."""

import re
import shlex
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import polars as pl

from moodwatch.sources.candidates import Candidates
from moodwatch.sources.evidence import REPOST_KIND, Column
from moodwatch.sources.identity import is_often
from moodwatch.sources.names import LONGEST_NAME, POST_ROLES, is_elsewhere, simplify, words_of
from moodwatch.sources.time_column import holds_times, pick_time
from moodwatch.sources.times import SHARED_ZONE_NAMES
from moodwatch.sources.unescape import damage_in

WHOLE_TEXT = "whole_text."  # Numbered roles: columns that may hold the rest of a text cut short.
MAY_BE_NA: Sequence[str] = ("region", "country", "country_code")  # Namibia, or North America.
_ABOUT_ACCOUNTS = re.compile("friends|following|statuses|(tweet|post)s?count")
_BARE_CLOCK = r"(?:^|[ T])\d\d?:\d\d(?::[\d.]+)?(?:\s?[AaPp][Mm])?$"
_DIGIT = re.compile(r"\d")
_FITS: dict[str, Callable[[Column], bool]] = {
    "lang": lambda column: (
        not (column.is_numeric or (column.is_flag and "no" not in column.distinct))
    ),
    "latitude": lambda column: column.mostly(_DIGIT.search),
    "longitude": lambda column: column.mostly(_DIGIT.search),
    "likes": lambda column: column.is_numeric,
    "reposts": lambda column: column.is_numeric,
    "kind": lambda column: any(re.match(REPOST_KIND, value) for value in column.distinct),
    "matched": lambda column: column.is_flag,
    "repost_of": lambda column: not column.is_flag,
    "reply_to": lambda column: not column.is_flag,
}


@dataclass(eq=False)
class Choice:
    """The position of the column that plays each role."""

    places: dict[str, int]
    problem: str | None = None  # Why the table cannot be read.
    summary: str = ""
    doubts: list[str] = field(default_factory=list)  # Other readings, each with its flag.
    # A role's own empty marker, such as an `NA` that is not Namibia.
    blanks: dict[str, str] = field(default_factory=dict)
    is_utc: bool = False  # Whether the time's name gives the zone that its values lack.

    def applied_to(self, table: pl.DataFrame) -> pl.DataFrame:
        """A table of roles, with those markers emptied and that zone stated."""
        if self.is_utc and "time" in table:
            table = table.with_columns(pl.col("time").str.replace(_BARE_CLOCK, "$0 UTC"))
        for role, blank in self.blanks.items():
            if blank and role in table and (table[role] == blank).any():
                table = table.with_columns(pl.col(role).replace(blank, ""))
        return table


class Chooser:
    """Fills the roles that are not `closed`, beside those whose places the user has `stated`."""

    def __init__(
        self, columns: Sequence[Column], stated: Mapping[str, int], closed: Collection[str]
    ) -> None:
        self.columns, self.closed = columns, closed
        self.chosen = {role: columns[place] for role, place in stated.items()}
        self.taken = {column for role, column in self.chosen.items() if role in closed}
        self.names = Candidates(columns)
        self.blanks: dict[str, str] = {}
        self.problem: str | None = None
        self.doubts: list[str] = []

    def choose(self, *, timed: bool, is_table: bool) -> Choice:
        """A table's text may have any name. Not so in JSON, where most objects are not posts."""
        self._text()
        self.names = Candidates(self.columns, self.chosen.get("text"))
        if timed and is_table and "text" not in (*self.chosen, *self.closed):
            self._unnamed_text()
        self._title()
        self._author()
        self._time()
        if timed:
            self._check_time()
        self._id()
        self._repost()
        for role in POST_ROLES:
            if role not in ("text", "title", "time", "date", "id", "author", "repost"):
                self._take(role, self._plain(role))
        for number, column in enumerate(self._candidates("whole_text")):
            if column.is_prose or not column.values:
                self.chosen[f"{WHOLE_TEXT}{number}"] = column
        self._check_text()
        for role in MAY_BE_NA:
            if role in self.chosen and self._is_na_empty(role):
                self.blanks[role] = "NA"
        places = {role: self.columns.index(column) for role, column in self.chosen.items()}
        time = self.chosen.get("time", Column(""))
        is_utc = words_of(time.name).endswith(("utc", "gmt")) and not time.is_numeric
        return Choice(places, self.problem, self._summary(), self.doubts, self.blanks, is_utc)

    def _candidates(self, *roles: str) -> list[Column]:
        named = self.names.named([role for role in roles if role not in self.closed])
        return [column for column in named if column not in self.taken]

    def _take(self, role: str, fitting: Iterable[Column | None]) -> Column | None:
        for column in filter(None, fitting):
            self.chosen[role] = column
            self.taken.add(column)
            return column
        return None

    def _plain(self, role: str) -> list[Column]:
        """Those whose values fit the role, then those that have none so far."""
        if role == "country" and "region" in self.closed:
            return []
        found, fits = self._candidates(role), _FITS.get(role, lambda column: True)
        fitting = [column for column in found if column.values and fits(column)]
        return fitting + [column for column in found if not column.values]

    def _text(self) -> None:
        found = self._candidates("text")
        usual = [column for column in found if self.names.is_usual(column, "text")]
        worded = [own for own in usual if own.values and not (own.is_numeric or own.is_flag)]
        prose = [own for own in found if own.is_prose or (own in worded and "text" in own.name)]
        # A parent's text comes again with each of its comments.
        most = max((len(column.distinct) for column in prose), default=0)
        varied = [own for own in prose if 2 * len(own.distinct) > most or own.name == "text"]
        blank = [column for column in usual if not column.values]
        has_title = any(simplify(column.name) == "title" for column in self.columns)
        if text := self._take("text", varied + worded + blank + usual * (not has_title)):
            self._doubt("text", text, [own for own in prose if own.values != text.values])

    def _unnamed_text(self) -> None:
        """The only column of varied prose, unless it may be the accounts' descriptions."""
        found = [own for own in self.columns if own.is_varied_prose and not is_elsewhere(own.name)]
        titles = [own for own in self._candidates("title") if own.is_varied_prose]
        if titles:
            self._doubt("text", titles[0], [own for own in found if own.values != titles[0].values])
        elif len(found) == 1 and not any(
            _ABOUT_ACCOUNTS.search(simplify(column.name)) for column in self.columns
        ):
            self._take("text", found)
            self.doubts.append(
                f"The text is read from {found[0].name!r}, by its values alone. "
                "For another column, use --columns text=NAME"
            )

    def _title(self) -> None:
        """A post's own title is part of its text. That of its thread or video repeats."""
        text, title = self.chosen.get("text"), next(iter(self._candidates("title")), None)
        if not (text and title):
            self._take(
                "text", [title] if title and title.is_prose and "text" not in self.closed else []
            )
            return
        # One word, such as `Comment`, may stand in every row that has no title.
        commonest = Counter(title.values).most_common(1)
        filler = next((word for word, rows in commonest if rows > 2 and word.isalpha()), "")
        titles = Column(title.name, [own for own in title.values if own != filler].copy)
        is_own = 10 * len(titles.distinct) >= 8 * len(titles.values) and titles.is_prose
        is_wanted = "text" not in self.closed or len(text.values) < len(titles.values)
        name = simplify(text.name)
        if name.endswith("selftext") or (is_own and is_wanted and "comment" not in name):
            self._take("title", [title])
            self.blanks["title"] = filler

    def _check_text(self) -> None:
        if not (text := self.chosen.get("text")):
            self.problem = self._lack("text", [own for own in self.columns if own.is_prose])
        elif len(text.cells) > 1 and not (any(text.cells) or "title" in self.chosen):
            self.doubts.append(f"The first rows have no text in {text.name!r}")
        elif damage := damage_in(text.values):
            self.doubts.append(f"Some texts in {text.name!r} {damage}")

    def _time(self) -> None:
        if "time" in self.closed:  # A named time is the whole time, unless its date is named too.
            return
        named = self._candidates("time", "date")
        if "date" in self.chosen:
            named.insert(0, self.chosen.pop("date"))
        usual = [
            own for own in named if self.names.is_usual(own, "time", "date") or own in self.taken
        ]
        others = [own for own in self.columns if own not in self.taken and own not in named]
        time, date, rival = pick_time(named, usual, others, self.chosen.get("author"))
        self._take("time", [time])
        self._take("date", [date])
        if time and rival and self.names.distance[rival] <= self.names.distance[time]:
            self._doubt("time", time, [rival])

    def _check_time(self) -> None:
        when = self.chosen.get("date") or self.chosen.get("time")
        if when and (when.precision or not when.values):
            names = {value.rpartition(" ")[2] for value in when.values} & SHARED_ZONE_NAMES.keys()
            self.doubts += [SHARED_ZONE_NAMES[name] for name in sorted(names)]
            return
        likely = [column for column in self.columns if holds_times(column)]
        if when is None:
            self.problem = self._lack("time", likely)
        elif likely or len(when.values) > 1:
            self.problem = (
                f"the time is unreadable: the column {when.name!r} holds {when.values[0][:50]!r}; "
                f"name another, as in {_flag('time', likely[0].name if likely else 'NAME')}"
            )

    def _id(self) -> None:
        """An id that many different texts share is their parent's, or their author's."""
        found = [own for own in self._candidates("id") if len(own.values) == 1 or not own.is_flag]
        found = [column for column in found if not self._is_authors(column)]
        texts = len(self.chosen["text"].distinct) if "text" in self.chosen else 0
        own = [column for column in found if not is_often(texts - len(column.distinct), texts)]
        own = [column for column in own if column.values]
        usual = [column for column in found if self.names.is_usual(column, "id")]
        if fitting := [column for column in own if column in usual]:
            self._take("id", fitting)
        elif not self._take("link", own):
            self._take("id", usual)

    def _is_authors(self, id: Column) -> bool:
        author, *apart = map(self.chosen.get, ("author", "text", "time"))
        if not (author and len(author.distinct) <= len(id.distinct) < len(id.values)):
            return False
        return id.follows(author, *filter(None, apart))

    def _author(self) -> None:
        found = [
            column
            for column in self._candidates("author")
            if self.names.is_usual(column, "author") or not (column.is_flag or _is_date(column))
        ]
        most = max((len(column.values) for column in found), default=0)
        found = [column for column in found if 2 * len(column.values) >= most]
        self._take("author", [own for own in found if self._tells_more(own, found[0])] + found)

    def _tells_more(self, other: Column, author: Column) -> bool:
        """Whether a column tells more people apart: some share a name, or have no handle."""
        if len(other.distinct) <= len(author.distinct):
            return False
        if simplify(other.name).endswith("id") and not self.names.is_usual(author, "author"):
            return len(other.distinct) > 1.1 * len(author.distinct)
        apart = filter(None, [self.chosen.get("text")])
        return len(other.values) > len(author.values) and other.follows(author, *apart)

    def _repost(self) -> None:
        """`retweet` may say whether a post is one, or how many it has had."""
        marks = []
        for column in self._candidates("repost"):
            if column not in self.names.ranks["reposts"] or not _is_count(column):
                marks.append(column)
            elif column.is_flag:
                texts = self.chosen["text"].values if "text" in self.chosen else []
                is_mark = any(text.startswith("RT @") for text in texts)
                if is_mark or not self.names.ranks["likes"] or len(self.names.ranks["reposts"]) > 1:
                    marks.append(column)
                if len(column.distinct) > 1 and not is_mark:
                    other = "reposts" if column in marks else "repost"
                    self.doubts.append(
                        f"{column.name!r} holds 0 and 1, and may mark reposts or count them: "
                        f"for the other reading, use {_flag(other, column.name)}"
                    )
        self._take("repost", sorted(marks, key=lambda column: not column.values))

    def _is_na_empty(self, role: str) -> bool:
        """`NA` is a place only among codes, in a table that does not use it for a blank."""
        column, text = self.chosen[role], self.chosen.get("text")
        if not (
            column.mostly(lambda value: len(value) < 6 and value.isupper())
            or (role == "country_code" and not column.values)
        ):
            return True
        if "NA" not in column.cells:
            return False
        areas = [self.chosen.get(area) for area in MAY_BE_NA]
        if any("NA" in other.cells for other in self.columns if other not in (text, *areas)):
            return True
        is_nearly_all = column.cells.count("NA") > max(50, 0.9 * len(column.cells))
        if is_nearly_all and "" not in column.cells:
            self.doubts.append(
                f"Nearly all of {column.name!r} is NA, which is read as empty. "
                "For Namibia, write its name in a column named country"
            )
            return True
        return False

    def _doubt(self, role: str, chosen: Column, rivals: Sequence[Column]) -> None:
        if rivals:
            self.doubts.append(
                f"The {role} is read from {chosen.name!r}. "
                f"For {rivals[0].name!r}, use {_flag(role, rivals[0].name)}"
            )

    def _lack(self, role: str, likely: Sequence[Column]) -> str:
        if role == "text":
            likely = sorted(likely, key=lambda column: -sum(map(len, column.distinct)))
        if likely := sorted(likely, key=lambda column: is_elsewhere(column.name)):
            names = ", ".join(repr(column.name[:80]) for column in likely[:5])
            advice = f"name it, as in {_flag(role, likely[0].name)}"
            return f"no {role} column has a usual name (likely: {names}): {advice}"
        filled = sorted(self.columns, key=lambda column: not column.values)
        names = ", ".join(repr(column.name[:30]) for column in filled[:25])
        return f"no {role} column among {names}: name it with --columns {role}=NAME"

    def _summary(self) -> str:
        roles = [role for role in (*POST_ROLES, "link") if role in self.chosen]
        pairs = ", ".join(
            f"{role.replace('link', 'id')}={self.chosen[role].name}" for role in roles
        )
        author = self.chosen.get("author")
        lacks_author = not (author and author.values) and "author" not in self.closed
        return f"Columns: {pairs}" + lacks_author * (
            ". With no author, intervals may be too narrow: use --columns author=NAME"
        )


def _is_count(column: Column) -> bool:
    return column.is_numeric and column.mostly(lambda value: len(value) < 10)


def _is_date(column: Column) -> bool:
    return not column.is_numeric and bool(column.precision)


def _flag(role: str, name: str) -> str:
    return f"--columns {shlex.quote(f'{role}={name[:LONGEST_NAME]}')}"
