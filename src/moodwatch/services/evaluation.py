"""`evaluate`: a sentiment model against labels, and against simpler methods."""

import logging
import time
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from moodwatch.config import Config
from moodwatch.errors import MissingExtraError, MoodwatchError
from moodwatch.interface.labelled import (
    NO_LANGUAGE,
    File,
    Labelled,
    check_classes,
    keep_languages,
    keep_split,
    label_numbers,
    read_labelled,
)
from moodwatch.models.sentiment import SentimentModel, load_model, model_paths
from moodwatch.models.sentiment.examples import to_examples
from moodwatch.models.sentiment.metrics import is_two_class, measure, without_neutral
from moodwatch.models.sentiment.recipe import Recipe
from moodwatch.services.sentiment import choose_model
from moodwatch.sources.lexicons import read_lexicon, read_vader
from moodwatch.storage.evaluations import Evaluation, save_evaluation
from moodwatch.storage.workspace import open_workspace
from moodwatch.text.copies import text_keys
from moodwatch.text.languages import language_code
from moodwatch.text.tokens import tokenise

if TYPE_CHECKING:
    import pandas as pd

    from moodwatch.models.sentiment.baselines import Method

_TIMED_POSTS = 10_000
log = logging.getLogger(__name__)


def evaluate(
    data: Labelled,
    lang: str | None = None,
    model: File | None = None,
    *,
    compare: bool = False,
    lexicon: File | None = None,
    split: str | None = None,
    columns: Mapping[str, str] = {},
    encoding: str | None = None,
    save_in: Config | None = None,
) -> "pd.DataFrame":
    """The measures of `metrics.measure`, for each language and source that the table has.

    If it has a `split` column, only the rows of `split` count: by default, `test`. `compare` adds
    a word list, and methods trained on the `train` rows or else on three quarters of the table.
    """
    if lexicon and not compare:
        raise MoodwatchError("--lexicon goes with --compare")
    if save_in:
        with open_workspace(save_in):  # Fail before the work.
            pass
    entries = read_lexicon(Path(lexicon)) if lexicon else None
    table = read_labelled(data, columns, encoding).drop_nulls("label")
    if split and "split" not in table.columns:
        raise MoodwatchError("the table has no split column")
    if compare and split == "train":
        raise MoodwatchError("--compare trains on the train rows: measure on another split")
    wanted = [language_code(lang)] if lang else load_model(Path(model)).languages if model else ()
    table = keep_languages(table, wanted)
    if table["lang"].has_nulls():
        raise MoodwatchError(NO_LANGUAGE)
    if compare and "split" not in table.columns:
        table = _with_split(table)

    rows: list[dict[str, Any]] = []
    for (code,), tests in _groups(keep_split(table, split or "test"), "lang"):
        training = keep_split(table.filter(lang=code), "train") if compare else None
        for name, method in _methods(code, model, training, entries):
            speed = (
                {"posts_per_cpu_s": _speed(method, table.filter(lang=code)["text"])}
                if compare
                else {}
            )
            for _, group in _groups(tests, "source"):
                source = {"source": group["source"][0]} if "source" in group.columns else {}
                rows.append({"lang": code, **source, "method": name, **_row(method, group)} | speed)
    result = pl.DataFrame(rows, infer_schema_length=None).with_columns(pl.col(pl.Float64).round(2))
    result = result.sort(pl.col("^lang|source$"), maintain_order=True)
    if save_in:
        file = Path(data).name if isinstance(data, str | Path) else "a data frame"
        with open_workspace(save_in) as workspace:
            save_evaluation(workspace.store, Evaluation(datetime.now(UTC), file, result.to_dicts()))
    return result.to_pandas()


def _groups(table: pl.DataFrame, key: str) -> Iterator[tuple[tuple[Any, ...], pl.DataFrame]]:
    yield from table.group_by(key, maintain_order=True) if key in table.columns else [((), table)]


def _with_split(table: pl.DataFrame) -> pl.DataFrame:
    """Hold out a quarter by a hash of the words, so that copies of a text stay together."""
    is_test = pl.Series(text_keys(tokenise(table["text"])) % 4 == 0)
    if is_test.all() or not is_test.any():
        raise MoodwatchError(
            "there are too few different texts to train on some and test on others"
        )
    return table.with_columns(split=is_test.replace_strict({True: "test", False: "train"}))


def _methods(
    lang: str, model: File | None, training: pl.DataFrame | None, entries: pl.DataFrame | None
) -> Iterator[tuple[str, "Method"]]:
    """The served model, after its rivals if there are rows to train them on."""
    if training is not None:
        yield from _rivals(lang, training, entries)
    if training is None or model or lang in model_paths():
        yield Path(model).name if model else "shipped LSTM", choose_model(lang, model).predict_texts


def _rivals(
    lang: str, training: pl.DataFrame, entries: pl.DataFrame | None
) -> Iterator[tuple[str, "Method"]]:
    from moodwatch.models.sentiment import baselines

    check_classes(training)
    log.info("Training the other methods on %s texts in %s", f"{training.height:,}", lang)
    if entries is not None or lang == "en":
        yield "word list", baselines.word_list(read_vader() if entries is None else entries)
    else:
        log.info("The word list for %s is left out: give one with --lexicon", lang)
    texts, labels = training["text"], label_numbers(training)
    yield "naive Bayes", baselines.naive_bayes(texts, labels)
    yield "logistic regression", baselines.logistic_regression(texts, labels)
    if not find_spec("torch"):
        log.warning("The CNN and the new LSTM are left out: %s", MissingExtraError("train"))
        return
    from moodwatch.models.sentiment.network import ConvNetwork, Network
    from moodwatch.models.sentiment.training import fit, predict

    recipe = Recipe(epochs=3)
    examples = to_examples(training.select("text", "label"), recipe)
    yield "CNN", partial(predict, fit(ConvNetwork, examples, recipe).cpu())
    yield "LSTM", SentimentModel(fit(Network, examples, recipe).export((lang,))).predict_texts


def _row(method: "Method", tests: pl.DataFrame) -> dict[str, float]:
    labels, probabilities = label_numbers(tests), method(tests["text"])
    if two := is_two_class(labels):
        probabilities = without_neutral(probabilities)
    return {"posts": tests.height, "classes": 2 if two else 3} | measure(labels, probabilities)


def _speed(method: "Method", texts: pl.Series) -> int:
    """Posts per CPU-second, from text to probabilities, once everything is loaded."""
    method(texts.head(1))
    texts = texts.head(_TIMED_POSTS)
    start, done = time.process_time(), 0
    while (spent := time.process_time() - start) < 0.1:
        method(texts)
        done += len(texts)
    return round(done / spent)
