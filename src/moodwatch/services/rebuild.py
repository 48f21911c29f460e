"""`rebuild`: the store again, from the archive's folder."""

import logging
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from moodwatch import analyses
from moodwatch.config import Config
from moodwatch.errors import MoodwatchError
from moodwatch.storage.checkpoints import Checkpoints, OlderStoreError
from moodwatch.storage.folder import Files
from moodwatch.storage.restore import restore
from moodwatch.storage.snapshot import named, unlisted_part
from moodwatch.storage.sqlite import DamagedStoreError, SqliteStore
from moodwatch.storage.workspace import (
    DATABASE,
    Workspace,
    archive_files,
    open_backend,
    sole_collector,
    workspace_of,
)
from moodwatch.streaming import erasure
from moodwatch.streaming.define import define
from moodwatch.streaming.settle import settle

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class RebuildReport:
    """What the store has after a rebuild."""

    posts: int
    # Without one, the archive gave its posts alone: no topics, reviews, releases or tombstones.
    had_checkpoint: bool


def rebuild(
    config: Config | None = None,
    *,
    without_missing: bool = False,
    on_progress: Callable[[str, int, int], object] = lambda step, done, total: None,
) -> RebuildReport:
    """Make a lost, older or damaged store again from the archive's folder.

    A sound store loses nothing but the raw text of rejected rows. Workers may keep running: they
    wait, then replay what Kafka has. If this is cut short, call it again.

    A file of posts that the folder lacks raises `MoodwatchError`, unless the rebuild is to go on
    `without_missing` files. Their days then show as a gap.
    """
    config = config or Config()
    files = archive_files(config)
    if not config.cluster.enabled:
        if not files.names() and not Checkpoints(files).latest_label():
            raise MoodwatchError(f"there is no archive in {files} to rebuild from")
        _discard_if_damaged(config.data_path)
    with open_backend(config, collecting=True) as backend:
        had_checkpoint = restore(backend, files, without_missing=without_missing)
        if not had_checkpoint and _has_real_handles(files):
            config = config.replace(keep_handles=True)
        with workspace_of(config, backend, collecting=True) as workspace:
            workspace.archive.checkpoint()
            workspace.archive.remove_superseded()
            workspace.archive.flush()
            if not had_checkpoint:
                define(workspace, config, collecting=True)
            settle(workspace, on_progress=lambda done, total: on_progress("Counting", done, total))
            erasure.erase(workspace, analyses.forget)
            posts = sum(part.posts for part in workspace.archive.contents())
    return RebuildReport(posts, had_checkpoint)


def checkpoint_or_catch_up(workspace: Workspace) -> None:
    """The checkpoint job. If Redis has lost its last writes under a worker, it is rebuilt."""
    try:
        workspace.archive.checkpoint()
    except OlderStoreError:
        if not workspace.config.cluster.enabled:
            raise
        log.error("Redis has gone back to a state older than the archive: rebuilding it.")
        rebuild(workspace.config)


def _has_real_handles(files: Files) -> bool:
    """Whether an archive was made with `--keep-handles`, where no checkpoint says."""
    for name in named(files.names()):
        authors = unlisted_part(name, files.source(name)).read(["author"])["author"]
        if authors.count():
            return not authors.str.starts_with("anon_").all()
    return False


def _discard_if_damaged(data: Path) -> None:
    """No copy is kept, since erasure would not reach it."""
    with sole_collector(data):
        try:
            with closing(SqliteStore(data / DATABASE)) as store:
                store.verify()
        except DamagedStoreError:
            for suffix in ("-wal", "-shm", ""):
                (data / f"{DATABASE}{suffix}").unlink(missing_ok=True)
