"""The random sample that is drawn for labelling, and telling it from any other."""

from typing import Literal

import polars as pl

# A post's rank is a hash of its key, and a sample is the posts with the lowest ranks. So a store
# always gives the same sample, and a larger one begins with a smaller.
RANDOM_RANK = pl.col("key").hash(seed=0)
_LEAST_LABELLED = 0.9  # Of a drawn sample: a few posts may be too obscure to label.
_UNLIKELY_SCORE = 3.5

Randomness = Literal["drawn", "unverified", "no"]


def post_names(keys: pl.Series) -> pl.Series:
    """A name for each post that is unique in a store, and that a spreadsheet leaves alone."""
    return "p" + keys.reinterpret(signed=False).cast(pl.String)


def randomness(posts: pl.DataFrame) -> Randomness:
    """Whether the weighed posts that have a `label` are a sample that was `drawn` from them all.

    Any other is `unverified` if its scores and days are those of a random one, or else `no`.
    """
    is_labelled = pl.col("label").is_not_null()
    within = RANDOM_RANK.filter(is_labelled).max() >= RANDOM_RANK
    if posts.select(is_labelled.filter(within).mean()).item() >= _LEAST_LABELLED:
        return "drawn"
    day = pl.col("day").to_physical().cast(pl.Float64)
    traits = pl.col("signed"), pl.col("weight"), day, (day - day.median()).abs()
    gaps = (trait.filter(is_labelled).mean() - trait.mean() for trait in traits)
    scores = [
        (gap.abs() * is_labelled.sum().sqrt() / trait.std()).fill_nan(0)
        for gap, trait in zip(gaps, traits, strict=True)
    ]
    return (
        "no" if posts.select(pl.max_horizontal(scores)).item() > _UNLIKELY_SCORE else "unverified"
    )
