"""Reading tables of labelled texts."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from moodwatch.config import Config
from moodwatch.errors import MoodwatchError
from moodwatch.models.sentiment import LABELS
from moodwatch.models.sentiment.examples import TEACHER_COLUMNS, emotion_labels, standard_labels
from moodwatch.sources.columns import POST_ROLES, Roles
from moodwatch.sources.files import InputFile, read_table
from moodwatch.text.emotions import EMOTIONS
from moodwatch.text.languages import language_codes

if TYPE_CHECKING:
    import pandas as pd

File: TypeAlias = str | Path
Labelled: TypeAlias = "File | pd.DataFrame"

NO_LANGUAGE = "the texts state no language: name it, as in --lang en"
_ROLES = {
    "text": POST_ROLES["text"] + " sentence review sentiment_text",
    "label": "label sentiment polarity class target",
    "lang": POST_ROLES["lang"],
} | {name: name for name in ("source", "split", *TEACHER_COLUMNS, *EMOTIONS)}


def read_labelled(
    data: Labelled,
    columns: Mapping[str, str] = {},
    encoding: str | None = None,
    *,
    answer: str = "label",
) -> pl.DataFrame:
    """The table under standard names, with standard labels and language codes."""
    Config(encoding=encoding)  # Refuses an unknown encoding.
    roles = Roles(_ROLES, ["text", answer], columns)
    if not isinstance(data, str | Path):
        table = _by_role(pl.from_pandas(data.astype("string")), roles)
    elif Path(data).suffix.lower() == ".parquet":
        with InputFile(Path(data)).blamed():
            try:
                table = _by_role(pl.read_parquet(data, glob=False), roles)
            except pl.exceptions.PolarsError as error:
                raise MoodwatchError("this is not a Parquet table of texts") from error
    else:
        table = read_table(Path(data), roles, encoding)
    if "label" in table.columns:
        table = table.with_columns(standard_labels(table["label"]))
    table = table.with_columns(emotion_labels(table[name]) for name in EMOTIONS if name in table)
    if "lang" not in table.columns:
        return table.with_columns(lang=pl.lit(None, pl.String))
    return table.with_columns(language_codes(table["lang"]))


def label_numbers(table: pl.DataFrame) -> NDArray[np.integer]:
    """Each row's label, as its place in `LABELS`."""
    return table["label"].cast(pl.Enum(LABELS)).to_physical().to_numpy()


def keep_split(table: pl.DataFrame, split: str) -> pl.DataFrame:
    """The rows of a split, or all of them if the table has no splits."""
    if "split" not in table.columns:
        return table
    if (kept := table.filter(split=split)).is_empty():
        found = ", ".join(table["split"].drop_nulls().unique().sort().head(10))
        raise MoodwatchError(f"no labelled row has the split '{split}' (found {found or 'none'})")
    return kept


def keep_languages(table: pl.DataFrame, languages: Sequence[str]) -> pl.DataFrame:
    """The rows in `languages`, if any are given. A row that states none is in the first."""
    if languages:
        stated = pl.col("lang").fill_null(languages[0])
        table = table.with_columns(stated).filter(pl.col("lang").is_in(languages))
    if table.is_empty():
        raise MoodwatchError(f"there is no labelled text in {', '.join(languages) or 'the table'}")
    return table


def check_classes(table: pl.DataFrame) -> None:
    """Refuse training rows from which there is nothing to learn."""
    if table["label"].n_unique() < 2:
        raise MoodwatchError("the training rows need two different labels or more")


def _by_role(table: pl.DataFrame, roles: Roles) -> pl.DataFrame:
    if problem := roles.problem(table.columns):
        raise MoodwatchError(problem)
    places = roles.assign(table.columns)
    return table.select(pl.nth(place).cast(pl.String).alias(role) for role, place in places.items())
