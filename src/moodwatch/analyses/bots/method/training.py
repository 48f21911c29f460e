"""Training the account classifier: an ensemble of small networks, calibrated out of fold."""

import warnings

import numpy as np
import polars as pl
from msgspec.structs import replace
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.utils.class_weight import compute_sample_weight

from moodwatch.analyses.bots.method import views
from moodwatch.analyses.bots.method.classifier import BotModel, to_inputs
from moodwatch.analyses.bots.method.style import MAX_POSTS, STYLE_VERSION, style
from moodwatch.analyses.bots.method.timelines import Floats, Timelines
from moodwatch.analyses.bots.method.topics import BotTopics
from moodwatch.analyses.bots.settings import FEWEST_POSTS
from moodwatch.errors import MoodwatchError

MIN_ACCOUNTS = 10  # Of each class.
_FOLDS = 5
_PLAIN_VIEWS, _DISTORTED_VIEWS = 3, 10
_UNITS, _PENALTY, _BATCH, _STEPS = 48, 0.03, 128, 6000
_MIN_SCALE = 0.05  # So that a feature which hardly varied in training cannot dominate later.


def train(posts: pl.DataFrame) -> BotModel:
    """Train on posts sorted by author, each with its `lang` and whether its author is a `bot`."""
    model = fit(examples(posts))
    topics = {}
    for (lang,), written in posts.drop_nulls("lang").group_by("lang", maintain_order=True):
        timelines = Timelines(written)
        is_bot = written["bot"].gather(timelines.bounds[:-1]).to_numpy()
        if is_bot.sum() >= MIN_ACCOUNTS:
            topics[lang] = BotTopics.fit(timelines, is_bot)
    return replace(model, topics=topics)


def examples(posts: pl.DataFrame) -> pl.DataFrame:
    """The style of each account in several views; view 0 is the account as it is."""
    rng = np.random.default_rng(0)
    tables = []
    for view in range(1 + _PLAIN_VIEWS + _DISTORTED_VIEWS):
        seen = views.distort(posts, rng) if view > _PLAIN_VIEWS else posts
        timelines = Timelines(views.sample(seen, FEWEST_POSTS, MAX_POSTS, rng) if view else seen)
        labels = timelines.posts.select("author", "bot", view=view)[timelines.bounds[:-1]]
        tables.append(labels.hstack(style(timelines)))
    return pl.concat(tables).filter(pl.col("posts") >= FEWEST_POSTS)


def fit(table: pl.DataFrame) -> BotModel:
    """A model from `examples`. Each network is calibrated on accounts that it never saw."""
    accounts = table.filter(view=0)
    bots = int(accounts["bot"].sum())
    if min(bots, accounts.height - bots) < MIN_ACCOUNTS:
        raise MoodwatchError(
            f"training needs {MIN_ACCOUNTS} bots and {MIN_ACCOUNTS} people with {FEWEST_POSTS} "
            f"posts or more, and there are {bots} and {accounts.height - bots}"
        )
    folds = accounts.select("author", fold=pl.int_range(pl.len()).shuffle(0).over("bot") % _FOLDS)
    fold = table.join(folds, "author", maintain_order="left")["fold"].to_numpy()
    inputs, labels = to_inputs(table), table["bot"].to_numpy()
    centre, scale = inputs.mean(axis=0), np.maximum(inputs.std(axis=0), _MIN_SCALE)
    inputs = ((inputs - centre) / scale).astype(np.float32)
    weights = compute_sample_weight("balanced", labels)
    hidden, hidden_bias, output, biases, held_out = [], [], [], [], np.zeros(len(labels))
    for number in range(_FOLDS):
        seen = fold != number
        network = _network(inputs[seen], labels[seen], weights[seen], number)
        (first, second), (first_bias, (bias,)) = network.coefs_, network.intercepts_
        held_out[~seen] = np.maximum(inputs[~seen] @ first + first_bias, 0) @ second[:, 0] + bias
        hidden.append(first.T / scale)
        hidden_bias.append(first_bias)
        output.append(second[:, 0])
        biases.append(bias)
    platt = LogisticRegression().fit(held_out[:, None], labels, sample_weight=weights)
    slope = platt.coef_.item()
    return BotModel(
        STYLE_VERSION,
        centre=centre.round(5).tolist(),
        hidden=np.concatenate(hidden).round(5).tolist(),
        hidden_bias=np.concatenate(hidden_bias, dtype=float).round(5).tolist(),
        output=(np.concatenate(output, dtype=float) * slope / _FOLDS).round(6).tolist(),
        bias=float(np.mean(biases) * slope + platt.intercept_.item()),
    )


def _network(inputs: Floats, labels: Floats, weights: Floats, seed: int) -> MLPClassifier:
    batch = min(_BATCH, len(labels))
    network = MLPClassifier(
        (_UNITS,),
        alpha=_PENALTY,
        batch_size=batch,
        learning_rate_init=0.002,
        max_iter=int(np.clip(_STEPS * batch // len(labels), 10, 100)),
        random_state=seed,
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return network.fit(inputs, labels, sample_weight=weights)
