"""The accuracy part of attitudes.py."""

import logging
import tomllib
from pathlib import Path

import numpy as np
import polars as pl
from scipy.stats import rankdata

from moodwatch import Config
from moodwatch.analyses.attitudes.method.corpus import Corpus
from moodwatch.analyses.attitudes.method.model import fit
from moodwatch.analyses.attitudes.method.seeds import Seeds
from moodwatch.analyses.attitudes.settings import sides_of
from moodwatch.interface.loose_posts import read_loose_posts
from moodwatch.text.pseudonyms import Pseudonyms
from moodwatch.text.tokens import tokenise

SEEDS = tomllib.loads(Path(__file__).with_name("attitude_seeds.toml").read_text("utf-8"))


def against_parties(data):
    """Each seed list's author AUC, and its AUC on the posts of authors held out of the fit."""
    logging.disable(logging.WARNING)
    print("set       list  default  paper  counting  posts  change_without")
    for name, (files, is_left) in stance_sets(data).items():
        posts = read(files)
        corpus = corpus_of(posts)
        known = corpus.authors.is_in(list(is_left)).to_numpy()
        truth = np.array([is_left[author] for author in corpus.authors.filter(known)])
        is_held_out = pl.col("author").is_in(corpus.authors.filter(known)[::4].implode())
        most, held_out = corpus_of(posts.remove(is_held_out)), posts.filter(is_held_out)
        post_truth = np.array([is_left[author] for author in held_out["author"]])
        rows = []
        for number, sides in enumerate(SEEDS[name], 1):
            seeds = Seeds(sides_of(sides))
            model = fit(corpus, seeds)
            paper, counted = fit(corpus, seeds, "paper").authors, seeds.by_side(seeds.count(corpus))
            leans = fit(most, seeds).weights.score(tokenise(held_out["text"]))[:, 0]
            rows.append(
                [
                    *(
                        auc(truth, (both @ [1, -1])[known])
                        for both in (model.authors, paper, counted)
                    ),
                    auc(post_truth, leans),
                    model.seed_report["change_without"].max(),
                ]
            )
            print(f"{name:10}{number:4}", *(f"{figure:7.3f}" for figure in rows[-1]))
        print(f"{name:10}mean", *(f"{figure:7.3f}" for figure in np.mean(rows, axis=0)))


def across_a_refit(files, sides):
    """Days that a fit has not seen should score as they will once a refit has seen them."""
    posts = read(files).with_columns(day=pl.col("time").dt.date())
    tokens, seeds = tokenise(posts["text"]), Seeds(sides_of(sides))
    earlier = posts.filter(pl.col("day") <= pl.col("day").max() - pl.duration(days=4))
    old, new = (
        pl.DataFrame(fit(corpus_of(it), seeds).weights.score(tokens))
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
