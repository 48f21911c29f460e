"""Sentiment word lists on disk: VADER's, and the user's own."""

from importlib.resources import files
from pathlib import Path

import polars as pl

from moodwatch.errors import MoodwatchError
from moodwatch.sources.blocks import read_blocks
from moodwatch.sources.choice import Choice
from moodwatch.sources.columns import Roles
from moodwatch.sources.delimited import Layout, read_delimited
from moodwatch.sources.files import read_table
from moodwatch.text.lexicon import from_valence
from moodwatch.text.tokens import tokenise

_ROLES = Roles(
    {
        "word": "word words lemma term entry phrase token",
        "positive": "positive pos positivity pos_score positive_score",
        "negative": "negative neg negativity neg_score negative_score",
        "score": "score polarity valence sentiment value",
    },
    required=["word", "score|positive", "score|negative"],
)


def read_vader() -> pl.DataFrame:
    """VADER's English list (Hutto and Gilbert 2014, MIT licence)."""
    path = files(__package__) / "data" / "vader.tsv"
    entries = _word_score_pairs(Path(str(path))).cast({"score": pl.Float64})
    # Faces such as `(:` or `8)` are not one token here, and would match ordinary punctuation.
    is_word = pl.col("word").str.contains(r"^[a-z][a-z' -]*$")
    is_face = pl.Series(tokenise(entries["word"]).lengths == 1) & entries["word"].str.contains(
        r"\W"
    )
    return from_valence(entries.filter(is_word | is_face))


def read_lexicon(path: Path) -> pl.DataFrame:
    """A table of `word` with `positive` and `negative`, or with a signed `score`.

    Words and scores separated by a tab need no header.
    """
    table = _word_score_pairs(path) if (is_bare := _is_bare(path)) else read_table(path, _ROLES)
    for line in table.filter(pl.col("word").is_null())["line"][:1] if is_bare else ():
        raise MoodwatchError(f"{path}: line {line} is not UTF-8: save the list as UTF-8")
    two_sided = {"positive", "negative"} <= set(table.columns)
    sides = ["positive", "negative"] if two_sided else ["score"]
    table = table.with_columns(
        pl.col("word").str.replace_all("_", " "),
        pl.col(sides).str.strip_chars().str.replace(",", ".").cast(pl.Float64, strict=False),
    )
    is_usable = pl.col(sides).is_between(0, 1) if two_sided else pl.col(sides).is_finite()
    for line in table.filter(~pl.all_horizontal(is_usable.fill_null(False)))["line"][:1]:
        wanted = "positive and negative must be from 0 to 1" if two_sided else "no usable score"
        raise MoodwatchError(f"{path}: line {line}: {wanted}")
    return table.select("word", *sides) if two_sided else from_valence(table)


def _is_bare(path: Path) -> bool:
    with path.open("rb") as file:
        score = file.readline(1000).partition(b"\t")[2]
    return score.strip().lstrip(b"+-")[:1].isdigit()


def _word_score_pairs(path: Path) -> pl.DataFrame:
    layout = Layout("\t", ["word", "score", "", ""], 0, choice=Choice({"word": 0, "score": 1}))
    return pl.concat(rows.table for rows in read_delimited(read_blocks(path), layout))
