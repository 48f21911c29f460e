"""What the stored series mean."""

from datetime import date

from msgspec import Struct, structs

from moodwatch.errors import MoodwatchError
from moodwatch.storage.records import Log, Records
from moodwatch.storage.store import Store
from moodwatch.text.query import EVERYTHING, And, Or, Query, parse
from moodwatch.text.terms import Folding


class Filter(Struct, frozen=True):
    """A query, with its account names pseudonymised, and how it is matched."""

    text: str
    folding: Folding

    def parse(self) -> Query:
        return parse(self.text, self.folding)


# What a source keeps: posts that match any of the filters, or with none, every post.
Keep = tuple[Filter, ...]


def kept_by(keep: Keep) -> Query:
    """The query for what is kept."""
    return Or(tuple(part.parse() for part in keep)) if keep else EVERYTHING


def spelt(keep: Keep | None) -> str:
    """A keep as one query, or nothing if it takes every post."""
    return " OR ".join(part.text for part in keep or ())


class Topic(Struct, frozen=True):
    """A query within the broad filter that was in force when it was defined."""

    query: Filter
    within: Keep
    # A fingerprint of everything that the figures depend on. Tallies are kept under it.
    series: str
    # False until its history has been rebuilt from the archive.
    built: bool = False
    # The attitude fit that its posts are scored with, and whether its history has been yet.
    fit: str | None = None
    fit_built: bool = True
    # Days before this had left the archive when it was defined, and belong to `before`, if any.
    since: date = date.min
    before: "Topic | None" = None
    # Days before this were not rescored with `fit`, and keep those of a fit with the same seeds.
    fit_since: date = date.min

    @property
    def lineage(self) -> list["Topic"]:
        """The definitions that make up its history, oldest first."""
        return [*(self.before.lineage if self.before else ()), self]

    def parse(self) -> Query:
        return And((self.query.parse(), kept_by(self.within)))


class Definitions(Struct, frozen=True):
    """The settings that a store remembers from one command to the next."""

    topics: dict[str, Topic] = {}
    # None keeps everything from files and other programs, and what the topics need from `watch`.
    keep: Keep | None = None
    timezone: str = "UTC"
    reposts_in_mood: bool = False
    min_posts: int = 40
    # The user's own files, by language.
    models: dict[str, str] = {}
    lexicons: dict[str, str] = {}
    # Retention has removed the posts of earlier local days, whose tallies are final.
    archived_from: date = date.min
    # Series that no topic has any more, until their tallies are deleted.
    retired: tuple[str, ...] = ()

    def topic(self, name: str) -> Topic:
        """The topic of that name."""
        if name not in self.topics:
            known = ", ".join(self.topics) or "none"
            raise MoodwatchError(f"there is no topic '{name}' (the store has {known})")
        return self.topics[name]

    @property
    def series(self) -> dict[str, Topic]:
        """The topics, by series."""
        return {topic.series: topic for topic in self.topics.values()}

    @property
    def live_keep(self) -> Keep:
        """What a live source keeps."""
        if self.keep is not None:
            return self.keep
        parts = {part for topic in self.topics.values() for part in topic.within or (topic.query,)}
        if any(part.text == "*" for part in parts):
            return ()
        return tuple(sorted(parts, key=structs.astuple))


class Edit(Struct, frozen=True):
    """A topic's query from some time on, or for no topic, the store's `keep`."""

    time: float | None  # None if it was made before the store kept a history.
    topic: str | None
    query: Filter | None  # None once the topic is dropped.
    within: Keep | None


DEFINITIONS = Records("definitions", Definitions)
CURRENT = "current"
EDITS = Log("definitions/edits", Edit)


def current_definitions(store: Store) -> Definitions:
    """The definitions in force."""
    return DEFINITIONS.get(store, CURRENT) or Definitions()
