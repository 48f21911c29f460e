"""Prometheus metrics and readiness. All is read from the store, so both modes report alike."""

import logging
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import product, starmap

from prometheus_client import CollectorRegistry, Metric, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from moodwatch import analyses
from moodwatch.alerts.bursts import metrics as bursts
from moodwatch.alerts.tables import open_alerts
from moodwatch.errors import MoodwatchError
from moodwatch.index.tally import ALL_REGIONS, EMOTIONS
from moodwatch.sources.counts import RowCounts
from moodwatch.storage import progress
from moodwatch.storage.definitions import current_definitions
from moodwatch.storage.sources import SOURCES
from moodwatch.storage.workspace import Workspace
from moodwatch.streaming.figures import Figures
from moodwatch.streaming.jobs import JOB_STATES

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
_OUTCOMES = ("kept", "filtered", "repeated", "rejected", "not_a_post")
_INDEX = {
    "mood": "The index of the latest day, from -100 to 100. Absent while posts are too few.",
    "mood_low": "The lower end of the index's 95% interval.",
    "mood_high": "The upper end of the index's 95% interval.",
    "tendency": "The balance of the latest day between a topic's two sides.",
}
log = logging.getLogger(__name__)


def exposition(workspace: Workspace) -> bytes:
    """The body of `/metrics`, of `CONTENT_TYPE`."""
    registry = CollectorRegistry()
    registry.register(_StoreCollector(workspace))
    ProcessCollector(registry=registry)
    return generate_latest(registry)


def not_ready(workspace: Workspace) -> str | None:
    """Why the store cannot be used now, if it cannot."""
    try:
        current_definitions(workspace.store)
    except MoodwatchError as error:
        return str(error)
    return None


def _gauge(name: str, summary: str, label: str, values: Mapping[str, float | None]) -> Metric:
    """A gauge with one label. A value that is not known is left out, never shown as zero."""
    family = GaugeMetricFamily(f"moodwatch_{name}", summary, labels=[label])
    for key, value in values.items():
        if value is not None:
            family.add_metric([key], value)
    return family


def _index(workspace: Workspace) -> Iterator[Metric]:
    figures = Figures(workspace.store)
    topics = list(figures.definitions.topics)
    rows = []
    if topics and figures.days:
        rows = figures.emotions(topics, ALL_REGIONS, figures.days[-1], None).to_dicts()
    latest = {row["topic"]: row for row in rows}
    posts = {topic: row["posts"] for topic, row in latest.items()}
    yield _gauge("day_posts", "The posts of the latest day.", "topic", posts)
    enough = figures.definitions.min_posts
    for name, summary in _INDEX.items():
        values = {
            topic: row[name] for topic, row in latest.items() if (row["scored"] or 0) >= enough
        }
        yield _gauge(name, summary, "topic", values)
    shares = GaugeMetricFamily(
        "moodwatch_emotion_share",
        "The share of the latest day's posts that show an emotion. Absent while they are too few.",
        labels=["topic", "emotion"],
    )
    for (topic, row), name in product(latest.items(), EMOTIONS):
        if (row[f"{name}_posts"] or 0) >= enough and row["status"] != "imputed":
            shares.add_metric([topic, name], row[name])
    yield shares


def _findings(workspace: Workspace) -> Iterator[Metric]:
    alerts = GaugeMetricFamily(
        "moodwatch_open_alerts", "Alerts that await a review.", labels=["topic", "measure"]
    )
    for labels, count in open_alerts(workspace.store).items():
        alerts.add_metric(labels, count)
    yield alerts
    yield from starmap(_gauge, analyses.gauges(workspace.store))


def _sources(workspace: Workspace) -> Iterator[Metric]:
    """Files are summed under one label, as there is no end to their names."""
    sources, now = SOURCES.all(workspace.store), time.time()
    feeds = {source.name for source in sources.values() if source.live}
    labels = {
        key: source.name if source.name in feeds else "files" for key, source in sources.items()
    }
    accounts = defaultdict[str, RowCounts](RowCounts)
    for key, source in sources.items():
        accounts[labels[key]] += source.account
    rows = CounterMetricFamily(
        "moodwatch_rows", "Rows read, by what became of them.", labels=["source", "outcome"]
    )
    for label, account in accounts.items():
        for outcome in _OUTCOMES:
            rows.add_metric([label, outcome], getattr(account, outcome))
    yield rows

    last_posts = sorted(progress.LAST_POST.all(workspace.store).items(), key=lambda pair: pair[1])
    ages = {labels[key]: now - posted for key, posted in last_posts if key in labels}
    yield _gauge("last_post_age_seconds", "How old the last post stored is.", "source", ages)
    lags = {
        source.name: now - (source.newest or source.watermark)
        for source in sources.values()
        if source.live and not source.finished and (source.newest or source.watermark)
    }
    yield _gauge("lag_seconds", "How far a live source is behind the clock.", "source", lags)


def _flow(workspace: Workspace) -> Iterator[Metric]:
    store = workspace.store
    counts, total_s = progress.latency(store)
    yield HistogramMetricFamily(
        "moodwatch_latency_seconds",
        "From receiving a post to its being in the index.",
        buckets=[(floatToGoString(bound), count) for bound, count in counts.items()],  # type: ignore[no-untyped-call]
        sum_value=total_s,
    )
    backlog = progress.BACKLOG.all(store)
    yield _gauge("lag_records", "Kafka records still to be processed.", "kafka_topic", backlog)
    yield CounterMetricFamily(
        "moodwatch_lost_records", "Kafka records that expired unread.", progress.lost(store)
    )


def _jobs(workspace: Workspace) -> Iterator[Metric]:
    """The label is `task`, because Prometheus gives every series a `job` of its own."""
    states, now = JOB_STATES.all(workspace.store), time.time()
    ages = {name: now - state.succeeded for name, state in states.items() if state.succeeded}
    yield _gauge("job_age_seconds", "How long ago a job last succeeded.", "task", ages)
    failing = {name: state.error is not None for name, state in states.items()}
    yield _gauge("job_failing", "1 if a job's last run failed.", "task", failing)
    failures = CounterMetricFamily("moodwatch_job_failures", "Failed runs.", labels=["task"])
    for name, state in states.items():
        failures.add_metric([name], state.failures)
    yield failures


_READERS: list[Callable[[Workspace], Iterable[Metric]]] = [
    _index,
    _findings,
    bursts.metrics,
    _sources,
    _flow,
    _jobs,
]


class _StoreCollector(Collector):
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def collect(self) -> Iterator[Metric]:
        is_up = True
        try:
            for read in _READERS:
                yield from read(self._workspace)
        except MoodwatchError as error:
            log.warning("Metrics are missing: %s", error)
            is_up = False
        yield GaugeMetricFamily("moodwatch_store_up", "1 if the store can be read.", is_up)
