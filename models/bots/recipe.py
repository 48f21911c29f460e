"""Trains the shipped bot classifier: python models/bots/recipe.py DATA"""

import random
import sys
from pathlib import Path

import pandas as pd

from moodwatch.analyses.bots.api import train_bots
from moodwatch.analyses.bots.method.classifier import SHIPPED

REPEATERS = 80
WRAPPINGS = ["{text}", "@u{n} {text}", "@u{n} {text}", "{text} {n}", "{text} https://t.co/{n}"]


def others(data):
    """What PAN lacks: people who broadcast on one subject, and bots that repeat a few texts."""
    congress = pd.read_csv(data / "stance/us_congress_2020.csv.gz", dtype=str)
    congress = congress.sort_values("created_at", kind="stable")
    people = {"author": congress.user_id, "lang": "en", "label": "human", "text": congress.text}
    return pd.concat([pd.DataFrame(people), pd.DataFrame(repeaters(list(congress.text)))])


def repeaters(texts):
    """Generated accounts. They state no language, which keeps them out of the bot topics."""
    rng = random.Random(0)
    for number in range(REPEATERS):
        stock = [it.split()[: rng.randint(5, 35)] for it in rng.sample(texts, rng.randint(1, 4))]
        wrapping = rng.choice(WRAPPINGS)
        for _ in range(100):
            text = wrapping.format(text=" ".join(rng.choice(stock)), n=rng.randrange(10**6))
            yield {"author": f"repeater{number}", "label": "bot", "text": text}


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    train_bots(pd.concat([pd.read_parquet(folder / "bots/pan19.parquet"), others(folder)]), SHIPPED)
