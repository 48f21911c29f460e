"""Accuracy and speed of the shipped sentiment models, side by side with VADER."""

import time

import numpy as np
import polars as pl
from common import data_folder
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

import moodwatch
from moodwatch.models.sentiment import LABELS, load_model, model_paths
from moodwatch.models.sentiment.metrics import measure

SPEED_POSTS, ROUNDS = 60_000, 3
VADER = SentimentIntensityAnalyzer()


def lstm(texts, lang="en"):
    return load_model(model_paths()[lang]).predict_texts(texts)


def vader(texts):
    """VADER's classes by its authors' thresholds, as probabilities of zero or one."""
    compound = np.array([VADER.polarity_scores(text)["compound"] for text in texts])
    return np.eye(3)[1 + (compound >= 0.05) - (compound <= -0.05)]


def accuracy(tests):
    for (lang, source), rows in tests.group_by("lang", "source", maintain_order=True):
        texts = rows["text"]
        labels = rows["label"].cast(pl.Enum(LABELS)).to_physical().to_numpy()
        results = {"LSTM": lstm(texts, lang)}
        if source == "tweeteval":
            results["LSTM, all capitals"] = lstm(texts.str.to_uppercase(), lang)
            results["VADER"] = vader(texts)
        for method, probabilities in results.items():
            row = {"lang": lang, "source": source, "method": method, "posts": len(texts)}
            yield row | measure(labels, probabilities)


def shares(rows):
    """The class shares that an index would publish, against the labels'."""
    probabilities = lstm(rows["text"])
    for what, values in {
        "labels": [(rows["label"] == label).mean() for label in LABELS],
        "LSTM, likeliest class": np.eye(3)[probabilities.argmax(axis=1)].mean(axis=0),
        "LSTM, mean probability": probabilities.mean(axis=0),
        "VADER": vader(rows["text"]).mean(axis=0),
    }.items():
        yield {"TweetEval shares": what} | dict(zip(LABELS, 100 * np.array(values), strict=True))


def speed(texts):
    """From text to probabilities, in CPU time over all threads: the best of a few rounds."""
    rates = {"LSTM": 0, "VADER": 0}
    for _ in range(ROUNDS):
        for name, method in (("LSTM", lstm), ("VADER", vader)):
            start = time.process_time()
            method(texts)
            rates[name] = max(rates[name], len(texts) / (time.process_time() - start))
    for name, rate in rates.items():
        yield {"method": name, "posts per CPU-second": int(rate), "x VADER": rate / rates["VADER"]}


def main(folder):
    tests = pl.read_parquet(folder / "labelled.parquet").filter(split="test").sort("lang", "source")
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
        for rows in (accuracy(tests), shares(tests.filter(source="tweeteval")), speed(distinct)):
            print(pl.DataFrame(list(rows)), end="\n\n")
        print(pl.from_pandas(moodwatch.evaluate(folder / "labelled.parquet", "en", compare=True)))


if __name__ == "__main__":
    main(data_folder(__doc__) / "sentiment")
