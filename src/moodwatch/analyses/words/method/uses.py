"""A keyword's distinct uses: the set phrases that it is part of, and the forms of a `prefix*`."""

from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from moodwatch.analyses.words.method.drift import Matches, Usage
from moodwatch.text.terms import Term

_LEAST_SHARE, _LEAST_POSTS = 0.01, 8
_LEAST_LIFT = 15  # How many times more often a word must be beside the keyword than anywhere.


class Use(NamedTuple):
    """A phrase or form, and which of the keyword's posts have it."""

    term: Term
    in_posts: NDArray[np.bool_]


def distinct_uses(usage: Usage, keyword: Term, matches: Matches) -> list[Use]:
    """The uses, commonest first. A post counts for one at most: for a phrase, if it has one."""
    tokens, (posts, starts, ends) = usage.tokens, matches
    spelt = keyword.folding.apply(tokens.words).str.strip_prefix("#")
    shares = np.append(usage.counts / max(usage.counts.sum(), 1), np.inf)  # The last is for -1.

    def beside(places: NDArray[np.int64]) -> pl.DataFrame:
        rows = usage.rows_at(posts, places)
        words = spelt.gather(tokens.ids[np.where(rows < 0, 0, places)])
        table = pl.DataFrame({"word": words, "usual": shares[rows]})
        return table.with_columns(word=pl.when(pl.Series(rows >= 0)).then("word"))

    forms = spelt.gather(tokens.ids[ends - 1])
    stem, least = keyword.words[:-1], max(_LEAST_POSTS, _LEAST_SHARE * len(posts))
    is_set = (pl.len().over("word") > _LEAST_LIFT * len(posts) * pl.col("usual")).alias("is_set")
    phrases: list[Use] = []
    before, after = (beside(places).with_columns(is_set) for places in (starts - 1, ends))
    for word in _common(before.filter("is_set")["word"], least):
        term = Term((word, *keyword.words), keyword.folding, keyword.prefix)
        phrases.append(Use(term, before["word"].eq_missing(word).to_numpy()))
    pairs = forms + " " + after["word"]
    for pair in _common(pairs.filter(after["is_set"]), least):
        phrases.append(
            Use(Term((*stem, *pair.split(" ")), keyword.folding), pairs.eq_missing(pair).to_numpy())
        )
    phrases.sort(key=lambda use: -use.in_posts.sum())
    others = [
        Use(Term((*stem, form), keyword.folding), (forms == form).to_numpy())
        for form in (_common(forms, least) if keyword.prefix else ())
        if form != keyword.words[-1]
    ]
    found, is_free = [], np.ones(len(posts), np.bool_)
    for term, in_posts in phrases + others:
        if (own := in_posts & is_free).sum() >= least:
            found.append(Use(term, own))
            is_free &= ~own
    return sorted(found, key=lambda use: -use.in_posts.sum())


def _common(values: pl.Series, least: float) -> list[str]:
    counts = values.alias("value").value_counts().filter(pl.col("count") >= least)
    return counts.sort("count", "value", descending=True)["value"].to_list()
