"""The `[attitudes]` table."""

import re
import tomllib
from collections.abc import Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Literal, Self

from msgspec import Struct, field
from msgspec.structs import replace

from moodwatch.errors import MoodwatchError
from moodwatch.section import Section, beside

Method = Literal["default", "paper"]
# Seed terms by side, the positive side first; or the name of a shipped example.
Seeds = Mapping[str, Sequence[str]] | str

TABLES = (  # What a fit gives.
    "authors", "seeds", "terms", "suggestions", "distributions", "trend", "categories", "networks",
    "links",
)  # fmt: skip
MOST_SEEDS = 1000
_SIDE_NAME = re.compile(r"\w[\w .-]{0,63}")


class Side(Struct, frozen=True):
    """One end of the spectrum, and the terms that mark it."""

    name: str
    seeds: tuple[str, ...]


Sides = tuple[Side, Side]


def sides_of(seeds: Seeds) -> Sides:
    """Check the sides as a user gives them."""
    if isinstance(seeds, str):
        examples = tomllib.loads((files(__package__) / "example_seeds.toml").read_text("utf-8"))
        if seeds not in examples:
            raise MoodwatchError(f"there are no example seeds {seeds!r}: use {', '.join(examples)}")
        return sides_of(examples[seeds])
    if len(seeds) != 2:
        raise MoodwatchError(f"attitudes need exactly two sides, not {len(seeds)}")
    first, second = (_side(name, terms) for name, terms in seeds.items())
    return first, second


def _side(name: str, terms: Sequence[str]) -> Side:
    if not _SIDE_NAME.fullmatch(name):
        raise MoodwatchError(
            f"{name!r} cannot name a side: use up to 64 letters, digits, spaces and _.-"
        )
    listed = re.split(r"[,\n]", terms) if isinstance(terms, str) else terms
    seeds = tuple(dict.fromkeys(filter(None, map(str.strip, listed))))
    if not 0 < len(seeds) <= MOST_SEEDS:
        raise MoodwatchError(f"the side '{name}' needs from 1 to {MOST_SEEDS:,} seed terms")
    return Side(name, seeds)


class Attitudes(Section, frozen=True):
    """Sides and seed terms. Where a setting is None, a topic's last fit decides."""

    topics: dict[str, dict[str, list[str]] | str] = field(default_factory=dict)
    method: Method | None = None
    categories: str | None = None  # A LIWC .dic file, in place of the model's scores.
    refit_hours: float = 24
    max_posts: int = 1_000_000  # A fit on the store reads a topic's newest posts, up to this many.

    def __post_init__(self) -> None:
        for topic, seeds in self.topics.items():
            try:
                sides_of(seeds)
            except MoodwatchError as error:
                raise MoodwatchError(f"attitudes of '{topic}': {error}") from error
        if not (self.refit_hours > 0 and self.max_posts > 0):
            raise MoodwatchError("attitudes: refit_hours and max_posts must be above zero")

    def located(self, folder: Path) -> Self:
        return replace(self, categories=self.categories and beside(folder, self.categories))
