"""Samples of posts that do not depend on the order of the posts, drawn in bounded memory."""

from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl

from moodwatch.analyses.superdiversity.method.lemmas import Lemmatiser
from moodwatch.text.copies import text_keys
from moodwatch.text.tokens import tokenise


def ranks(keys: pl.Series, seed: int) -> pl.Series:
    """Each text's place in a seeded shuffle of all possible texts (SplitMix64 of its key)."""
    salt = np.random.SeedSequence(seed).generate_state(1, np.uint64)
    mixed = keys.to_numpy().view(np.uint64) + salt
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(factor)
    return pl.Series("rank", mixed)


def usable(posts: pl.DataFrame, lemmatiser: Lemmatiser, seed: int) -> pl.DataFrame:
    """The posts with two lemmas or more and no negation: `text` gives way to `lemmas`, `rank`."""
    tokens = tokenise(posts["text"])
    lemmas = pl.col("lemmas").list
    return (
        posts.with_columns(*lemmatiser.of_posts(tokens), ranks(pl.Series(text_keys(tokens)), seed))
        .filter(~pl.col("negated") & (lemmas.len() > 1))
        .with_columns(lemmas.sort().list.join(" "))
        .drop("text", "negated")
    )


class Reservoir:
    """The `size` lowest-ranked posts of each group. Posts with the same lemmas count once."""

    def __init__(self, groups: Sequence[str], size: int) -> None:
        self._groups = groups
        self._size = size
        self._frames: list[pl.DataFrame] = []
        self._room = size
        # With one group only, no post of a higher rank can get in any more.
        self.cutoff = 2**64 - 1

    def add(self, posts: pl.DataFrame) -> None:
        """Offer usable posts."""
        self._frames.append(posts)
        self._room -= posts.height
        if self._room < 0:
            held = self.posts()
            self._room = max(self._size, held.height)
            if held.height >= self._size:
                self.cutoff = held["rank"][-1]

    def posts(self) -> pl.DataFrame:
        """Those held, in order of rank, so that the first n of a group are a random sample."""
        posts = pl.concat(self._frames).sort("rank", "author")
        posts = posts.unique([*self._groups, "lemmas"], keep="first", maintain_order=True)
        self._frames = [posts.filter(pl.int_range(pl.len()).over(self._groups) < self._size)]
        return self._frames[0]


def shuffled(samples: Iterable[pl.Series], seed: int) -> list[pl.Series]:
    """The null model: for each sample, as many posts drawn from all the samples together."""
    samples = list(samples)
    pool, random = pl.concat(samples).unique().sort(), np.random.default_rng(seed)
    return [pool.gather(random.choice(len(pool), len(sample), replace=False)) for sample in samples]
