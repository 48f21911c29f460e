"""`bots`, `train-bots` and `features`."""

import logging
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import msgspec
import polars as pl

from moodwatch.analyses.bots.job import score_authors, update
from moodwatch.analyses.bots.method.classifier import BotModel
from moodwatch.analyses.bots.method.features import author_features, post_features, prune
from moodwatch.analyses.bots.method.style import latest
from moodwatch.analyses.bots.method.timelines import Timelines
from moodwatch.analyses.bots.posts import authors_of, posts_of, read_labels
from moodwatch.config import Config
from moodwatch.errors import MoodwatchError
from moodwatch.interface.inputs import Inputs
from moodwatch.interface.results import returns_pandas
from moodwatch.storage.definitions import current_definitions
from moodwatch.storage.folder import Folder
from moodwatch.storage.workspace import open_workspace
from moodwatch.streaming.emotions import emotions_of
from moodwatch.streaming.scoring import Scorer
from moodwatch.streaming.settle import settle
from moodwatch.text.tokens import tokenise

if TYPE_CHECKING:
    import pandas as pd

Per = Literal["post", "author"]
MIN_VARIANCE, MAX_CORRELATION = 0.01, 0.9
log = logging.getLogger(__name__)


@returns_pandas
def bots(inputs: "Inputs | None" = None, config: Config | None = None) -> pl.DataFrame:
    """Score the authors of some files or frames; or those of the store, which keeps the scores."""
    config = config or Config()
    if inputs is not None:
        return score_authors(authors_of(inputs, config), config.bots)
    with open_workspace(config) as workspace:
        table = update(workspace, config.bots)
        settle(workspace)
    return table


def train_bots(
    inputs: "Inputs | None",
    out: str | os.PathLike[str],
    config: Config | None = None,
    *,
    labels: "Inputs | None" = None,
) -> None:
    """Write a model trained on some posts, or the store's.

    `labels` is a table of `author` and `label`; without it the posts have a `label` column.
    """
    from moodwatch.analyses.bots.method import training

    config, path = config or Config(), Path(out).expanduser()
    if not path.parent.is_dir():
        raise MoodwatchError(f"there is no folder {path.parent}")
    labelled = inputs if labels is None else labels
    if labelled is None:
        raise MoodwatchError("give files with a label column, or --labels for the store's authors")
    known = read_labels(labelled, config if labels is None else Config(encoding=config.encoding))
    if inputs is not None:
        config = config.replace(keep_handles=True)  # As the labels have them.
    else:
        with open_workspace(config) as workspace:
            known = known.with_columns(workspace.pseudonyms().of_names(known["author"])).unique()
    posts = pl.concat(
        latest(group)
        .with_columns(pl.col("author").str.strip_prefix("@").str.to_lowercase())
        .join(known, "author", maintain_order="left")
        for group in authors_of(inputs, config)
    )
    model = training.train(posts.sort("author", maintain_order=True))
    Folder(path.parent).write(path.name, msgspec.json.encode(model))


@returns_pandas
def features(
    inputs: "Inputs | None" = None, config: Config | None = None, *, per: Per = "post"
) -> Iterator[pl.DataFrame]:
    """The text features of each post or each author, of some files or frames or of the store."""
    config = config or Config()
    if per not in ("post", "author"):
        raise MoodwatchError(f"features are per post or per author, not {per!r}")
    models = config.models
    if inputs is None:
        with open_workspace(config) as workspace:
            models = current_definitions(workspace.store).models | models
    scorer, emotions = Scorer(models, {}), emotions_of(config)
    topics, unstated = BotModel.load(config.bots.model).topics, 0
    for batch in posts_of(inputs, config) if per == "post" else authors_of(inputs, config):
        tokens = tokenise(batch["text"])
        timelines = Timelines(emotions.override(scorer.score(batch, tokens), tokens))
        unstated += batch["lang"].null_count()
        if per == "post":
            leading = batch.select("id", "time", author="name", lang="lang", text="text")
            yield leading.hstack(post_features(timelines, topics))
        else:
            yield author_features(timelines, topics)
    if unstated:
        log.warning("%s posts have no language, so no sentiment or emotion: see --lang.", unstated)


def prune_features(
    table: "pd.DataFrame",
    min_variance: float = MIN_VARIANCE,
    max_correlation: float = MAX_CORRELATION,
) -> "pd.DataFrame":
    """Without the features that hardly vary, or that say what an earlier one does.

    `attrs["dropped"]` gives the reason for each.
    """
    dropped = prune(pl.from_pandas(table.select_dtypes("number")), min_variance, max_correlation)
    pruned = table.drop(columns=list(dropped))
    pruned.attrs["dropped"] = dropped
    return pruned
