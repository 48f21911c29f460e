"""From a table of labelled texts to what the network is trained on."""

import polars as pl

from moodwatch.errors import MoodwatchError
from moodwatch.models.sentiment.model import SentimentModel
from moodwatch.models.sentiment.recipe import Recipe
from moodwatch.models.sentiment.weights import LABELS
from moodwatch.text.emotions import EMOTIONS

TEACHER_COLUMNS = [part + label for part in ("", "first_", "second_") for label in LABELS]

# The first scale that has all of a table's labels is the table's.
_SCALES = [
    {spelling: label for label in LABELS for spelling in (label, label[:3])},
    {"0": "negative", "4": "positive", "2": "neutral"},  # Sentiment140's.
    {"0": "negative", "1": "positive"},
    dict(zip(("0", "1", "2"), LABELS, strict=True)),
    dict(zip(("-1", "0", "1"), LABELS, strict=True)),
]


def standard_labels(labels: pl.Series) -> pl.Series:
    """Labels spelled as in `LABELS`, from names in any case or from one of the usual scales."""
    given = labels.cast(pl.String).str.strip_chars().str.to_lowercase().str.strip_suffix(".0")
    given = given.replace("", None)
    found = set(given.drop_nulls().unique())
    if found in ({"0", "2"}, {"1", "2"}, {"0"}, {"1"}, {"2"}):
        raise MoodwatchError(
            f"labels of {' and '.join(sorted(found))} alone are ambiguous: "
            "write negative, neutral or positive"
        )
    scale = min(_SCALES, key=lambda scale: len(found - scale.keys()))
    if unknown := sorted(found - scale.keys()):
        raise MoodwatchError(f"the label {unknown[0][:40]!r} is not negative, neutral or positive")
    return given.replace(scale)


def emotion_labels(labels: pl.Series) -> pl.Series:
    """A column of 0 and 1, true and false, or probabilities, as numbers."""
    given = labels.cast(pl.String).str.strip_chars().str.to_lowercase().replace("", None)
    numbers = given.replace({"true": "1", "false": "0"}).cast(pl.Float32, strict=False)
    wrong = given.filter(~numbers.is_between(0, 1).fill_null(False)).drop_nulls()
    if len(wrong):
        raise MoodwatchError(f"{labels.name} is {wrong[0][:40]!r}: expected a number from 0 to 1")
    return numbers


def halves(text: pl.Expr) -> dict[str, pl.Expr]:
    """A text's two halves, under the prefixes of their columns."""
    words = text.str.split(" ")
    middle = (words.list.len() + 1) // 2
    return {
        "first_": words.list.head(middle).list.join(" "),
        "second_": words.list.slice(middle).list.join(" "),
    }


def to_examples(table: pl.DataFrame, recipe: Recipe) -> pl.DataFrame:
    """Each example's `text`, its probability for each label and emotion, and its `repeats`.

    A row teaches through its `label`, a teacher's `negative`, `neutral` and `positive`, or a
    blend. With `first_negative`, `second_negative` and so on, its two halves are examples too.
    What a row does not teach is null.
    """
    table = table.with_columns(
        pl.lit(None, pl.Float32).alias(name) for name in EMOTIONS if name not in table.columns
    )
    if "label" not in table.columns:
        table = table.with_columns(label=pl.lit(None, pl.String))
    repeats = pl.when(pl.col("label").is_null()).then(1).otherwise(recipe.label_repeats)
    if "lang" in table.columns and recipe.language_repeats:
        repeats *= pl.col("lang").replace_strict(recipe.language_repeats, default=1)
    if recipe.source_repeats:
        sources = set(table["source"].unique()) if "source" in table.columns else set()
        if unknown := recipe.source_repeats.keys() - sources:
            raise MoodwatchError(f"`source_repeats` names {min(unknown)!r}, which no row has")
        shares = recipe.source_repeats
        repeats *= pl.col("source").replace_strict(shares, default=1, return_dtype=pl.Float64)
    table = table.with_columns(repeats=repeats).filter(pl.col("repeats") > 0)

    def teacher(prefix: str) -> list[pl.Expr]:
        names = [prefix + label for label in LABELS]
        if not set(names) <= set(table.columns):
            return [pl.lit(None, pl.Float32)] * len(LABELS)
        scores = [pl.col(name).cast(pl.Float32, strict=False) for name in names]
        return [(score / (scores[0] + scores[1] + scores[2])).fill_nan(None) for score in scores]

    def examples(text: pl.Expr, targets: list[pl.Expr], *emotions: str) -> pl.DataFrame:
        named = dict(zip(LABELS, targets, strict=True))
        rows = table.lazy().select("repeats", *emotions, text=text, **named).drop_nulls("text")
        teaches = pl.any_horizontal(pl.col(*LABELS, *emotions).is_not_null())
        return rows.filter(teaches).collect(engine="in-memory")

    weight = recipe.label_weight
    given = [(pl.col("label") == label).cast(pl.Float32) for label in LABELS]
    blended = [
        pl.coalesce(weight * hard + (1 - weight) * soft, hard, soft).cast(pl.Float32)
        for hard, soft in zip(given, teacher(""), strict=True)
    ]
    parts = [examples(half, teacher(prefix)) for prefix, half in halves(pl.col("text")).items()]
    return pl.concat([examples(pl.col("text"), blended, *EMOTIONS), *parts], how="diagonal")


def with_known_answers(examples: pl.DataFrame, base: SentimentModel) -> pl.DataFrame:
    """Fill each target that no example has with what `base` says, so that it is not forgotten."""
    names = (*LABELS, *EMOTIONS) if base.weights.has_emotions else LABELS
    if not (untaught := [name for name in names if not examples[name].count()]):
        return examples
    answers = base.predict_texts(examples["text"], emotions=base.weights.has_emotions)
    return examples.with_columns(*pl.from_numpy(answers, names, orient="row").select(untaught))
