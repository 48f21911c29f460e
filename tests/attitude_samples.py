"""Invented posts by authors whose side is known: even numbers are for, odd ones against."""

import random
from datetime import timedelta

import polars as pl
from samples import FIRST_ID, START

from moodwatch.analyses.attitudes.method.corpus import Corpus
from moodwatch.text.tokens import tokenise

SIDES = {"for": ["#welcome", "open arms"], "against": ["#closed", "go home"]}
FLAGS = [f"--side={name}={','.join(seeds)}" for name, seeds in SIDES.items()]
_OWN_WORDS = [
    "family help neighbours kindness school shelter friends café".split(),  # noqa: SIM905
    "money crime taxes police border wages prison queue".split(),  # noqa: SIM905
]
_COMMON = [f"word{number}" for number in range(60)]


def planted_posts(authors=120, each=8, seed=0):
    """Only the first fifth of the authors ever use a seed. Most links stay within a side."""
    rng, posts = random.Random(seed), []
    for number in range(authors * each):
        author = number % authors
        side = author % 2
        words = [*rng.choices(_COMMON, k=8), *rng.choices(_OWN_WORDS[side], k=3)]
        if rng.random() < 0.1:
            words.append(rng.choice(_OWN_WORDS[1 - side]))
        if author < authors / 5 and rng.random() < 0.5:
            words.append(rng.choice(list(SIDES.values())[side]))
        rng.shuffle(words)
        other = f"@person{rng.randrange(side if rng.random() < 0.9 else 1 - side, authors, 2)}"
        opening = rng.choice([f"RT {other}:", other, "", ""])
        posts.append(
            {
                "id": str(FIRST_ID + seed * 10**9 + number),
                "time": (START + timedelta(hours=rng.randrange(45 * 24))).isoformat(),
                "author": f"person{author}",
                "text": f"{opening} migration {' '.join(words)}".strip(),
            }
        )
    return posts


def is_for(author):
    return int(author.removeprefix("person")) % 2 == 0


def corpus_of(posts, batch=10_000):
    """From a list of dictionaries with at least `author` and `text`."""
    table = pl.DataFrame(posts, infer_schema_length=None)
    repost_of = pl.col("text").str.extract(r"^RT @(\w+)")
    table = table.with_columns(
        **{it: pl.lit(None, pl.String) for it in ("time", "lang", "reply_to") if it not in table}
    ).with_columns(
        pl.col("time").str.to_datetime("%+", time_zone="UTC"),
        repost=repost_of.is_not_null(),
        repost_of=repost_of,
    )
    return Corpus.of((it, tokenise(it["text"])) for it in table.iter_slices(batch))
