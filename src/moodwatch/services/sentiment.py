"""`score`: the sentiment of texts."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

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
from moodwatch.section import check_encoding
from moodwatch.sources.blocks import NOT_UTF8, TOO_LONG, read_blocks
from moodwatch.text.languages import language_code

if TYPE_CHECKING:
    import pandas as pd


def score(
    texts: "Iterable[str | None]",
    lang: str | None = None,
    model: File | None = None,
    *,
    with_emotions: bool = False,
) -> "pd.DataFrame":
    """`label`, `negative`, `neutral` and `positive` for each text. A series keeps its index.

    `with_emotions` adds the probability of each emotion, under its name.
    """
    import pandas as pd

    given = texts if isinstance(texts, pd.Series) else None
    values = [texts] if isinstance(texts, str) else texts
    column = pl.Series([_as_text(text) for text in values], dtype=pl.String)
    columns = _columns(choose_model(lang, model), column, with_emotions)
    return pd.DataFrame(columns, None if given is None else given.index)


def scorer(
    lang: str | None = None, model: File | None = None, *, with_emotions: bool = False
) -> Callable[[str | None], dict[str, Any]]:
    """A function of one text, which gives the row that `score` would, as a dictionary.

    It suits texts that come one at a time. For a whole column, `score` is several times faster.

    >>> scorer("en")("What a lovely day")["label"]
    'positive'
    """
    chosen = choose_model(lang, model)
    names, predict = ("label", *chosen.outputs(emotions=with_emotions)), chosen.predict_one

    def score_one(text: str | None) -> dict[str, Any]:
        row: list[Any] = predict(text if isinstance(text, str) else _as_text(text) or "")
        row.insert(0, LABELS[row.index(max(row[0], row[1], row[2]))])
        return dict(zip(names, row))  # noqa: B905 (the keyword costs a twentieth of the call)

    return score_one


def score_lines(
    file: IO[bytes],
    lang: str | None = None,
    model: File | None = None,
    encoding: str | None = None,
    *,
    with_emotions: bool = False,
) -> Iterator[pl.DataFrame]:
    """`score` for each line of a stream, in parts of bounded size."""
    chosen = choose_model(lang, model)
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
        yield pl.DataFrame(_columns(chosen, pl.Series(lines), with_emotions))
    if not done:
        yield pl.DataFrame(_columns(chosen, pl.Series(dtype=pl.String), with_emotions))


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


def _as_text(value: Any) -> str | None:
    if isinstance(value, str):
        return value
    import pandas as pd

    return None if pd.isna(value) else str(value)


def _columns(model: SentimentModel, texts: pl.Series, emotions: bool) -> dict[str, np.ndarray]:
    probabilities = model.predict_texts(texts, emotions=emotions)
    label = np.array(LABELS)[probabilities[:, : len(LABELS)].argmax(axis=1)]
    names = model.outputs(emotions=emotions)
    return {"label": label, **dict(zip(names, probabilities.T, strict=True))}
