"""Coverage of `estimate`'s intervals in simulations, and `validate` against people's labels.

python benchmarks/estimates_accuracy.py [--worlds N] [--sentiment FOLDER]
"""

import argparse
import sys
from pathlib import Path

import numpy as np
import polars as pl

from moodwatch.index.correction import correct
from moodwatch.index.differences import differences
from moodwatch.index.estimates import levels, mood_of
from moodwatch.index.tally import weigh
from moodwatch.models.sentiment import LABELS
from moodwatch.services.sentiment import score

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from index.simulated import with_labels, worlds

NULLS = {
    "two groups of authors": {"sides": "authors"},
    "two groups, with news that moves both": {"sides": "authors", "news": 0.4},
    "before and after": {"sides": "periods"},
    "before and after, with news": {"sides": "periods", "news": 0.4},
    "before and after, a panel of 25 authors": {"sides": "periods", "panel": True, "authors": 25},
    "the same, with news": {"sides": "periods", "panel": True, "authors": 25, "news": 0.4},
    "a week on each side, with news": {"sides": "periods", "days": 14, "daily": 70, "news": 0.4},
}
DRAWS, LABELLED = 400, 300


def covered(table, name, truth=0):
    return ((table[f"{name}_low"] < truth) & (table[f"{name}_high"] > truth)).mean()


def simulate(count):
    posts = worlds(count, sides="authors", seed=1)
    table = levels(posts, ["world"], ["mood", "class_positive"])
    print(f"mood covered {covered(table, 'mood'):.1%}")
    print(f"share covered {covered(table, 'class_positive', 0.5):.1%}")
    corrected = [correct(own, 5) for own in with_labels(posts, LABELLED).partition_by("world")]
    print(f"corrected covered {covered(pl.DataFrame(corrected, orient='row'), 'corrected'):.1%}")
    for seed, (name, world) in enumerate(NULLS.items(), 2):
        posts = worlds(count, seed=seed, **world)
        table = differences(posts, ["world"], ["mood"], over_time=world["sides"] == "periods")
        alone = (table["difference"].abs() > table["sampling_margin"]).mean()
        print(
            f"{name}: rejected {(table['p_value'] < 0.05).mean():.1%}; sampling alone {alone:.1%}"
        )


def validate(name, rows):
    scores = pl.from_pandas(score(rows["text"].to_list(), "en")).select(LABELS)
    posts = scores.with_columns(key=pl.int_range(pl.len()), author=None, repost=False)
    posts = weigh(posts.with_columns(text_key="key", truth=rows["label"]), reposts_in_mood=False)
    positive, negative = ((rows["label"] == label).sum() for label in ("positive", "negative"))
    truth = 100 * (positive - negative) / (positive + negative)
    drawn = (pl.when(pl.col("key").shuffle(seed) < LABELLED).then("truth") for seed in range(DRAWS))
    table = pl.DataFrame(
        [correct(posts.with_columns(label=label), 5) for label in drawn], orient="row"
    )
    ours, alone = (
        np.sqrt(((table[column] - truth) ** 2).mean()) for column in ("corrected", "labels_mood")
    )
    print(
        f"{name}: labels {truth:.1f}, model {mood_of(posts)[0]:.1f}; error {ours:.2f} corrected, "
        f"{alone:.2f} from the labels alone ({1 - ours / alone:.0%} closer); "
        f"covered {covered(table, 'corrected', truth):.1%}"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--worlds", type=int, default=2000)
    parser.add_argument(
        "--sentiment", type=Path, help="Has labelled.parquet, other_domains.parquet."
    )
    arguments = parser.parse_args()
    if arguments.worlds:
        simulate(arguments.worlds)
    for file, source in [("labelled", "tweeteval"), ("other_domains", "goemotions")]:
        if arguments.sentiment:
            rows = pl.read_parquet(arguments.sentiment / f"{file}.parquet")
            validate(source, rows.filter(source=source, split="test"))
