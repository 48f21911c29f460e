"""`demo`: invented history through the real pipeline, then a live stream, on the dashboard."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import takewhile
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event, Thread

import polars as pl

from moodwatch.alerts.bursts.monitor import update_stories
from moodwatch.alerts.monitor import check, check_feeds
from moodwatch.analyses.attitudes.settings import Attitudes
from moodwatch.analyses.superdiversity.settings import Superdiversity
from moodwatch.analyses.words import stored as words
from moodwatch.analyses.words.api import train_vectors
from moodwatch.config import Config
from moodwatch.config.outside import Outside
from moodwatch.errors import MoodwatchError
from moodwatch.services.evaluation import evaluate
from moodwatch.services.job_table import job_table
from moodwatch.services.publishing.freeze import freeze
from moodwatch.services.web.server import serving
from moodwatch.sources.synthetic import (
    REGIONS,
    START_HOUR,
    TOPICS,
    Scenario,
    SyntheticFeed,
    fast_clock,
)
from moodwatch.sources.synthetic_phrases import SEEDS
from moodwatch.storage.store import ConflictError
from moodwatch.storage.workspace import Workspace, open_workspace
from moodwatch.streaming.watch import watch

_HISTORY_DAYS = 120
_HEAD_START = timedelta(days=7)  # Room for the fast clock to run in.
_WINDOW_ENDS = (91, 61, 31, 1)  # Of the superdiversity windows, in days before the start.
log = logging.getLogger(__name__)


@contextmanager
def demo(config: Config | None = None) -> Iterator[str]:
    """Serve the demo inside a `with` block. Yields its address.

    Only `web` and `data` are used. With no `data`, the store is deleted afterwards.
    """
    given = config or Config()
    start = (datetime.now(UTC) - _HEAD_START).replace(hour=START_HOUR, minute=0, second=0)
    feed = SyntheticFeed(Scenario(start.date()), _HISTORY_DAYS, fast_clock(start.timestamp()))
    stop = Event()
    with (
        TemporaryDirectory(prefix="moodwatch-demo-") as scratch,
        open_workspace(
            _settings(given, feed.scenario, Path(scratch)), collecting=True
        ) as workspace,
        serving(workspace, clock=feed.clock) as address,
    ):
        stream = Thread(target=_stream, args=(workspace, feed, stop), name="demo", daemon=True)
        stream.start()
        try:
            yield address
        finally:
            stop.set()
            stream.join()


def _settings(given: Config, scenario: Scenario, scratch: Path) -> Config:
    data = scratch / "store" if given.data == Config().data else given.data_path
    if data.exists() and any(data.iterdir()):
        raise MoodwatchError(f"{data} is not empty: invented posts need a directory of their own")

    def saved(name: str, table: pl.DataFrame) -> str:
        table.write_csv(scratch / name)
        return str(scratch / name)

    rates = saved("rates.csv", REGIONS.select("region", rate="slang"))
    series = saved("series.csv", scenario.outside_series(_HISTORY_DAYS))
    return Config(
        data=str(data),
        web=given.web,
        topics=TOPICS,
        keep="*",
        attitudes=Attitudes(topics={"migration": SEEDS}),
        superdiversity=Superdiversity(sample=3000, rates=rates, every_hours=0),
        outside=Outside(series=(series,), lags=7),
    )


def _stream(workspace: Workspace, feed: SyntheticFeed, stop: Event) -> None:
    """The history is in place before any job runs, or they would all find nothing to do."""
    caught_up = Event()
    watch(workspace, feed, caught_up, jobs=[], on_commit=lambda _: caught_up.set())
    update_stories(workspace, workspace.config.alerts)
    check(workspace)
    jobs = [
        # By the real clock, a feed on the demo's would always seem dead.
        replace(job, run=lambda *_: check_feeds(workspace, feed.clock()))
        if job.name == "outages"
        else job
        for job in job_table(workspace.config)
    ]
    studies = Thread(target=_study, args=(workspace, feed.scenario, stop), daemon=True)
    studies.start()
    watch(workspace, feed, stop, jobs=jobs)
    studies.join()


def _study(workspace: Workspace, scenario: Scenario, stop: Event) -> None:
    """Do what a user would have done by now, so that every page has something to show."""
    from moodwatch.analyses.superdiversity import rolling  # Slow to import.

    def steps() -> Iterator[Callable[[], object]]:
        yield lambda: evaluate(scenario.labelled().to_pandas(), save_in=workspace.config)
        yield lambda: words.save(workspace.store, train_vectors(workspace, dimensions=50, epochs=3))
        month_end = scenario.today.replace(day=1) - timedelta(1)
        yield lambda: freeze(workspace, "Monthly release", month_end)
        for days_ago in _WINDOW_ENDS:
            for part in rolling.parts(workspace, scenario.today - timedelta(days_ago)):
                yield partial(rolling.run_part, workspace, part)

    for step in takewhile(lambda _: not stop.is_set(), steps()):
        try:
            step()
        except (MoodwatchError, ConflictError) as error:
            log.warning("One page of the demo stays empty: %s", error)
