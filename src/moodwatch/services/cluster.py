"""`ingest` and `worker`: the pipeline on Kafka and Redis."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from threading import Event
from typing import cast

from moodwatch.config import Config
from moodwatch.config.web import Web
from moodwatch.display import Displayed
from moodwatch.errors import MoodwatchError
from moodwatch.interface.inputs import Inputs, open_inputs
from moodwatch.services.probes import serving_probes
from moodwatch.sources.counts import RowCounts
from moodwatch.sources.feed import Feed
from moodwatch.sources.live import open_feed
from moodwatch.storage.sources import SOURCES
from moodwatch.storage.workspace import open_workspace
from moodwatch.streaming.cluster.broker import Sender
from moodwatch.streaming.cluster.context import Context, prepare
from moodwatch.streaming.cluster.ingest import Ingest
from moodwatch.streaming.define import check_queries
from moodwatch.streaming.jobs import Job

_FEEDS = ("bluesky", "mastodon", "x", "-")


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
    stop = stop or Event()
    with ExitStack() as stack:
        context = stack.enter_context(_prepared(config))
        sending = Ingest(context, stack.enter_context(closing(Sender(config.cluster))), stop)
        stack.enter_context(_probed(context, probes, lambda: sending.patience.trouble))
        if feed := _feed(source, config.replace(timezone=context.pipeline().definitions.timezone)):
            sending.feed(feed)
        else:
            files = stack.enter_context(open_inputs(cast("Inputs", source)))
            size = sum(file.size for file in files)
            sending.files(files, lambda done: on_progress("Sending", done, size))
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
    """Be one of the cluster's workers until `stop` is set."""
    from moodwatch.services.job_table import job_table
    from moodwatch.streaming.cluster.worker import Worker  # Faust is slow to import.

    with _prepared(config) as context:
        context.workspace.archive.check()
        worker = Worker(context, job_table(config) if jobs is None else jobs, stop or Event())
        with _probed(context, probes, worker.not_ready):
            worker.run()


def _feed(source: "Inputs | Feed", config: Config) -> Feed | None:
    if isinstance(source, str | Path):
        is_feed = source in _FEEDS or Path(source).expanduser().is_dir()
        return open_feed(str(source), config) if is_feed else None
    return cast("Feed", source) if hasattr(type(source), "read") else None


@contextmanager
def _prepared(config: Config) -> Iterator[Context]:
    if not config.cluster.enabled:
        raise MoodwatchError("this needs --config FILE, with kafka and redis under [cluster]")
    check_queries(config)
    with open_workspace(config) as workspace:
        yield prepare(workspace)


def _probed(
    context: Context, web: Web | None, not_ready: Callable[[], str | None]
) -> AbstractContextManager[None]:
    return serving_probes(context.workspace, web, not_ready) if web else nullcontext()
