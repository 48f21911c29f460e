"""`attitudes` and `export attitudes`."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl
from msgspec.structs import replace

from moodwatch.analyses.attitudes import job as refitting
from moodwatch.analyses.attitudes import stored
from moodwatch.analyses.attitudes.settings import TABLES, Method, Seeds, Sides, sides_of
from moodwatch.analyses.attitudes.stored import Fit, Recipe
from moodwatch.config import Config
from moodwatch.display import Displayed
from moodwatch.errors import MoodwatchError
from moodwatch.interface.inputs import Inputs
from moodwatch.interface.loose_posts import joinable_names, read_loose_posts
from moodwatch.interface.tables import write_csv
from moodwatch.storage.attitudes import load_weights
from moodwatch.storage.definitions import current_definitions
from moodwatch.storage.workspace import Workspace, open_workspace
from moodwatch.streaming.queries import check_queries, make_filter
from moodwatch.streaming.scoring import Scorer
from moodwatch.streaming.settle import settle
from moodwatch.text.matcher import Matcher
from moodwatch.text.query import And
from moodwatch.text.tokens import Tokens, tokenise

if TYPE_CHECKING:
    import pandas as pd

    from moodwatch.models.term_weights import TermWeights


@dataclass(frozen=True)
class AttitudeReport(Displayed):
    """A fit. `report["authors"]` is one of its tables as a pandas frame; `tables` has them all."""

    sides: Sides
    tables: Mapping[str, pl.DataFrame]
    weights: "TermWeights"
    fit: Fit | None = None  # None for a fit on files, which is not stored.

    def __getitem__(self, name: str) -> "pd.DataFrame":
        return self.tables[name].to_pandas()

    def score(self, texts: Iterable[str]) -> "pd.DataFrame":
        """The tendency and polarity of any texts. In a store's fit, @names are pseudonyms."""
        scores = self.weights.score(tokenise(pl.Series(list(texts), dtype=pl.String)))
        return pl.from_numpy(scores, ["tendency", "polarity"], orient="row").to_pandas()

    def write(self, folder: str | Path) -> None:
        """Each table as CSV, and each network as GEXF."""
        from moodwatch.analyses.attitudes.method.gexf import write_gexf

        folder = Path(folder).expanduser()
        folder.mkdir(parents=True, exist_ok=True)
        for name, table in self.tables.items():
            with (folder / f"{name}.csv").open("wb") as file:
                write_csv(table, file)
        for kind in self.tables["networks"]["network"]:
            links = self.tables["links"].filter(network=kind)
            write_gexf(self.tables["authors"], links, folder / f"{kind}.gexf")


def attitudes(
    inputs: "Inputs | None" = None,
    config: Config | None = None,
    *,
    sides: Seeds | None = None,
    topic: str | None = None,
    method: Method | None = None,
    categories: str | Path | None = None,
) -> AttitudeReport:
    """Fit two sides to files or data frames; or with none, to a topic of the store.

    `sides` maps two names to their seed terms, or names an example such as `immigration-en`.
    Tendency is the first side minus the second. A fit on the store becomes the topic's current one.
    """
    config = config or Config()
    if method not in (None, "default", "paper"):
        raise MoodwatchError(f"there is no method {method!r}: use default or paper")
    settings = replace(
        config.attitudes,
        method=method or config.attitudes.method,
        categories=config.attitudes.categories if categories is None else str(categories),
    )
    config, given = config.replace(attitudes=settings), None if sides is None else sides_of(sides)
    if inputs is not None:
        return _fit_files(inputs, config, given, topic)
    with open_workspace(config) as workspace:
        topic = _chosen_topic(workspace, topic)
        refitting.refit(workspace, topic, given)
        settle(workspace)
        return _stored_report(workspace, topic)


def export_attitudes(config: Config | None = None, *, topic: str | None = None) -> AttitudeReport:
    """A topic's current fit, without fitting again."""
    with open_workspace(config or Config()) as workspace:
        return _stored_report(workspace, _chosen_topic(workspace, topic))


def drop_attitudes(config: Config | None = None, *, topic: str | None = None) -> None:
    """Stop measuring a topic's attitudes, and delete its fit."""
    with open_workspace(config or Config()) as workspace:
        topic = _chosen_topic(workspace, topic)
        if topic in workspace.config.attitudes.topics:
            raise MoodwatchError(f"take '{topic}' out of [attitudes.topics] first")
        stored.drop(workspace.store, topic)
        settle(workspace)


def _stored_report(workspace: Workspace, topic: str) -> AttitudeReport:

    fit, tables = stored.read_fit(workspace.store, topic, TABLES)
    weights = load_weights(workspace.store, topic, fit.id)
    return AttitudeReport(fit.recipe.sides, tables, weights, fit)


def _chosen_topic(workspace: Workspace, topic: str | None) -> str:
    """The topic that is named, or else the only one with sides, or else the only one."""
    definitions = current_definitions(workspace.store)
    if topic is not None:
        definitions.topic(topic)
        return topic
    sided = {*workspace.config.attitudes.topics, *stored.FITS.all(workspace.store)}
    choices = sorted(sided & definitions.topics.keys() or definitions.topics)
    if not choices:
        raise MoodwatchError("the store has no topics yet: fill it with `moodwatch run`")
    if len(choices) > 1:
        raise MoodwatchError(f"choose a topic with --topic: {', '.join(choices)}")
    return choices[0]


def _fit_files(
    inputs: Inputs, config: Config, sides: Sides | None, topic: str | None
) -> AttitudeReport:
    from moodwatch.analyses.attitudes.method.analysis import analyse
    from moodwatch.analyses.attitudes.method.corpus import Corpus
    from moodwatch.analyses.attitudes.method.model import fit

    configured = config.attitudes.topics
    if topic is None and sides is None and len(configured) == 1:
        (topic,) = configured
    if topic is not None and topic not in config.topics | configured:
        raise MoodwatchError(f"the configuration has no topic '{topic}': filter files with --keep")
    if sides is None and topic not in configured:
        raise MoodwatchError("name the sides: give --side NAME=TERM,TERM twice, or --seeds")
    sides = sides or sides_of(configured[topic or ""])
    check_queries(config)
    pseudonyms = joinable_names(config)
    recipe = refitting.with_settings(Recipe(refitting.pseudonymised(sides, pseudonyms)), config)
    seed_terms, lexicon = refitting.prepare(recipe)
    queries = config.keep or "*", config.topics.get(topic or "", "*")
    matcher = Matcher(
        [And(tuple(make_filter(query, config, pseudonyms).parse() for query in queries))]
    )
    names: list[pl.DataFrame] = []
    batches = _matching(read_loose_posts(inputs, config, pseudonyms), matcher, names)
    if lexicon is None:
        scorer = Scorer({lang: file for lang, file in config.models.items() if file}, {})
        batches = ((scorer.score(posts, tokens), tokens) for posts, tokens in batches)
    corpus = Corpus.of(batches)
    model = fit(corpus, seed_terms, recipe.method)
    zone, reposts = config.timezone or "UTC", bool(config.reposts_in_mood)
    tables = analyse(corpus, model, lexicon, zone, reposts=reposts)
    spellings = pl.concat(names).group_by("author").agg(pl.col("name").min())
    for name, columns in stored.NAMING_AUTHORS.items():
        tables[name] = tables[name].with_columns(pl.col(columns).replace(*spellings))
    return AttitudeReport(recipe.sides, tables, model.weights)


def _matching(
    batches: Iterable[pl.DataFrame], matcher: Matcher, names: list[pl.DataFrame]
) -> Iterator[tuple[pl.DataFrame, Tokens]]:
    """The posts that match. How each batch spells its authors is added to `names`."""
    for posts in batches:
        names.append(posts.select("author", "name").drop_nulls().unique())
        tokens = tokenise(posts["text"])
        wanted = matcher.match(tokens)[0]
        yield posts.filter(wanted), tokens.select(wanted)
