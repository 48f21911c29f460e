"""`ingest` and `worker`: the pipeline on Kafka and Redis."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from threading import Event
from typing import cast

from moodwatch.config import Config
from moodwatch.config.web import Web
from moodwatch.display import Displayed
from moodwatch.errors import MoodwatchError
from moodwatch.interface.inputs import Inputs, open_inputs
from moodwatch.sources.counts import RowCounts
from moodwatch.sources.feed import Feed
from moodwatch.sources.live import LiveSource, open_feed
from moodwatch.storage.sources import SOURCES
from moodwatch.storage.workspace import Workspace, open_workspace
from moodwatch.streaming.cluster.broker import Sender, find_topics
from moodwatch.streaming.cluster.context import Retry, prepare
from moodwatch.streaming.cluster.ingest import Ingest
from moodwatch.streaming.file_plan import plan
from moodwatch.streaming.jobs import Job
from moodwatch.streaming.queries import check_queries
from moodwatch.streaming.standing import check_agreement

_FEEDS = ("bluesky", "mastodon", "x", "-")
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class IngestReport(Displayed):
    """What one call sent."""

    sent: int  # Posts. The workers filter them and drop the repeats.
    dropped: RowCounts  # Rows that were not sent.
    total: RowCounts | None  # After waiting: all that the cluster has ever read.


def ingest(
    source: "Inputs | Feed",
    config: Config,
    *,
    wait: bool = False,
    stop: Event | None = None,
    probes: Web | None = None,
    on_progress: Callable[[str, int, int], object] = lambda step, done, total: None,
) -> IngestReport:
    """Send posts to Kafka, carrying on from where the last call got to.

    The source is what `run` takes, or else a feed: a `Feed`, or anything that `watch` takes.
    """
    stop, feed = stop or Event(), _feed(source, config)
    with ExitStack() as stack:
        workspace = stack.enter_context(_opened(config.as_standing() if feed else config))
        files = [] if feed else stack.enter_context(open_inputs(cast("Inputs", source)))
        tasks = plan(workspace, files)
        context = prepare(workspace, find_topics(config.cluster, create=True))
        sending = Ingest(context, stack.enter_context(closing(Sender(config.cluster))), stop)
        stack.enter_context(_probed(workspace, probes, lambda: sending.retry.trouble))
        if feed:
            sending.feed(feed)
        else:
            alone = partial(open_workspace, config, collecting=True)
            sending.files(tasks, alone, partial(on_progress, "Sending"))
        if not (wait and sending.wait()):
            return IngestReport(sending.sent, sending.dropped, None)
        accounts = (source.account for source in SOURCES.all(context.workspace.store).values())
        return IngestReport(sending.sent, sending.dropped, sum(accounts, RowCounts()))


def work(
    config: Config,
    *,
    stop: Event | None = None,
    probes: Web | None = None,
    jobs: Sequence[Job] | None = None,
) -> None:
    """Be one of the cluster's workers until `stop` is set.

    Raises `MoodwatchError` if the settings or the archive are not those of the store.
    """
    from moodwatch.services.job_table import job_table
    from moodwatch.streaming.cluster.app import add_agents  # Faust is slow to import.
    from moodwatch.streaming.cluster.worker import TopicsChangedError, Worker

    stop = stop or Event()
    agents = partial(add_agents, job_table=job_table(config) if jobs is None else jobs)
    with _opened(config.as_standing()) as workspace:
        workspace.archive.check()
        check_agreement(workspace)
        worker = Worker(prepare(workspace, find_topics(config.cluster, create=True)))
        with _probed(workspace, probes, lambda: worker.not_ready()):
            while not stop.is_set():
                try:
                    worker.run(agents, stop)
                except TopicsChangedError as error:
                    log.error("Starting again, since %s.", error)
                    topics = Retry(stop)(partial(find_topics, config.cluster, create=True))
                    worker = Worker(prepare(workspace, topics))


def _feed(source: "Inputs | Feed", config: Config) -> LiveSource | None:
    if isinstance(source, str | Path):
        is_feed = source in _FEEDS or Path(source).expanduser().is_dir()
        return open_feed(str(source), config) if is_feed else None
    return cast("Feed", source) if hasattr(type(source), "read") else None


@contextmanager
def _opened(config: Config) -> Iterator[Workspace]:
    if not config.cluster.enabled:
        raise MoodwatchError("this needs --config FILE, with kafka and redis under [cluster]")
    check_queries(config)
    with open_workspace(config) as workspace:
        yield workspace


def _probed(
    workspace: Workspace, web: Web | None, not_ready: Callable[[], str | None]
) -> AbstractContextManager[None]:
    if web is None:
        return nullcontext()
    from moodwatch.services.web.server import serving_probes  # Slow to import.

    return serving_probes(workspace, web, not_ready)
