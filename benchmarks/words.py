"""Keyword vetting on the London archive: planted drift, strays, and the stability of vectors."""

import time
from datetime import date
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from common import data_folder, london

import moodwatch
from moodwatch.analyses.words.api import train_vectors
from moodwatch.analyses.words.method.vectors import stability
from moodwatch.analyses.words.method.vetting import vet
from moodwatch.storage.workspace import open_workspace
from moodwatch.text.query import parse
from moodwatch.text.terms import FOLD_ALL

CHANGE = date(2020, 4, 10)
EPOCHS = 5  # A quarter of the default, to keep the run short.
TOPICS = [
    "nurses doctors hospital patients nhs ward",
    "economy recession markets stocks investors gdp",
    "school teachers students pupils exams education",
    "football league players club season sport",
    "supermarket shelves shopping tesco groceries delivery",
    "flights airlines travel airport passengers tourism",
    "anxiety stress wellbeing loneliness depression mindfulness",
    "boris johnson government minister parliament labour",
    "music album concert song artists festival",
    "rent landlords tenants mortgage housing eviction",
]


def advice(keywords, posts, vectors):
    return vet(parse(" OR ".join(keywords)), FOLD_ALL, posts, vectors, 0)


def planted(posts, topics, shift, ending):
    """From one day on, each topic's first keyword takes the place of two of another topic's."""
    text = pl.col("text")
    for number, topic in enumerate(topics):
        donors = "|".join(topics[(number + shift) % len(topics)][1:3])
        text = text.str.replace_all(rf"(?i)\b(?:{donors})\b", topic[0] + ending)
    return posts.with_columns(text=pl.when(pl.col("day") >= CHANGE).then(text).otherwise("text"))


def check_vetting(posts, vectors):
    topics = [topic.split() for topic in TOPICS]
    sound, strays = [], []
    for number, topic in enumerate(topics[:5]):
        table = advice([*topic, topics[(number + 3) % len(topics)][0]], posts, vectors)
        sound.extend(table["advice"][:-1])
        strays.append(table["advice"][-1])
    print(f"Sound keywords flagged: {len(sound) - sound.count('keep')} of {len(sound)}")
    print(f"Strays flagged off topic: {strays.count('off topic')} of {len(strays)}")
    common = [word for word in vectors.words[200:1200:4] if word.isalpha()]
    drifted = advice(common, posts, vectors).filter(advice="drifted")
    print(f"Ordinary words flagged drifted: {drifted.height} of {len(common)}", *drifted["word"])
    for ending in (" pass", ""):
        found = pl.concat(
            advice([it[0] for it in topics], planted(posts, topics, shift, ending), vectors)
            for shift in (1, 4)
        )
        flagged = found.filter(advice="drifted")
        on_time = ((flagged["since"] - CHANGE).dt.total_days().abs() <= 2).sum()
        named = flagged["phrase"].str.ends_with(" pass").sum()
        print(
            f"Planted drift, 'WORD{ending}': {flagged.height} of {found.height} flagged, "
            f"{on_time} dated within two days, {named} with the phrase"
        )


if __name__ == "__main__":
    files = london(data_folder(__doc__))
    with TemporaryDirectory() as scratch:
        config = moodwatch.Config(data=scratch, lang="en")
        moodwatch.run(files, config)
        posts = pl.from_pandas(moodwatch.export_posts(config)[["day", "author", "text"]])
        posts = posts.cast({"day": pl.Date}).unique("text", maintain_order=True)
        with open_workspace(config) as workspace:
            started = time.process_time()
            vectors = train_vectors(workspace, epochs=EPOCHS)
            print(
                f"Training: {time.process_time() - started:.0f} CPU-s, {len(vectors.words):,} words"
            )
            narrow = train_vectors(workspace, window=5, epochs=EPOCHS)
    shares = stability(vectors, narrow)["stability"].to_numpy()
    print(f"Stability, window 8 against 5: {np.mean(shares):.2f} (sd {np.std(shares):.2f})")
    check_vetting(posts, vectors)
