"""Accuracy, behaviour and speed of the shipped sentiment models, side by side with VADER."""

import sys
import time
import tomllib
from pathlib import Path

import numpy as np
import polars as pl
from common import data_folder
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

import moodwatch
from moodwatch.index.tally import intensity, polarity
from moodwatch.models.sentiment import LABELS, load_model, model_paths
from moodwatch.models.sentiment.metrics import emotion_f1, measure
from moodwatch.sources.languages import detect_languages

sys.path.append(str(Path(__file__).parents[1] / "tests/models"))
import behaviour

SPEED_POSTS, ROUNDS = 60_000, 3
PLAIN_TONES = (-0.1, 0.5)  # The average tweet with an emoji has 0.3.
VADER = SentimentIntensityAnalyzer()


def model(lang):
    return load_model(model_paths()[lang])


def vader(texts):
    """VADER's classes by its authors' thresholds, as probabilities of zero or one."""
    compound = np.array([VADER.polarity_scores(text)["compound"] for text in texts])
    return np.eye(3)[1 + (compound >= 0.05) - (compound <= -0.05)]


def mood(probabilities):
    sides = pl.col("positive"), pl.col("negative")
    index = 100 * (intensity(*sides) * polarity(*sides)).sum() / intensity(*sides).sum()
    return pl.from_numpy(probabilities, LABELS, orient="row").select(index).item()


def accuracy(tests):
    """`mood_error` is the index of the probabilities less that of the labels."""
    for (lang, source), rows in tests.group_by("lang", "source", maintain_order=True):
        labels = rows["label"].cast(pl.Enum(LABELS)).to_physical().to_numpy()
        results = {"LSTM": model(lang).predict_texts(rows["text"])}
        if lang == "en" and source != "umsab":
            results["VADER"] = vader(rows["text"])
        for method, probabilities in results.items():
            row = {"lang": lang, "source": source, "method": method, "posts": len(rows)}
            error = mood(probabilities) - mood(np.eye(3)[labels])
            yield row | measure(labels, probabilities) | {"mood_error": error}


def emotions(tests):
    """F1 in percent. A post is taken to show an emotion from a probability of one half."""
    for (lang, source), rows in tests.group_by("lang", "source", maintain_order=True):
        probabilities = model(lang).predict_texts(rows["text"], emotions=True)[:, len(LABELS) :]
        scores = {name: 100 * f1 for name, f1 in emotion_f1(rows, probabilities).items()}
        row = {"lang": lang, "source": source, "posts": len(rows)}
        yield row | {"macro_f1": np.mean(list(scores.values()))} | scores


def behaviours():
    for lang in behaviour.LANGUAGES:
        results = behaviour.results(model(lang), lang).items()
        yield {"lang": lang} | {kind: f"{sum(ok.values())}/{len(ok)}" for kind, ok in results}


def unseen():
    """Written sentences that no choice of data or weights looked at."""
    cases = tomllib.loads(Path(__file__).with_name("sentiment_unseen.toml").read_text("utf-8"))
    for lang, kinds in cases.items():
        row = {"lang": lang}
        for label, texts in kinds.items():
            found = model(lang).predict_texts(pl.Series(texts)).argmax(axis=1)
            row[label] = f"{(found == LABELS.index(label)).sum()}/{len(texts)}"
        yield row


def thanks(tests):
    """The likeliest class of the English complaints that say "thank"."""
    rows = tests.filter(pl.col("text").str.contains("(?i)thank"), lang="en", label="negative")
    found = model("en").predict_texts(rows["text"].unique()).argmax(axis=1)
    yield dict(zip(LABELS, np.bincount(found, minlength=len(LABELS)), strict=True))


def ranked_emoji(ranking):
    """Of the 100 commonest emoji whose tweets are clearly polar, those that move a plain text."""
    uses = pl.sum_horizontal(LABELS)
    table = ranking.select(
        "emoji", uses=uses, tone=(pl.col("positive") - pl.col("negative")) / uses
    )
    table = table.remove(pl.col("tone").is_between(*PLAIN_TONES)).top_k(100, by="uses")
    for lang in behaviour.LANGUAGES:
        missed = [
            sign
            for sign, tone in table.select("emoji", "tone").rows()
            if not behaviour.moves(model(lang), lang, sign, np.sign(tone))
        ]
        yield {"lang": lang, "moved": len(table) - len(missed), "missed": " ".join(missed)}


def languages(tests):
    """Posts as one file with no stated language."""
    files = {"Reddit comments": "goemotions", "UMSAB, six languages": "umsab"}
    for name, source in files.items():
        rows = tests.filter(source=source)
        found = detect_languages(rows["text"])
        right = 100 * found.eq_missing(rows["lang"]).mean()
        yield {"file": name, "posts": len(rows), "right": right, "none": found.null_count()}


def speed(texts):
    """From text to probabilities, in CPU time over all threads: the best of a few rounds."""
    one, listed = moodwatch.scorer("en"), texts.to_list()
    short = [" ".join(text.split()[:5]) for text in listed]
    pairs = {
        "A column, with emotions": (
            listed,
            lambda: model("en").predict_texts(texts, emotions=True),
        ),
        "One text a call": (listed, lambda: [one(text) for text in listed]),
        "One text a call, five words": (short, lambda: [one(text) for text in short]),
    }
    for name, (given, ours) in pairs.items():
        spent = {ours: [], vader: []}
        for _ in range(ROUNDS):
            for method, arguments in ((ours, ()), (vader, (given,))):
                start = time.process_time()
                method(*arguments)
                spent[method].append(time.process_time() - start)
        rate, theirs = (len(given) / min(times) for times in spent.values())
        yield {"use": name, "posts per CPU-s": int(rate), "VADER": int(theirs), "x": rate / theirs}


def test_rows(*files):
    table = pl.concat(map(pl.read_parquet, files), how="diagonal")
    return table.filter(split="test").sort("lang", "source", maintain_order=True)


def rated_rows(folder):
    """Every second text of the sets that VADER's authors had rated. The rest are for validation."""
    for file in sorted(folder.glob("*_GroundTruth.txt")):
        lines = [
            line.split("\t", 2) for line in file.read_text(errors="replace").split("\n") if line
        ]
        rows = [
            (LABELS[1 + (float(rating) >= 0.5) - (float(rating) <= -0.5)], text)
            for _, rating, text in lines[1::2]
        ]
        table = pl.DataFrame(rows, ["label", "text"], orient="row")
        yield table.with_columns(lang=pl.lit("en"), source=pl.lit(file.stem.split("_")[0]))


def main(data):
    folder = data / "sentiment"
    tests = test_rows(folder / "labelled.parquet", folder / "other_domains.parquet")
    tests = pl.concat([tests, *rated_rows(data / "vader")], how="diagonal")
    posts = pl.read_parquet(folder / "model_labelled_en.parquet", columns=["text"])["text"]
    distinct = posts.unique(maintain_order=True).sample(SPEED_POSTS, seed=0, shuffle=True)
    with pl.Config(
        tbl_formatting="MARKDOWN",
        tbl_hide_column_data_types=True,
        tbl_hide_dataframe_shape=True,
        tbl_rows=-1,
        tbl_cols=-1,
        fmt_str_lengths=100,
        tbl_width_chars=-1,
        float_precision=1,
    ):
        felt = emotions(test_rows(data / "emotions/labelled.parquet"))
        emoji = ranked_emoji(pl.read_csv(folder / "emoji_ranking.csv"))
        checks = behaviours(), unseen(), thanks(tests), emoji
        for rows in (accuracy(tests), felt, *checks, languages(tests), speed(distinct)):
            print(pl.DataFrame(list(rows)), end="\n\n", flush=True)
        print(pl.from_pandas(moodwatch.evaluate(folder / "labelled.parquet", "en", compare=True)))


if __name__ == "__main__":
    main(data_folder(__doc__))
