"""Working on several small tables as one, since each step has a fixed cost."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

Mask = pl.Series | NDArray[np.bool_]


class Owners:
    """Which of some consecutive parts each row of a table came from."""

    def __init__(self, sizes: Sequence[int]) -> None:
        self.sizes = sizes
        self.numbers = np.arange(len(sizes)).repeat(sizes)

    def count(self, mask: Mask) -> list[int]:
        """How many of each part's rows the mask marks."""
        marked = self.numbers[np.asarray(mask, np.bool_)]
        counts: list[int] = np.bincount(marked, minlength=len(self.sizes)).tolist()
        return counts

    def where(self, mask: Mask) -> "Owners":
        """The owners of the rows that a filter leaves."""
        return Owners(self.count(mask))

    def split(self, table: pl.DataFrame) -> list[pl.DataFrame]:
        """The rows of each part."""
        ends = np.cumsum(self.sizes).tolist()
        return [table.slice(end - size, size) for end, size in zip(ends, self.sizes, strict=True)]
