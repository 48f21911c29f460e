"""`score`: the sentiment of texts."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import IO, TYPE_CHECKING

import numpy as np
import polars as pl

from moodwatch.errors import MoodwatchError
from moodwatch.interface.labelled import NO_LANGUAGE, File
from moodwatch.models.sentiment import (
    LABELS,
    SentimentModel,
    load_model,
    model_fingerprint,
    model_paths,
)
from moodwatch.models.sentiment.weights import Matrix
from moodwatch.section import check_encoding
from moodwatch.sources.blocks import NOT_UTF8, TOO_LONG, read_blocks
from moodwatch.text.languages import language_code

if TYPE_CHECKING:
    import pandas as pd


def score(
    texts: "Iterable[str | None]", lang: str | None = None, model: File | None = None
) -> "pd.DataFrame":
    """`label`, `negative`, `neutral` and `positive` for each text. A series keeps its index."""
    import pandas as pd

    given = texts if isinstance(texts, pd.Series) else None
    values = [texts] if isinstance(texts, str) else texts
    column = pl.Series([None if pd.isna(text) else str(text) for text in values], dtype=pl.String)
    probabilities = choose_model(lang, model).predict_texts(column)
    return pd.DataFrame(_columns(probabilities), None if given is None else given.index)


def score_lines(
    file: IO[bytes], lang: str | None = None, model: File | None = None, encoding: str | None = None
) -> Iterator[pl.DataFrame]:
    """`score` for each line of a stream, in parts of bounded size."""
    scorer = choose_model(lang, model)
    check_encoding(encoding)
    done = 0
    for block in read_blocks(file, encoding):
        if block.too_long:
            raise MoodwatchError(f"line {done + 1}: {TOO_LONG}")
        try:
            lines = block.data.decode().removesuffix("\n").split("\n")
        except UnicodeDecodeError as error:
            line = done + block.data.count(b"\n", 0, error.start) + 1
            raise MoodwatchError(f"line {line}: {NOT_UTF8}") from error
        done += len(lines)
        yield _scores(scorer, pl.Series(lines))
    if not done:
        yield _scores(scorer, pl.Series(dtype=pl.String))


def models_in_use(custom: Mapping[str, str]) -> pl.DataFrame:
    """Each `lang`, its model's `file` and `fingerprint`, and whether that is a `shipped` one."""
    rows = [
        (lang, path.name, model_fingerprint(path), lang not in custom)
        for lang, path in sorted(model_paths(custom).items())
    ]
    return pl.DataFrame(rows, ["lang", "file", "fingerprint", "shipped"], orient="row")


def choose_model(lang: str | None, model: File | None) -> SentimentModel:
    """The model in a file, or else the shipped one for a language."""
    if model:
        return load_model(Path(model))
    if not lang:
        raise MoodwatchError(NO_LANGUAGE)
    paths, code = model_paths(), language_code(lang)
    if code not in paths:
        raise MoodwatchError(
            f"there is no sentiment model for '{code}': use --lang {', '.join(paths)}, "
            "or your own with --model"
        )
    return load_model(paths[code])


def _scores(model: SentimentModel, texts: pl.Series) -> pl.DataFrame:
    return pl.DataFrame(_columns(model.predict_texts(texts)))


def _columns(probabilities: Matrix) -> dict[str, np.ndarray]:
    label = np.array(LABELS)[probabilities.argmax(axis=1)]
    return {"label": label, **dict(zip(LABELS, probabilities.T, strict=True))}
