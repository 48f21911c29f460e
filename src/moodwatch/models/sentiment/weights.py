"""What a trained model consists of."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float32]

LABELS = ("negative", "neutral", "positive")


@dataclass(frozen=True)
class Table:
    """Vectors at one byte a number: row `n` is `values[n] * scales[n]`."""

    values: NDArray[np.int8]
    scales: Matrix

    @classmethod
    def quantise(cls, vectors: Matrix) -> "Table":
        """The nearest table to `vectors`."""
        scales = np.maximum(np.abs(vectors).max(axis=1), 1e-12) / 127
        return cls(np.rint(vectors / scales[:, None]).astype(np.int8), scales)

    def first_equal_rows(self) -> NDArray[np.int64]:
        """For each row, the first one with the same vector. Tied forms share theirs."""
        rows = np.column_stack([self.values, self.scales[:, None].view(np.int8)])
        keys = rows.view(f"V{rows.shape[1]}").ravel()
        _, firsts, kinds = np.unique(keys, return_index=True, return_inverse=True)
        return firsts[kinds]

    def to_vectors(self) -> Matrix:
        """The rows as floats."""
        return self.values * self.scales[:, None]


@dataclass(frozen=True)
class Weights:
    """A known form's vector is its row of `words`; any other's is row 0 plus its grams' mean."""

    languages: tuple[str, ...]
    vocabulary: str  # Forms with spaces between them, commonest first.
    words: Table
    grams: Table
    layers: dict[str, Matrix]  # The rest of the torch network, under torch's names.
    # For each language, the F1 of each emotion that had test rows.
    emotion_f1: dict[str, dict[str, float]] = field(default_factory=dict)

    @property
    def has_emotions(self) -> bool:
        """Whether there is a second head. Models of format version 1 have none."""
        return "emotion_output.weight" in self.layers

    @property
    def sizes(self) -> tuple[int, int, int]:
        """The widths of a word vector, of an LSTM state and of the head."""
        head, features = self.layers["head.weight"].shape
        return self.words.values.shape[1], features // 4, head
