"""The stages from decoded posts to tallies, as pure functions over batches."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, lru_cache, partial

import numpy as np
import polars as pl

from moodwatch.errors import MoodwatchError
from moodwatch.index.days import with_local_time
from moodwatch.index.tally import MEMBERSHIP, weigh
from moodwatch.models.term_weights import TermWeights
from moodwatch.native import running_total, to_lists
from moodwatch.sources.counts import RowCounts
from moodwatch.sources.decode import Batch
from moodwatch.sources.owners import Owners
from moodwatch.storage.attitudes import load_weights
from moodwatch.storage.definitions import Definitions, Keep, current_definitions, kept_by
from moodwatch.storage.store import Store
from moodwatch.streaming.scoring import Scorer, series_of
from moodwatch.text.copies import text_keys
from moodwatch.text.matcher import Matcher
from moodwatch.text.query import Not, Query
from moodwatch.text.terms import Term
from moodwatch.text.tokens import Tokens, tokenise

# Loads the attitude weights of the series that have some.
Fits = Callable[[], Mapping[str, TermWeights]]


class Pipeline:
    """The stages under one set of definitions. Threads may share it."""

    def __init__(self, definitions: Definitions, scorer: Scorer, fits: Fits = dict) -> None:
        self.definitions = definitions
        self.scorer = scorer
        self._load_fits = fits
        self._series = pl.Series(list(definitions.series), dtype=pl.String)
        self._topics = Matcher([topic.parse() for topic in definitions.series.values()])

    @cached_property
    def _fits(self) -> dict[int, TermWeights]:
        order = list(self.definitions.series)
        return {order.index(series): fit for series, fit in self._load_fits().items()}

    def counts_scores_of(self, scorer: str) -> bool:
        """Whether the series were defined with the models and lexicons of this fingerprint.

        After an upgrade, those in the archive may be the ones, and the installed ones not.
        """
        for name, topic in self.definitions.topics.items():  # They are all defined together.
            return topic.series == series_of(
                name, topic.query, topic.within, self.definitions, scorer
            )
        return scorer == self.scorer.fingerprint

    def check_scorer(self) -> None:
        """Refuse to mix the scores of two models in one series."""
        if not self.counts_scores_of(self.scorer.fingerprint):
            raise MoodwatchError(
                "the series were made with other models or lexicons than those installed: "
                "`moodwatch topics` rebuilds them, or takes the old files with --model"
            )

    def score(self, posts: pl.DataFrame, tokens: Tokens) -> pl.DataFrame:
        """Give posts their sentiment."""
        self.check_scorer()
        return self.scorer.score(posts, tokens)

    def classify(self, batch: Batch, keep: Keep = (), *, repeats: bool = False) -> Batch:
        """Filter, then give each post its scores and the `series` that it counts in.

        Repeats within the batch need no score, and are dropped unless `repeats` asks for them.
        """
        return self.classify_each([batch], keep, repeats=repeats)[0]

    def classify_each(
        self,
        batches: Sequence[Batch],
        keep: Keep = (),
        *,
        attitudes: bool = True,
        repeats: bool = False,
    ) -> list[Batch]:
        """`classify` for several, at the fixed cost of one."""
        posts = pl.concat([batch.posts for batch in batches], rechunk=len(batches) > 1)
        tokens = tokenise(posts["text"]) if keep else None
        wanted = (
            np.ones(posts.height, bool) if tokens is None else _matcher_of(keep).match(tokens)[0]
        )
        first = wanted.copy()
        if not repeats:
            first[wanted] = posts["key"].filter(wanted).is_first_distinct().to_numpy()
        posts = posts.filter(first)
        tokens = tokenise(posts["text"]) if tokens is None else tokens.select(first)
        posts = self.score(posts, tokens).with_columns(
            *self.membership(tokens, attitudes=attitudes), text_key=text_keys(tokens)
        )
        owners = Owners([batch.posts.height for batch in batches])
        outcomes = (
            owners.where(first).split(posts),
            owners.count(~wanted),
            owners.count(wanted & ~first),
        )
        return [
            replace(
                batch,
                posts=own,
                account=batch.account + RowCounts(filtered=filtered, repeated=repeated),
            )
            for batch, own, filtered, repeated in zip(batches, *outcomes, strict=True)
        ]

    @property
    def topics_read_text(self) -> bool:
        """False when every post counts in every series."""
        return self._topics.reads_text

    @property
    def has_attitudes(self) -> bool:
        return bool(self._fits)

    def membership(self, tokens: Tokens, *, attitudes: bool = True) -> pl.DataFrame:
        """For each text, a list of the `series` whose topic it matches, and lists of its
        `tendency` and `polarity` in each of them.
        """
        matches = self._topics.match(tokens)
        topics, texts = np.divmod(np.flatnonzero(matches), max(len(tokens), 1))
        order = np.argsort(texts, kind="stable")
        topics, texts = topics[order], texts[order]
        scores = np.full((len(texts), 2), np.nan, np.float32)
        for topic, weights in self._fits.items() if attitudes else ():
            scores[topics == topic] = weights.score(tokens.select(matches[topic]))
        columns = [
            self._series.gather(topics),
            *(pl.Series(column, nan_to_null=True) for column in scores.T),
        ]
        bounds = running_total(np.bincount(texts, minlength=len(tokens)))
        return pl.DataFrame([to_lists(column, bounds) for column in columns], MEMBERSHIP)

    def weigh(self, posts: pl.DataFrame) -> pl.DataFrame:
        """Make scored posts ready to tally: give them a local day and hour, and their weights."""
        posts = with_local_time(posts, self.definitions.timezone)
        return weigh(posts, reposts_in_mood=self.definitions.reposts_in_mood)


def stored_pipeline(
    store: Store, definitions: Definitions | None = None, scorer: Scorer | None = None
) -> Pipeline:
    """The pipeline for the definitions in force, or for some that were read from the store."""
    definitions = definitions or current_definitions(store)
    scorer = scorer or Scorer(definitions.models, definitions.lexicons)
    return Pipeline(definitions, scorer, partial(_weights, definitions, store))


def _weights(definitions: Definitions, store: Store) -> dict[str, TermWeights]:
    """The weights of each series' fit. One that is gone is about to be replaced: leave it out."""
    weights = {}
    for name, topic in definitions.topics.items():
        with suppress(MoodwatchError):
            if topic.fit:
                weights[topic.series] = load_weights(store, name, topic.fit)
    return weights


def screen_for(keep: Keep) -> Callable[[pl.Series], pl.Series] | None:
    """A test that passes every text that `keep` would match once it was pseudonymised.

    None if `keep` names an account or a link, or excludes something.
    """
    if not keep or not _ignores_names(kept_by(keep)):
        return None
    return lambda texts: pl.Series(_matcher_of(keep).match(tokenise(texts))[0])


@lru_cache(maxsize=16)
def _ignores_names(query: Query) -> bool:
    if isinstance(query, Term):
        return not any(re.search("[@/]|^#?anon$", word) for word in query.words)
    return not isinstance(query, Not) and all(map(_ignores_names, query.parts))


@lru_cache(maxsize=16)
def _matcher_of(keep: Keep) -> Matcher:
    return Matcher([kept_by(keep)])
