"""Many small worlds of posts, in each of which the true mood is 0 on both sides."""

import numpy as np
import polars as pl

from moodwatch.index.tally import weigh


def worlds(count, *, sides, days=40, daily=25, authors=120, news=0.0, panel=False, seed=0):
    """Authors have a leaning, a fifth of the posts are copies, and `news` lingers for days.

    In a `panel`, every author posts as often as any other on every day.
    """
    rng, size = np.random.default_rng(seed), days * daily
    odds = 1 / np.arange(1, authors + 1) ** 0.5
    author = rng.choice(authors, (count, size), p=odds / odds.sum())
    day = rng.integers(0, days, (count, size))
    if panel:
        author, day = (
            np.tile(n, (count, 1)) for n in (np.arange(size) % authors, np.arange(size) // daily)
        )
    lags = np.abs(np.subtract.outer(np.arange(days), np.arange(days)))
    shocks = news * rng.normal(size=(count, days)) @ np.linalg.cholesky(0.6**lags).T
    leanings = (1.5 if panel else 0.6) * rng.normal(size=(count, authors))
    tone = rng.normal(size=(count, size)) + np.take_along_axis(leanings, author, 1)
    tone += np.take_along_axis(shocks, day, 1)
    is_copy, text = rng.random((count, size)) < 0.2, rng.integers(0, size // 20, (count, size))
    tone = np.where(is_copy, np.take_along_axis(rng.normal(size=(count, size)), text, 1), tone)
    side = {"periods": day < days // 2, "authors": author % 2 == 0}[sides]
    positive = 0.9 / (1 + np.exp(-tone.ravel()))
    posts = pl.DataFrame(
        {
            "world": np.arange(count).repeat(size),
            "key": np.arange(count * size),
            "author": author.ravel(),
            "text_key": np.where(is_copy, -1 - text, np.arange(size)).ravel(),
            "day": day.ravel().astype(np.int32),
            "side": side.ravel(),
            "positive": positive,
            "negative": 0.9 - positive,
        }
    )
    return weigh(posts.with_columns(neutral=0.1, repost=False), reposts_in_mood=False)


def with_labels(posts, count, seed=0):
    """Label some posts of each world without bias, and make the model lean negative."""
    rng = np.random.default_rng(seed)
    tone = np.log(posts["positive"] / posts["negative"]).to_numpy()
    heard = tone + rng.normal(0, 0.7, len(tone))
    label = np.select([heard > 0.5, heard < -0.5], ["positive", "negative"], "neutral")
    positive = 0.9 / (1 + np.exp(0.8 - tone))
    is_drawn = pl.int_range(pl.len()).shuffle(seed).over("world") < count
    return posts.with_columns(
        label=pl.when(is_drawn).then(pl.Series(label)), positive=positive, negative=0.9 - positive
    )
