"""`run`: archives in, daily indices out."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from functools import partial
from typing import TYPE_CHECKING

import polars as pl

from moodwatch import analyses
from moodwatch.alerts.bursts.monitor import update_stories
from moodwatch.alerts.delivery import deliver
from moodwatch.alerts.monitor import check, check_feeds
from moodwatch.alerts.tables import alert_table, notable_table, tested_table
from moodwatch.config import Config
from moodwatch.display import Displayed
from moodwatch.errors import MoodwatchError
from moodwatch.interface.inputs import Inputs, open_inputs, reading_of
from moodwatch.sources.counts import RowCounts
from moodwatch.storage import rejected_rows
from moodwatch.storage.workspace import Workspace, open_workspace
from moodwatch.streaming import erasure
from moodwatch.streaming.batch_run import run_files
from moodwatch.streaming.clock import stop_all
from moodwatch.streaming.define import define
from moodwatch.streaming.figures import Figures
from moodwatch.streaming.file_plan import Task, plan, withdraw
from moodwatch.streaming.pipeline import Pipeline
from moodwatch.streaming.queries import check_queries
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
    check_queries(config)
    reading_of(config)  # A mistake is refused before a store is made.
    if "keep" not in config.standing and (config.keep or "").strip() == "*":
        config = config.replace(keep="")  # It is meant for files: a feed still keeps its topics.
    with open_inputs(inputs) as files, open_workspace(config, collecting=True) as workspace:
        tasks = plan(workspace, files)
        pipeline = define(workspace, config, collecting=True)
        known = pipeline.definitions.topics
        names = [name for name in config.topics if name in known] or list(known)
        stop_all(workspace.store)
        withdraw(workspace, tasks)
        account = _read(workspace, pipeline, tasks, on_progress)
        rejected = rejected_rows.table(workspace.store, [task.key for task in tasks])["reason"]
        is_own = pl.col("topic").is_in(names).fill_null(True)
        report = RunReport(
            account,
            dict(rejected.value_counts().sort("count", "reason", descending=True).rows()),
            Figures(workspace.store).totals(names),
            alert_table(workspace.store).filter(is_own, pl.col("state") != "withdrawn"),
            notable_table(workspace.store).filter(is_own),
            tested_table(workspace.store).filter(is_own),
        )
        try:
            deliver(workspace, time.time())
        except MoodwatchError as error:
            log.warning("Not sent yet: %s.", error)
        return report


def _read(
    workspace: Workspace, pipeline: Pipeline, tasks: list[Task], on_progress: Progress
) -> RowCounts:
    try:
        account = run_files(workspace, pipeline, tasks, partial(on_progress, "Reading"))
    except MoodwatchError:
        _finish(workspace, on_progress)  # What was stored before the bad file is usable.
        raise
    _finish(workspace, on_progress)
    return account


def _finish(workspace: Workspace, on_progress: Progress) -> None:
    workspace.archive.flush()
    erasure.erase(workspace, analyses.forget)
    analyses.after_run(workspace)
    settle(workspace, date.max, on_progress=partial(on_progress, "Settling"))
    update_stories(workspace, workspace.config.alerts)
    check(workspace)
    check_feeds(workspace, time.time())
    rejected_rows.expire_raw_rows(workspace.store, time.time())
