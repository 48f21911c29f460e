"""What people labelled, as targets for the student."""

import re

import edits
import numpy as np
import polars as pl

from moodwatch.models.sentiment import LABELS
from moodwatch.text.emotions import EMOTIONS

# How likely a text of each class is to be listed as a con or a pro, or to show an emotion.
_AGAINST, _IN_FAVOUR, _UNFEELING = (1, 0.12, 0.02), (0.02, 0.12, 1), (0.4, 1, 0.5)
_COMMON_WORDS = 4000  # The teachers' posts have enough of these.


def read_tones(data):
    """The training rows of sentiment, with each label as a row of zeros and a one in `given`."""
    files = [data / "sentiment" / name for name in ("labelled.parquet", "other_domains.parquet")]
    table = pl.concat(map(pl.read_parquet, files), how="diagonal").filter(split="train")
    return table.with_columns((pl.col("label") == name).alias(f"is_{name}") for name in LABELS)


def class_odds(table):
    """For each language, the labels' share of each class over the teacher's, on the same rows.

    Multiplying by them undoes most of the teachers' class-balanced loss.
    """
    ratios = (pl.col(f"is_{name}").mean() / pl.col(name).mean() * 100 for name in LABELS)
    return {
        lang: odds for lang, *odds in table.drop_nulls(LABELS).group_by("lang").agg(*ratios).rows()
    }


def tones(table, odds, model, names):
    """Labels blended with the teacher's probabilities or, where there are none, the model's."""
    given = table.select(f"is_{name}" for name in LABELS).to_numpy()
    taught = edits.tones(table) / 100
    is_taught = ~np.isnan(taught)
    table = edits.with_values(
        table, LABELS, np.where(is_taught, taught, model.predict_texts(table["text"]))
    )
    soft = edits.tones(edits.without_tone_of(edits.with_odds(table, odds), names, model))
    weight = np.where(is_taught, 0.3, 0.8)
    return edits.with_values(table, LABELS, weight * given + (1 - weight) * soft)


def read_emotions(data, *, validate):
    """The emotion labels. To `validate`, a sixth of the training rows stand in for the test."""
    table = pl.read_parquet(data / "emotions/labelled.parquet")
    # GoEmotions counts curiosity as surprise, so that nearly every question has it.
    asks = (pl.col("source") == "goemotions") & pl.col("text").str.contains("?", literal=True)
    table = table.with_columns(surprise=pl.when(~asks).then("surprise").when(split="train").then(0))
    if not validate:
        return table
    table = table.filter(split="train")
    held_out = (pl.int_range(pl.len()) % 6 == 0) & (pl.col("source") != "goemotions")
    return table.with_columns(split=pl.when(held_out).then(pl.lit("test")).otherwise("split"))


def emotions(table, teacher, model):
    """Emotions blended with the teacher's, which also fills the gaps, and the tone they imply."""
    table = table.remove(source="brighter", lang="en")  # It counts any tension as fear.
    given = table.select(EMOTIONS).cast(pl.Float32).to_numpy()
    source = pl.when(pl.col("lang") == "en").then(pl.lit("semeval2018")).otherwise("source")
    filling = teacher.predict(table.with_columns(source=source))
    blend = np.where(np.isnan(given), 0.6 * filling, 0.4 * given + 0.6 * teacher.predict(table))
    is_bad, is_good = (
        table.select(pl.any_horizontal(pl.col(names) == 1).fill_null(False)).to_numpy()
        for names in (["anger", "disgust", "fear", "sadness"], ["joy"])
    )
    evidence = np.select([is_bad & is_good, is_bad, is_good], [1, _AGAINST, _IN_FAVOUR], _UNFEELING)
    table = edits.with_values(_judged(table, model, evidence), EMOTIONS, blend)
    # GoEmotions' tones are among the labels already.
    return table.with_columns(pl.when(pl.col("source") != "goemotions").then(pl.col(LABELS)))


def reviews(data, model):
    """What buyers listed for and against products."""
    parts = []
    for name, evidence in (("Cons", _AGAINST), ("Pros", _IN_FAVOUR)):
        text = (data / f"nltk/corpora/pros_cons/Integrated{name}.txt").read_text("latin-1")
        texts = pl.Series("text", re.findall(f"<{name}>(.*)</{name}>", text)).unique(
            maintain_order=True
        )
        # "Price" alone says nothing, and "none so far" says the opposite.
        texts = texts.filter(
            texts.str.contains(r"\S+ \S+ \S") & ~texts.str.contains("(?i)none|nothing")
        )
        parts.append(_judged(texts.to_frame(), model, evidence))
    return pl.concat(parts).with_columns(lang=pl.lit("en"))


def opinion_words(data, model):
    """The less common words of a list of positive and negative ones."""
    parts = []
    for name, evidence in (("negative", _AGAINST), ("positive", _IN_FAVOUR)):
        lines = (data / f"nltk/corpora/opinion_lexicon/{name}-words.txt").read_text("latin-1")
        words = pl.Series("text", sorted({*lines.splitlines()} - {*model.words[:_COMMON_WORDS]}))
        parts.append(
            _judged(words.filter(words.str.contains("^[a-z]+$")).to_frame(), model, evidence)
        )
    return pl.concat(parts).with_columns(lang=pl.lit("en"))


def _judged(table, model, evidence):
    """The model's tone, made less sure and updated by the evidence of a label."""
    prior = model.predict_texts(table["text"]) ** 0.7
    return edits.with_values(table, LABELS, edits.scaled(prior, np.array(evidence)))
