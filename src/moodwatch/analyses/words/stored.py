"""Where a store's word vectors are kept: one Parquet table of words and half-precision rows."""

import numpy as np
import polars as pl

from moodwatch.analyses.words.method.vectors import Vectors
from moodwatch.storage.records import Tables
from moodwatch.storage.store import Change, Store

_WORDS, _VECTORS = Tables("words"), "vectors"


def load(store: Store) -> Vectors | None:
    """The vectors that were last trained, if any."""
    table = _WORDS.get(store, _VECTORS)
    if table is None or table.is_empty():
        return None
    matrix = np.frombuffer(b"".join(table["float16"]), "<f2").reshape(table.height, -1)
    return Vectors(table["word"], matrix)


def save(store: Store, vectors: Vectors) -> None:
    """Replace the store's vectors."""
    rows = [row.tobytes() for row in vectors.matrix.astype("<f2")]
    table = vectors.words.to_frame().with_columns(
        float16=pl.Series(rows), sole_author=pl.lit(vectors.sole_authors, pl.String)
    )
    _WORDS.save(store, _VECTORS, table)


def forget(store: Store, change: Change, authors: list[str]) -> None:
    """Add to a change the removal of the words that only one of these authors had used."""
    table = _WORDS.get(store, _VECTORS, unchanged_in=change)
    if table is not None and "sole_author" in table and table["sole_author"].is_in(authors).any():
        _WORDS.put(change, _VECTORS, table.remove(pl.col("sole_author").is_in(authors)))
