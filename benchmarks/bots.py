"""The bot classifier under cross-validation, beside two baselines."""

import runpy
from pathlib import Path

import numpy as np
import polars as pl
from common import data_folder, london
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.model_selection import StratifiedGroupKFold
from sklearn.svm import LinearSVC

from moodwatch.analyses.bots.api import bots, features
from moodwatch.analyses.bots.method import training, views
from moodwatch.analyses.bots.method.style import STYLE, latest, style
from moodwatch.analyses.bots.method.timelines import Timelines
from moodwatch.interface.results import polars_result

RECIPE = str(Path(__file__).parents[1] / "models/bots/recipe.py")
FAMILIES, BUCKETS = 15, 1 << 16


def prepared(table):
    posts = table.with_columns(repost=False, reply_to=None, bot=pl.col("label") == "bot")
    return latest(posts.sort("author", maintain_order=True))


def first(posts, count):
    return posts.group_by("author", maintain_order=True).head(count)


def character_grams(posts):
    """TF-IDF of each account's hashed character 3- to 5-grams."""
    rows = []
    for text in posts.group_by("author", maintain_order=True).agg(pl.col("text").str.join("\n"))[
        "text"
    ]:
        points = np.frombuffer(text.encode("utf-32-le"), np.uint32).astype(np.uint64)
        codes, counts = points, np.zeros(BUCKETS, np.float32)
        for size in range(2, 6):
            codes = (codes[:-1] * np.uint64(31) + points[size - 1 :]) * np.uint64(
                0x2545F4914F6CDD1D
            )
            if size >= 3:
                counts += np.bincount((codes >> np.uint64(48)).astype(int), minlength=BUCKETS)
        rows.append(sparse.csr_matrix(counts))
    return TfidfTransformer(sublinear_tf=True).fit_transform(sparse.vstack(rows))


def families(accounts, grams):
    """PAN names no families, so bots are clustered on their n-grams. A person is a group of one."""
    groups = np.arange(accounts.height) + 2 * FAMILIES
    for number, lang in enumerate(("en", "es")):
        rows = np.flatnonzero(accounts["bot"] & (accounts["lang"] == lang))
        clusters = KMeans(FAMILIES, random_state=0).fit_predict(grams[rows])
        groups[rows] = number * FAMILIES + clusters
    return groups


def papers_features(posts):
    """Without the overlap with bot topics, which were fitted on these very bots."""
    frame = posts.select("author", "lang", "text").to_pandas()
    table = polars_result(features, frame, per="author").sort("author")
    return table.drop("author", "lang", "posts", "bot_topic_jaccard", *STYLE).to_numpy()


def report(name, accounts, scores):
    is_bot = accounts["bot"].to_numpy()
    cells = [
        f"{lang} {size}: {100 * ((scores[size] > 0.5) == is_bot)[rows].mean():.1f}"
        for lang in ("en", "es")
        for rows in [(accounts["lang"] == lang).to_numpy()]
        for size in scores
    ]
    print(f"  {name:<28}", *cells, sep="  ", flush=True)


def calibration(scores, is_bot):
    bins = np.minimum(scores * 10, 9).astype(int)
    error = np.abs(np.bincount(bins, scores - is_bot)).sum() / len(scores)
    caught, wronged = (100 * (scores[side] >= 0.95).mean() for side in (is_bot, ~is_bot))
    return f"calibration {error:.3f}; 0.95 takes {caught:.1f}% of bots, {wronged:.1f}% of others"


def main(data):
    pan = prepared(pl.read_parquet(data / "bots/pan19.parquet"))
    others = prepared(pl.from_pandas(runpy.run_path(RECIPE)["others"](data)))
    examples = pl.concat([training.examples(pan), training.examples(others)])
    accounts = first(pan, 1)
    is_bot = accounts["bot"].to_numpy()
    cuts = {size: first(pan, size) for size in (100, 20, 10)}
    styles = {size: style(Timelines(posts)) for size, posts in cuts.items()}
    searched = views.CHANGES["by hashtag"][0](views.CHANGES["no reposts"][0](pan))
    searched = Timelines(first(searched.filter(pl.len().over("author") >= 10), 20))
    searched_style, searched_rows = (
        style(searched),
        accounts["author"].search_sorted(searched.authors).to_numpy(),
    )
    grams = {size: character_grams(cuts[size]) for size in (100, 20)}
    baselines = {
        "character n-grams, SVM": (LinearSVC, grams),
        "paper's features, boosting": (
            HistGradientBoostingClassifier,
            {size: papers_features(cuts[size]) for size in (100, 20)},
        ),
    }
    print("Accuracy in percent, by language and posts an account")
    for split, groups in [
        ("account", np.arange(len(is_bot))),
        ("family", families(accounts, grams[100])),
    ]:
        print(f"Five folds by {split}")
        folds = list(
            StratifiedGroupKFold(5, shuffle=True, random_state=0).split(is_bot, is_bot, groups)
        )
        scores = {size: np.zeros(len(is_bot)) for size in styles}
        searched_scores = np.zeros(len(searched))
        for _, test in folds:
            model = training.fit(
                examples.join(accounts[test], "author", how="anti", maintain_order="left")
            )
            for size, table in styles.items():
                scores[size][test] = model.scores(table[test])
            held = np.isin(searched_rows, test)
            searched_scores[held] = model.scores(searched_style.filter(held))
        report("moodwatch", accounts, scores)
        report("  no reposts, one hashtag", accounts[searched_rows], {20: searched_scores})
        for size, values in scores.items():
            print(f"    {size} posts: {calibration(values, is_bot)}")
        for name, (kind, inputs) in baselines.items():
            guesses = {size: np.zeros(len(is_bot)) for size in inputs}
            for size, matrix in inputs.items():
                for seen, test in folds:
                    guesses[size][test] = (
                        kind().fit(matrix[seen], is_bot[seen]).predict(matrix[test])
                    )
            report(name, accounts, guesses)
    print("The shipped model on unlabelled archives")
    archives = {name: data / "archives" / name for name in ("italy_parties_2022", "geo_covid_2021")}
    for name, files in (
        archives
        | {"london_covid_2020": london(data), "spain": data / "stance/spain_left_right_2022"}
    ).items():
        scored = polars_result(bots, files).drop_nulls()
        print(f"  {name}: {scored['suspected'].sum()} of {scored.height} scored authors suspected")


if __name__ == "__main__":
    main(data_folder(__doc__))
