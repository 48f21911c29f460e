"""Regrouping posts by author, in bounded memory."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

GROUP_POSTS = 100_000
_BUCKETS = 256


def by_author(batches: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Batches that each hold all the posts of their authors, in order of `author` and `time`.

    Posts with no author are left out. More than a few batches' worth go through temporary files.
    """
    authored = (batch.drop_nulls("author") for batch in batches)
    with TemporaryDirectory(prefix="moodwatch-") as scratch:
        buckets: list[list[Path]] = [[] for _ in range(_BUCKETS)]
        bucket = pl.col("author").hash() % _BUCKETS
        for number, posts in enumerate(_gathered(authored, 4 * GROUP_POSTS)):
            pieces = posts.with_columns(bucket=bucket).partition_by(
                "bucket", include_key=False, as_dict=True
            )
            if number == 0 and posts.height < 4 * GROUP_POSTS:
                yield from map(_sorted, _gathered(pieces.values(), GROUP_POSTS))
                return
            for (place,), piece in pieces.items():
                buckets[place].append(Path(scratch, f"{place}-{number}"))
                piece.write_ipc(buckets[place][-1], compression="lz4")
        stored = (
            pl.concat(pl.read_ipc(file.read_bytes()) for file in files)
            for files in buckets
            if files
        )
        yield from map(_sorted, _gathered(stored, GROUP_POSTS))


def _sorted(posts: pl.DataFrame) -> pl.DataFrame:
    """Posts with no time stay in the order in which they came."""
    tie_break = pl.when(pl.col("time").is_not_null()).then("key")
    return posts.sort("author", "time", tie_break, maintain_order=True)


def _gathered(batches: Iterable[pl.DataFrame], size: int) -> Iterator[pl.DataFrame]:
    """Consecutive batches joined until they have `size` rows; the last may have fewer."""
    waiting, rows = [], 0
    for batch in batches:
        waiting.append(batch)
        rows += batch.height
        if rows >= size:
            yield pl.concat(waiting)
            waiting, rows = [], 0
    if rows:
        yield pl.concat(waiting)
