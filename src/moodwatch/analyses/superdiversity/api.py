"""`superdiversity`: the index by region and period, and the checks on it."""

from collections.abc import Iterator
from datetime import date
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, get_args

import numpy as np
import polars as pl
from msgspec.structs import replace

from moodwatch.analyses.superdiversity import stored
from moodwatch.analyses.superdiversity.method import checks
from moodwatch.analyses.superdiversity.method.graph import Corpus
from moodwatch.analyses.superdiversity.method.index import fit
from moodwatch.analyses.superdiversity.method.lemmas import lemmatiser
from moodwatch.analyses.superdiversity.method.sampling import Reservoir, shuffled
from moodwatch.analyses.superdiversity.posts import Posts, Span, from_files, from_store
from moodwatch.analyses.superdiversity.settings import MAX_SAMPLE, Period
from moodwatch.analyses.superdiversity.study import (
    GROUP,
    Community,
    Measurer,
    choose_language,
    communities,
    why_no_figure,
)
from moodwatch.config import Config
from moodwatch.errors import MoodwatchError
from moodwatch.index.days import check_order
from moodwatch.index.tally import ALL_REGIONS
from moodwatch.interface.inputs import Inputs
from moodwatch.interface.labelled import Labelled, read_labelled
from moodwatch.interface.results import polars_result, returns_pandas
from moodwatch.sources.files import InputFile
from moodwatch.storage.records import as_table
from moodwatch.storage.store import Store
from moodwatch.storage.workspace import open_workspace
from moodwatch.streaming.parallel import map_in_order
from moodwatch.text.grammar import GRAMMARS
from moodwatch.text.tokens import tokenise

if TYPE_CHECKING:
    import pandas as pd

_MEASURES = (
    "si",
    "null_si",
    "language_posts",
    "posts_per_head",
    "languages",
    "language_entropy",
    "type_token_ratio",
)
_MIN_WORD_POSTS = 20  # Rarer words differ from the standard by chance.


class Study:
    """Equal samples of each region and period. Each table is worked out when it is asked for."""

    def __init__(self, config: Config, posts: Posts, period: Period | None = None) -> None:
        census, batches = posts
        if census.is_empty():
            raise MoodwatchError("there are no posts to study")
        language = choose_language(config, census)
        if language is None:
            raise MoodwatchError(f"no post is in {', '.join(GRAMMARS)}: give --lang")
        settings, self._config, self._period = config.superdiversity, config, period or "whole"
        self.measurer = Measurer(config, language)
        reservoir = Reservoir(GROUP, settings.sample or MAX_SAMPLE)
        for usable in map_in_order(self.measurer.prepare, batches):
            reservoir.add(usable)
        self.communities = list(communities(census, reservoir.posts()))
        sizes = reservoir.posts().group_by(GROUP).len()["len"]
        fitting = (size for size in sizes if size >= settings.min_sample)
        self.size: int = settings.sample or min(fitting, default=settings.min_sample)

    def __repr__(self) -> str:
        return f"{self.summary()}\n{self.index().iloc[:, :6]}"

    def summary(self) -> str:
        """What the figures rest on, in a sentence."""
        table = self.index_table()
        return (
            f"{table['si'].count():,} of {table.height:,} rows have a figure, each from "
            f"{self.size:,} posts in {self.measurer.language}. Lexicon: {self.measurer.lexicon}."
        )

    def save(self, store: Store) -> None:
        """Keep the index for the dashboard, in place of the last study."""
        stored.save_study(store, self.outcomes)

    @returns_pandas
    def index(self) -> pl.DataFrame:
        """SI, or the reason for none, for each region and period. Region `all` is the total."""
        return self.index_table()

    def index_table(self) -> pl.DataFrame:
        """`index`, as a polars table."""
        return as_table(stored.Result, (result for result, _ in self.outcomes)).drop("computed")

    @returns_pandas
    def measures(self) -> pl.DataFrame:
        """SI beside the null model's and the paper's five rivals, where there is a figure."""
        measured, tables = self._measured(), list[pl.DataFrame]()
        for last_day in dict.fromkeys(group.last_day for group, _ in measured):
            period = [group for group, _ in measured if group.last_day == last_day]
            regions = [group for group in period if group.region != ALL_REGIONS] or period
            mixed = shuffled(map(self._lemmas, regions), self.measurer.settings.seed)
            tables += map_in_order(self._other_measures, zip(regions, mixed, strict=True))
        figures = self.index_table().select(*GROUP, "rate", "si")
        return figures.join(pl.concat(tables), GROUP, nulls_equal=True, maintain_order="left")

    @returns_pandas
    def correlation(self) -> pl.DataFrame:
        """How each measure correlates with the outside rates over the regions, by period."""
        if not self.measurer.settings.rates:
            raise MoodwatchError("a correlation needs a table of regions: give --rates")
        return pl.concat(
            checks.correlations(period, _MEASURES).hstack(period[[0] * len(_MEASURES), GROUP[1:]])
            for period in polars_result(Study.measures, self).partition_by("last_day")
        )

    @returns_pandas
    def lexicon(self) -> Iterator[pl.DataFrame]:
        """Each community's valence for every word reached."""
        for community, _ in self._measured():
            yield self._labelled(community, self._every_word(community))

    @returns_pandas
    def differences(self, top: int = 50) -> pl.DataFrame:
        """Each community's words whose valence differs most from the standard."""
        difference = pl.col("valence") - pl.col("standard")
        tables = []
        for community, valences in self._measured():
            words = valences.drop_nulls().filter(pl.col("posts") >= _MIN_WORD_POSTS)
            words = words.sort(-difference.abs(), "word").with_columns(difference=difference)
            tables.append(self._labelled(community, words.head(top)))
        return pl.concat(tables)

    @returns_pandas
    def grid(self) -> pl.DataFrame:
        """The published spreading at each pair of thresholds, on the total's latest sample."""
        settings = replace(self.measurer.settings, method="paper")
        paper = Measurer(self._config.replace(superdiversity=settings), self.measurer.language)
        table = checks.threshold_grid(Corpus.of(self._lemmas(self._total())), paper.method)
        return table.with_columns(sample=self.size, lexicon=pl.lit(paper.lexicon))

    @returns_pandas
    def svm(self, labelled: "Labelled") -> pl.DataFrame:
        """The total's lexicon against the standard one, in classifying a `text` and `label`."""
        table, language = read_labelled(labelled).drop_nulls("label"), self.measurer.language
        table = table.filter(pl.col("lang").fill_null(language) == language)
        tokens = tokenise(table["text"])
        posts = lemmatiser(language).of_posts(tokens)
        posts = posts.with_columns(table["label"], length=tokens.lengths)
        spread = self._every_word(self._total()).select("word", "valence")
        lexicons = {"standard": self.measurer.method.standard, "community": spread}
        return checks.compare_by_svm(posts, lexicons, self.measurer.settings.seed)

    @cached_property
    def outcomes(self) -> list[stored.Outcome]:
        """Each community's result, with the valences behind its figure."""
        needed = self.measurer.settings.sample or self.measurer.settings.min_sample
        measure = partial(self.measurer.measure, size=self.size, period=self._period, needed=needed)
        return list(map_in_order(measure, self.communities))

    def _measured(self) -> list[tuple[Community, pl.DataFrame]]:
        """The communities that have a figure, with their valences."""
        pairs = zip(self.communities, self.outcomes, strict=True)
        if measured := [(group, words) for group, (_, words) in pairs if words is not None]:
            return measured
        raise MoodwatchError(f"no region has a figure ({self.outcomes[0][0].reason})")

    def _total(self) -> Community:
        for community in reversed(self.communities):
            if community.region == ALL_REGIONS and len(self._lemmas(community)) == self.size:
                return community
        raise MoodwatchError(f"no region has a figure ({self.outcomes[0][0].reason})")

    def _lemmas(self, community: Community) -> pl.Series:
        assert community.sample is not None
        return community.sample["lemmas"].head(self.size)

    def _every_word(self, community: Community) -> pl.DataFrame:
        corpus, method = Corpus.of(self._lemmas(community)), self.measurer.method
        return fit(corpus, method, method.estimator(corpus, every_word=True)).valences

    def _other_measures(self, pair: tuple[Community, pl.Series]) -> pl.DataFrame:
        community, mixed = pair
        null = fit(Corpus.of(mixed), self.measurer.method)
        corpus = Corpus.of(self._lemmas(community))
        posts = community.languages[self.measurer.language]
        population = self.measurer.outside(community.region)[1]
        counts = np.array([count for lang, count in community.languages.items() if lang])
        shares = counts / counts.sum()
        figures = (
            None if why_no_figure(null) else null.si,
            posts,
            posts / population if population else None,
            len(counts),
            float(shares @ np.log(1 / shares)),
            len(corpus.words) / corpus.tokens,
        )
        table = pl.DataFrame([figures], _MEASURES[1:], orient="row")
        return self._labelled(community, table.cast({pl.Null: pl.Float64}))

    def _labelled(self, community: Community, table: pl.DataFrame) -> pl.DataFrame:
        return table.with_columns(
            pl.col(pl.Float64).round_sig_figs(6),
            region=pl.lit(community.region),
            first_day=pl.lit(community.first_day, pl.Date),
            last_day=pl.lit(community.last_day, pl.Date),
            lexicon=pl.lit(self.measurer.lexicon),
        ).select("region", *table.columns, *GROUP[1:], "lexicon")


def study_superdiversity(
    inputs: "Inputs | None" = None,
    config: Config | None = None,
    *,
    period: Period | None = None,
    first: date | None = None,
    last: date | None = None,
) -> Study:
    """Sample some files or frames, or else the store. Nothing is stored."""
    check_order(first, last)
    config, span = config or Config(), Span(first, last, period)
    if period not in (None, *get_args(Period)):
        raise MoodwatchError(f"a period is one of {', '.join(get_args(Period))}")
    settings = config.superdiversity
    for name in filter(None, (settings.lexicon, settings.auxiliary, settings.rates)):
        InputFile(Path(name).expanduser())  # Refuses a wrong path before any post is read.
    if inputs is not None:
        with from_files(inputs, config, span) as posts:
            return Study(config, posts, period)
    with open_workspace(config) as workspace:
        return Study(config, from_store(workspace, span), period)


def superdiversity(
    inputs: "Inputs | None" = None,
    config: Config | None = None,
    *,
    period: Period | None = None,
    first: date | None = None,
    last: date | None = None,
) -> "pd.DataFrame":
    """The Superdiversity Index of each region and period, from files, frames or the store.

    The store keeps it for the dashboard, in place of the last one.
    """
    study = study_superdiversity(inputs, config, period=period, first=first, last=last)
    if inputs is None:
        with open_workspace(config or Config()) as workspace:
            study.save(workspace.store)
    return study.index()
