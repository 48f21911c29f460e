"""Frozen releases. They hold aggregates only, and are never changed or removed."""

from datetime import date, datetime
from typing import Any

import polars as pl
from msgspec import Struct

from moodwatch.errors import MoodwatchError
from moodwatch.storage.records import Log, Tables
from moodwatch.storage.store import Change, Store

_TABLES = Tables("releases/tables")


class Manifest(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """All that a release's figures depend on."""

    created: datetime
    note: str
    first_day: date
    last_day: date
    moodwatch_version: str
    timezone: str
    reposts_in_mood: bool
    min_posts: int
    topics: dict[str, dict[str, Any]]
    models: dict[str, str]  # Fingerprints, by language.
    lexicons: dict[str, str]  # The user's own files, by language.
    sources: list[dict[str, Any]]
    verdicts: list[dict[str, Any]]
    revised_days: int
    methods: str = ""  # A paragraph for a paper. The earliest releases have none.
    # The defaults are what 0.2.0 wrote, and are left out, so that its manifests keep their bytes.
    tables: tuple[str, ...] = ("daily", "monthly", "revisions")
    posts: int | None = None  # The distinct posts of its days, unless some had left the archive.
    provisional_days: int = 0  # Days of a topic with an alert that nobody had reviewed.


MANIFESTS = Log("releases", Manifest)


def add(store: Store, manifest: Manifest, tables: dict[str, pl.DataFrame], after: int) -> int:
    """Freeze the release that follows release `after`, and give its number."""
    change = Change()
    number = MANIFESTS.append(store, change, manifest)
    if number != after + 1:
        raise MoodwatchError("another release was made meanwhile: try again")
    for name in manifest.tables:
        _TABLES.put(change, f"{number}/{name}", tables[name])
    store.apply(change)
    return number


def manifest(store: Store, number: int) -> Manifest:
    """A release's manifest."""
    if (found := MANIFESTS.read(store, number - 1).get(number)) is None:
        raise MoodwatchError(f"there is no release {number}")
    return found


def table(store: Store, number: int, name: str) -> pl.DataFrame:
    """One of the tables that a release's manifest names."""
    if (found := _TABLES.get(store, f"{number}/{name}")) is None:
        raise MoodwatchError(f"there is no release {number}")
    return found
