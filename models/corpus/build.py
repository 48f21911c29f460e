"""Write the tables that the recipes of the shipped sentiment models train on."""

import argparse
import re
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import edits
import labelled
import numpy as np
import polars as pl
import tables
from emotion_teacher import EmotionTeacher
from translations import translated

from moodwatch.models.sentiment import LABELS, load_model
from moodwatch.models.sentiment.examples import halves
from moodwatch.text.emotions import EMOTIONS


@dataclass(frozen=True)
class Mix:
    """What goes into one model's table."""

    languages: tuple[str, ...]
    file: str  # Of model-labelled posts.
    emoji_table: float  # Its weight against the teachers' own reading of emoji.
    translations: dict[tuple[str, str], int]  # How many posts, from one language into another.


MIXES = {
    "english": Mix(("en",), "model_labelled_en.parquet", 1, {}),
    "multilingual": Mix(
        ("it", "es", "de", "fr", "pt"),
        "model_labelled_other.parquet",
        0.3,  # XLM-R has tokens for most emoji, where RoBERTa saw bytes.
        {("es", "fr"): 70_000, ("es", "pt"): 60_000, ("es", "it"): 40_000, ("es", "de"): 40_000},
    ),
}
# Whose way of labelling emotions the model-labelled posts follow.
CONVENTION = {"en": "en", "de": "de", "es": "es", "pt": "pt", "it": "es", "fr": "de"}
_ARTICLE = re.compile(r"^(the|l[aeo]s?|il|i|el|[oa]s?|d[aie]+[rs]?) ")
COLUMNS = ["lang", "text", *LABELS, *EMOTIONS]


def tied_words(mix, model):
    """The words of each class that gets one vector. A word is in the first class that lists it."""
    classes = [
        [word for lang in mix.languages for word in tables.names(lang)[kind]]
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


def corrected(posts, mix, model, names, signs, teacher=None):
    """Model-labelled posts with the tone of names and emoji put right, and a teacher's emotions."""
    posts = posts.filter(~pl.any_horizontal(map(misread_trends, mix.languages)))
    posts = edits.without_tone_of(posts, names, model)
    theirs = edits.tones(posts)
    posts = edits.without_tone_of(posts, signs, model)
    if teacher:
        posts = with_emotions(posts, teacher)
    else:
        posts = posts.with_columns(pl.lit(None, pl.Float32).alias(name) for name in EMOTIONS)
    posts = edits.with_tone_of_emoji(posts)
    tone = mix.emoji_table * edits.tones(posts) + (1 - mix.emoji_table) * theirs
    return edits.with_values(posts, LABELS, tone).select(COLUMNS)


def model_labelled(data, mix, odds):
    """The teachers' posts, and their halves."""
    table = pl.read_parquet(data / "sentiment" / mix.file).sample(fraction=1, shuffle=True, seed=0)
    parts = []
    for prefix, text in ({"": pl.col("text")} | halves(pl.col("text"))).items():
        part = table.select(
            "lang", text=text, **{name: pl.col(prefix + name) / 100 for name in LABELS}
        )
        parts.append(edits.with_odds(part.drop_nulls().filter(pl.col("text") != ""), odds))
    return parts[0], pl.concat(parts[1:])


def varied(posts):
    """The posts, some of them with an emoji or an idle word added."""
    posts = share_of(posts, 0.05, edits.add_emoji, 7).select(COLUMNS)
    return share_of(posts, 0.06, edits.add_idle_words, 8)


def composed(posts):
    """New posts made of the teachers'."""
    complaints = posts.filter(pl.col("negative") > 0.85).head(len(posts) // 70)
    parts = [
        edits.add_thanks(complaints, 2),
        edits.contrasts(posts.head(len(posts) // 2), 3),
        edits.add_slur(posts.tail(len(posts) // 150), 4),
        edits.long_posts(posts.tail(len(posts) // 20)),
    ]
    return pl.concat(parts, how="diagonal")


def written(mix, teacher, posts):
    """Texts from the templates, and words and phrases: alone, in posts, and joined by "but"."""

    def texts_of(write, times):
        texts = pl.concat(write(lang, times, seed=4) for lang in mix.languages)
        guessed = with_emotions(texts.with_columns(plain="text"), teacher)
        texts = texts.with_columns(pl.col(name).fill_null(guessed[name] * 0.7) for name in EMOTIONS)
        return texts.sample(fraction=1, shuffle=True, seed=0)

    texts, phrases = texts_of(tables.written, 2), texts_of(tables.phrases, 16)
    plain = texts.filter(pl.col("neutral") > 0.8, pl.col("surprise") < 0.5)
    alone = drawn(plain, 3000).with_columns(text=pl.lit(""))
    marked = edits.add_emoji(pl.concat([drawn(texts, len(texts) // 4), alone]), 5).select(COLUMNS)
    clauses = phrases.filter(pl.col("text").str.contains(" .* "))
    placed = share_of(phrases, 0.6, lambda some, seed: edits.in_context(some, posts, seed), 1)
    complaints = edits.add_thanks(clauses.filter(pl.col("negative") > 0.8).gather_every(8), 2)
    return {
        "templates": pl.concat(
            [share_of(texts, 0.15, edits.add_idle_words, 6), marked], how="diagonal"
        ),
        "phrases": pl.concat([placed, complaints, edits.contrasts(clauses, 3)], how="diagonal"),
    }


def parts_of(mix, data, model, classes, teacher, emotions):
    """Each part of a model's table, under the `source` by which the recipes weigh it."""
    names, signs = [*chain(*classes[:3])], [*chain(*classes[3:])]
    tones = labelled.read_tones(data).filter(pl.col("lang").is_in(mix.languages))
    odds = labelled.class_odds(tones)
    whole, halved = model_labelled(data, mix, odds)
    posts = corrected(whole, mix, model, names, signs, teacher)
    parts = {"composed": composed(posts), **written(mix, teacher, posts)}
    for kind, rows in (("posts", posts), ("halves", corrected(halved, mix, model, names, signs))):
        for (lang,), own in rows.group_by("lang", maintain_order=True):
            parts[f"{lang} {kind}"] = varied(own)
    for seed, ((source, target), count) in enumerate(mix.translations.items()):
        chosen = drawn(posts.filter(lang=source), count, seed)
        parts[f"{target} translated"] = varied(translated(chosen, source, target))
    for kind, rows in (
        ("tones", labelled.tones(tones, odds, model, names)),
        ("emotions", labelled.emotions(emotions.filter(split="train"), teacher, model)),
    ):
        for (source,), own in rows.group_by("source", maintain_order=True):
            parts[f"{source} {kind}"] = own
    if "en" in mix.languages:
        words = labelled.opinion_words(data, model)
        parts["opinion words"] = pl.concat(
            [words, edits.in_context(pl.concat([words] * 4), posts, 2)]
        )
        parts["reviews"] = labelled.reviews(data, model)
    return parts


def fit_teacher(emotions, base):
    """From people's labels, and from the written phrases that name an emotion or are neutral."""
    models = {lang: base[name] for name, mix in MIXES.items() for lang in mix.languages}
    phrases = pl.concat(tables.phrases(lang, 2, seed=5) for lang in models).drop_nulls()
    phrases = phrases.with_columns(source=pl.lit("written"))
    rows = pl.concat([emotions.filter(split="train"), phrases], how="diagonal_relaxed")
    return EmotionTeacher(rows, models)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with sentiment/, emotions/ and nltk/")
    parser.add_argument("base", type=Path, help="the folder with the two models of release 0.2.0")
    parser.add_argument("out", type=Path, help="the folder to write to")
    parser.add_argument("--validate", action="store_true", help="hold out some emotion labels")
    given = parser.parse_args()
    given.out.mkdir(parents=True, exist_ok=True)
    base = {name: load_model(given.base / f"{name}.safetensors") for name in MIXES}
    emotions = labelled.read_emotions(given.data, validate=given.validate)
    teacher = fit_teacher(emotions, base)
    for name, mix in MIXES.items():
        classes = list(tied_words(mix, base[name]))
        ties = "".join(" ".join(words) + "\n" for words in classes)
        (given.out / f"{name}.ties").write_text(ties, "utf-8")
        own = emotions.filter(pl.col("lang").is_in(mix.languages))
        parts = parts_of(mix, given.data, base[name], classes, teacher, own)
        rows = pl.concat(
            (part.with_columns(source=pl.lit(kind)) for kind, part in parts.items()),
            how="diagonal_relaxed",
        ).select(*COLUMNS, "source", split=pl.lit("train"))
        tests = own.filter(split="test")
        pl.concat([rows, tests], how="diagonal_relaxed").write_parquet(
            given.out / f"{name}.parquet"
        )
        print(f"Wrote {len(rows):,} training rows to {given.out / name}.parquet", flush=True)


if __name__ == "__main__":
    main()
