"""A level corrected for the model's error, from a labelled random sample.

This is prediction-powered inference (Angelopoulos et al. 2023) for both parts of the index: the
labels are regressed on the model's probabilities, and the fit is averaged over all posts.
"""

import math
from typing import NamedTuple

import numpy as np
import polars as pl

from moodwatch.index.clusters import Clusters, Floats, Terms
from moodwatch.index.interval import Z, mood_bounds, student_margin
from moodwatch.index.tally import classes

FEWEST_LABELS = 20


class Correction(NamedTuple):
    """The mood that labelling every post would give. Figures are on mood's scale."""

    corrected: float
    corrected_low: float
    corrected_high: float
    labels_mood: float  # From the labels alone.
    more_labels: int | None  # For the wanted margin. None if no number of labels would do.


class Agreement(NamedTuple):
    """How often the model's likeliest class is the label."""

    accuracy: float
    macro_recall: float
    kappa: float | None


def correct(posts: pl.DataFrame, margin: float) -> Correction | None:
    """Correct the mood of scored posts, of which a random few have a `label`.

    A positive or a negative label has a weight of 1 in the index, and a neutral one has none.
    The interval covers the draw of the labelled posts and, as for the index, that of all posts.
    """
    is_labelled = posts["label"].is_not_null().to_numpy()
    sample = posts.filter(is_labelled)
    signs = sample["label"].replace_strict({"negative": -1.0, "neutral": 0.0, "positive": 1.0})
    labels = np.column_stack([signs, signs.abs()])
    if sample.height < FEWEST_LABELS or not labels.any():
        return None
    scores = posts.select(pl.lit(1.0), pl.col("positive", "negative").cast(pl.Float64)).to_numpy()
    solver = np.linalg.pinv(scores[is_labelled], rtol=1e-6)
    predicted = scores @ (solver @ labels)
    signed, weight = predicted.mean(axis=0)
    if weight <= 0:
        return None
    mood = float(np.clip(signed / weight, -1, 1))

    influence = np.array([1, -mood]) / weight
    leverage = np.einsum("ij,ji->i", scores[is_labelled], solver).clip(0, 0.9)
    misses = (labels - predicted[is_labelled]) @ influence / np.sqrt(1 - leverage)
    parts = [_variance_of_mean(sample, misses), _variance_of_mean(posts, predicted @ influence)]
    (of_labels, _), (of_posts, _) = parts
    variance = of_labels + of_posts
    freedom = variance**2 / (sum(part**2 / count for part, count in parts) or math.nan)
    half = student_margin(pl.lit(math.sqrt(variance)), pl.lit(freedom))
    bounds = mood_bounds(pl.lit(mood), half, pl.lit(labels[:, 1].sum()))
    low, high = pl.select(low=bounds[0], high=bounds[1]).row(0)

    room = (margin / 100 / Z) ** 2 - of_posts
    needed = math.ceil(sample.height * of_labels / room) if room > 0 else math.inf
    more = max(int(needed) - sample.height, 0) if needed <= posts.height else None
    alone = labels[:, 0].sum() / labels[:, 1].sum()
    return Correction(100 * mood, 100 * low, 100 * high, float(100 * alone), more)


def _variance_of_mean(posts: pl.DataFrame, values: Floats) -> tuple[float, float]:
    """A clustered variance, and its degrees of freedom."""
    clusters = Clusters(posts, np.zeros(posts.height, np.int32), 1)
    terms = Terms(np.ones(posts.height), np.ascontiguousarray(values))
    spread = clusters.spread(terms, *clusters.ratios(terms))
    return float(spread.variance[0]), float(spread.freedom[0])


def agreement(sample: pl.DataFrame) -> Agreement:
    """Compare the scores of some posts with their `label`."""
    called = sample.select(**classes()).to_numpy()
    labelled = sample.select((pl.col("label") == name).alias(name) for name in classes()).to_numpy()
    right, counts = (called & labelled).sum(axis=0), labelled.sum(axis=0)
    accuracy, chance = right.sum() / sample.height, called.mean(axis=0) @ labelled.mean(axis=0)
    kappa = float((accuracy - chance) / (1 - chance)) if chance < 1 else None
    return Agreement(float(accuracy), float((right[counts > 0] / counts[counts > 0]).mean()), kappa)
