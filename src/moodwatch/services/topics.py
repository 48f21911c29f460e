"""`topics`: what a store measures, and what it has measured before."""

from collections.abc import Sequence
from datetime import UTC, datetime
from functools import partial

import polars as pl

from moodwatch.alerts.bursts.monitor import update_stories
from moodwatch.alerts.monitor import check
from moodwatch.config import Config
from moodwatch.interface.results import returns_pandas
from moodwatch.services.run import Progress
from moodwatch.storage.definitions import EDITS, current_definitions, spelt
from moodwatch.storage.workspace import open_workspace
from moodwatch.streaming.define import define, restore_topic
from moodwatch.streaming.settle import settle


@returns_pandas
def topics(
    config: Config | None = None,
    *,
    drop: Sequence[str] = (),
    restore: int | None = None,
    on_progress: Progress = lambda step, done, total: None,
) -> pl.DataFrame:
    """The store's topics, after adding or changing those in `config` and dropping those named.

    `restore` is the number of an entry of `topic_history`, whose query its topic gets back.
    Whatever changes is rebuilt from the archive.
    """
    config = config or Config()
    with open_workspace(config) as workspace:
        if restore is not None:
            restore_topic(workspace, restore)
        define(workspace, config, drop)
        settle(workspace, on_progress=partial(on_progress, "Settling"))
        update_stories(workspace)
        check(workspace)
        rows = [
            (name, topic.query.text, spelt(topic.within), topic.series)
            for name, topic in current_definitions(workspace.store).topics.items()
        ]
    return pl.DataFrame(rows, ["topic", "query", "keep", "definition"], orient="row")


@returns_pandas
def topic_history(config: Config | None = None) -> pl.DataFrame:
    """Every query that each topic has had, by `number`. A row with no topic changed `keep`."""
    with open_workspace(config or Config()) as workspace:
        edits = EDITS.read(workspace.store)
    rows = [
        (
            number,
            edit.time and datetime.fromtimestamp(int(edit.time), UTC),
            edit.topic,
            "dropped" if edit.topic and not edit.query else "set",
            edit.query and edit.query.text,
            spelt(edit.within),
        )
        for number, edit in edits.items()
    ]
    schema = {"number": pl.Int64(), "time": pl.Datetime("us", "UTC")}
    texts = dict.fromkeys(("topic", "action", "query", "keep"), pl.String())
    return pl.DataFrame(rows, schema | texts, orient="row")
