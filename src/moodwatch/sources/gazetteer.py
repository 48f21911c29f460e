"""Place names as people write them. A name that could be either of two places is neither."""

import math
import re
import tomllib
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from importlib.resources import files
from itertools import count
from typing import NamedTuple

import polars as pl

from moodwatch.sources import towns

_DOMINANCE = 10  # How many times larger a town must be than its namesakes to be the one meant.
_METROPOLIS = 1_000_000
_SAME_CITY_DEGREES = 0.25
_LONGEST = 200
_SEVERAL = re.compile(r"[/|;&+•·→➡✈⇄↔]| and ")
_QUALIFIED = re.compile(r"[,()]| [-–] ")
_FILLER = re.compile(
    r"^(?:(?:based|living|in|near|from|greater|sunny|the|(?:republic|kingdom) of"
    r"|(?:north|south)(?:ern)?|east|west|central) )+"
    r"|(?: (?:bay|metro|metropolitan|area|region|based))+$"
)
# As the standard library and polars both spell them.
_DROPPED, _SPACED = "[\u0300-\u036f.'’]", r"[\W_\d]+"


class Spot(NamedTuple):
    """A country, a US state, or a town."""

    country: str
    state: str | None = None
    longitude: float | None = None
    latitude: float | None = None
    population: int = 0

    def holds(self, other: "Spot") -> bool:
        return self.country == other.country and self.state in (None, other.state)

    def is_beside(self, other: "Spot") -> bool:
        mine, theirs = ((spot.longitude or 0, spot.latitude or 0) for spot in (self, other))
        return self.holds(other) and math.dist(mine, theirs) < _SAME_CITY_DEGREES


def _plain(name: str) -> str:
    if not name.isascii():
        name = unicodedata.normalize("NFKD", name)
    return re.sub(_SPACED, " ", re.sub(_DROPPED, "", name.lower())).strip()


def _listed(names: str) -> list[str]:
    return [_plain(name) for name in names.split(",")]


class Gazetteer:
    """Looks up one text at a time, and remembers recent ones."""

    def __init__(self) -> None:
        extra = tomllib.loads(files(__package__).joinpath("place_names.toml").read_text("utf-8"))
        self._areas: dict[str, list[Spot]] = defaultdict(list)
        self._codes: dict[str, list[Spot]] = defaultdict(list)
        for kind, names in ("us_states", towns.us_states()), ("countries", towns.countries()):
            for code, name in names.items():
                spot = Spot(code) if kind == "countries" else Spot("US", code)
                self._codes[code.lower()].append(spot)
                for spelling in {_plain(name), *_listed(extra[kind].get(code, ""))} - {""}:
                    self._areas[spelling].append(spot)
        for code, listed in extra["qualifiers"].items():
            for name in _listed(listed):
                self._codes[name].append(Spot(code))
        self._spots = towns.towns().select(Spot._fields)
        spellings, self._bearers = _town_numbers()
        self._towns = dict(zip(spellings, count()))
        self._towns |= {short: self._towns[name] for short, name in extra["towns"].items()}
        self._nowhere = frozenset(_listed(extra["nowhere"]))
        self.find = lru_cache(maxsize=1 << 16)(self._find)

    def _find(self, text: str | None, country: str | None = None) -> Spot | None:
        """The place that a text names, within `country` if that is known."""
        if text and len(text) <= _LONGEST:
            if country:
                return self._within([Spot(country)], self._parts(text)) or Spot(country)
            if whole := self._areas.get(_plain(text)):
                return self._alone(_plain(text)) if len(whole) == 1 else None
            return _shared(filter(None, map(self._one, _SEVERAL.split(text))))
        return Spot(country) if country else None

    def _one(self, text: str) -> Spot | None:
        """A name, followed by any wider places that it is in."""
        *inner, last = self._parts(text) or [""]
        if not inner:
            return self._alone(last)
        if areas := self._areas.get(last):
            return self._within(areas, inner) or self._unless_elsewhere(_shared(areas), inner)
        if areas := self._codes.get(last):
            # After an unknown name, only capitals tell a state from a word such as "or".
            state = areas[0] if areas[0].state and last.upper() in text else None
            return self._within(areas, inner) or self._unless_elsewhere(state, inner)
        city = self._alone(last)  # As in "Camden, London".
        is_major = city and city.population >= _METROPOLIS
        return self._unless_elsewhere(city, inner) if is_major else None

    def _parts(self, text: str) -> list[str]:
        names = filter(None, map(_plain, _QUALIFIED.split(text)))
        return [part for name in names for part in self._split(name)]

    def _split(self, name: str) -> list[str]:
        """Drop words such as "area", and supply the comma of "Austin Texas"."""
        for form in (name, _FILLER.sub("", name)):
            if form in self._areas or form in self._towns:
                return [form]
        words = form.split()
        for cut in range(max(1, len(words) - 3), len(words)):
            first, last = " ".join(words[:cut]), " ".join(words[cut:])
            wider = self._areas.get(last) or self._codes.get(last)
            if wider and self._within(wider, [first]):
                return [first, last]
        return [form]

    def _named(self, name: str) -> list[Spot]:
        if name not in self._towns:
            return []
        return [Spot(*self._spots.row(row)) for row in self._bearers[self._towns[name]]]

    def _alone(self, name: str) -> Spot | None:
        if areas := self._areas.get(name):
            # The state of Washington shares its name with the capital.
            rivals = [spot for spot in self._named(name) if spot.population >= towns.LARGE_TOWN]
            return _shared([*areas, *(spot for spot in rivals if spot.country == areas[0].country)])
        found = [] if name in self._nowhere else self._named(name)
        return _dominant(found) if found and found[0].population >= towns.LARGE_TOWN else None

    def _within(self, areas: Sequence[Spot], names: Sequence[str]) -> Spot | None:
        """The smallest place in `areas` that the names lead to, the widest name being last."""
        found = None
        for place, name in reversed(list(enumerate(names))):
            narrower = self._areas.get(name) or (self._codes.get(name, []) if place else [])
            inside = [spot for spot in narrower if any(a.holds(spot) and a != spot for a in areas)]
            if inside:
                areas, found = inside, inside[0]
            elif place == 0 or not narrower:
                named = [spot for spot in self._named(name) if any(a.holds(spot) for a in areas)]
                found = _dominant(named) or found
        return found

    def _unless_elsewhere(self, spot: Spot | None, names: Sequence[str]) -> Spot | None:
        """Commas also make lists, as in "London, Paris"."""
        for name in names if spot else ():
            other = self._alone(name)
            is_major = other and (name in self._areas or other.population >= _METROPOLIS)
            if spot and other and is_major and other.country != spot.country:
                return None
        return spot


def _dominant(namesakes: Sequence[Spot]) -> Spot | None:
    """What the towns that could be meant have in common. The largest comes first."""
    rivals = [spot for spot in namesakes if spot.population * _DOMINANCE >= namesakes[0].population]
    # A city's districts may be listed under its name too.
    return _shared([*rivals[:1], *(spot for spot in rivals[1:] if not spot.is_beside(rivals[0]))])


def _shared(spots: Iterable[Spot]) -> Spot | None:
    """The smallest place that holds them all."""
    distinct = set(spots)
    if len(distinct) == 1:
        return distinct.pop()
    if len(wider := {Spot(spot.country, spot.state) for spot in distinct}) == 1:
        return wider.pop()
    return Spot(distinct.pop().country) if len({spot.country for spot in distinct}) == 1 else None


def _town_numbers() -> list[pl.Series]:
    """The names, and for each the rows of the towns that bear it, the largest first."""
    table = towns.towns().with_row_index("number")
    others = (
        table.drop_nulls("other_names")
        .with_columns(name="other_names")
        .explode("name")
        # Those in lower case are machine transliterations, and those in capitals are codes.
        .filter(~pl.col("name").str.contains(r"^[a-z]|^[A-Z]+$|^[\p{Latin}]{0,3}$"))
    )
    plain = pl.col("name").str.normalize("NFKD").str.to_lowercase()
    is_own, is_large = pl.col("is_own"), pl.col("population") >= towns.LARGE_TOWN
    names = (
        pl.concat(
            part.select("name", "number", "population", is_own=part is table)
            for part in (table, others)
        )
        .with_columns(
            plain.str.replace_all(_DROPPED, "").str.replace_all(_SPACED, " ").str.strip_chars()
        )
        .filter(pl.col("name") != "")
        # A large town's own name is not also another's nickname.
        .filter(is_own | ~(is_own & is_large).any().over("name"))
        .unique(["name", "number"])
        .sort("population", "number", descending=True)
        .group_by("name")
        .agg("number")
    )
    return names.get_columns()


gazetteer = towns.once(Gazetteer)
