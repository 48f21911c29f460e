"""Bringing a store's definitions into line with the configuration."""

import logging
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from moodwatch.config import Config
from moodwatch.errors import MoodwatchError
from moodwatch.models.term_weights import TermWeights
from moodwatch.storage import tallies
from moodwatch.storage.attitudes import current_fits, load_weights
from moodwatch.storage.definitions import (
    CURRENT,
    DEFINITIONS,
    Definitions,
    Filter,
    Keep,
    Topic,
    current_definitions,
)
from moodwatch.storage.store import Change, Store
from moodwatch.storage.workspace import Workspace
from moodwatch.streaming.history import local_days_with_posts
from moodwatch.streaming.pipeline import Pipeline
from moodwatch.streaming.scoring import Scorer, series_of
from moodwatch.text.pseudonyms import Pseudonyms
from moodwatch.text.query import parse
from moodwatch.text.terms import Folding

DEFAULT_TOPICS = {"all": "*"}
log = logging.getLogger(__name__)


def check_queries(config: Config) -> None:
    """Refuse a bad query before anything is touched."""
    named = {f"topic '{name}'": query for name, query in config.topics.items()}
    for name, query in (named | ({} if config.keep is None else {"--keep": config.keep})).items():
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
    if config.keep is None or config.keep.strip() == "*":
        return ()
    return (make_filter(config.keep, config, pseudonyms),)


def define(workspace: Workspace, config: Config, dropped: Iterable[str] = ()) -> Pipeline:
    """Add, change or drop topics; others stay. Any series that changes is marked for rebuilding."""
    check_queries(config)
    pseudonyms, change = workspace.pseudonyms(), Change()
    old = DEFINITIONS.get(workspace.store, CURRENT, unchanged_in=change) or Definitions()
    new = _with_settings(old, config)
    scorer = Scorer(new.models, new.lexicons)
    keep = stated_keep(config, pseudonyms)
    queries = {name: (topic.query, topic.within) for name, topic in old.topics.items()}
    for name in dropped:
        old.topic(name)
        del queries[name]
    for name, text in config.topics.items():
        queries[name] = make_filter(text, config, pseudonyms), keep
    parts = workspace.archive.contents()
    topics = {}
    for name, (query, within) in queries.items():
        series = series_of(name, query, within, new, scorer.fingerprint)
        earlier = old.topics.get(name)
        if earlier and earlier.series != series:
            rescored = series_of(name, earlier.query, earlier.within, old, scorer.fingerprint)
            what = "other models or lexicons" if rescored == series else "another definition"
            log.warning("'%s' now has %s: it is rebuilt from the archive.", name, what)
        fresh = Topic(
            query,
            within,
            series,
            built=not parts,
            fit=earlier.fit if earlier else None,
            since=old.archived_from,
            before=_final_part(earlier, old),
        )
        topics[name] = old.series.get(series, fresh)
    in_use = {part.series for topic in topics.values() for part in topic.lineage}
    known = {part.series for topic in old.topics.values() for part in topic.lineage}
    new = replace(new, topics=topics, retired=tuple(sorted({*old.retired, *known} - in_use)))
    if new.series.keys() - old.series.keys():
        tallies.mark_unsettled(change, local_days_with_posts(parts))
    if new != old:
        workspace.store.apply(DEFINITIONS.put(change, CURRENT, new))
    return Pipeline(new, scorer, partial(_weights, new, workspace.store))


def adopt_fits(workspace: Workspace) -> None:
    """Have each topic scored with its latest attitude fit, and its history marked for rescoring."""
    change = Change()
    old = DEFINITIONS.get(workspace.store, CURRENT, unchanged_in=change) or Definitions()
    latest = {name: fit.id for name, fit in current_fits(workspace.store).items()}
    changed = {
        name: replace(topic, fit=latest.get(name), fit_built=False)
        for name, topic in old.topics.items()
        if topic.fit != latest.get(name)
    }
    if changed:
        tallies.mark_unsettled(change, local_days_with_posts(workspace.archive.contents()))
        workspace.store.apply(
            DEFINITIONS.put(change, CURRENT, replace(old, topics=old.topics | changed))
        )


def _weights(definitions: Definitions, store: Store) -> dict[str, TermWeights]:
    """The weights of each series' fit. One that is gone is about to be replaced: leave it out."""
    weights = {}
    for name, topic in definitions.topics.items():
        with suppress(MoodwatchError):
            if topic.fit:
                weights[topic.series] = load_weights(store, name, topic.fit)
    return weights


def _final_part(topic: Topic | None, definitions: Definitions) -> Topic | None:
    """The part of a topic's history that can no longer be rebuilt, and so must be kept."""
    return topic and (topic if topic.since < definitions.archived_from else topic.before)


def stored_pipeline(store: Store, definitions: Definitions | None = None) -> Pipeline:
    """The pipeline for the definitions in force, or for some that were read from the store."""
    definitions = definitions or current_definitions(store)
    scorer = Scorer(definitions.models, definitions.lexicons)
    return Pipeline(definitions, scorer, partial(_weights, definitions, store))


def _with_settings(definitions: Definitions, config: Config) -> Definitions:
    def files(earlier: dict[str, str], given: dict[str, str]) -> dict[str, str]:
        located = {lang: file and str(Path(file).resolve()) for lang, file in given.items()}
        return {lang: file for lang, file in (earlier | located).items() if file}

    given = {name: getattr(config, name) for name in ("timezone", "reposts_in_mood", "min_posts")}
    return replace(
        definitions,
        models=files(definitions.models, config.models),
        lexicons=files(definitions.lexicons, config.lexicons),
        **{name: value for name, value in given.items() if value is not None},
    )
