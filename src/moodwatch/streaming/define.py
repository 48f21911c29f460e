"""Bringing a store's definitions into line with the configuration."""

import logging
import time
from collections.abc import Iterable
from datetime import date

from msgspec.structs import replace

from moodwatch.config import Config
from moodwatch.errors import MoodwatchError
from moodwatch.storage import tallies
from moodwatch.storage.attitudes import current_fits
from moodwatch.storage.definitions import (
    CURRENT,
    DEFINITIONS,
    EDITS,
    Definitions,
    Edit,
    Filter,
    Keep,
    Topic,
    spelt,
)
from moodwatch.storage.store import Change, Store
from moodwatch.storage.workspace import Workspace
from moodwatch.streaming.history import local_days_with_posts
from moodwatch.streaming.pipeline import Pipeline, stored_pipeline
from moodwatch.streaming.queries import check_queries, make_filter
from moodwatch.streaming.scoring import Scorer, series_of
from moodwatch.streaming.standing import (
    Queries,
    due_settings,
    note_applied,
    report_kept,
    with_settings,
)

DEFAULT_TOPICS = {"all": "*"}
log = logging.getLogger(__name__)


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
    due = due_settings(workspace, config)
    if collecting and not (old.topics or any(name.startswith("topics.") for name in due)):
        config = config.replace(topics=config.topics or DEFAULT_TOPICS)
        due = due_settings(workspace, config)
    new = with_settings(old, config, due)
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
    note_applied(workspace, config, change, collecting=collecting)
    if collecting:
        report_kept(workspace, config, new, queries)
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


def _replace_topic(
    workspace: Workspace, change: Change, old: Definitions, name: str, query: Filter, within: Keep
) -> None:
    queries = {name: (topic.query, topic.within) for name, topic in old.topics.items()}
    _redefine(workspace, change, old, old, queries | {name: (query, within)})


def _redefine(
    workspace: Workspace, change: Change, old: Definitions, new: Definitions, queries: Queries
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
    return stored_pipeline(workspace.store, new, scorer)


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


def _final_part(topic: Topic | None, definitions: Definitions) -> Topic | None:
    """The part of a topic's history that can no longer be rebuilt, and so must be kept."""
    return topic and (topic if topic.since < definitions.archived_from else topic.before)
