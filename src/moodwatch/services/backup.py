"""`backup`: a copy of the archive as of one checkpoint, even while posts are being collected."""

import shutil
from contextlib import closing
from pathlib import Path

from moodwatch.config import Config
from moodwatch.errors import MoodwatchError
from moodwatch.storage import checkpoints
from moodwatch.storage.catalogue import FILES
from moodwatch.storage.folder import Folder
from moodwatch.storage.snapshot import FileName
from moodwatch.storage.sqlite import SqliteStore
from moodwatch.storage.workspace import DATABASE, Workspace, open_workspace

_TRIES = 20


def backup(folder: str | Path, config: Config | None = None) -> None:
    """Copy the archive, its checkpoint and any key file to a new folder.

    The copy of an embedded store works as `--data`. That of a cluster holds what `rebuild` needs.
    """
    config, folder = config or Config(), Path(folder).expanduser()
    if folder.exists():
        raise MoodwatchError(f"{folder} exists already: name a new folder")
    # The copy gets its name only when it is whole. A backup that was killed may have left one.
    unfinished = folder.with_name(f"{folder.name}.part")
    with open_workspace(config) as workspace:
        workspace.archive.check()
        shutil.rmtree(unfinished, ignore_errors=True)
        unfinished.mkdir(mode=0o700, parents=True)
        try:
            if not any(_copy(workspace, unfinished) for _ in range(_TRIES)):
                raise MoodwatchError("the archive's files change faster than they can be copied")
            for key in config.data_path.glob("*.key"):
                shutil.copy(key, unfinished)
            unfinished.rename(folder)
        finally:
            shutil.rmtree(unfinished, ignore_errors=True)


def _copy(workspace: Workspace, folder: Path) -> bool:
    """Bring a copy up to a new checkpoint. False if one of its files was removed meanwhile."""
    archive, copy = workspace.archive, Folder(folder / "archive")
    archive.checkpoint()
    with archive.store.lease(checkpoints.LEASE):
        manifest, entries = archive.checkpoints.load()
        shutil.rmtree(folder / "archive" / checkpoints.FOLDER, ignore_errors=True)
        for name in manifest.files if manifest else ():
            copy.within(checkpoints.FOLDER).write(name, archive.checkpoints.files.read(name) or b"")
        wanted = set(entries.get(FILES.collection, ()))
        if isinstance(backend := archive.store.backend, SqliteStore):  # It saves a rebuild.
            backend.copy_to(folder / DATABASE)
            with closing(SqliteStore(folder / DATABASE)) as store:
                wanted = set(FILES.all(store))
    copied = set(copy.names())
    for name in copied - wanted:
        copy.remove(name)
    for name in sorted(wanted - copied):
        if data := archive.files.read(name) or archive.files.read(FileName.of(name).hidden):
            copy.write(name, data)
    return wanted == set(copy.names())
