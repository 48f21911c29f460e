"""Training word vectors, and reading and writing other tools' files, with gensim."""

import os
import re
import struct
import sys
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

import numpy as np
import polars as pl
from xopen import xopen

from moodwatch.analyses.words.method.vectors import Vectors, forms
from moodwatch.errors import MissingExtraError, MoodwatchError
from moodwatch.native import to_lists
from moodwatch.text.tokens import tokenise

try:
    from gensim.models import KeyedVectors, Word2Vec
    from gensim.models.callbacks import CallbackAny2Vec
    from gensim.models.fasttext import load_facebook_vectors
except ImportError as error:
    if sys.version_info >= (3, 14):
        raise MoodwatchError("this needs gensim, and so Python 3.11 to 3.13") from error
    raise MissingExtraError("words") from error

MAX_TRAINED_WORDS = 50_000
MAX_LOADED_WORDS = 200_000
MAX_DIMENSIONS = 1024
_MIN_WORDS = 30
_FASTTEXT = struct.pack("<i", 793712314)


@dataclass(frozen=True)
class Recipe:
    """The defaults are the mood index paper's."""

    method: Literal["cbow", "skipgram"] = "cbow"
    dimensions: int = 200
    window: int = 8
    epochs: int = 20
    min_count: int = 5

    def __post_init__(self) -> None:
        if self.method not in ("cbow", "skipgram"):
            raise MoodwatchError(f"the method is 'cbow' or 'skipgram', not {self.method!r}")
        limits = {"dimensions": MAX_DIMENSIONS, "window": 100, "epochs": 1000, "min_count": 10**6}
        for name, most in limits.items():
            if not 1 <= getattr(self, name) <= most:
                raise MoodwatchError(f"{name} must be from 1 to {most:,}")


class _Epochs(CallbackAny2Vec):  # type: ignore[misc]
    def __init__(self, report: Callable[[int, int], object]) -> None:
        self._report, self._done = report, count()

    def on_epoch_begin(self, model: Word2Vec) -> None:
        self._report(next(self._done), model.epochs)


def train(posts: pl.DataFrame, recipe: Recipe, on_epoch: Callable[[int, int], object]) -> Vectors:
    """Vectors for the words of some posts, with `text` and `author`, in random order."""
    model = Word2Vec(
        vector_size=recipe.dimensions,
        window=recipe.window,
        epochs=recipe.epochs,
        min_count=recipe.min_count,
        sg=recipe.method == "skipgram",
        workers=min(os.cpu_count() or 1, 16, 1 + posts.height // 20_000),
    )
    with TemporaryDirectory(prefix="moodwatch-") as scratch:
        corpus = Path(scratch, "corpus")  # From a file, gensim's threads run without the GIL.
        counts = _write_corpus(posts, corpus)
        common = counts.filter(pl.col("count") >= recipe.min_count).head(MAX_TRAINED_WORDS)
        if common.height < _MIN_WORDS:
            raise MoodwatchError(
                f"only {common.height} words occur {recipe.min_count} times or more: "
                "word vectors need more posts"
            )
        model.build_vocab_from_freq(dict(common["word", "count"].rows()))
        model.train(
            corpus_file=str(corpus),
            total_words=counts["count"].sum(),
            epochs=model.epochs,
            callbacks=[_Epochs(on_epoch)],
        )
    vectors = _from_gensim(model.wv)
    vectors.sole_authors = vectors.words.replace_strict(common["word"], common["sole_author"])
    return vectors


def read(path: Path) -> Vectors:
    """The first words of a word2vec file, text or binary, or of a fastText .vec or .bin file."""
    name = str(path.resolve(strict=True))  # gensim would fetch a name that looks like a URL.
    try:
        with xopen(name, "rb", threads=0) as file:
            head = file.read(1 << 16)
        if head.startswith(_FASTTEXT):
            return _from_gensim(load_facebook_vectors(name))
        header, _, body = head.partition(b"\n")
        sizes = re.fullmatch(rb"\d+ (\d+)\s*", header)
        if not sizes or not 0 < int(sizes[1]) <= MAX_DIMENSIONS:
            raise ValueError(f"it must begin with its words and dimensions, up to {MAX_DIMENSIONS}")
        is_text = re.match(rb"[^ ]*(?: [-+.\deE]+){%d} *\r?(?:\n|$)" % int(sizes[1]), body)
        return _from_gensim(
            KeyedVectors.load_word2vec_format(
                name, binary=not is_text, limit=MAX_LOADED_WORDS, unicode_errors="replace"
            )
        )
    except (ValueError, EOFError, AssertionError, RuntimeError, struct.error, zlib.error) as error:
        raise MoodwatchError(f"{path} is not a word2vec or fastText file: {error}") from None


def write(vectors: Vectors, path: Path) -> None:
    """A word2vec file: binary if its name has .bin, or else text."""
    keyed = KeyedVectors(vectors.matrix.shape[1])
    keyed.add_vectors(vectors.words.to_list(), vectors.matrix)
    keyed.allocate_vecattrs(["count"], [np.int64])
    keyed.expandos["count"][:] = np.arange(len(keyed), 0, -1)  # It writes them in this order.
    keyed.save_word2vec_format(str(path.resolve()), binary=".bin" in path.suffixes)


def _write_corpus(posts: pl.DataFrame, path: Path) -> pl.DataFrame:
    """Write a line of words for each post. Returns each `word`, commonest first, with its `count`
    and any `sole_author`.
    """
    counts = []
    with path.open("wb") as file:
        for batch in posts.iter_slices(50_000):
            tokens = tokenise(batch["text"])
            words = forms(tokens).gather(tokens.ids)
            lines = to_lists(words, tokens.offsets).list.join(" ")
            lines.to_frame().write_csv(file, include_header=False, quote_style="never")
            uses = pl.DataFrame({"word": words, "author": batch["author"].gather(tokens.owners)})
            by_word = uses.drop_nulls("word").group_by("word")
            counts.append(by_word.agg(count=pl.len(), low=pl.min("author"), high=pl.max("author")))
    sole_author = pl.when(pl.min("low") == pl.max("high")).then(pl.min("low"))
    totals = pl.concat(counts).group_by("word").agg(pl.sum("count"), sole_author=sole_author)
    return totals.sort("count", "word", descending=True)


def _from_gensim(keyed: Any) -> Vectors:
    words = pl.Series(keyed.index_to_key[:MAX_LOADED_WORDS], dtype=pl.String)
    matrix = keyed.vectors[: len(words)]
    if words.is_empty() or not np.isfinite(matrix).all():
        raise ValueError("it has no words, or a value that is not a number")
    return Vectors(words.drop_nulls(), matrix[words.is_not_null().to_numpy()])
