"""Where a store's word vectors are kept: one Parquet table of words and half-precision rows."""

import io

import numpy as np
import polars as pl

from moodwatch.analyses.words.method.vectors import Vectors
from moodwatch.storage.store import Change, Store, get

_VECTORS = ("words", "vectors")


def load(store: Store) -> Vectors | None:
    """The vectors that were last trained, if any."""
    data = get(store, _VECTORS)
    if data is None:
        return None
    table = pl.read_parquet(io.BytesIO(data))
    matrix = np.frombuffer(b"".join(table["float16"]), "<f2").reshape(table.height, -1)
    return Vectors(table["word"], matrix)


def save(store: Store, vectors: Vectors) -> None:
    """Replace the store's vectors."""
    file, rows = io.BytesIO(), [row.tobytes() for row in vectors.matrix.astype("<f2")]
    pl.DataFrame({"word": vectors.words, "float16": rows}).write_parquet(file, compression="lz4")
    store.apply(Change(put={_VECTORS: file.getvalue()}))
