"""The figures of stories: how large each is, its mood, and who wrote it."""

from typing import Any

import numpy as np
import polars as pl

from moodwatch.alerts.stories.spikes import Ints
from moodwatch.alerts.stories.stored import Nature
from moodwatch.index.clusters import Clusters, errors, ratio_terms
from moodwatch.index.interval import mood_bounds
from moodwatch.index.tally import EMOTIONS, UNIT, shows

_MOSTLY = 0.5
_EMOTIONS = 3
_LEADING_EMOTION = 0.2  # The least share of a story's posts that show it.


def story_figures(posts: pl.DataFrame, members: list[Ints]) -> list[dict[str, Any]]:
    """For each story, given by the numbers of its posts, the fields that are sums over them."""
    group = np.arange(len(members)).repeat(list(map(len, members)))
    emotions = [name for name in EMOTIONS if name in posts]
    cells = posts.select("key", "author", "text_key", "weight", "signed", "stands_for", *emotions)
    cells = cells[np.concatenate(members)].with_columns(group=group)
    each, author = pl.col("stands_for"), pl.col("author")
    clusters = Clusters(cells, group, len(members))
    terms = ratio_terms(cells, pl.col("weight") * each, pl.col("signed") * each)
    moods, totals = clusters.ratios(terms)
    spread = clusters.spread(terms, moods, totals)
    table = cells.group_by("group").agg(
        *(shows(name).mean() for name in emotions),
        posts=each.sum().round().cast(pl.Int64),
        # An author who is in a sample once stands for others who are not in it.
        authors=pl.when(author.is_unique()).then(each).otherwise(author.is_first_distinct())
        .filter(author.is_not_null()).sum().round().cast(pl.Int64),
        copied_share=(pl.col("text_key").unique_counts().max() / pl.len()).round(3),
        top_authors_share=(author.drop_nulls().unique_counts().top_k(3).sum() / pl.len()).round(3),
        sampled=each.max() > 1,
    )  # fmt: skip
    mood = pl.lit(pl.Series(moods[:, 0], nan_to_null=True))
    size = pl.lit(pl.Series(spread.freedom, nan_to_null=True)).fill_null(1)
    low, high = mood_bounds(mood, pl.lit(errors(spread)["margin"] / UNIT), size)
    bounds = {"mood": mood, "mood_low": low, "mood_high": high}
    table = (
        table.sort("group")
        .drop("group")
        .with_columns(
            pl.col("authors").replace(0, None),
            **{
                name: pl.when(mood.is_not_null()).then(100 * bound).round(2)
                for name, bound in bounds.items()
            },
        )
    )
    rows = table.to_dicts()
    for row in rows:
        shares = {name: round(row.pop(name) or 0, 2) for name in emotions}
        leading = sorted(shares, key=lambda name: -shares[name])[:_EMOTIONS]
        row["emotions"] = {
            name: shares[name] for name in leading if shares[name] >= _LEADING_EMOTION
        }
    return rows


def nature_of(texts: Ints, authors: Ints) -> Nature:
    """Whether some posts, given by their texts' keys and their authors, are mostly repeats."""
    copies, written = (np.sort(np.unique_counts(keys).counts) for keys in (texts, authors))
    if copies[-1] > _MOSTLY * len(texts):
        return "one copied text"
    # Of five authors with a post each, three are a majority too.
    is_few = written[-3:].sum() > _MOSTLY * len(authors) and written[-3:].mean() >= 3
    return "a few accounts" if is_few else "many voices"
