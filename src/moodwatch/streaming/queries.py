"""Queries as users type them, and as the store has them."""

from moodwatch.config import Config
from moodwatch.errors import MoodwatchError
from moodwatch.storage.definitions import (
    Filter,
    Keep,
)
from moodwatch.text.pseudonyms import Pseudonyms
from moodwatch.text.query import parse
from moodwatch.text.terms import Folding


def check_queries(config: Config) -> None:
    """Refuse a bad query before anything is touched."""
    named = {f"topic '{name}'": query for name, query in config.topics.items()}
    for name, query in (named | ({"--keep": config.keep} if config.keep else {})).items():
        try:
            parse(query, whole_mentions=not config.keep_handles)
        except MoodwatchError as error:
            raise MoodwatchError(f"{name}: {error}") from error


def make_filter(query: str, config: Config, pseudonyms: Pseudonyms) -> Filter:
    """A query that finds the stored form of the names in it."""
    folding = Folding(case=not config.match_case, accents=not config.match_accents)
    return Filter(pseudonyms.in_text(query).strip(), folding)


def typed_queries(config: Config, pseudonyms: Pseudonyms) -> dict[str, str]:
    """Queries as typed, by their stored form: a service must be asked for the real names."""
    queries = [*config.topics.values(), config.keep or "*"]
    return {make_filter(query, config, pseudonyms).text: query for query in queries}


def stated_keep(config: Config, pseudonyms: Pseudonyms) -> Keep:
    """The broad filter that the user gave, if any."""
    if (config.keep or "").strip() in ("", "*"):
        return ()
    return (make_filter(config.keep or "", config, pseudonyms),)
