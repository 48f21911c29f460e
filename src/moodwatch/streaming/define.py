"""Bringing a store's definitions into line with the configuration."""

import logging
import time
from collections.abc import Iterable
from contextlib import suppress
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from moodwatch.config import REMEMBERED, Config
from moodwatch.errors import MoodwatchError
from moodwatch.models.term_weights import TermWeights
from moodwatch.storage import tallies
from moodwatch.storage.attitudes import current_fits, load_weights
from moodwatch.storage.definitions import (
    CURRENT,
    DEFINITIONS,
    EDITS,
    Definitions,
    Edit,
    Filter,
    Keep,
    Topic,
    current_definitions,
    spelt,
)
from moodwatch.storage.records import Records
from moodwatch.storage.store import Change, Store
from moodwatch.storage.workspace import Workspace
from moodwatch.streaming.history import local_days_with_posts
from moodwatch.streaming.pipeline import Pipeline
from moodwatch.streaming.scoring import Scorer, fingerprint, series_of
from moodwatch.text.pseudonyms import Pseudonyms
from moodwatch.text.query import parse
from moodwatch.text.terms import Folding

DEFAULT_TOPICS = {"all": "*"}
# By name: a fingerprint of each standing setting, as it was when it last applied.
_APPLIED = Records("definitions/applied", str)
_Queries = dict[str, tuple[Filter, Keep]]  # By topic: its query, and the filter that it is within.
log = logging.getLogger(__name__)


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


def wanted_settings(workspace: Workspace, config: Config) -> Definitions:
    """The store's definitions with the settings that `define` would give them, and its topics."""
    old = current_definitions(workspace.store)
    return _with_settings(old, config, _due(workspace, config))


def check_agreement(workspace: Workspace) -> None:
    """Refuse settings under which one worker would count otherwise than the rest."""
    if not _APPLIED.all(workspace.store):
        return
    old, new = current_definitions(workspace.store), wanted_settings(workspace, workspace.config)
    for name in ("keep", "timezone", "reposts_in_mood"):
        ours, stored = getattr(new, name), getattr(old, name)
        if name == "keep":
            ours, stored = spelt(ours) or "*", spelt(stored) or "*"
        if ours != stored:
            raise MoodwatchError(
                f"{name} is {ours!r} in these settings and {stored!r} in the store: correct it, "
                "or change the store with `moodwatch topics --config FILE`"
            )


def define(
    workspace: Workspace, config: Config, dropped: Iterable[str] = (), *, collecting: bool = False
) -> Pipeline:
    """Apply the settings that are due, and drop some topics; all else stays as it is.

    A series that changes is marked for rebuilding. A store that is about to be `collecting` with
    no topic gets the default one. Raises `ConflictError` if another process defines meanwhile.
    """
    check_queries(config)
    change = Change()
    old = DEFINITIONS.get(workspace.store, CURRENT, unchanged_in=change) or Definitions()
    due = _due(workspace, config)
    if collecting and not (old.topics or any(name.startswith("topics.") for name in due)):
        config = config.replace(topics=config.topics or DEFAULT_TOPICS)
        due = _due(workspace, config)
    new = _with_settings(old, config, due)
    queries = {name: (topic.query, topic.within) for name, topic in old.topics.items()}
    for name in dropped:
        old.topic(name)
        del queries[name]
    for name, (query, within) in queries.items():
        follows = within == (old.keep or ()) and (within or query.text == "*")
        if "keep" in due and (follows or name in config.topics):
            queries[name] = query, new.keep or ()
    for name in config.topics:
        if f"topics.{name}" in due:
            within = queries[name][1] if name in queries else ()
            queries[name] = due[f"topics.{name}"], within if config.keep is None else new.keep or ()
    for name, value in _stated(workspace, config).items():
        if name in config.standing:
            _APPLIED.put(change, name, fingerprint(value))
    if collecting:
        _APPLIED.put(change, "", "")  # From now on, the store has settings to disagree with.
        _report_kept(workspace, config, new, queries)
    return _redefine(workspace, change, old, new, queries)


def set_topic(workspace: Workspace, name: str, query: str) -> None:
    """Give one topic a query, matched as its last one was, and leave all else as it is."""
    change = Change()
    old = DEFINITIONS.get(workspace.store, CURRENT, unchanged_in=change) or Definitions()
    _replace_topic(workspace, change, old, name, *as_topic(workspace, old, name, query))


def as_topic(
    workspace: Workspace, definitions: Definitions, name: str, query: str
) -> tuple[Filter, Keep]:
    """The stored form that `set_topic` gives a query, and the filter that it is within."""
    check_queries(workspace.config.replace(topics={name: query}))
    wanted = make_filter(query, workspace.config, workspace.pseudonyms())
    if earlier := definitions.topics.get(name):
        return replace(wanted, folding=earlier.query.folding), earlier.within
    return wanted, () if workspace.config.keep is None else definitions.keep or ()


def restore_topic(workspace: Workspace, number: int) -> None:
    """Give a topic the query that it had at an entry of `EDITS`, even if it has been dropped."""
    change = Change()
    old = DEFINITIONS.get(workspace.store, CURRENT, unchanged_in=change) or Definitions()
    edit = EDITS.read(workspace.store).get(number)
    if not (edit and edit.topic and edit.query):
        raise MoodwatchError(f"entry {number} of `moodwatch topics --history` is no topic's query")
    _replace_topic(workspace, change, old, edit.topic, edit.query, edit.within or ())


def _stated(workspace: Workspace, config: Config) -> dict[str, Any]:
    """The settings that are given, by their names in `Config.standing`, as the store has them."""
    pseudonyms = workspace.pseudonyms()
    stated = {name: value for name in REMEMBERED if (value := getattr(config, name)) is not None}
    if config.keep is not None:
        stated["keep"] = stated_keep(config, pseudonyms) if config.keep.strip() else None
    for name, query in config.topics.items():
        stated[f"topics.{name}"] = make_filter(query, config, pseudonyms)
    return stated


def _due(workspace: Workspace, config: Config) -> dict[str, Any]:
    applied = _APPLIED.all(workspace.store)
    return {
        name: value
        for name, value in _stated(workspace, config).items()
        if name not in config.standing or applied.get(name) != fingerprint(value)
    }


def _report_kept(workspace: Workspace, config: Config, new: Definitions, queries: _Queries) -> None:
    """Say where the store's choice stands against, or in the absence of, these settings."""
    stated = _stated(workspace, config)
    for name in config.topics:
        if name not in queries:
            log.info("'%s' stays dropped: `moodwatch topics --history` can restore it.", name)
        elif queries[name][0] != stated[f"topics.{name}"]:
            log.info(
                "'%s' keeps the query that was saved later, %r: `moodwatch topics` changes it.",
                *(name, queries[name][0].text),
            )
    if new.keep and new.keep != stated.get("keep"):
        log.info("The store keeps only %r: `--keep '*'` keeps everything.", spelt(new.keep))
    for name in REMEMBERED:
        if stated.get(name, value := getattr(new, name)) != value:
            log.info("%s stays %r, as it was set later.", name, value)


def _replace_topic(
    workspace: Workspace, change: Change, old: Definitions, name: str, query: Filter, within: Keep
) -> None:
    queries = {name: (topic.query, topic.within) for name, topic in old.topics.items()}
    _redefine(workspace, change, old, old, queries | {name: (query, within)})


def _redefine(
    workspace: Workspace, change: Change, old: Definitions, new: Definitions, queries: _Queries
) -> Pipeline:
    """Store the settings of `new` with these topics."""
    scorer, parts = Scorer(new.models, new.lexicons), workspace.archive.contents()
    topics = {}
    for name, (query, within) in queries.items():
        series = series_of(name, query, within, new, scorer.fingerprint)
        earlier = old.topics.get(name)
        if earlier and earlier.series != series:
            rescored = series_of(name, earlier.query, earlier.within, old, scorer.fingerprint)
            what = "other models or lexicons" if rescored == series else "another definition"
            if earlier.query.text != query.text:
                what = f"the query {query.text!r} in place of {earlier.query.text!r}"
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
    if old.topics and spelt(old.keep) != spelt(new.keep):
        log.warning(
            "The store now keeps %r, not %r.", spelt(new.keep) or "*", spelt(old.keep) or "*"
        )
    if new != old:
        _note_edits(workspace.store, change, old, new)
        DEFINITIONS.put(change, CURRENT, new)
    workspace.store.apply(change)
    return Pipeline(new, scorer, partial(_weights, new, workspace.store))


def _note_edits(store: Store, change: Change, old: Definitions, new: Definitions) -> None:
    def entries(definitions: Definitions, when: float | None) -> dict[str | None, Edit]:
        topics = definitions.topics.items()
        kept = [] if definitions.keep is None else [Edit(when, None, None, definitions.keep)]
        edits = [*kept, *(Edit(when, name, each.query, each.within) for name, each in topics)]
        return {edit.topic: edit for edit in edits}

    now = time.time()
    before, after = entries(old, now), entries(new, now)
    edits = [] if EDITS.length(store) else list(entries(old, None).values())
    edits += [edit for name, edit in after.items() if before.get(name) != edit]
    edits += [Edit(now, name, None, None) for name in before if name not in after]
    EDITS.append(store, change, *edits)


def adopt_fits(workspace: Workspace) -> None:
    """Have each topic scored with its latest attitude fit, and its history marked for rescoring.

    A routine refit of the fit in force rescores only the days that it read.
    """
    change = Change()
    old = DEFINITIONS.get(workspace.store, CURRENT, unchanged_in=change) or Definitions()
    fits, changed = current_fits(workspace.store), {}
    for name, topic in old.topics.items():
        fit = fits.get(name)
        if topic.fit != (fit_id := fit.id if fit else None):
            since = fit.since if fit and topic.fit and fit.previous == topic.fit else date.min
            changed[name] = replace(topic, fit=fit_id, fit_built=False, fit_since=since)
    if changed:
        first = min(topic.fit_since for topic in changed.values())
        days = local_days_with_posts(workspace.archive.contents())
        tallies.mark_unsettled(change, [day for day in days if day >= first])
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


def _with_settings(definitions: Definitions, config: Config, due: dict[str, Any]) -> Definitions:
    def files(earlier: dict[str, str], given: dict[str, str]) -> dict[str, str]:
        located = {lang: file and str(Path(file).resolve()) for lang, file in given.items()}
        return {lang: file for lang, file in (earlier | located).items() if file}

    return replace(
        definitions,
        models=files(definitions.models, config.models),
        lexicons=files(definitions.lexicons, config.lexicons),
        **{name: due[name] for name in (*REMEMBERED, "keep") if name in due},
    )
