"""The whole network as one compiled call, so that a single text costs no more than its share."""

import math
from typing import NamedTuple

import numpy as np
from numba import types
from numba.experimental import structref
from numpy.typing import NDArray

from moodwatch.models.sentiment import layers
from moodwatch.models.sentiment.forms import (
    MAX_GRAMS,
    Ids,
    Indices,
    Vocabulary,
    find_rows,
    hash_grams,
    letter_cases,
    make_forms,
)
from moodwatch.models.sentiment.simd import WIDEST_LANES, aligned
from moodwatch.models.sentiment.weights import LABELS, Matrix, Weights
from moodwatch.native import Bytes, kernel
from moodwatch.text.emotions import EMOTIONS
from moodwatch.text.scanner import character_classes, scan

_CLASSES, _OUTPUTS = len(LABELS), len(LABELS) + len(EMOTIONS)


class Packed(NamedTuple):
    """A model's weights as the kernels read them. A layer's last row is its bias."""

    classes: Bytes
    cases: Indices
    slots: Ids
    keys: Indices
    vectors: NDArray[np.int8]  # The words' rows, then the grams'.
    scales: Matrix
    rightward: Matrix
    leftward: Matrix
    rightward_pairs: layers.Pairs
    leftward_pairs: layers.Pairs
    rightward_unit: float
    leftward_unit: float
    heads: Matrix  # Both heads side by side.
    outputs: Matrix


@structref.register
class _HandleType(types.StructRef):  # type: ignore[misc]
    pass


class Handle(structref.StructRefProxy):  # type: ignore[misc]
    """Holds a `Packed`, so that a call passes one pointer and converts none of its arrays."""


structref.define_proxy(Handle, _HandleType, ["packed"])


@kernel()
def _handle(packed: Packed) -> Handle:
    return Handle(packed)


def pack(weights: Weights) -> Handle:
    """Lay a model out for `predict`."""
    vocabulary, given = Vocabulary(weights.vocabulary), weights.layers
    rightward, leftward = (
        layers.pack_lstm(
            given[f"{name}.weight_ih_l0"],
            given[f"{name}.weight_hh_l0"],
            given[f"{name}.bias_ih_l0"] + given[f"{name}.bias_hh_l0"],
        )
        for name in ("rightward", "leftward")
    )
    prefixes, width = ("", "emotion_")[: 1 + weights.has_emotions], weights.sizes[2]
    outputs = np.zeros((WIDEST_LANES, len(prefixes) * width), np.float32)
    outputs[:_CLASSES, :width] = given["output.weight"]
    if weights.has_emotions:
        outputs[_CLASSES:_OUTPUTS, width:] = given["emotion_output.weight"]

    def joined(name: str) -> Matrix:
        return np.concatenate([given[prefix + name] for prefix in prefixes])

    bias = joined("output.bias")
    packed = Packed(
        classes=character_classes(),
        cases=letter_cases(),
        slots=vocabulary.slots,
        keys=vocabulary.spellings.keys,
        vectors=np.concatenate([weights.words.values, weights.grams.values]),
        scales=np.concatenate([weights.words.scales, weights.grams.scales]),
        rightward=rightward[0],
        leftward=leftward[0],
        rightward_pairs=rightward[1],
        leftward_pairs=leftward[1],
        rightward_unit=rightward[2],
        leftward_unit=leftward[2],
        heads=layers.pack_dense(joined("head.weight"), joined("head.bias")),
        outputs=layers.pack_dense(outputs, np.pad(bias, (0, WIDEST_LANES - len(bias)))),
    )
    return _handle(packed)


@kernel()
def predict(
    words: Bytes, bounds: Indices, tokens: Ids, token_offsets: Indices, handle: Handle
) -> tuple[Matrix, Matrix]:
    """Each text's probabilities of `LABELS` and `EMOTIONS`, and the features that the heads read.

    The first four arguments are a `Tokens`, with its words in UTF-8.
    """
    model = handle.packed
    data, starts, ends, keys, ids, offsets = make_forms(
        words, bounds, tokens, token_offsets, model.cases
    )
    rows = find_rows(model.slots, model.keys, keys)
    vectors = aligned(len(rows), model.vectors.shape[1])
    first_gram, grams = len(model.keys) + 1, np.empty(MAX_GRAMS, np.int32)
    layers.embed(model.vectors, model.scales, rows, vectors)
    for form in range(len(rows)):
        if not rows[form]:
            count = hash_grams(
                data, starts[form], ends[form], len(model.scales) - first_gram, grams
            )
            layers.add_mean(model.vectors, model.scales, first_gram, grams[:count], vectors, form)

    texts, order = len(offsets) - 1, layers.longest_first(offsets)
    features = aligned(texts, len(model.heads) - 1)
    projected = aligned(len(rows), model.rightward.shape[1])
    for step, inputs, pairs, unit in (
        (1, model.rightward, model.rightward_pairs, model.rightward_unit),
        (-1, model.leftward, model.leftward_pairs, model.leftward_unit),
    ):
        layers.multiply(vectors, inputs, projected)
        layers.read(projected, pairs, unit, ids, offsets, order, step, features)
    hidden, logits = aligned(texts, model.heads.shape[1]), aligned(texts, WIDEST_LANES)
    layers.multiply(features, model.heads, hidden)
    layers.rectify_and_multiply(hidden, model.outputs, logits)
    probabilities = np.zeros((texts, _OUTPUTS), np.float32)
    for text in range(texts):
        if offsets[text] < offsets[text + 1]:
            _to_probabilities(logits[text], probabilities[text])
        else:
            probabilities[text, 1] = 1
    return probabilities, features


@kernel()
def predict_plain(text: bytes, handle: Handle) -> Matrix:
    """One text's probabilities, with no step in Python; or none, if a word needs normalising."""
    bounds = np.zeros(2, np.int64)
    bounds[1] = len(text)
    words, edges, ids, offsets, odd = scan(
        np.frombuffer(text, np.uint8), bounds, handle.packed.classes
    )
    if len(odd):
        return np.empty(0, np.float32)
    return predict(words, edges, ids, offsets, handle)[0][0]  # type: ignore[no-any-return]


@kernel(no_cpython_wrapper=True, _nrt=False)
def _to_probabilities(logits: Matrix, out: Matrix) -> None:
    """The softmax of the classes, and the logistic function of each emotion."""
    highest = max(logits[0], logits[1], logits[2])
    for label in range(_CLASSES):
        out[label] = math.exp(logits[label] - highest)
    total = out[0] + out[1] + out[2]
    for label in range(_CLASSES):
        out[label] /= total
    for emotion in range(_CLASSES, _OUTPUTS):
        out[emotion] = 1 / (1 + math.exp(-logits[emotion]))
