"""Valence norms in their published formats, as tables of `word` and `valence` from 0 to 10."""

import json
import re
from importlib.metadata import distribution
from pathlib import Path

import polars as pl

from moodwatch.errors import MoodwatchError
from moodwatch.sources.columns import Roles
from moodwatch.sources.files import read_table
from moodwatch.sources.plain_text import read_text

_ROLES = Roles(
    {
        "word": "word description ita_word italian lemma term palabra parola wort mot palavra",
        "valence": "valence_mean valmn v_mean_sum m_val italian_valence_all_mean valence score "
        "polarity value",
    },
    required=["word", "valence"],
)
_WORKBOOKS = (".xlsx", ".xls", ".ods", ".parquet")
_BARE_PAIR = re.compile(r"[^\t\n]+\t[-+]?\d")
_SYNSET = r"^([anvr])\t\d+\t(?<positive>[\d.]+)\t(?<negative>[\d.]+)\t(?<terms>[^\t]+)"
_LANGUAGE_NAMES = {
    "en": "english",
    "it": "italian",
    "es": "spanish",
    "de": "german",
    "fr": "french",
    "pt": "portuguese",
}


def read_valences(
    path: Path, encoding: str | None = None, *, as_auxiliary: bool = False
) -> pl.DataFrame:
    """ANEW, Warriner, the Italian or Spanish norms, SentiWordNet, or any words with scores."""
    text = "" if path.suffix.lower() in _WORKBOOKS else read_text(path, encoding)
    synsets = pl.Series(text.split("\n")).str.extract_groups(_SYNSET).struct.unnest().drop_nulls()
    if not synsets.is_empty():
        entries = _sentiwordnet(synsets)
        return _balanced(entries) if as_auxiliary else entries
    if _BARE_PAIR.match(text):
        cells = pl.Series(text.split("\n")).str.split_exact("\t", 1)
        table = (
            cells.struct.rename_fields(["word", "valence"])
            .struct.unnest()
            .with_row_index("line", 1)
        )
    else:
        table = read_columns(path, _ROLES, encoding)
    table = table.with_columns(pl.col("word").str.strip_chars(), numbers(pl.col("valence")))
    table = table.filter(pl.col("word") != "")
    for line in table.filter(pl.col("valence").is_null())["line"][:1]:
        raise MoodwatchError(f"{path}: line {line}: the valence is not a number")
    return _rescaled(table.select("word", "valence"))


def from_sides(entries: pl.DataFrame) -> pl.DataFrame:
    """Valences from `positive` and `negative` scores of 0 to 1."""
    difference = (pl.col("positive") - pl.col("negative")).cast(pl.Float64)
    return entries.select("word", valence=5 + 5 * difference)


def swear_words(language: str) -> pl.DataFrame:
    """The glin-profanity package's list (MIT licence), each word at 0."""
    name = f"glin_profanity/data/dictionaries/{_LANGUAGE_NAMES[language]}.json"
    listed = json.loads(Path(str(distribution("glin-profanity").locate_file(name))).read_bytes())
    return pl.DataFrame({"word": listed["words"], "valence": 0.0})


def read_columns(path: Path, roles: Roles, encoding: str | None) -> pl.DataFrame:
    """Read a small table as text. Errors do not advise `--columns`, which is for the posts."""
    try:
        return read_table(path, roles, encoding)
    except MoodwatchError as error:
        advice = str(error).replace("--columns rate=", "--rate-column ")
        advice = re.sub(r"name it with --columns (\w+)=NAME", r"call it \1", advice)
        raise MoodwatchError(advice) from error


def numbers(cells: pl.Expr) -> pl.Expr:
    """Cells with a decimal point or comma as finite numbers; null for anything else."""
    values = cells.str.strip_chars().str.replace(",", ".").cast(pl.Float64, strict=False)
    return pl.when(values.is_finite()).then(values)


def _rescaled(entries: pl.DataFrame) -> pl.DataFrame:
    """Ratings of 1 to 9 stay as published. Signed scores keep 0 neutral; others are stretched."""
    valence = pl.col("valence")
    low, high = valence.min(), valence.max()
    return entries.with_columns(
        valence=pl.when(low < 0)
        .then(5 + 5 * valence / valence.abs().max())
        .when(high.is_between(7, 10, closed="right"))
        .then(valence)
        .otherwise((10 * (valence - low) / (high - low)).fill_nan(5))
    )


def _sentiwordnet(synsets: pl.DataFrame) -> pl.DataFrame:
    """A word's senses are averaged, the nth weighing 1/n. Adverbs are left out."""
    term = pl.col("terms").str.extract_groups(r"^(?<word>.+)#(?<sense>[1-9]\d{0,3})$")
    senses = (
        synsets.filter(pl.nth(0) != "r")
        .with_columns(numbers(pl.col("positive", "negative")), pl.col("terms").str.split(" "))
        .explode("terms")
        .with_columns(term.struct.unnest())
        .drop_nulls()
    )
    weight = 1 / pl.col("sense").cast(pl.Float64)
    sides = (pl.col("positive", "negative").clip(0, 1) * weight).sum() / weight.sum()
    return from_sides(senses.group_by("word").agg(sides)).sort("word")


def _balanced(entries: pl.DataFrame) -> pl.DataFrame:
    """As many negative, neutral and positive words as the rarest class has, the strongest first."""
    side, strength = (pl.col("valence") - 5).sign(), (pl.col("valence") - 5).abs()
    size = entries.group_by(side).len()["len"].min()
    return entries.filter(strength.rank("ordinal", descending=True).over(side) <= size)
