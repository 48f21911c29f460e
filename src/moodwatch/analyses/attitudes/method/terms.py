"""A fit's terms, for people to read: each side's strongest, and further seeds to consider."""

import numpy as np
import polars as pl

from moodwatch.analyses.attitudes.method.model import Model
from moodwatch.analyses.attitudes.method.ngrams import spell

TOP_TERMS = 50
SUGGESTIONS = 20
_CANDIDATES = 500
_MIN_EXAMPLES = 3
_SUGGESTED = pl.Schema(
    {"side": pl.String, "term": pl.String}
    | dict.fromkeys(["own_side", "other_side", "unlabelled"], pl.Int64)
)


def top_terms(model: Model, words: pl.Series) -> pl.DataFrame:
    """The terms with the strongest tendency towards each side."""
    first, second = model.weights.sides.T.astype(np.float64)
    tables = []
    for side, lean in zip(model.seeds.sides, (first - second, second - first), strict=True):
        best = np.argsort(-lean, kind="stable")[: min(TOP_TERMS, int((lean > 0).sum()))]
        columns = {
            "side": pl.repeat(side.name, len(best), eager=True),
            "term": pl.Series(spell(model.spellings[best], words), dtype=pl.String),
            "tendency": (first - second)[best],
            "polarity": (first + second)[best],
            "authors": model.users[best].sum(axis=1).astype(np.int64),
        }
        tables.append(pl.DataFrame(columns))
    return pl.concat(tables)


def suggested_seeds(model: Model, words: pl.Series) -> pl.DataFrame:
    """Terms that one side's labelled authors use far more than the other's, the surest first.

    A term that holds a seed or a better suggestion, or is part of one, is left out.
    """
    counts = model.users[:, :2] + 0.5
    # Rates are per term used, since one side's authors may simply write more.
    log_rates = np.log(counts / model.users[:, :2].sum(axis=0, dtype=np.float64))
    error = np.sqrt((1 / counts).sum(axis=1))
    taken = [f" {' '.join(term.words)} " for term in model.seeds.terms]
    rows = []
    for own, side in enumerate(model.seeds.sides):
        other, chosen = 1 - own, 0
        evidence = log_rates[:, own] - log_rates[:, other] - error
        eligible = np.flatnonzero((evidence > 0) & (model.users[:, own] >= _MIN_EXAMPLES))
        best = eligible[np.argsort(-evidence[eligible], kind="stable")[:_CANDIDATES]]
        for term, users in zip(spell(model.spellings[best], words), model.users[best], strict=True):
            padded = f" {term} "
            if chosen < SUGGESTIONS and not any(old in padded or padded in old for old in taken):
                taken.append(padded)
                rows.append((side.name, term, int(users[own]), int(users[other]), int(users[2])))
                chosen += 1
    return pl.DataFrame(rows, _SUGGESTED, orient="row")
