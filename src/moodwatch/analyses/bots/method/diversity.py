"""Lexical diversity, by the standard definitions."""

import numpy as np
from numpy.typing import NDArray

from moodwatch.analyses.bots.method.timelines import Floats, Numbers
from moodwatch.native import inlined, kernel

MTLD_THRESHOLD = 0.72
HDD_DRAWS = 42


def diversity(ids: NDArray[np.int32], offsets: Numbers) -> dict[str, Floats]:
    """Each measure for the texts `ids[offsets[n]:offsets[n + 1]]`; NaN where it is undefined."""
    tokens = np.where(np.diff(offsets), np.diff(offsets), np.nan)
    types, squares, mtld, hdd = _sums(ids, offsets, int(ids.max(initial=0)) + 1)
    with np.errstate(divide="ignore", invalid="ignore"):
        measures = {
            "ttr": types / tokens,
            "root_ttr": types / np.sqrt(tokens),
            "corrected_ttr": types / np.sqrt(2 * tokens),
            "log_ttr": np.log(types) / np.log(tokens),
            "uber": np.log(tokens) ** 2 / np.log(tokens / types),
            "yule_k": 1e4 * (squares - tokens) / tokens**2,
            "mtld": mtld,
            "hdd": hdd,
        }
    return {name: np.where(np.isfinite(value), value, np.nan) for name, value in measures.items()}


@inlined
def _factors(ids: NDArray[np.int32], first: int, count: int, step: int, seen: Numbers) -> float:
    """How often the type-token ratio falls to the threshold. `seen` is scratch space."""
    factors, start, types = 0.0, first, 0
    for at in range(first, first + step * count, step):
        if seen[ids[at]] != start:
            seen[ids[at]] = start
            types += 1
        if types / (abs(at - start) + 1) <= MTLD_THRESHOLD:
            factors, start, types = factors + 1, at + step, 0
    if types:
        factors += (1 - types / (count - abs(start - first))) / (1 - MTLD_THRESHOLD)
    return factors or 1.0


@kernel()
def _sums(ids: NDArray[np.int32], offsets: Numbers, words: int) -> Floats:
    """Rows of types, squared frequencies, MTLD and HD-D."""
    sums = np.full((4, len(offsets) - 1), np.nan)
    counts, forwards, backwards = np.zeros(words, np.int64), np.full(words, -1), np.full(words, -1)
    for text in range(len(offsets) - 1):
        start, end = offsets[text], offsets[text + 1]
        size = end - start
        if not size:
            continue
        for at in range(start, end):
            counts[ids[at]] += 1
        types, squares, drawn = 0, 0, 0.0
        for at in range(start, end):
            count, counts[ids[at]] = counts[ids[at]], 0
            if count:
                types += 1
                squares += count * count
                missed = 1.0  # The chance that a sample holds none of this word.
                for taken in range(min(count, size - HDD_DRAWS + 1)):
                    missed *= (size - HDD_DRAWS - taken) / (size - taken)
                drawn += 1 - missed
        ahead = _factors(ids, start, size, 1, forwards)
        back = _factors(ids, end - 1, size, -1, backwards)
        sums[0, text], sums[1, text] = types, squares
        sums[2, text] = (size / ahead + size / back) / 2
        if size >= HDD_DRAWS:
            sums[3, text] = drawn / HDD_DRAWS
    return sums
