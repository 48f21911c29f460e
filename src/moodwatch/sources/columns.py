"""Which column of a table plays which role."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from moodwatch.errors import MoodwatchError
from moodwatch.sources.choice import Choice, Chooser
from moodwatch.sources.evidence import Column
from moodwatch.sources.names import LONGEST_NAME, ranks_of, simplify
from moodwatch.sources.names import POST_ROLES as POST_ROLES

CARRIED = "carried."  # Before the name of a user's own column, makes it a role.
_LISTED = 12
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Roles:
    """What to look for in a table, by the names of its columns."""

    synonyms: Mapping[str, str]
    # Each entry is a role, or `a|b` where either will do.
    required: Sequence[str]
    # Columns that the user named. An empty name leaves the role unfilled.
    named: Mapping[str, str] = field(default_factory=dict)
    # The user's own columns, to keep as they are. One may fill a role as well.
    carried: Sequence[str] = ()
    report: Callable[[int, str], object] = log.log  # Takes a level of `logging`, and a message.

    def __post_init__(self) -> None:
        if unknown := self.named.keys() - self.synonyms.keys():
            raise MoodwatchError(
                f"--columns has no role '{min(unknown)}': use {', '.join(self.synonyms)}"
            )

    @cached_property
    def stated(self) -> dict[str, str]:
        """Every column that the user named, by role."""
        return {**self.named, **{CARRIED + name: name for name in self.carried}}

    def find_stated(self, header: Sequence[str]) -> dict[str, int]:
        """The position of each column that the user named, if the header has it."""
        places = {role: _find(name, header) for role, name in self.stated.items() if name}
        return {role: place for role, place in places.items() if place is not None}

    def assign(self, header: Sequence[str]) -> dict[str, int]:
        """The position of each role that the header has."""
        found = self.find_stated(header)
        taken = {place for role, place in found.items() if role in self.named}
        simple = {
            simplify(name): place
            for place, name in reversed(list(enumerate(header)))
            if len(name) <= LONGEST_NAME and place not in taken
        }
        for role, names in self.synonyms.items():
            places = [simple[name] for name in map(simplify, names.split()) if name in simple]
            if places and role not in self.named:
                found[role] = places[0]
        return found

    def recognised(self, header: Sequence[str]) -> set[str]:
        """The roles that a row would fill if it were the header."""
        return set(self.assign(header))

    def is_complete(self, roles: Mapping[str, object] | set[str]) -> bool:
        """Whether these include every role that is required."""
        return all(any(role in roles for role in choice.split("|")) for choice in self.required)

    def problem(self, header: Sequence[str]) -> str | None:
        """What the header lacks, if anything."""
        found = self.assign(header)
        if unfound := self.unfound(header, found):
            return unfound
        for choice in self.required:
            if not found.keys() & (roles := choice.split("|")):
                role, shown = roles[0], _listed(header)
                return f"no {role} column among {shown}: name it with --columns {role}=NAME"
        return None

    def unfound(self, header: Sequence[str], found: Mapping[str, int]) -> str | None:
        """The message for a column that the user named and the header lacks, the nearest first."""
        for role, name in self.stated.items():
            if name and role not in found:
                from difflib import SequenceMatcher

                nearest = sorted(
                    header[:2000], key=lambda own: -SequenceMatcher(None, name, own[:80]).ratio()
                )
                return f"there is no column '{name}' (found {_listed(nearest)})"
        return None

    def choose(self, columns: Sequence[Column], *, optional: bool = False) -> Choice:
        """The roles of a table, given a sample of it.

        With `optional`, a column that the user named may be absent, unless its role is required.
        """
        header = [column.name for column in columns]
        found = self.assign(header)
        return Choice(found, None if optional and self.is_complete(found) else self.problem(header))

    def accept(self, choice: Choice) -> Choice:
        """Tell the user of a choice that is to be acted on, or raise its problem."""
        if choice.problem:
            raise MoodwatchError(choice.problem)
        if choice.summary:
            self.report(logging.INFO, choice.summary)
        for doubt in choice.doubts:
            self.report(logging.WARNING, doubt)
        return choice


@dataclass(frozen=True)
class PostRoles(Roles):
    """The roles of a table of posts, which are told by the columns' values as well."""

    def find_stated(self, header: Sequence[str]) -> dict[str, int]:
        found = super().find_stated(header)
        title, plus, text = self.named.get("text", "").partition("+")
        if plus and "text" not in found:
            first, second = _find(title, header), _find(text, header)
            if first is not None and second is not None:
                found |= {"title": first, "text": second}
        return found

    def recognised(self, header: Sequence[str]) -> set[str]:
        usual = {role for name in header for role in ranks_of(name)} - self.named.keys()
        return usual | self.find_stated(header).keys()

    def choose(self, columns: Sequence[Column], *, optional: bool = False) -> Choice:
        header = [column.name for column in columns]
        found = self.find_stated(header)
        closed = {*self.named, *found} & self.synonyms.keys()
        timed = len(self.required) > 1
        choice = Chooser(columns, found, closed).choose(timed=timed, is_table=not optional)
        if not (optional and self.is_complete(choice.places)):
            choice.problem = self.unfound(header, found) or choice.problem
        return choice


def post_roles(
    named: Mapping[str, str],
    carried: Sequence[str] = (),
    *,
    timed: bool = True,
    report: Callable[[int, str], object] = log.log,
) -> PostRoles:
    """The roles of a table of posts. `report` is told which columns were chosen."""
    required = ["text", "time|date"] if timed else ["text"]
    return PostRoles(POST_ROLES, required, named, carried, report)


def _find(name: str, header: Sequence[str]) -> int | None:
    if name in header:
        return header.index(name)
    simple = [simplify(own) if len(own) <= len(name) + LONGEST_NAME else None for own in header]
    return simple.index(simplify(name)) if simplify(name) in simple else None


def _listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _LISTED:,} more" * (len(names) > _LISTED)
    return ", ".join(repr(name[:60]) for name in names[:_LISTED]) + more
