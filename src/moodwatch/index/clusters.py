"""Standard errors that allow for posts by one author, and copies of one text, being alike."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from moodwatch.index.interval import WIDEST, student_quantiles
from moodwatch.index.tally import EMOTIONS, RATIOS, UNIT, shows
from moodwatch.native import kernel

Floats = NDArray[np.float64]
_BLOCK = 1024


class Terms(NamedTuple):
    """What each post adds to a ratio. They are whole numbers, so sums are exact in any order."""

    weight: Floats
    signed: Floats


class Spread(NamedTuple):
    """The uncertainty of each group's estimate."""

    variance: Floats
    freedom: Floats  # The effective number of clusters. NaN where a side has a single one.
    concentration: Floats  # Σ share² over clusters: the variance, if each had a spread of 1.
    authors: Floats  # Those with any weight, by side.
    texts: Floats


def ratio_terms(cells: pl.DataFrame, weight: pl.Expr, signed: pl.Expr) -> Terms:
    """Two columns in whole millionths, as they are tallied. A null adds nothing."""
    wholes = ((term.cast(pl.Float64) * UNIT).round().fill_null(0) for term in (weight, signed))
    table = cells.select(**dict(zip(Terms._fields, wholes, strict=True)))
    return Terms(*(np.require(column.to_numpy(), requirements=["C", "W"]) for column in table))


class Clusters:
    """Posts in numbered groups, ordered by author, by text and by both.

    `cells` has `key`, `author` and `text_key`. Where posts have a `side` of 0 or 1, a group's
    estimate is side 0 less side 1, and an author who is on both sides is one cluster.
    """

    def __init__(
        self,
        cells: pl.DataFrame,
        group: NDArray[np.integer],
        count: int,
        side: NDArray[np.integer] | None = None,
    ) -> None:
        self.count = count
        self.sides = 1 if side is None else 2
        self._place = group.astype(np.int32) * self.sides
        if side is not None:
            self._place += side.astype(np.int32)
        # A post with no author is a cluster of its own.
        author = pl.when(pl.col("author").is_null()).then(pl.col("key").hash(seed=1))
        hashes = cells.select(
            author=author.otherwise(pl.col("author").hash()), text=pl.col("text_key").hash()
        )
        authors, texts = (column.to_numpy() for column in hashes)
        self._orders = [_ordered(group, count, ids) for ids in (authors, texts, authors ^ texts)]

    def sums(self, values: Floats) -> Floats:
        """The sum on each side of each group."""
        sums = np.bincount(self._place, values, self.count * self.sides)
        return sums.astype(np.float64).reshape(-1, self.sides)

    def ratios(self, terms: Terms) -> tuple[Floats, Floats]:
        """The ratio on each side of each group, and its total weight."""
        totals = self.sums(terms.weight)
        with np.errstate(invalid="ignore", divide="ignore"):
            return self.sums(terms.signed) / totals, totals

    def spread(
        self, terms: Terms, ratios: Floats, totals: Floats, *, is_rate: bool = False
    ) -> Spread:
        """Jackknife variances over authors and over texts, combined as author + text - both.

        A rate is Σ signed / total, where the total is fixed, such as posts a day.
        """
        sums = np.zeros((3, self.count, 5))
        for (order, is_last), out in zip(self._orders, sums, strict=True):
            _jackknife(order, is_last, self._place, *terms, ratios, totals, is_rate, out)
        author, text, both = sums[:, :, 0]
        weights = self.sums(terms.weight) if is_rate else totals
        with np.errstate(invalid="ignore", divide="ignore"):
            squares = sums[:, :, 1 : 1 + self.sides]
            counts = np.where(squares > 0, weights**2 / squares, np.nan)
            shares = np.nansum(squares / totals**2, axis=2)
        # Clustering never narrows a level. It does narrow a difference, by what the sides share.
        may_narrow = (self.sides == 2) & (squares > 0).all(axis=(0, 2))
        least = np.where(may_narrow, np.minimum(author, text) / 2, np.maximum(author, text))
        return Spread(
            variance=np.maximum(author + text - both, least),
            freedom=np.fmin.reduce(counts).min(axis=1),
            concentration=shares[0] + shares[1] - shares[2],
            authors=sums[0, :, 3 : 3 + self.sides],
            texts=sums[1, :, 3 : 3 + self.sides],
        )


def _ordered(
    group: NDArray[np.integer], count: int, ids: NDArray[np.uint64]
) -> tuple[NDArray[np.int32], NDArray[np.bool_]]:
    """The posts by group and cluster, and which is the last of its cluster."""
    bits = max(count.bit_length(), 1)
    keys = ids >> np.uint64(bits)
    keys |= group.astype(np.uint64) << np.uint64(64 - bits)
    order = np.argsort(keys).astype(np.int32)
    keys = keys[order]
    return order, np.r_[keys[1:] != keys[:-1], True]


@kernel()
def _jackknife(
    order: NDArray[np.int32],
    is_last: NDArray[np.bool_],
    place: NDArray[np.int32],
    weight: Floats,
    signed: Floats,
    ratios: Floats,
    totals: Floats,
    is_rate: bool,
    out: Floats,
) -> None:
    """Add up, for each group: the squared change as each cluster is left out, then each side's
    squared cluster weights, then each side's number of clusters.
    """
    sides = totals.shape[1]
    weight_0 = weight_1 = signed_0 = signed_1 = 0.0
    places, weights, signs = np.empty(_BLOCK, np.int32), np.empty(_BLOCK), np.empty(_BLOCK)
    for at in range(len(order)):
        post = at % _BLOCK
        if post == 0:  # Scattered reads overlap only in a loop without branches.
            for ahead, row in enumerate(order[at : at + _BLOCK]):
                places[ahead], weights[ahead], signs[ahead] = place[row], weight[row], signed[row]
        if places[post] & (sides - 1):
            weight_1 += weights[post]
            signed_1 += signs[post]
        else:
            weight_0 += weights[post]
            signed_0 += signs[post]
        if not is_last[at]:
            continue
        group, change = places[post] >> (sides - 1), 0.0
        for side in range(sides):
            own, own_signed = (weight_1, signed_1) if side else (weight_0, signed_0)
            rest = totals[group, side] - (0.0 if is_rate else own)
            out[group, 3 + side] += own > 0
            if own > 0 and rest > 0:  # One cluster alone says nothing about how clusters differ.
                change += (1 - 2 * side) * (own_signed - ratios[group, side] * own) / rest
                out[group, 1 + side] += own * own
        out[group, 0] += change * change
        weight_0 = weight_1 = signed_0 = signed_1 = 0.0


def numbered(cells: pl.DataFrame, by: list[str]) -> tuple[pl.DataFrame, NDArray[np.uint32]]:
    """The distinct groups, and each row's place among them."""
    keys = cells.select(by).hash_rows() if by else pl.zeros(cells.height, pl.UInt64, eager=True)
    firsts = keys.arg_unique()
    distinct = keys.gather(firsts)
    places = keys.replace_strict(distinct, pl.int_range(len(distinct), dtype=pl.UInt32, eager=True))
    return cells.select(by)[firsts], places.cast(pl.UInt32).to_numpy()


def errors(spread: Spread) -> pl.DataFrame:
    """Each group's standard `error` and 95% `margin`, in whole millionths as they are stored."""
    return pl.DataFrame(_errors(spread))


def _errors(spread: Spread) -> dict[str, NDArray[np.int64]]:
    error = np.where(np.isnan(spread.freedom), np.nan, np.sqrt(spread.variance))
    margin = error * student_quantiles(spread.freedom)
    return {
        name: np.rint(UNIT * np.where(np.isnan(doubt), widest, doubt)).astype(np.int64)
        for name, doubt, widest in (("error", error, WIDEST / 2), ("margin", margin, WIDEST))
    }


def author_counts(cells: pl.DataFrame, clusters: Clusters) -> Floats:
    """How many different authors each side of each group has."""
    has_author = pl.col("author").is_not_null()
    terms = ratio_terms(cells, has_author, has_author)
    return clusters.spread(terms, *clusters.ratios(terms)).authors


def settled_measures(
    cells: pl.DataFrame, by: list[str], measured: Iterable[pl.DataFrame] = ()
) -> pl.DataFrame:
    """The part of each group's tally that needs all of its weighed posts.

    To save memory, the columns of a ratio may come in one of the `measured` tables, row for row.
    """
    groups, places = numbered(cells, by)
    clusters = Clusters(cells, places, groups.height)
    columns = {
        "settled_posts": np.bincount(places, minlength=groups.height),
        "authors": author_counts(cells, clusters)[:, 0],
    }
    for kind, terms in chain.from_iterable(map(_tallied, chain([cells], measured))):
        ratios, totals = clusters.ratios(terms)
        spread = clusters.spread(terms, ratios, totals)
        for name, doubt in _errors(spread).items():
            if name == "margin" or kind in ("", "tendency_"):
                columns[kind + name] = doubt.clip(1) * (totals[:, 0] > 0)
        if not kind:
            columns["texts"] = spread.texts[:, 0]
    return groups.hstack(pl.DataFrame(columns).cast(pl.Int64))


def _tallied(cells: pl.DataFrame) -> Iterator[tuple[str, Terms]]:
    for kind in RATIOS:
        if f"{kind}weight" in cells:
            yield kind, ratio_terms(cells, pl.col(f"{kind}weight"), pl.col(f"{kind}signed"))
    for name in EMOTIONS:
        if name in cells and cells[name].count():
            yield f"{name}_", ratio_terms(cells, pl.col(name).is_not_null(), shows(name))
