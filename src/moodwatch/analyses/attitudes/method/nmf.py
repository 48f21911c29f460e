"""Topic-supervised non-negative matrix factorisation (MacMillan and Wilson 2017)."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Matrix = NDArray[np.float64]

_MOST_ROUNDS = 100
_TOLERANCE = 1e-5  # Of the objective's fall in a round, as a share of its fall since the first.
_SWEEPS = 3


class Factors(NamedTuple):
    """Documents by topics, topics by terms, and the objective after each round."""

    documents: Matrix
    topics: Matrix
    objective: list[float]


def factorise(
    table: sparse.csc_array, mask: NDArray[np.bool_], start: Matrix, weights: Matrix
) -> Factors:
    """Minimise the sum over documents of `weights[d] * |table[d] - (W * mask)[d] @ H|^2`.

    H begins as `start`. Each step solves exactly for one topic's column of W or row of H, so the
    objective cannot rise. Nothing is random, so a topic keeps the meaning that it started with.
    """
    topics, documents = start.copy(), np.zeros(mask.shape[::-1])
    total = float(weights @ row_squares(table))
    objective: list[float] = []
    for _ in range(_MOST_ROUNDS):
        topics /= np.maximum(np.linalg.norm(topics, axis=1, keepdims=True), 1e-30)
        _descend(documents, _products(table, topics), topics @ topics.T, mask.T)
        weighted = documents * weights
        pull, gram = _products(table.T, weighted), weighted @ documents.T
        _descend(topics, pull, gram)
        objective.append(total - 2 * np.vdot(pull, topics) + np.vdot(gram, topics @ topics.T))
        documents *= np.linalg.norm(topics, axis=1, keepdims=True)
        if len(objective) > 2 and objective[-2] - objective[-1] <= _TOLERANCE * (
            total - objective[-1]
        ):
            break
    topics /= np.maximum(np.linalg.norm(topics, axis=1, keepdims=True), 1e-30)
    return Factors(documents.T, topics, objective)


def row_squares(table: sparse.csc_array) -> Matrix:
    """The squared length of each row."""
    squared = sparse.csc_array((np.square(table.data), table.indices, table.indptr), table.shape)
    return np.array(squared @ np.ones(table.shape[1], table.dtype), np.float64)


def _products(table: sparse.sparray, rows: Matrix) -> Matrix:
    """`rows @ table.T`, without converting the table to double precision."""
    return np.array((table @ np.ascontiguousarray(rows.T, table.dtype)).T, np.float64, order="C")


def _descend(
    rows: Matrix, pull: Matrix, gram: Matrix, mask: NDArray[np.bool_] | None = None
) -> None:
    """Coordinate descent, in place, on a least-squares problem given by its normal equations."""
    for _ in range(_SWEEPS):
        for topic in np.flatnonzero(gram.diagonal()):
            step = (pull[topic] - gram[topic] @ rows) / gram[topic, topic]
            rows[topic] = np.maximum(rows[topic] + step, 0) * (1 if mask is None else mask[topic])
