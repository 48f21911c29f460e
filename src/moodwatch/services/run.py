"""`run`: archives in, daily indices out."""

import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING

import polars as pl

from moodwatch.alerts.delivery import deliver
from moodwatch.alerts.monitor import check
from moodwatch.alerts.tables import alert_table, notable_table, tested_table
from moodwatch.analyses.attitudes.job import refit_due
from moodwatch.config import Config
from moodwatch.display import Displayed
from moodwatch.errors import MoodwatchError
from moodwatch.interface.inputs import Inputs, open_inputs, reading_of
from moodwatch.sources.counts import RowCounts
from moodwatch.storage import rejected_rows
from moodwatch.storage.definitions import current_definitions
from moodwatch.storage.workspace import Workspace, open_workspace
from moodwatch.streaming import batch_run, erasure
from moodwatch.streaming.define import DEFAULT_TOPICS, check_queries, define, stated_keep
from moodwatch.streaming.figures import Figures
from moodwatch.streaming.pipeline import Pipeline
from moodwatch.streaming.settle import settle

if TYPE_CHECKING:
    import pandas as pd

# Called with the name of a step, and how much of its total is done.
Progress = Callable[[str, int, int], object]
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class RunReport(Displayed):
    """What a run did. The account covers the whole of each file, however many tries it took."""

    account: RowCounts
    rejections: dict[str, int]  # Rows by reason.
    table: pl.DataFrame
    alert_table: pl.DataFrame
    notable_table: pl.DataFrame
    tested_table: pl.DataFrame

    @property
    def days(self) -> "pd.DataFrame":
        """The index of the run's topics, for all regions together."""
        return self.table.to_pandas()

    @property
    def alerts(self) -> "pd.DataFrame":
        """The alerts on the run's topics, and the gaps in collection."""
        return self.alert_table.to_pandas()


def run(
    inputs: Inputs,
    config: Config | None = None,
    *,
    on_progress: Progress = lambda step, done, total: None,
) -> RunReport:
    """Read files or data frames of posts into the store, and bring every series up to date."""
    config = config or Config()
    config.cluster.refuse("run")
    config = config.replace(topics=config.topics or DEFAULT_TOPICS)
    check_queries(config)
    reading = reading_of(config)
    with open_inputs(inputs) as files, open_workspace(config, collecting=True) as workspace:
        pseudonyms = workspace.pseudonyms_for_writing()
        zone = config.timezone or current_definitions(workspace.store).timezone
        keep = stated_keep(config, pseudonyms)
        tasks = batch_run.plan(workspace, files, reading, keep, zone, pseudonyms)
        pipeline = define(workspace, config)
        batch_run.withdraw(workspace, tasks, zone)
        account = _read(workspace, pipeline, tasks, on_progress)
        rejected = rejected_rows.table(workspace.store, [task.key for task in tasks])["reason"]
        is_own = pl.col("topic").is_in(list(config.topics)).fill_null(True)
        report = RunReport(
            account,
            dict(rejected.value_counts().sort("count", "reason", descending=True).rows()),
            Figures(workspace.store).totals(list(config.topics)),
            alert_table(workspace.store).filter(is_own, pl.col("state") != "withdrawn"),
            notable_table(workspace.store).filter(is_own),
            tested_table(workspace.store).filter(is_own),
        )
        try:
            deliver(workspace, time.time())
        except MoodwatchError as error:
            log.warning("Not sent yet: %s.", error)
        return report


def topics(config: Config | None = None, *, drop: Sequence[str] = ()) -> "pd.DataFrame":
    """The store's topics, after adding or changing those in `config` and dropping those named.

    Whatever that changes is rebuilt from the archive.
    """
    return topic_table(config or Config(), drop).to_pandas()


def topic_table(
    config: Config, drop: Sequence[str], on_progress: Progress = lambda step, done, total: None
) -> pl.DataFrame:
    """`topics`, for the command line."""
    with open_workspace(config) as workspace:
        define(workspace, config, drop)
        settle(workspace, on_progress=lambda done, total: on_progress("Settling", done, total))
        check(workspace)
        rows = [
            (name, it.query.text, " OR ".join(part.text for part in it.within), it.series)
            for name, it in current_definitions(workspace.store).topics.items()
        ]
    return pl.DataFrame(rows, ["topic", "query", "keep", "definition"], orient="row")


def _read(
    workspace: Workspace, pipeline: Pipeline, tasks: list[batch_run.Task], on_progress: Progress
) -> RowCounts:
    total = sum(task.posts.file.size for task in tasks)
    try:
        account = batch_run.read_files(
            workspace, pipeline, tasks, lambda done: on_progress("Reading", done, total)
        )
    except MoodwatchError:
        _finish(workspace, on_progress)  # What was stored before the bad file is usable.
        raise
    _finish(workspace, on_progress)
    return account


def _finish(workspace: Workspace, on_progress: Progress) -> None:
    workspace.archive.flush()
    erasure.erase(workspace)
    refit_due(workspace)
    settle(
        workspace, date.max, on_progress=lambda done, total: on_progress("Settling", done, total)
    )
    check(workspace)
    rejected_rows.expire_raw_rows(workspace.store, time.time())
