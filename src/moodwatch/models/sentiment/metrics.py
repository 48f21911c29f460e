"""How well probabilities agree with labels."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from moodwatch.models.sentiment.weights import LABELS, Matrix
from moodwatch.text.emotions import EMOTIONS, SHOWN

_CONFIDENCE_BINS = 10


def is_two_class(labels: NDArray[np.integer]) -> bool:
    """Whether some labels are negative, some positive and none neutral."""
    return set(np.unique(labels)) == {0, 2}


def without_neutral(probabilities: Matrix) -> Matrix:
    """The probabilities of texts that are known not to be neutral. A tie leans positive."""
    polar = (probabilities * [1, 0, 1] + [1e-20, 0, 1.0001e-20]).astype(np.float32)
    return polar / polar.sum(axis=1, keepdims=True)  # type: ignore[no-any-return]


def measure(labels: NDArray[np.integer], probabilities: Matrix) -> dict[str, float]:
    """Measures in percent. `labels` index `LABELS`; macro averages cover those that occur.

    `calibration_error` is the mean gap between confidence and accuracy over bins of confidence.
    `share_error` is the largest gap between a class's share of the predicted and of the true
    labels, and `mean_share_error` the same for its mean probability.
    """
    predicted, confidence = probabilities.argmax(axis=1), probabilities.max(axis=1)
    right = predicted == labels
    true, called, hits = (
        np.bincount(classes, minlength=len(LABELS))
        for classes in (labels, predicted, labels[right])
    )
    occurs = true > 0
    bins = np.minimum(confidence * _CONFIDENCE_BINS, _CONFIDENCE_BINS - 1).astype(np.int64)
    measures = {
        "accuracy": right.mean(),
        "macro_recall": np.mean(hits[occurs] / true[occurs]),
        "macro_f1": np.mean(2 * hits[occurs] / (true + called)[occurs]),
        "calibration_error": np.abs(np.bincount(bins, confidence - right)).sum() / len(labels),
        "share_error": np.abs(called - true).max() / len(labels),
        "mean_share_error": np.abs(probabilities.mean(axis=0) - true / len(labels)).max(),
    }
    return {name: 100 * float(value) for name, value in measures.items()}


def emotion_f1(labels: pl.DataFrame, probabilities: Matrix) -> dict[str, float]:
    """The F1, from 0 to 1, of each emotion that some row of `labels` shows. Nulls are skipped."""
    scores = {}
    for name, column in zip(EMOTIONS, probabilities.T, strict=True):
        if name in labels.columns and (labels[name] >= SHOWN).any():
            called = column[labels[name].is_not_null().to_numpy()] >= SHOWN
            true = labels[name].drop_nulls().to_numpy() >= SHOWN
            scores[name] = round(float(2 * (called & true).sum() / (called.sum() + true.sum())), 3)
    return scores
