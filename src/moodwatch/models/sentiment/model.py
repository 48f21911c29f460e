"""Scoring: the network of `network.py`, run by compiled layers in place of torch."""

from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
import polars as pl

from moodwatch.errors import MoodwatchError
from moodwatch.models.sentiment import engine
from moodwatch.models.sentiment.files import fingerprint, model_fingerprint, read_weights
from moodwatch.models.sentiment.weights import LABELS, Matrix, Weights
from moodwatch.native import to_utf8
from moodwatch.text.emotions import EMOTIONS
from moodwatch.text.tokens import Tokens, tokenise, tokenise_one

_TEXTS_AT_ONCE = 20_000


class SentimentModel:
    """A trained model. Threads may share it."""

    def __init__(self, weights: Weights) -> None:
        self.weights = weights
        self.languages = weights.languages
        self.fingerprint = fingerprint(weights)

    @cached_property
    def words(self) -> pl.Series:
        """The lower-case vocabulary, commonest first."""
        return pl.Series("word", [self.weights.vocabulary]).str.split(" ")[0].alias("word")  # type: ignore[no-any-return]

    def outputs(self, *, emotions: bool) -> tuple[str, ...]:
        """The names of the columns that `predict` gives. Raises if it cannot give emotions."""
        if emotions and not self.weights.has_emotions:
            raise MoodwatchError(
                "this model has no emotions: train it from a shipped one, or on emotion labels"
            )
        return (*LABELS, *EMOTIONS) if emotions else LABELS

    def predict(self, tokens: Tokens, *, emotions: bool = False) -> Matrix:
        """Each text's probabilities of `LABELS` and then, if asked, of `EMOTIONS`.

        A text with no token is neutral, and shows no emotion.
        """
        return self._run(tokens)[0][:, : len(self.outputs(emotions=emotions))]

    def predict_texts(self, texts: pl.Series, *, emotions: bool = False) -> Matrix:
        """`predict` for any number of texts, in bounded memory."""
        starts = range(0, max(len(texts), 1), _TEXTS_AT_ONCE)
        parts = (tokenise(texts.slice(start, _TEXTS_AT_ONCE)) for start in starts)
        return np.concatenate([self.predict(part, emotions=emotions) for part in parts])

    def predict_one(self, text: str) -> list[float]:
        """One text's probabilities as `predict` gives them, without the cost of a table.

        Those of `EMOTIONS` follow, and mean nothing unless the model has an emotion head.
        """
        row: list[float] = []
        if text.isascii() and "&" not in text:
            row = engine.predict_plain(text.encode(), self._packed).tolist()
        return row or engine.predict(*tokenise_one(text), self._packed)[0][0].tolist()

    def features(self, tokens: Tokens) -> Matrix:
        """What the heads read of each text: the maximum and mean state of each direction."""
        return self._run(tokens)[1]

    @cached_property
    def _packed(self) -> engine.Handle:
        return engine.pack(self.weights)

    def _run(self, tokens: Tokens) -> tuple[Matrix, Matrix]:
        # Copies can be written to, like the arrays of one text, so one compiled kernel serves both.
        words, bounds = to_utf8(tokens.words)
        return engine.predict(words.copy(), bounds.copy(), tokens.ids, tokens.offsets, self._packed)


def load_model(path: Path) -> SentimentModel:
    """The model in a file. It is read again only when the file's weights have changed."""
    return _load(path, model_fingerprint(path))


@lru_cache(maxsize=16)
def _load(path: Path, _fingerprint: str) -> SentimentModel:
    return SentimentModel(read_weights(path))
