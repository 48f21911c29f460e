"""`watch`: a live source in, indices out. `forget`: an author out."""

import logging
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from pathlib import Path
from threading import Event

from moodwatch import analyses
from moodwatch.alerts.bursts.monitor import update_stories
from moodwatch.config import Config
from moodwatch.errors import MoodwatchError
from moodwatch.services.job_table import job_table
from moodwatch.sources.counts import RowCounts
from moodwatch.sources.live import open_feed
from moodwatch.storage.workspace import Workspace, open_workspace
from moodwatch.streaming import erasure
from moodwatch.streaming import watch as runner
from moodwatch.streaming.queries import check_queries

_ERASURE_WAIT_S = 60
log = logging.getLogger(__name__)


def watch(
    source: str,
    config: Config | None = None,
    *,
    stop: Event | None = None,
    dashboard: bool = False,
    config_file: str | Path | None = None,
    on_commit: Callable[[RowCounts], object] = lambda counts: None,
) -> RowCounts:
    """Collect from `bluesky`, `mastodon`, `x`, a folder or `-`, until `stop` is set or it ends.

    Topics that are added to `config_file`, or changed there, take effect meanwhile.
    """
    config = config or Config()
    config.cluster.refuse("watch")
    check_queries(config)
    feed = open_feed(source, config)  # A mistake is refused before a store is made.
    with open_workspace(config, collecting=True) as workspace, ExitStack() as stack:
        if dashboard:
            from moodwatch.services.web.server import serving

            log.info("Dashboard: %s", stack.enter_context(serving(workspace)))
        reload = _TopicEdits(Path(config_file), config) if config_file else lambda: None
        jobs, stop = job_table(config), stop or Event()
        return runner.watch(workspace, feed, stop, jobs=jobs, reload=reload, on_commit=on_commit)


class _TopicEdits:
    """Each call gives settings with the topics that a configuration file has gained or changed."""

    def __init__(self, path: Path, config: Config) -> None:
        self._path, self._config = path, config
        self._modified = path.stat().st_mtime_ns
        self._topics = Config.load(path).topics

    def __call__(self) -> Config | None:
        try:
            if (modified := self._path.stat().st_mtime_ns) == self._modified:
                return None
            self._modified = modified
            config = Config.load(self._path)
            check_queries(config)
        except OSError:  # An editor may be replacing it.
            return None
        except MoodwatchError as error:
            log.error("The topics stay as they were: %s", error)
            return None
        before, self._topics = self._topics, config.topics
        edited = {name: query for name, query in config.topics.items() if before.get(name) != query}
        return self._config.replace(topics=edited).as_standing()


def forget(authors: str | Iterable[str], config: Config | None = None) -> int:
    """Erase the posts of authors, by name or pseudonym, for good. Returns how many there were."""
    config = config or Config()
    names = [name.strip() for name in ([authors] if isinstance(authors, str) else authors)]
    if not names or not all(name.removeprefix("@") for name in names):
        raise MoodwatchError("name each author to forget")
    with open_workspace(config) as workspace:
        count = erasure.count_posts(workspace, erased := erasure.of_authors(workspace, names))
        erasure.request(workspace, names)
        deadline = time.monotonic() + _ERASURE_WAIT_S
        while not _erase_now(workspace) and erasure.count_posts(workspace, erased):
            if time.monotonic() > deadline:
                log.warning("The process that is collecting will finish the erasure.")
                break
            time.sleep(1)
        update_stories(workspace)
    return count


def _erase_now(workspace: Workspace) -> bool:
    """False while another process is collecting: only that one may rewrite the archive."""
    with ExitStack() as stack:
        try:
            stack.enter_context(open_workspace(workspace.config, collecting=True))
        except MoodwatchError:
            return False
        erasure.erase(workspace, analyses.forget)
    return True
