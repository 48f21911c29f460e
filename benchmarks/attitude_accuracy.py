"""The accuracy part of attitudes.py."""

import logging
import tomllib
from pathlib import Path

import numpy as np
import polars as pl
from scipy.stats import rankdata

from moodwatch import Config
from moodwatch.analyses.attitudes.method.corpus import Corpus
from moodwatch.analyses.attitudes.method.model import METHODS, Departures, fit
from moodwatch.analyses.attitudes.method.seeds import Seeds
from moodwatch.analyses.attitudes.settings import sides_of
from moodwatch.interface.loose_posts import read_loose_posts
from moodwatch.text.pseudonyms import Pseudonyms
from moodwatch.text.tokens import tokenise

SEEDS = tomllib.loads(Path(__file__).with_name("attitude_seeds.toml").read_text("utf-8"))
# Poorer seeds for Congress, as a first try might give: too few, too broad, or used by both sides.
ROUGH_SEEDS = [
    {"left": "#heroesact,heroes act", "right": "speaker pelosi"},
    {
        "left": "senate republicans,working families,mcconnell",
        "right": "pelosi,china,small business",
    },
    {"left": "republicans,rent", "right": "democrats"},
    {"left": "gop,unemployment,testing", "right": "pelosi,schumer,liberal"},
    {"left": "mcconnell", "right": "wish list,democrats blocked"},
    {"left": "families,vote", "right": "jobs,bill"},
]


def against_parties(data):
    print("Author AUC")
    for name, (files, is_left) in stance_sets(data).items():
        assert all(len(seeds) <= 6 for seeds in SEEDS[name].values())
        corpus, seeds = corpus_of(read(files)), Seeds(sides_of(SEEDS[name]))
        known = corpus.authors.is_in(list(is_left)).to_numpy()
        truth = np.array([is_left[author] for author in corpus.authors.filter(known)])
        sides = {method: fit(corpus, seeds, how).authors for method, how in METHODS.items()}
        sides["seed count"] = seeds.by_side(seeds.count(corpus))
        scores = {method: (it[:, 0] - it[:, 1])[known] for method, it in sides.items()}
        samples = np.random.default_rng(0).integers(len(truth), size=(2000, len(truth)))
        leads = [
            auc(truth[it], scores["default"][it]) - auc(truth[it], scores["seed count"][it])
            for it in samples
        ]
        low, high = np.quantile(leads, [0.025, 0.975])
        figures = ", ".join(f"{method} {auc(truth, it):.3f}" for method, it in scores.items())
        print(f"  {name}, {len(truth)} authors: {figures}; lead {low:+.3f} to {high:+.3f} (95%)")


def departures(data):
    """The default with each departure undone, as means over the fixed and the rough seeds."""
    logging.disable(logging.WARNING)
    files, is_left = stance_sets(data)["congress"]
    posts = read(files).filter(pl.col("author").is_in(list(is_left)))
    is_held_out = pl.col("author").cast(pl.Int64) % 4 == 0
    whole, most = corpus_of(posts), corpus_of(posts.remove(is_held_out))
    held_out = posts.filter(is_held_out)
    tokens = tokenise(held_out["text"])
    author_truth = np.array([is_left[author] for author in whole.authors])
    post_truth = np.array([is_left[author] for author in held_out["author"]])
    undone = {f"not {name}": Departures(**{name: False}) for name in Departures._fields}
    print("Congress: author AUC; then AUC and balanced accuracy on posts of unseen authors")
    for name, how in (METHODS | undone).items():
        rows = []
        for sides in [SEEDS["congress"], *ROUGH_SEEDS]:
            seeds = Seeds(sides_of(sides))
            first, second = fit(whole, seeds, how).authors.T
            lean = fit(most, seeds, how).weights.score(tokens)[:, 0]
            right = ((lean[post_truth] >= 0).mean() + (lean[~post_truth] < 0).mean()) / 2
            rows.append([auc(author_truth, first - second), auc(post_truth, lean), right])
        print(f"  {name:20}", *(f"{it:.3f}" for it in np.mean(rows, axis=0)))


def across_a_refit(files, sides):
    """Days that a fit has not seen should score as they will once a refit has seen them."""
    posts = read(files).with_columns(day=pl.col("time").dt.date())
    tokens, seeds = tokenise(posts["text"]), Seeds(sides_of(sides))
    earlier = posts.filter(pl.col("day") <= pl.col("day").max() - pl.duration(days=4))
    old, new = (
        pl.DataFrame(fit(corpus_of(it), seeds, METHODS["default"]).weights.score(tokens))
        .group_by(posts["day"])
        .mean()
        .sort("day")
        .drop("day")
        .to_numpy()
        for it in (earlier, posts)
    )
    gap = (old - new)[-4:].mean(axis=0) - (old - new)[-18:-4].mean(axis=0)
    noise = np.diff(new[-30:], axis=0).std(axis=0) / np.sqrt(2)
    for column, name in enumerate(("tendency", "polarity")):
        print(
            f"London, refit four days later, daily {name}: "
            f"r = {np.corrcoef(old[:, column], new[:, column])[0, 1]:.4f}; "
            f"the unseen days were off by {gap[column] / noise[column]:+.2f} day-to-day deviations"
        )


def auc(truth, scores):
    """The chance that one on the left outscores one on the right; a tie counts half."""
    left, right = truth.sum(), (~truth).sum()
    return (rankdata(scores)[truth].sum() - left * (left + 1) / 2) / (left * right)


def read(files):
    return pl.concat(read_loose_posts(files, Config(), Pseudonyms(None)))


def corpus_of(posts):
    return Corpus.of([(posts, tokenise(posts["text"]))])


def stance_sets(data):
    """For each set, its files, and whether each author with a known side is on the left."""

    def column(path, *names):
        table = pl.read_csv(path, infer_schema=False, columns=list(names)).drop_nulls()
        return table.select(pl.col(names).str.strip_prefix("@").str.to_lowercase()).rows()

    congress = data / "stance/us_congress_2020.csv.gz"
    spain = data / "stance/spain_left_right_2022/train-test_tweets.csv.gz"
    italy = sorted((data / "archives/italy_parties_2022").iterdir())
    parties = column(congress, "user_id", "party")
    return {
        "congress": ([congress], {who: it == "d" for who, it in parties if it in ("d", "r")}),
        "spain": ([spain], {who: it in ("1", "true") for who, it in column(spain, "User", "Left")}),
        "italy": (
            italy,
            {
                author: "left_wing" in path.name
                for path in italy
                if "wing" in path.name
                for (author,) in column(path, "username")
            },
        ),
    }
