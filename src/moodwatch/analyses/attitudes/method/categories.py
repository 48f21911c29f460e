"""Profiles: how far each side's posts depart from all posts, in feelings or in kinds of word."""

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse

from moodwatch.analyses.attitudes.method.corpus import FEELINGS, Corpus, terms_of
from moodwatch.text.terms import Matches

WHOLE_PERIOD = "all"


def category_scores(
    corpus: Corpus, posts: pl.DataFrame, lexicon: pl.DataFrame | None
) -> pl.DataFrame:
    """z-scores by month and side, and for the whole period.

    `posts` gives the `month` and `side` of each post of the corpus; one with no side is left out.
    A `lexicon` has a `category` for each `word`, phrase or `prefix*`, and a post's value is the
    category's share of its words. With none, the values are the model's probabilities.
    Each month is measured against its own mean and standard deviation.
    """
    sums = _feeling_sums(corpus, posts) if lexicon is None else _word_sums(corpus, posts, lexicon)
    cells = sums.drop_nulls("side").filter(pl.col("posts") > 0)
    whole = cells.group_by("side", "category").agg(pl.col("posts", "total", "square").sum())
    monthly = cells.drop_nulls("month").with_columns(pl.col("month").dt.strftime("%Y-%m"))
    cells = pl.concat([monthly, whole.with_columns(month=pl.lit(WHOLE_PERIOD))], how="diagonal")

    def overall(column: str) -> pl.Expr:
        return (pl.col(column).sum() / pl.col("posts").sum()).over("month", "category")

    share = pl.col("total") / pl.col("posts")
    variance = overall("square") - overall("total") ** 2
    z = pl.when(variance > 1e-12).then((share - overall("total")) / variance.sqrt())
    return cells.select(
        "month", "side", "category", pl.col("posts").cast(pl.Int64), share=share, z=z
    ).sort("month", "side", "category")


def _feeling_sums(corpus: Corpus, posts: pl.DataFrame) -> pl.DataFrame:
    grouped = posts.hstack(corpus.posts.select(pl.col(FEELINGS).cast(pl.Float64))).group_by(
        "month", "side"
    )
    return pl.concat(
        grouped.agg(
            category=pl.lit(name),
            posts=pl.count(name),
            total=pl.sum(name),
            square=(pl.col(name) ** 2).sum(),
        )
        for name in FEELINGS
    )


def _word_sums(corpus: Corpus, posts: pl.DataFrame, lexicon: pl.DataFrame) -> pl.DataFrame:
    groups = posts.group_by("month", "side").agg(posts=pl.len()).sort("month", "side")
    numbered = groups.select("month", "side").with_row_index()
    group = posts.join(numbered, ["month", "side"], nulls_equal=True, maintain_order="left")
    names, sums, squares = _sum_shares(corpus, lexicon, group["index"].to_numpy(), groups.height)
    cells = groups.join(pl.DataFrame({"category": names}), how="cross", maintain_order="left_right")
    return cells.with_columns(total=sums.ravel(), square=squares.ravel())


def _sum_shares(
    corpus: Corpus, lexicon: pl.DataFrame, group: NDArray[np.uint32], groups: int
) -> tuple[pl.Series, NDArray[np.float64], NDArray[np.float64]]:
    """The categories; and for each group, the sums of its posts' shares and of their squares."""
    names = lexicon["category"].unique().sort()
    spelt = terms_of(lexicon["word"].to_list())
    columns = names.search_sorted(lexicon["category"])
    pairs = {(term, column) for term, column in zip(spelt, columns, strict=True) if term.words}
    # Where several entries start at one word, the most specific comes first, and only it counts.
    terms = sorted(
        {term for term, _ in pairs},
        key=lambda term: (-len(term.words), term.prefix, -len(term.words[-1]), term.words),
    )
    numbers = {term: number for number, term in enumerate(terms)}
    cells = np.array([(numbers[term], column) for term, column in pairs], np.int64).reshape(-1, 2)
    belongs = sparse.csr_array((np.ones(len(cells)), cells.T), (len(terms), len(names)))
    totals = np.zeros((2, groups * len(names)))
    for found in corpus.matches(terms):
        post, term = _most_specific(found)
        is_new = np.diff(post, prepend=-1) > 0
        rows = (1 / corpus.tokens.lengths[post], term, np.r_[np.flatnonzero(is_new), len(post)])
        shares = (sparse.csr_array(rows, (is_new.sum(), len(terms))) @ belongs).tocoo()
        cell = group[post[is_new]][shares.row].astype(np.int64) * len(names) + shares.col
        totals += [
            np.bincount(cell, part, totals.shape[1]) for part in (shares.data, shares.data**2)
        ]
    return names, totals[0], totals[1]


def _most_specific(found: Matches) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The post and the lowest-numbered term of each word at which any starts, in post order."""
    order = np.argsort(found.start << 32 | found.term, kind="stable")
    order = order[np.diff(found.start[order], prepend=-1) > 0]
    return found.text[order], found.term[order]
