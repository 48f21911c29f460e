"""The index and its companions for any groups of weighed posts, with clustered intervals."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from moodwatch.index.clusters import (
    Clusters,
    Floats,
    Spread,
    Terms,
    author_counts,
    errors,
    numbered,
    ratio_terms,
)
from moodwatch.index.interval import mood_bounds, share_bounds
from moodwatch.index.tally import EMOTIONS, UNIT, classes, shows

VOLUME = "volume"


class Measure(NamedTuple):
    """A ratio Σ signed / Σ weight over posts."""

    weight: pl.Expr
    signed: pl.Expr
    kind: Literal["mood", "share", "mean"]

    @property
    def scale(self) -> int:
        """What the ratio is multiplied by to be published."""
        return 100 if self.kind == "mood" else 1

    def terms(self, cells: pl.DataFrame) -> Terms:
        """Each post's part. Where posts have a `reach`, they count that many times."""
        weight, signed = self.weight, self.signed
        if "reach" in cells:
            weight, signed = (term.cast(pl.Float64) * pl.col("reach") for term in (weight, signed))
        return ratio_terms(cells, weight, signed)

    def applies_to(self, cells: pl.DataFrame) -> bool:
        """Whether any of these posts has a value for it."""
        return all(name in cells and cells[name].count() for name in self.signed.meta.root_names())


def _share(is_true: pl.Expr) -> Measure:
    return Measure(is_true.is_not_null(), is_true, "share")


MEASURES = {
    "mood": Measure(pl.col("weight"), pl.col("signed"), "mood"),
    "positive_share": _share(pl.col("positive") > pl.col("negative")),
    **{f"class_{name}": _share(is_likeliest) for name, is_likeliest in classes().items()},
    **{name: _share(shows(name)) for name in EMOTIONS},
    **{
        name: Measure(pl.col(f"{name}_weight"), pl.col(f"{name}_signed"), "mean")
        for name in ("tendency", "polarity")
    },
}


def levels(cells: pl.DataFrame, by: list[str], measures: Sequence[str] = ("mood",)) -> pl.DataFrame:
    """For each group: `posts`, `scored`, `authors`, and each measure with `_low` and `_high`.

    The `VOLUME` adds bounds for `posts`. A measure that no post has is null.
    """
    groups, places = numbered(cells, by)
    clusters = Clusters(cells, places, groups.height)
    table = groups.with_columns(
        posts=_known(clusters, cells["key"]),
        scored=_known(clusters, cells["weight"]),
        authors=pl.Series(author_counts(cells, clusters)[:, 0]).cast(pl.Int64).replace(0, None),
    )
    for name in measures:
        if name == VOLUME:
            table = table.hstack(_volume(clusters, table["posts"], cells.height))
        elif MEASURES[name].applies_to(cells):
            table = table.hstack(_level(name, clusters, MEASURES[name].terms(cells)))
        else:
            blank = pl.lit(None, pl.Float64)
            table = table.with_columns(blank.alias(name + end) for end in ("", "_low", "_high"))
        if name in EMOTIONS:  # Only some languages are judged for each.
            table = table.with_columns(_known(clusters, cells[name]).alias(f"{name}_posts"))
    return table


def mood_of(posts: pl.DataFrame) -> tuple[float | None, float | None, float | None]:
    """The mood of weighed posts, with its bounds. They need `key`, `author` and `text_key`."""
    table = levels(posts.with_columns(everything=0), ["everything"])
    return table.select("mood", "mood_low", "mood_high").row(0) if table.height else (None,) * 3


def sample_sizes(clusters: Clusters, terms: Terms, spread: Spread) -> Floats:
    """How many posts of equal weight each side is worth, with copies of a text as one."""
    with np.errstate(invalid="ignore", divide="ignore"):
        effective = clusters.sums(terms.weight) ** 2 / clusters.sums(terms.weight**2)
    return np.minimum(effective, spread.texts)


def _known(clusters: Clusters, column: pl.Series) -> pl.Series:
    """How many of each group's posts have a value."""
    counts = clusters.sums(column.is_not_null().cast(pl.Float64).to_numpy())
    return pl.Series(counts[:, 0]).cast(pl.Int64)


def _level(name: str, clusters: Clusters, terms: Terms) -> pl.DataFrame:
    measure = MEASURES[name]
    ratios, totals = clusters.ratios(terms)
    spread = clusters.spread(terms, ratios, totals)
    columns = {"value": ratios[:, 0], "size": sample_sizes(clusters, terms, spread)[:, 0]}
    table = pl.DataFrame(columns, nan_to_null=True).hstack(errors(spread))
    value, margin, size = pl.col("value"), pl.col("margin").clip(1) / UNIT, pl.col("size")
    if measure.kind == "mean":
        low, high = value - margin, value + margin
    else:
        low, high = (mood_bounds if measure.kind == "mood" else share_bounds)(value, margin, size)
    figures = {name: value, f"{name}_low": low, f"{name}_high": high}
    return table.select(**{column: measure.scale * figure for column, figure in figures.items()})


def _volume(clusters: Clusters, posts: pl.Series, count: int) -> pl.DataFrame:
    """Bounds for a count whose authors, with all their posts, arrive at random."""
    ones, shape = np.ones(count), (clusters.count, 1)
    spread = clusters.spread(Terms(ones, ones), np.zeros(shape), np.ones(shape), is_rate=True)
    # The square root of a count has an even spread, and squaring it back keeps it above zero.
    root = posts.sqrt().to_numpy()
    margin = errors(spread._replace(freedom=np.full(len(root), np.inf)))["margin"] / UNIT
    step = margin.to_numpy() / (2 * root)
    return pl.DataFrame({"posts_low": (root - step).clip(0) ** 2, "posts_high": (root + step) ** 2})
