"""The tables of features, by post and by author."""

from collections.abc import Callable, Mapping

import numpy as np
import polars as pl

from moodwatch.analyses.bots.method.diversity import diversity
from moodwatch.analyses.bots.method.style import MAX_POSTS, latest, style
from moodwatch.analyses.bots.method.timelines import Floats, Kind, Timelines
from moodwatch.analyses.bots.method.topics import BotTopics
from moodwatch.models.sentiment import LABELS
from moodwatch.text.emotions import EMOTIONS, SHOWN

_BETWEEN_POSTS = pl.col("^(copy_share|same_.*|.*_(spread|overlap|reuse))$")


def post_features(timelines: Timelines, topics: Mapping[str, BotTopics]) -> pl.DataFrame:
    """A row for each post. The posts also need their `lang` and the model's scores."""
    words, languages = timelines.words, timelines.posts["lang"]
    shares = _by_language(languages, topics, lambda known: known.share(timelines))
    table = pl.DataFrame(diversity(words.ids, words.offsets) | {"bot_topic_share": shares})
    return _plain_features(timelines).hstack(table).fill_nan(None)


def author_features(timelines: Timelines, topics: Mapping[str, BotTopics]) -> pl.DataFrame:
    """A row for each author: means over their posts, and measures of all their text together."""
    posts = _plain_features(timelines).hstack(timelines.posts.select("author", "lang"))
    means = posts.group_by("author", maintain_order=True).agg(
        pl.col("lang").drop_nulls().mode().min(),
        pl.len().cast(pl.Int64).alias("posts"),
        pl.exclude("lang").mean(),
    )
    overlap = _by_language(means["lang"], topics, lambda known: known.jaccard(timelines))
    whole = diversity(timelines.words.ids, timelines.words.offsets[timelines.bounds])
    recent = Timelines(latest(timelines.posts)) if timelines.sizes.max() > MAX_POSTS else timelines
    return (
        means.rename({f"sentiment_{label}": f"ratio_{label}" for label in LABELS})
        .hstack(pl.DataFrame(whole | {"bot_topic_jaccard": overlap}))
        .hstack(style(recent).drop("posts"))
        .with_columns(pl.when(pl.col("posts") > 1).then(_BETWEEN_POSTS))
        .fill_nan(None)
    )


def _plain_features(timelines: Timelines) -> pl.DataFrame:
    counts = timelines.counts
    tokens = counts.sum(axis=0) - counts[Kind.PUNCTUATION]
    table = pl.DataFrame(
        {
            "token_count": tokens,
            "links": counts[Kind.LINK],
            "hashtags": counts[Kind.HASHTAG],
            "mentions": counts[Kind.MENTION],
            "link_ratio": counts[Kind.LINK] / np.maximum(tokens, 1),
        }
    )
    likeliest = pl.concat_list(LABELS).list.arg_max()
    classes = timelines.posts.select(
        (likeliest == place).cast(pl.Int8).alias(f"sentiment_{label}")
        for place, label in enumerate(LABELS)
    )
    flags = timelines.posts.select((pl.col(EMOTIONS) >= SHOWN).cast(pl.Int8))
    return table.hstack(classes).hstack(flags)


def _by_language(
    languages: pl.Series, topics: Mapping[str, BotTopics], measure: Callable[[BotTopics], Floats]
) -> Floats:
    values = np.full(len(languages), np.nan)
    for lang, known in topics.items():
        if (rows := languages.eq_missing(lang).to_numpy()).any():
            values[rows] = measure(known)[rows]
    return values


def prune(features: pl.DataFrame, min_variance: float, max_correlation: float) -> dict[str, str]:
    """The numeric columns to drop, each with the reason. Of two alike, the earlier stays.

    Variance is taken on a scale from 0 to 1, between the 1st and 99th percentiles, so that it
    does not depend on the unit.
    """
    dropped: dict[str, str] = {}
    kept: list[str] = []
    numbers = features.select(pl.selectors.numeric()).cast(pl.Float64)
    for column in numbers:
        known = column.drop_nulls().to_numpy()
        low, high = np.percentile(known, [1, 99]) if len(known) else (0, 0)
        variance = np.clip((known - low) / (high - low), 0, 1).var() if high > low else 0
        if variance <= min_variance:
            dropped[column.name] = f"variance {variance:.3f}"
            continue
        links = numbers.select(
            pl.corr(column.name, name).fill_nan(0).abs().alias(name) for name in kept
        )
        strength, closest = max(((link[0] or 0, link.name) for link in links), default=(0, ""))
        if strength > max_correlation:
            dropped[column.name] = f"correlation {strength:.2f} with {closest}"
        else:
            kept.append(column.name)
    return dropped
