"""The paper's checks: the threshold grid, correlation with outside rates, and the SVM."""

from collections.abc import Sequence
from itertools import product

import numpy as np
import polars as pl

from moodwatch.analyses.superdiversity.method.graph import Corpus
from moodwatch.analyses.superdiversity.method.index import (
    Method,
    correlation_interval,
    fit,
    pearson,
)
from moodwatch.analyses.superdiversity.method.spreading import Thresholds, published
from moodwatch.errors import MoodwatchError
from moodwatch.models.sentiment import LABELS

_RANGES = (1, 2, 3, 5, 7, 10)
_ENTROPIES = (0.69, 1.09, 1.38, 1.6, 1.79, 1.94, 2.07, 2.19, 2.3)  # Just under ln 2 to ln 10.
_MIN_REGIONS = 4
_SVM_MIN_LEMMAS = 3
_SVM_MIN_CLASS = 10
_SVM_MAX_POSTS = 4000  # Training time grows with the square.
_SVM_REPEATS = 10


def threshold_grid(corpus: Corpus, method: Method) -> pl.DataFrame:
    """The published spreading's `r` and `words` at each `range` and `entropy`."""
    edges, rows = corpus.edges(), []
    for limits in product(_RANGES, _ENTROPIES):
        result = fit(corpus, method, published(edges, Thresholds(*limits)))
        rows.append((*limits, result.r, result.words))
    return pl.DataFrame(rows, ["range", "entropy", "r", "words"], orient="row").fill_nan(None)


def correlations(regions: pl.DataFrame, measures: Sequence[str]) -> pl.DataFrame:
    """Each measure's Pearson correlation with `rate`, over the regions that have both."""
    rows = []
    for measure in measures:
        pairs = regions.select(measure, "rate").cast(pl.Float64).drop_nulls()
        r = pearson(*pairs.to_numpy().T)
        reason = "the figures do not vary" if np.isnan(r) else None
        if pairs.height < _MIN_REGIONS:
            reason = f"fewer than {_MIN_REGIONS} regions have both figures"
        figures = (None,) * 3 if reason else (r, *correlation_interval(r, pairs.height))
        rows.append((measure, pairs.height, *figures, reason))
    schema = {"measure": str, "regions": int, "r": float, "r_low": float, "r_high": float}
    return pl.DataFrame(rows, schema | {"reason": str}, orient="row")


def valence_features(posts: pl.DataFrame, lexicon: pl.DataFrame) -> pl.DataFrame:
    """The paper's twelve features, from posts' `lemmas`, `length` and `negated`.

    A post with too few lemmas in the lexicon has nulls.
    """
    valence = pl.col("valence")
    statistics = (
        posts.select("lemmas")
        .with_row_index()
        .explode("lemmas")
        .join(lexicon, left_on="lemmas", right_on="word", maintain_order="left")
        .group_by("index")
        .having(pl.len() >= _SVM_MIN_LEMMAS)
        .agg(
            mean=valence.mean(),
            geometric_mean=valence.log().mean().exp().fill_nan(0),
            median=valence.median(),
            deviation=valence.std(),
            lowest=valence.min(),
            highest=valence.max(),
            over_7=(valence > 7).sum(),
            over_9=(valence > 9).sum(),
            under_3=(valence < 3).sum(),
            under_1=(valence < 1).sum(),
        )
    )
    own = posts.select("length", "negated").with_row_index()
    return own.join(statistics, "index", "left", maintain_order="left").drop("index")


def compare_by_svm(
    posts: pl.DataFrame, lexicons: dict[str, pl.DataFrame], seed: int
) -> pl.DataFrame:
    """How well each lexicon's features predict `label`, on the same posts and 80:20 splits."""
    from sklearn.metrics import precision_recall_fscore_support
    from sklearn.model_selection import StratifiedShuffleSplit
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from sklearn.svm import SVC

    features = {name: valence_features(posts, lexicon) for name, lexicon in lexicons.items()}
    covered = {name: table["mean"].is_not_null().to_numpy() for name, table in features.items()}
    shared = np.flatnonzero(np.all(list(covered.values()), axis=0))
    shared = np.random.default_rng(seed).permutation(shared)[:_SVM_MAX_POSTS]
    labels = posts["label"].to_numpy()[shared]
    for label in LABELS:
        if (count := (labels == label).sum()) < _SVM_MIN_CLASS:
            raise MoodwatchError(
                f"only {count} {label} posts have {_SVM_MIN_LEMMAS} lemmas in both lexicons, "
                f"and the SVM needs {_SVM_MIN_CLASS}: give more labelled posts"
            )
    splitter = StratifiedShuffleSplit(_SVM_REPEATS, test_size=0.2, random_state=seed)
    parts = (f"{part}_{label}" for part in ("precision", "recall", "f1") for label in LABELS)
    metrics, tables = ["accuracy", "f1_macro", *parts], []
    for name, table in features.items():
        values, scores = table.cast(pl.Float64).to_numpy()[shared], []
        for train, test in splitter.split(values, labels):
            model = make_pipeline(StandardScaler(), SVC()).fit(values[train], labels[train])
            guesses = model.predict(values[test])
            precision, recall, f1, _ = precision_recall_fscore_support(
                labels[test], guesses, labels=LABELS, zero_division=0
            )
            scores.append([np.mean(guesses == labels[test]), f1.mean(), *precision, *recall, *f1])
        summary = {"mean": np.mean(scores, axis=0), "sd": np.std(scores, axis=0, ddof=1)}
        sizes = {"posts": len(shared), "coverage": covered[name].mean()}
        tables.append(pl.DataFrame({"lexicon": name, "metric": metrics, **summary, **sizes}))
    return pl.concat(tables)
