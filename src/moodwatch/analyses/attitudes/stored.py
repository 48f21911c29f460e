"""Attitude fits: which is current for each topic, its term weights, and its tables."""

from collections.abc import Mapping, Sequence
from datetime import date

import polars as pl
from msgspec import Struct

from moodwatch.analyses.attitudes.settings import TABLES, Method, Sides
from moodwatch.errors import MoodwatchError
from moodwatch.models.term_weights import TermWeights
from moodwatch.storage.attitudes import CURRENT_FITS, WEIGHTS, FitId
from moodwatch.storage.records import Records, Tables
from moodwatch.storage.store import Change, Store

_TABLES = Tables("attitudes/tables")
NAMING_AUTHORS = {"authors": ["author"], "links": ["source", "target"]}


class Recipe(Struct, frozen=True):
    """How a topic is to be fitted. Account names in the seeds are pseudonymised."""

    sides: Sides
    method: Method = "default"
    categories: str | None = None
    encoding: str | None = None  # Of that file.


class Fit(FitId, frozen=True):
    """One version of a topic's attitude model."""

    version: int  # Counts the topic's fits, from 1.
    recipe: Recipe
    fitted: float  # In seconds since 1970.
    posts: int
    authors: int
    # The sides that the configuration last gave. It applies again only when they change.
    configured: Sides | None = None


class Attempt(Struct, frozen=True):
    """The last try at fitting a topic, whether or not it gave a fit."""

    recipe: Recipe
    series: str  # The topic's definition.
    time: float
    archived: int  # The posts in the whole archive.
    problem: str | None = None


# All by topic name.
FITS = Records(CURRENT_FITS, Fit)
ATTEMPTS = Records("attitudes/attempts", Attempt)


def read_table(store: Store, topic: str, name: str) -> pl.DataFrame | None:
    """One of the `TABLES` of a topic's current fit, if it has one."""
    return _TABLES.get(store, f"{topic}/{name}")


def read_fit(store: Store, topic: str, names: Sequence[str]) -> tuple[Fit, dict[str, pl.DataFrame]]:
    """A topic's current fit with some of its tables. A refit cannot come between them."""
    while True:
        if (fit := FITS.get(store, topic)) is None:
            attempt = ATTEMPTS.get(store, topic)
            cause = (attempt and attempt.problem) or "fit them with `moodwatch attitudes`"
            raise MoodwatchError(f"'{topic}' has no attitudes: {cause}")
        tables = {
            name: table for name in names if (table := read_table(store, topic, name)) is not None
        }
        if fit == FITS.get(store, topic):
            return fit, tables


def publish(
    store: Store,
    topic: str,
    attempt: Attempt,
    weights: TermWeights,
    tables: Mapping[str, pl.DataFrame],
    configured: Sides | None = None,
    since: date = date.min,
) -> Fit:
    """Make a fit current, together with its tables. Equal weights keep their version."""
    change = Change()
    old = FITS.get(store, topic, unchanged_in=change)
    if old and old.id == weights.id:
        version, previous, since = old.version, old.previous, old.since
    else:
        version, previous = (old.version + 1, old.id) if old else (1, None)
        if old and old.previous:
            change.put[WEIGHTS, f"{topic}/{old.previous}"] = None
        change.put[WEIGHTS, f"{topic}/{weights.id}"] = weights.to_bytes()
    fit = Fit(
        version,
        attempt.recipe,
        attempt.time,
        posts=int(tables["authors"]["posts"].sum()),
        authors=tables["authors"].height,
        configured=configured or (old.configured if old else None),
        id=weights.id,
        previous=previous,
        since=since,
    )
    for name, table in tables.items():
        _TABLES.put(change, f"{topic}/{name}", table)
    store.apply(ATTEMPTS.put(FITS.put(change, topic, fit), topic, attempt))
    return fit


def drop(store: Store, topic: str) -> None:
    """Delete all that is kept about a topic's attitudes."""
    change = Change()
    if fit := FITS.get(store, topic, unchanged_in=change):
        change.put |= {
            (WEIGHTS, f"{topic}/{fit_id}"): None for fit_id in (fit.id, fit.previous) if fit_id
        }
    change.put |= {(_TABLES.collection, f"{topic}/{name}"): None for name in TABLES}
    store.apply(ATTEMPTS.put(FITS.put(change, topic, None), topic, None))


def forget(store: Store, change: Change, authors: Sequence[str]) -> None:
    """Add to a change the removal of these authors' scores and links."""
    for topic in FITS.all(store):
        FITS.get(store, topic, unchanged_in=change)
        for name, columns in NAMING_AUTHORS.items():
            if (table := read_table(store, topic, name)) is not None:
                rest = table.remove(pl.any_horizontal(pl.col(columns).is_in(authors)))
                if rest.height < table.height:
                    _TABLES.put(change, f"{topic}/{name}", rest)
