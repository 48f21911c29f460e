"""Write the tables that the recipes of the shipped sentiment models train on."""

import argparse
import re
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import edits
import glosses
import numpy as np
import polars as pl
import tables
from emotion_teacher import EmotionTeacher

from moodwatch.models.sentiment import LABELS, load_model
from moodwatch.models.sentiment.examples import halves
from moodwatch.text.emotions import EMOTIONS


@dataclass(frozen=True)
class Mix:
    """What goes into one model's table, beside the rows that people labelled."""

    file: str
    posts: dict[str, int]  # For each language, how many model-labelled posts. They may repeat.
    odds: tuple[float, float, float]  # Undoes the teachers' class-balanced loss.
    emoji_table: float  # Its weight against the teachers' own reading of emoji.
    written: float  # Times the counts in the templates.
    glossed: dict[str, int]  # For each language, how many Spanish posts to put into its words.


class Ties(NamedTuple):
    """The tied words: the names of groups, places and subjects, and the emoji."""

    names: list[str]
    signs: list[str]


MIXES = {
    "english": Mix("model_labelled_en.parquet", {"en": 1_000_000}, (0.55, 1, 0.97), 1, 3, {}),
    "multilingual": Mix(
        "model_labelled_other.parquet",
        {"es": 240_000, "it": 120_000, "pt": 56_000, "de": 40_000, "fr": 14_000},
        (1, 1, 0.97),
        0.3,  # XLM-R has tokens for most emoji, where RoBERTa saw bytes.
        2,
        {"fr": 60_000, "de": 40_000, "pt": 25_000},
    ),
}
REPEATS = {"goemotions": 6, "financial_news": 7}  # Of other sentiment labels, 2.
EMOTION_REPEATS = {"semeval2018": 8, "brighter": 10, "goemotions": 1}
# The rows of each kind in the last epoch of English.
FINISH = {"model-labelled": 290_000, "semeval2013-2016": 30_000, "goemotions": 144_000}
FINISH |= {"financial_news": 56_000, "emotions": 50_000, "written": 25_000}
# Whose way of labelling emotions the model-labelled posts follow.
CONVENTION = {"en": "en", "de": "de", "es": "es", "pt": "pt", "it": "es", "fr": "de"}
_ARTICLE = re.compile(r"^(the|l[aeo]s?|il|i|el|[oa]s?|d[aie]+[rs]?) ")
COLUMNS = ["lang", "text", *LABELS, *EMOTIONS]


def tied_words(mix, model):
    """The words of each class that gets one vector. A word is in the first class that lists it."""
    classes = [
        [word for lang in mix.posts for word in tables.names(lang)[kind]]
        for kind in ("group", "place", "subject")
    ]
    stems = tuple(word[:-1] for word in classes[2] if word.endswith("*"))
    classes[2] = [word for word in classes[2] if not word.endswith("*")]
    classes[2] += [word for word in model.words if word.startswith(stems) and "idiot" not in word]
    classes += [signs for signs, _, _ in tables.emoji_effects()] + [tables.pictographs()]
    seen = set()
    for words in classes:
        fresh = [word for word in dict.fromkeys(words) if word not in seen]
        seen.update(fresh)
        yield fresh


def drawn(table, count, seed=0):
    """`count` rows in random order, none more often than it must be."""
    copies = pl.concat(
        [table.sample(fraction=1, shuffle=True, seed=seed)] * -(-count // len(table))
    )
    return copies.head(count).sample(fraction=1, shuffle=True, seed=seed)


def share_of(table, share, edit, seed):
    """The table with a share of its rows edited."""
    table, count = table.sample(fraction=1, shuffle=True, seed=seed), int(len(table) * share)
    return pl.concat([edit(table.head(count), seed), table.slice(count)], how="diagonal")


def with_emotions(posts, teacher):
    """The teacher's emotions for the `plain` text, as far as they fit the post's tone.

    It learnt from texts that were chosen for their emotions, and would find some in plain news.
    """
    lang = pl.col("lang").replace_strict(CONVENTION)
    source = pl.when(lang == "en").then(pl.lit("semeval2018")).otherwise(pl.lit("brighter"))
    felt = teacher.predict(posts.select(text="plain", lang=lang, source=source))
    negative, neutral, positive = edits.tones(posts).T
    room = dict.fromkeys(("anger", "disgust", "fear", "sadness"), 1.3 * negative + 0.1)
    room |= dict.fromkeys(("joy", "trust"), 1.3 * positive + 0.1)
    room |= dict.fromkeys(("anticipation", "surprise"), 1 - 0.6 * neutral)
    limits = np.column_stack([room[name] for name in EMOTIONS]).clip(max=1)
    return edits.with_values(posts, EMOTIONS, felt * limits)


def misread_trends(lang):
    """Posts with good news of a measure, which the teachers took for bad."""
    slots = tables.slots_of(lang)

    def any_of(name):
        values = (_ARTICLE.sub("", value) for value in slots[name] if "{" not in value)
        return f"(?:{'|'.join(values).lower()})"

    pairs = (("good", "up"), ("bad", "down"))
    news = "|".join(rf"{any_of(measure)} (?:\S+ )?{any_of(moves)} " for measure, moves in pairs)
    is_found = pl.col("text").str.to_lowercase().str.contains(news)
    return (pl.col("lang") == lang) & (pl.col("negative") > 0.4) & is_found


def model_labelled(data, file, counts):
    table = pl.read_parquet(data / "sentiment" / file)
    table = pl.concat(drawn(table.filter(lang=lang), count) for lang, count in counts.items())
    return table.sample(fraction=1, shuffle=True, seed=0)


def corrected(posts, mix, model, ties, teacher):
    """Model-labelled posts with emotions, and with the tone of names and emoji put right."""
    posts = posts.select("lang", "text", *LABELS).drop_nulls().filter(pl.col("text") != "")
    posts = edits.with_values(posts, LABELS, edits.scaled(edits.tones(posts) / 100, mix.odds))
    posts = posts.filter(~pl.any_horizontal(map(misread_trends, posts["lang"].unique())))
    theirs = edits.tones(edits.without_tone_of(posts, ties.names, model))
    posts = with_emotions(edits.without_tone_of(posts, ties.names + ties.signs, model), teacher)
    posts = edits.with_tone_of_emoji(posts)
    tone = mix.emoji_table * edits.tones(posts) + (1 - mix.emoji_table) * theirs
    posts = edits.with_values(posts, LABELS, tone)
    return posts.select(COLUMNS).sample(fraction=1, shuffle=True, seed=1)


def taught(data, mix, model, ties, teacher):
    """The model-labelled posts, a third as many halves, and new posts made of them."""
    table = model_labelled(data, mix.file, mix.posts)
    parts = [table]
    for number, (prefix, half) in enumerate(halves(pl.col("text")).items()):
        scores = {label: prefix + label for label in LABELS}
        parts.append(table.gather_every(6, number).select("lang", text=half, **scores))
    posts = corrected(pl.concat(parts, how="diagonal"), mix, model, ties, teacher)
    complaints = posts.filter(pl.col("negative") > 0.85).head(len(posts) // 80)
    added = [
        edits.add_thanks(complaints, 2),
        edits.contrasts(posts.head(len(posts) // 4), 3),
        edits.add_slur(posts.tail(len(posts) // 200), 4),
        edits.long_posts(posts.tail(len(posts) // 30)),
    ]
    return pl.concat([posts, *added], how="diagonal")


def glossed(posts, mix, model):
    """Spanish posts, of which there are many, with the words of the languages that have few."""
    spanish = posts.filter(lang="es")
    for seed, (lang, count) in enumerate(mix.glossed.items()):
        yield glosses.gloss(drawn(spanish, count, seed), lang, model.words)


def labelled_tones(data, mix, model, listed):
    """Sentiment as people labelled it, blended with the teacher's where there is one."""
    files = [data / "sentiment" / name for name in ("labelled.parquet", "other_domains.parquet")]
    table = pl.concat(map(pl.read_parquet, files), how="diagonal")
    table = table.filter(pl.col("lang").is_in(list(mix.posts)), split="train")
    given = np.eye(3)[table["label"].cast(pl.Enum(LABELS)).to_physical().to_numpy()]
    table = edits.with_values(table, LABELS, edits.scaled(edits.tones(table) / 100, mix.odds))
    soft = edits.tones(edits.without_tone_of(table, listed, model))
    blend = np.where(np.isnan(soft), 0.91 * given + 0.03, 0.35 * given + 0.65 * soft)
    return _repeated(edits.with_values(table, LABELS, blend), REPEATS, 2).select(
        "lang", "source", "text", *LABELS
    )


def labelled_emotions(table, mix, teacher):
    """Emotions as people labelled them, blended with the teacher's, which also fills the gaps."""
    table = table.filter(pl.col("lang").is_in(list(mix.posts)))
    # GoEmotions counts every question as surprise, and English BRIGHTER any tension as fear.
    table = table.remove(source="brighter", lang="en").with_columns(
        surprise=pl.when(pl.col("source") != "goemotions").then("surprise")
    )
    given = table.select(EMOTIONS).cast(pl.Float32).to_numpy()
    source = pl.when(pl.col("lang") == "en").then(pl.lit("semeval2018")).otherwise("source")
    filling = teacher.predict(table.with_columns(source=source))
    blend = np.where(np.isnan(given), 0.6 * filling, 0.4 * given + 0.6 * teacher.predict(table))
    return _repeated(edits.with_values(table, EMOTIONS, blend), EMOTION_REPEATS, 1).select(
        "lang", "text", *EMOTIONS
    )


def _repeated(table, repeats, default):
    times = table["source"].replace_strict(repeats, default=default).to_numpy()
    return table[np.repeat(np.arange(len(table)), times)]


def written(mix, teacher):
    """Texts from the templates, some with emoji, and emoji alone."""
    texts = pl.concat(tables.written(lang, mix.written, seed=4) for lang in mix.posts)
    guessed = with_emotions(texts.with_columns(plain="text"), teacher)
    texts = texts.with_columns(pl.col(name).fill_null(guessed[name] * 0.7) for name in EMOTIONS)
    plain = texts.filter(pl.col("neutral") > 0.5, pl.col("surprise") < 0.5)
    alone = drawn(plain, 3000).with_columns(text=pl.lit(""))
    marked = edits.add_emoji(pl.concat([drawn(texts, len(texts) // 4), alone]), 5)
    return pl.concat([share_of(texts, 0.15, edits.add_idle_words, 6), marked.select(texts.columns)])


def build(name, data, base, teacher, emotions, out):
    mix, model = MIXES[name], base[name]
    classes = list(tied_words(mix, model))
    (out / f"{name}.ties").write_text("".join(" ".join(words) + "\n" for words in classes), "utf-8")
    ties = Ties([*chain(*classes[:3])], [*chain(*classes[3:])])
    posts = taught(data, mix, model, ties, teacher)
    posts = pl.concat([posts, *glossed(posts, mix, model)])
    posts = share_of(posts, 0.06, edits.add_emoji, 7).select(COLUMNS)
    parts = {
        "model-labelled": share_of(posts, 0.06, edits.add_idle_words, 8),
        "tones": labelled_tones(data, mix, model, ties.names),
        "emotions": labelled_emotions(emotions.filter(split="train"), mix, teacher),
        "written": written(mix, teacher),
    }
    rows = pl.concat(
        (
            part if "source" in part else part.with_columns(source=pl.lit(kind))
            for kind, part in parts.items()
        ),
        how="diagonal",
    )
    tests = emotions.filter(pl.col("lang").is_in(list(mix.posts)), split="test").drop("source")
    write(rows, tests, out / f"{name}.parquet")
    if name == "english":
        write(finishing(rows), tests, out / "english_finish.parquet")


def finishing(rows):
    """A smaller table for a last epoch, in which people's labels are a larger part."""
    return pl.concat(drawn(rows.filter(source=kind), count, 9) for kind, count in FINISH.items())


def write(rows, tests, path):
    training = rows.with_columns(split=pl.lit("train"))
    pl.concat([training, tests], how="diagonal_relaxed").write_parquet(path)
    print(f"Wrote {len(training):,} training rows to {path}", flush=True)


def read_emotions(data, *, validate):
    """The emotion labels. To `validate`, a sixth of the training rows stand in for the test."""
    table = pl.read_parquet(data / "emotions/labelled.parquet")
    if not validate:
        return table
    table = table.filter(split="train")
    held_out = (pl.int_range(pl.len()) % 6 == 0) & (pl.col("source") != "goemotions")
    return table.with_columns(split=pl.when(held_out).then(pl.lit("test")).otherwise("split"))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with sentiment/ and emotions/")
    parser.add_argument("base", type=Path, help="the folder with the two models of release 0.2.0")
    parser.add_argument("out", type=Path, help="the folder to write to")
    parser.add_argument("--validate", action="store_true", help="hold out some emotion labels")
    given = parser.parse_args()
    given.out.mkdir(parents=True, exist_ok=True)
    base = {name: load_model(given.base / f"{name}.safetensors") for name in MIXES}
    emotions = read_emotions(given.data, validate=given.validate)
    models = {lang: base[name] for name, mix in MIXES.items() for lang in mix.posts}
    teacher = EmotionTeacher(emotions.filter(split="train"), models)
    for name in MIXES:
        build(name, given.data, base, teacher, emotions, given.out)


if __name__ == "__main__":
    main()
