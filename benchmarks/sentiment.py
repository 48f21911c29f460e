"""Accuracy, behaviour and speed of the shipped sentiment models, side by side with VADER."""

import sys
import time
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


def main(data):
    folder = data / "sentiment"
    tests = test_rows(folder / "labelled.parquet", folder / "other_domains.parquet")
    posts = pl.read_parquet(folder / "model_labelled_en.parquet", columns=["text"])["text"]
    distinct = posts.unique(maintain_order=True).sample(SPEED_POSTS, seed=0, shuffle=True)
    with pl.Config(
        tbl_formatting="MARKDOWN",
        tbl_hide_column_data_types=True,
        tbl_hide_dataframe_shape=True,
        tbl_rows=-1,
        tbl_cols=-1,
        tbl_width_chars=-1,
        float_precision=1,
    ):
        felt = emotions(test_rows(data / "emotions/labelled.parquet"))
        for rows in (accuracy(tests), felt, behaviours(), languages(tests), speed(distinct)):
            print(pl.DataFrame(list(rows)), end="\n\n", flush=True)
        print(pl.from_pandas(moodwatch.evaluate(folder / "labelled.parquet", "en", compare=True)))


if __name__ == "__main__":
    main(data_folder(__doc__))
