"""The network's layers, compiled. Every row meets the same instructions in the same order,
so its result does not depend on the rows around it."""

from typing import Any

import numpy as np
from numba import uint64
from numpy.typing import NDArray

from moodwatch.models.sentiment.forms import Ids, Indices
from moodwatch.models.sentiment.simd import (
    CACHE_LINE,
    LANES,
    TILE,
    add_pairs,
    aligned,
    at_least,
    at_most,
    load,
    load_tile,
    no_sums,
    prefetch,
    store,
    to_floats,
)
from moodwatch.models.sentiment.weights import Matrix
from moodwatch.native import kernel

Pairs = NDArray[np.int32]  # Each is two int16.

_GROUP = 12  # Texts that advance together, so that one's arithmetic hides another's waiting.
_AHEAD = 8  # Rows that are fetched before they are needed.
_ONE = 32760.0  # A hidden state of 1 in 16 bits, with room for rounding.


def pack_dense(weight: Matrix, bias: Matrix) -> Matrix:
    """A linear layer in torch's layout as the kernels read it: a row an input, then the bias."""
    packed = aligned(weight.shape[1] + 1, len(bias))
    packed[:-1], packed[-1] = weight.T, bias
    return packed


def pack_lstm(inputs: Matrix, recurrent: Matrix, bias: Matrix) -> tuple[Matrix, Pairs, float]:
    """One direction's input layer, its recurrent weights as whole numbers, and their unit."""
    # sigmoid(x) = (1 + tanh(x / 2)) / 2, and the inner halving is done here, once.
    scale = np.repeat(np.array([0.5, 0.5, 1, 0.5], np.float32), len(bias) // 4)
    # In 16 bits, as finely as lets no sum of products pass 32, and with rows in pairs.
    weights = recurrent.T * scale
    unit = max(np.abs(weights).max() / _ONE, np.abs(weights).sum(axis=0).max() / 65_000, 1e-12)
    whole = np.rint(weights / unit).astype(np.int16).reshape(-1, 2, len(bias))
    pairs = aligned(len(whole), len(bias)).view(np.int32)
    pairs.view(np.int16)[:] = whole.mT.reshape(len(whole), -1)
    return pack_dense(inputs * scale[:, None], bias * scale), pairs, float(unit / _ONE)


@kernel(no_cpython_wrapper=True, _nrt=False)
def embed(values: NDArray[np.int8], scales: Matrix, rows: Ids, vectors: Matrix) -> None:
    """vectors[n] = values[rows[n]] * scales[rows[n]]"""
    width = vectors.shape[1]
    for item in range(len(rows)):
        prefetch(values, rows[min(item + _AHEAD, len(rows) - 1)] * width)
        for column in range(0, width, LANES):
            vector = load(values, rows[item] * width + column) * scales[rows[item]]
            store(vectors, item * width + column, vector)


@kernel(no_cpython_wrapper=True, _nrt=False)
def add_mean(
    values: NDArray[np.int8], scales: Matrix, first: int, rows: Ids, vectors: Matrix, item: int
) -> None:
    """Add to `vectors[item]` the mean of some rows of the table, which count from `first`."""
    width = vectors.shape[1]
    for place in range(len(rows)):
        prefetch(values, (first + rows[place]) * width)
    for place in range(len(rows)):
        row = first + rows[place]
        scale = scales[row] / len(rows)
        for column in range(0, width, LANES):
            at = item * width + column
            store(vectors, at, load(values, row * width + column) * scale + load(vectors, at))


@kernel(no_cpython_wrapper=True, _nrt=False)
def rectify_and_multiply(inputs: Matrix, layer: Matrix, outputs: Matrix) -> None:
    """`multiply` of max(inputs, 0), for a layer that is narrower than a tile."""
    depth, width = len(layer) - 1, layer.shape[1]
    for row in range(len(inputs)):
        for column in range(0, width, LANES):
            total = load(layer, depth * width + column)
            for inner in range(depth):
                value = max(inputs[uint64(row), uint64(inner)], np.float32(0))
                total = load(layer, inner * width + column) * value + total
            store(outputs, row * width + column, total)


@kernel(no_cpython_wrapper=True, _nrt=False)
def multiply(inputs: Matrix, weight: Matrix, outputs: Matrix) -> None:
    """outputs = inputs @ weight[:-1] + weight[-1].

    Three rows share each load of the weights, and their sums fill twelve registers.
    """
    count, depth, width = len(inputs), len(weight) - 1, weight.shape[1]
    for a in range(0, count, 3):
        b = a + (a + 1 < count)  # At the end, a row is repeated.
        c = b + (b + 1 < count)
        for column in range(0, width, TILE):
            sum_a = sum_b = sum_c = load_tile(weight, depth * width + column)
            for inner in range(depth):
                weights = load_tile(weight, inner * width + column)
                sum_a = weights * inputs[uint64(a), uint64(inner)] + sum_a
                sum_b = weights * inputs[uint64(b), uint64(inner)] + sum_b
                sum_c = weights * inputs[uint64(c), uint64(inner)] + sum_c
            store(outputs, a * width + column, sum_a)
            store(outputs, b * width + column, sum_b)
            store(outputs, c * width + column, sum_c)


@kernel(no_cpython_wrapper=True, forceinline=True, _nrt=False)
def _recur(
    hidden: Pairs,
    recurrent: Pairs,
    unit: float,
    projected: Matrix,
    words: Indices,
    count: int,
    gates: Matrix,
) -> None:
    """gates[n] = projected[words[n]] + hidden[n] @ recurrent * unit, three rows at a time."""
    depth, width = recurrent.shape
    for a in range(0, count, 3):
        b = a + (a + 1 < count)
        c = b + (b + 1 < count)
        for column in range(0, width, TILE):
            sum_a = sum_b = sum_c = no_sums()
            for inner in range(depth):
                at = inner * width + column
                sum_a = add_pairs(recurrent, at, hidden[uint64(a), uint64(inner)], sum_a)
                sum_b = add_pairs(recurrent, at, hidden[uint64(b), uint64(inner)], sum_b)
                sum_c = add_pairs(recurrent, at, hidden[uint64(c), uint64(inner)], sum_c)
            for row, sums in ((a, sum_a), (b, sum_b), (c, sum_c)):
                given = load_tile(projected, words[row] * width + column)
                store(gates, row * width + column, to_floats(sums) * unit + given)


@kernel(no_cpython_wrapper=True, forceinline=True, _nrt=False)
def _tanh(x: Any) -> Any:
    """The Padé approximant of order 7/6, cut off where it reaches one: within 1e-4."""
    x = at_least(at_most(x, 4.97), -4.97)
    square = x * x
    above = ((square + 378.0) * square + 17325.0) * square + 135135.0
    below = ((square * 28.0 + 3150.0) * square + 62370.0) * square + 135135.0
    return x * above / below


@kernel(no_cpython_wrapper=True)
def longest_first(offsets: Indices) -> Indices:
    """The texts in falling order of length, by a counting sort."""
    count, longest = len(offsets) - 1, 0
    for text in range(count):
        longest = max(longest, offsets[text + 1] - offsets[text])
    places, order = np.zeros(longest + 2, np.int64), np.empty(count, np.int64)
    for text in range(count):
        places[longest - (offsets[text + 1] - offsets[text]) + 1] += 1
    for rank in range(longest):
        places[rank + 1] += places[rank]
    for text in range(count):
        rank = longest - (offsets[text + 1] - offsets[text])
        order[places[rank]] = text
        places[rank] += 1
    return order


@kernel(no_cpython_wrapper=True)
def read(
    projected: Matrix,
    recurrent: Pairs,
    scale: float,
    ids: Ids,
    offsets: Indices,
    order: Indices,
    step: int,
    pooled: Matrix,
) -> None:
    """Run one direction of the LSTM over texts, taken in the `order` of `longest_first`.

    The maximum and the mean of a text's states go to its row of `pooled`: to the first half when
    `step` is 1, and to the second when it is -1. An empty text gets zeros.
    """
    size, width = 2 * len(recurrent), recurrent.shape[1]
    hidden_pairs = np.empty((_GROUP, size // 2), np.int32)
    hidden = hidden_pairs.view(np.int16)
    state, gates = aligned(3 * _GROUP, size), aligned(_GROUP, width)
    scratch = np.empty((3, _GROUP), np.int64)
    words, starts, lengths = scratch[0], scratch[1], scratch[2]
    column = 0 if step > 0 else 2 * size
    cells, peaks, totals = 0, _GROUP * size, 2 * _GROUP * size  # The blocks of `state`.
    for first in range(0, len(order), _GROUP):
        active = 0
        for text in order[first : first + _GROUP]:
            if offsets[text] == offsets[text + 1]:
                for unit in range(2 * size):
                    pooled[text, column + unit] = 0
                continue
            for unit in range(size):
                hidden[active, unit] = state[active, unit] = state[2 * _GROUP + active, unit] = 0
                state[_GROUP + active, unit] = -1
            starts[active] = offsets[text] if step > 0 else offsets[text + 1] - 1
            words[active], lengths[active] = ids[starts[active]], offsets[text + 1] - offsets[text]
            active += 1
        position = 0
        while active:
            _recur(hidden_pairs, recurrent, scale, projected, words, active, gates)
            position += 1
            for text in range(active):
                if position < lengths[text]:
                    words[text] = word = ids[starts[text] + step * position]
                    for line in range(0, width, CACHE_LINE):
                        prefetch(projected, word * width + line)
                for unit in range(0, size, LANES):
                    gate, at = text * width + unit, text * size + unit
                    admit = _tanh(load(gates, gate)) * 0.5 + 0.5
                    keep = _tanh(load(gates, gate + size)) * 0.5 + 0.5
                    cell = admit * _tanh(load(gates, gate + 2 * size))
                    store(state, cells + at, keep * load(state, cells + at) + cell)
            # A second pass, so that the processor does not wait on one text's chain of results.
            for text in range(active):
                for unit in range(0, size, LANES):
                    gate, at = text * width + unit, text * size + unit
                    emit = _tanh(load(gates, gate + 3 * size)) * 0.5 + 0.5
                    output = emit * _tanh(load(state, cells + at))
                    store(hidden, at, output * _ONE)
                    store(state, peaks + at, at_least(output, load(state, peaks + at)))
                    store(state, totals + at, output + load(state, totals + at))
            while active and lengths[active - 1] == position:
                active -= 1
                for unit in range(0, size, LANES):
                    out, at = order[first + active] * 4 * size + column + unit, active * size + unit
                    store(pooled, out, load(state, peaks + at))
                    store(pooled, out + size, load(state, totals + at) / position)
