"""Costly edits to a column of text, made only where a cheap test says that they may matter."""

from collections.abc import Callable

import numpy as np
import polars as pl

from moodwatch.native import Bytes, Ints, join_spans

Step = Callable[[pl.Series], pl.Series]


def edit_some(texts: pl.Series, may_change: Step, edit: Step) -> pl.Series:
    """The same as `edit(texts)`, if that changes only what `may_change` picks."""
    rows = may_change(texts).arg_true()
    return texts.clone().scatter(rows, edit(texts.gather(rows))) if len(rows) else texts


def is_beyond_ascii(texts: pl.Series) -> pl.Series:
    """Whether each text has a character outside ASCII."""
    return texts.str.len_bytes() != texts.str.len_chars()


def splice(
    data: Bytes, bounds: Ints, starts: Ints, ends: Ints, new: Bytes, new_bounds: Ints
) -> tuple[Bytes, Ints]:
    """Texts in UTF-8, with some spans replaced. The spans are in order, and none is empty."""
    firsts, lasts = np.empty((2, 2 * len(starts) + 1), np.int64)
    firsts[0], firsts[1::2], firsts[2::2] = bounds[0], new_bounds[:-1] + len(data), ends
    lasts[:-1:2], lasts[1::2], lasts[-1] = starts, new_bounds[1:] + len(data), bounds[-1]
    joined, edges = join_spans(np.concatenate([data, new]), firsts, lasts)
    kept = 2 * starts.searchsorted(bounds)
    return joined, edges[kept] + bounds - firsts[kept]
