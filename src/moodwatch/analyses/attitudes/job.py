"""Fitting attitudes to a topic's archived posts, on demand and as a periodic job.

`run` imports this module, so the fit and its scipy load only when one is due.
"""

import dataclasses
import logging
import time
from collections.abc import Iterable, Iterator
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl
from msgspec.structs import replace

from moodwatch.analyses.attitudes import stored
from moodwatch.analyses.attitudes.lexicons import read_dic
from moodwatch.analyses.attitudes.settings import Side, Sides, sides_of
from moodwatch.analyses.attitudes.stored import ATTEMPTS, FITS, Attempt, Fit, Recipe
from moodwatch.config import Config
from moodwatch.errors import MoodwatchError
from moodwatch.index.days import with_local_time
from moodwatch.storage import tombstones
from moodwatch.storage.archive import Snapshot
from moodwatch.storage.definitions import Topic, current_definitions
from moodwatch.storage.store import Change, ConflictError
from moodwatch.storage.workspace import Workspace
from moodwatch.streaming.history import read_posts
from moodwatch.streaming.jobs import Job
from moodwatch.streaming.pipeline import stored_pipeline
from moodwatch.text.matcher import Matcher
from moodwatch.text.pseudonyms import Pseudonyms
from moodwatch.text.tokens import Tokens, tokenise

if TYPE_CHECKING:
    from moodwatch.analyses.attitudes.method.seeds import Seeds

_SLICE_POSTS = 20_000
_CHECK_S = 60
_RETRY_S = 3600
log = logging.getLogger(__name__)


def jobs(config: Config) -> list[Job]:
    """The refit job. It runs even with no sides configured, since `attitudes` may add some."""
    return [Job("attitudes", _CHECK_S, _refit_or_note, due_topics, lane="attitudes")]


def refit_due(workspace: Workspace) -> None:
    """One pass of the job, for the end of a run."""
    for topic in due_topics(workspace):
        _refit_or_note(workspace, topic)


def due_topics(workspace: Workspace) -> list[str]:
    """The topics to fit now. New posts wait for `refit_hours`, unless the archive has doubled.

    A topic that has been dropped is due as well, to have its fit deleted.
    """
    topics, attempts = current_definitions(workspace.store).topics, ATTEMPTS.all(workspace.store)
    recipes = {name: recipe for name in topics if (recipe := recipe_for(workspace, name))}
    archived = _archived(workspace) if recipes else 0
    every_s = 3600 * workspace.config.attitudes.refit_hours

    def is_due(name: str) -> bool:
        last = attempts.get(name)
        if last is None or (last.recipe, last.series) != (recipes[name], topics[name].series):
            return archived > 0
        wait_s = min(every_s, _RETRY_S) if last.problem else every_s
        is_old = not 0 <= time.time() - last.time < wait_s
        return archived != last.archived and (is_old or archived >= 2 * last.archived)

    return [*filter(is_due, recipes), *sorted(attempts.keys() - topics.keys())]


def recipe_for(workspace: Workspace, topic: str, sides: Sides | None = None) -> Recipe | None:
    """How to fit a topic: as last time, but for what is given here or in the configuration.

    The configuration's sides apply when they have changed since they last did.
    """
    fit, configured = FITS.get(workspace.store, topic), _configured(workspace, topic)
    if sides:
        sides = pseudonymised(sides, workspace.pseudonyms())
    elif fit is None or configured != fit.configured:
        sides = configured
    if fit:
        return with_settings(replace(fit.recipe, sides=sides or fit.recipe.sides), workspace.config)
    return with_settings(Recipe(sides), workspace.config) if sides else None


def _configured(workspace: Workspace, topic: str) -> Sides | None:
    seeds = workspace.config.attitudes.topics.get(topic)
    return pseudonymised(sides_of(seeds), workspace.pseudonyms()) if seeds else None


def with_settings(recipe: Recipe, config: Config) -> Recipe:
    """A recipe with the method and lexicon that are set, if any."""
    settings = config.attitudes
    if settings.categories is not None:
        path = settings.categories and str(Path(settings.categories).expanduser().resolve())
        recipe = replace(recipe, categories=path or None, encoding=config.encoding)
    return replace(recipe, method=settings.method or recipe.method)


def pseudonymised(sides: Sides, pseudonyms: Pseudonyms) -> Sides:
    """Sides whose seeds find the stored form of the account names in them."""
    first, second = (
        Side(side.name, tuple(pseudonyms.in_texts(pl.Series(side.seeds)))) for side in sides
    )
    return first, second


def prepare(recipe: Recipe) -> tuple["Seeds", pl.DataFrame | None]:
    """Check the seeds and read the lexicon, before the slow reading of posts."""
    from moodwatch.analyses.attitudes.method.seeds import Seeds

    seeds, file = Seeds(recipe.sides), recipe.categories
    return seeds, read_dic(Path(file), recipe.encoding) if file else None


def refit(
    workspace: Workspace, topic: str, sides: Sides | None = None, *, is_routine: bool = False
) -> Fit:
    """Fit a topic and make that fit current. On failure the last fit stays in force.

    The topic's whole history is then rescored; after a routine refit, only the days that it read.
    """
    from moodwatch.analyses.attitudes.method.analysis import analyse
    from moodwatch.analyses.attitudes.method.corpus import FEELINGS, POST_COLUMNS, Corpus
    from moodwatch.analyses.attitudes.method.model import fit

    definitions = current_definitions(workspace.store)
    definition, recipe = definitions.topic(topic), recipe_for(workspace, topic, sides)
    if recipe is None:
        raise MoodwatchError(f"'{topic}' has no sides: give --side NAME=TERM,TERM twice")
    seeds, lexicon = prepare(recipe)

    attempt = Attempt(recipe, definition.series, time.time(), _archived(workspace))
    most = workspace.config.attitudes.max_posts
    columns = ["text", *POST_COLUMNS, *(FEELINGS if lexicon is None else ())]
    newest = read_posts(
        _newest_first(workspace.archive.snapshot()), stored_pipeline(workspace.store), columns
    )
    corpus = Corpus.of(_in_topic(newest, definition, most))
    zone, reposts, since = definitions.timezone, definitions.reposts_in_mood, date.min
    if corpus.posts.height == most:
        log.info("Attitudes of '%s' are fitted to its newest %s posts.", topic, f"{most:,}")
        if is_routine:
            since = with_local_time(corpus.posts.bottom_k(1, by="time"), zone)["day"].item()
    model = fit(corpus, seeds, recipe.method)
    tables = analyse(corpus, model, lexicon, zone, reposts=reposts)
    configured = _configured(workspace, topic)
    try:
        published = stored.publish(
            workspace.store, topic, attempt, model.weights, tables, configured, since
        )
    except ConflictError:
        raise MoodwatchError(f"another process has just fitted '{topic}': try again") from None
    # An author may have been erased since the snapshot.
    erased = corpus.authors.filter(tombstones.is_forgotten(workspace.store, corpus.authors))
    if len(erased):
        change = Change()
        stored.forget(workspace.store, change, erased.to_list())
        workspace.store.apply(change)
    return published


def _archived(workspace: Workspace) -> int:
    return sum(part.posts for part in workspace.archive.contents())


def _refit_or_note(workspace: Workspace, topic: str) -> None:
    """What the user must put right is recorded for the dashboard, and stops nothing else."""
    definition = current_definitions(workspace.store).topics.get(topic)
    recipe = recipe_for(workspace, topic)
    if definition is None or recipe is None:
        stored.drop(workspace.store, topic)
        return
    attempt = Attempt(recipe, definition.series, time.time(), _archived(workspace))
    last = FITS.get(workspace.store, topic)
    try:
        refit(workspace, topic, is_routine=last is not None and last.recipe == recipe)
    except MoodwatchError as error:
        log.warning("Attitudes of '%s' were not fitted: %s.", topic, error)
        ATTEMPTS.save(workspace.store, topic, replace(attempt, problem=str(error)))


def _newest_first(snapshot: Snapshot) -> Snapshot:
    """The same parts, to be opened in that order and only when they are reached."""
    parts = sorted(snapshot.contents.items(), key=lambda pair: max(pair[1].days, default=date.min))
    return dataclasses.replace(snapshot, contents=dict(reversed(parts)))


def _in_topic(
    batches: Iterable[pl.DataFrame], topic: Topic, room: int
) -> Iterator[tuple[pl.DataFrame, Tokens]]:
    """A topic's posts, each batch's newest first, until there is no more room."""
    matcher = Matcher([topic.parse()])
    for batch in batches:
        for posts in batch.sort("time", descending=True).iter_slices(_SLICE_POSTS):
            tokens = tokenise(posts["text"])
            wanted = matcher.match(tokens)[0]
            wanted &= wanted.cumsum() <= room
            yield posts.filter(wanted), tokens.select(wanted)
            room -= int(wanted.sum())
            if not room:
                return
