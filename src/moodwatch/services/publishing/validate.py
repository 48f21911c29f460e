"""`validate`: each topic's level, corrected for the model's error from a labelled sample."""

import logging
from collections.abc import Sequence
from datetime import date
from typing import Any

import polars as pl

from moodwatch.config import Config
from moodwatch.errors import MoodwatchError
from moodwatch.index.correction import FEWEST_LABELS, agreement, correct
from moodwatch.index.estimates import mood_of
from moodwatch.index.sampling import post_names, randomness
from moodwatch.interface.inputs import Input, open_inputs
from moodwatch.interface.results import returns_pandas
from moodwatch.models.sentiment.examples import standard_labels
from moodwatch.services.publishing.selection import Reader, Selection
from moodwatch.sources.columns import Roles
from moodwatch.sources.files import read_table
from moodwatch.storage.records import as_table
from moodwatch.storage.store import Change, Store
from moodwatch.storage.validations import VALIDATIONS, Validation
from moodwatch.storage.workspace import open_workspace

_ROLES = {"post": "post", "id": "id", "label": "label sentiment"}
_DOUBTS = {
    "unverified": "may not be a random sample: they are not what `export posts --sample` draws",
    "no": "are not a random sample: their scores or days differ from those of all its posts",
}
log = logging.getLogger(__name__)


@returns_pandas
def validate(
    labelled: Input,
    config: Config | None = None,
    *,
    topics: Sequence[str] = (),
    first: date | None = None,
    last: date | None = None,
    margin: float = 5,
    save: bool = False,
) -> pl.DataFrame:
    """Each topic's `mood`, and the `corrected` level that labelling all its posts would give.

    `labelled` is `export_posts(sample=N)` with a `label` column of negative, neutral or positive.
    Give the `topics`, `first` and `last` that it was drawn with. `more_labels` is how many more
    it would take to reach `margin` points. `save` shows the result beside the index, and puts it
    in releases.
    """
    if not margin > 0:
        raise MoodwatchError("the margin is a number of points above 0")
    with open_workspace(config or Config()) as workspace:
        labels = _read_labels(labelled, workspace.config)
        results = _validations(
            Reader(workspace, Selection(topics, first=first, last=last)), labels, margin
        )
        if save:
            _save(workspace.store, results)
    return as_table(Validation, results)


def _validations(reader: Reader, labels: pl.DataFrame, margin: float) -> list[Validation]:
    cells = reader.cells(reader.days[0], reader.days[-1], extra=["id"])
    cells = _with_labels(cells, labels).filter(pl.col("weight").is_not_null())
    if idle := labels.height - cells.drop_nulls("label")["key"].n_unique():
        log.info(
            "%d of the %d labels are of posts that do not count in the mood of these topics and "
            "days, such as reposts.", idle, labels.height,
        )  # fmt: skip
    results = [
        _validation(reader, name, cells.filter(topic=pl.lit(name)), margin)
        for name in reader.topics
    ]
    for result in results:
        _warn(result)
    return results


def _save(store: Store, results: list[Validation]) -> None:
    change = Change()
    for result in results:
        if result.corrected is not None and result.random != "no":
            VALIDATIONS.put(change, result.topic, result)
    if not change.put:
        raise MoodwatchError("nothing was saved: no topic has a random sample with enough labels")
    store.apply(change)
    log.info("Saved for %s.", ", ".join(name for _, name in change.put))


def _read_labels(labelled: Input, config: Config) -> pl.DataFrame:
    """Each post's `name`, which is its `post` or else its `id`, and its `label`."""
    with open_inputs(labelled) as files:
        if len(files) > 1:
            raise MoodwatchError("give the labels as one table")
        roles = Roles(_ROLES, ["id|post", "label"], config.columns)
        table = read_table(files[0].path, roles, config.encoding)
    names = [
        pl.col(name).str.strip_chars().replace("", None) for name in ("post", "id") if name in table
    ]
    labels = table.select(name=pl.coalesce(names), label=standard_labels(table["label"]))
    labels = labels.drop_nulls().unique(maintain_order=True)
    if labels.is_empty():
        raise MoodwatchError("no row has both an id and a label: negative, neutral or positive")
    for name in labels.filter(pl.col("name").is_duplicated())["name"].head(1):
        raise MoodwatchError(f"the post {name} has two different labels: keep one")
    return labels


def _with_labels(cells: pl.DataFrame, labels: pl.DataFrame) -> pl.DataFrame:
    names, own = labels["name"].implode(), pl.lit(post_names(cells["key"]))
    name = pl.when(own.is_in(names)).then(own).when(pl.col("id").is_in(names)).then("id")
    cells = cells.with_columns(name=name).drop("id")
    found = cells.select("name", "key").drop_nulls().unique()
    if found.is_empty():
        raise MoodwatchError(
            f"none of the labelled posts is in these topics and days, such as {labels['name'][0]}: "
            "label the rows of `export posts --sample`, and keep its `post` column"
        )
    for shared in found.filter(pl.col("name").is_duplicated())["name"].head(1):
        raise MoodwatchError(
            f"several posts have the id {shared}: keep the `post` column of `export posts --sample`"
        )
    return cells.join(labels, "name", how="left")


def _validation(reader: Reader, name: str, posts: pl.DataFrame, margin: float) -> Validation:
    sample = posts.drop_nulls("label")
    found: dict[str, Any] = {}
    if sample.height:
        found = agreement(sample)._asdict() | {"random": randomness(posts)}
    if correction := correct(posts, margin):
        found |= correction._asdict()
    return Validation(
        topic=name,
        mood=mood_of(posts)[0],
        labels=sample.height,
        margin=margin,
        scored=posts.height,
        first_day=max(reader.days[0], reader.definitions.archived_from),
        last_day=reader.days[-1],
        definition=reader.topics[name].series,
        **found,
    )


def _warn(result: Validation) -> None:
    if result.corrected is None:
        log.warning(
            "'%s' has %d labels, and a correction needs %d that are not all neutral: "
            "draw a sample with --topic %s.",
            result.topic, result.labels, FEWEST_LABELS, result.topic,
        )  # fmt: skip
    elif result.random in _DOUBTS:
        log.warning(
            "Warning: the labelled posts of '%s' %s, so its corrected level may be biased. "
            "Give the --topic, --from and --to that the sample was drawn with, or draw a new one.",
            result.topic, _DOUBTS[result.random],
        )  # fmt: skip
