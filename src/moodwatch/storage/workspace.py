"""Opening a deployment's store and archive."""

import logging
import os
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from moodwatch.config import Config
from moodwatch.errors import MissingExtraError, MoodwatchError
from moodwatch.storage import migration
from moodwatch.storage.archive import Archive
from moodwatch.storage.checkpoints import Checkpoints
from moodwatch.storage.folder import Files, Folder
from moodwatch.storage.guard import IDENTITY, REBUILDING, GuardedStore, MismatchError, new_identity
from moodwatch.storage.records import Records
from moodwatch.storage.snapshot import named
from moodwatch.storage.sqlite import SqliteStore
from moodwatch.storage.store import Backend, Change, ConflictError, Store, get
from moodwatch.text.pseudonyms import Pseudonyms, WithoutKey

KEY_VARIABLE = "MOODWATCH_KEY"
UPKEEP = "upkeep"  # The lane of whatever settles days or rewrites files.
DATABASE = "store.sqlite"
_KEY_FILE = "pseudonym.key"
_MIN_KEY_LENGTH = 16
_FINGERPRINT = Records("pseudonyms", str)
_HANDLES_KEPT = "handles kept"
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Workspace:
    """Everything that a deployment has stored."""

    config: Config
    store: Store
    archive: Archive

    def pseudonyms(self) -> Pseudonyms:
        """The pseudonyms that the stored posts have. The first call settles which they are.

        Without the store's key they serve for everything but hiding a real name.
        """
        change = Change()
        recorded = _FINGERPRINT.get(self.store, "fingerprint", unchanged_in=change)
        if self.config.keep_handles and recorded not in (None, _HANDLES_KEPT):
            raise MoodwatchError(
                "this store holds pseudonyms: use --keep-handles with a new --data directory"
            )
        keeps_handles = self.config.keep_handles or recorded == _HANDLES_KEPT
        pseudonyms = Pseudonyms(None if keeps_handles else self._key(create=recorded is None))
        fingerprint = pseudonyms.fingerprint or _HANDLES_KEPT
        if recorded is None:
            try:
                self.store.apply(_FINGERPRINT.put(change, "fingerprint", fingerprint))
            except ConflictError:
                return self.pseudonyms()
        elif recorded != fingerprint:
            return WithoutKey(
                f"this store was written with another key: put it in {KEY_VARIABLE}, "
                f"or restore {self.config.data_path / _KEY_FILE}"
            )
        return pseudonyms

    def pseudonyms_for_writing(self) -> Pseudonyms:
        """The pseudonyms for new posts. They need the key, and keep handles only on request."""
        pseudonyms = self.pseudonyms()
        pseudonyms.check_key()
        if pseudonyms.fingerprint is None and not self.config.keep_handles:
            raise MoodwatchError(
                "this store keeps real handles: add --keep-handles, or use a new --data directory"
            )
        return pseudonyms

    def _key(self, *, create: bool) -> bytes:
        if key := os.environ.get(KEY_VARIABLE, "").strip():
            if len(key) < _MIN_KEY_LENGTH:
                raise MoodwatchError(f"{KEY_VARIABLE} needs {_MIN_KEY_LENGTH} characters or more")
            return key.encode()
        path = self.config.data_path / _KEY_FILE
        if create and not path.exists():
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with FileLock(path.with_suffix(".lock")):  # Workers may start together.
                if not path.exists():
                    Folder(path.parent).write(path.name, secrets.token_hex(32).encode())
                    path.chmod(0o600)
        return path.read_bytes().strip() if path.exists() else b""


@contextmanager
def open_workspace(config: Config, *, collecting: bool = False) -> Iterator[Workspace]:
    """Open the store. One process at a time may be `collecting`, and may create it.

    In a cluster, `collecting` waits until no worker is settling days or rewriting files. A store
    that does not match the archive raises `MismatchError`, and one of an earlier format is
    upgraded. Whatever is written meanwhile is in a checkpoint by the end.
    """
    with (
        open_backend(config, collecting=collecting) as backend,
        workspace_of(config, backend, collecting=collecting) as workspace,
    ):
        yield workspace


@contextmanager
def workspace_of(config: Config, backend: Backend, *, collecting: bool) -> Iterator[Workspace]:
    """Check an open back end against the archive, upgrade it if due, and checkpoint at the end."""
    files = archive_files(config)
    store = GuardedStore(backend, identify(backend, files))
    workspace = Workspace(config, store, Archive(store, files))
    if migration.is_due(store):
        with backend.lease("upgrade"):
            migration.upgrade(workspace.archive, workspace.pseudonyms)
    if collecting:
        workspace.archive.check()
    else:
        with suppress(OSError):  # `ingest`, for one, need not have access to the archive.
            workspace.archive.check_known()
    try:
        yield workspace
    finally:
        if store.has_written:
            try_checkpoint(workspace, may_be_first=collecting)


def try_checkpoint(workspace: Workspace, *, may_be_first: bool = False) -> None:
    """Make a checkpoint. If that fails, the changes stay marked for the next one.

    In a cluster, a process that sees no checkpoint may not have the archive at all, and so
    leaves it to the workers.
    """
    archive = workspace.archive
    may_be_first |= not workspace.config.cluster.enabled
    try:
        if may_be_first or archive.checkpoints.latest_label():
            archive.checkpoint()
    except (MoodwatchError, ConflictError, OSError) as error:
        log.warning("The last changes are not in the archive's checkpoint yet: %s", error)


@contextmanager
def open_backend(config: Config, *, collecting: bool) -> Iterator[Backend]:
    """The store's back end, with no check of what it holds."""
    with ExitStack() as stack:
        opened = _open_cluster if config.cluster.enabled else _open_embedded
        yield opened(config, collecting, stack)


def identify(backend: Backend, files: Files) -> bytes:
    """The store's identity. A store without one gets one, unless the archive is not its own."""
    if (identity := get(backend, IDENTITY)) is None:
        is_empty = not backend.collections()
        with suppress(OSError):
            is_taken = Checkpoints(files).latest_label() or (is_empty and named(files.names()))
            if is_taken and get(backend, IDENTITY) is None:  # Workers may start together.
                raise MismatchError(
                    f"{files} holds an archive that the store knows nothing of: "
                    "`moodwatch rebuild` restores the store from it"
                )
        change = Change(expect={IDENTITY: None}, put={IDENTITY: new_identity()})
        with suppress(ConflictError):
            backend.apply(change if is_empty else migration.mark_due(change))
        return identify(backend, files)
    if identity == REBUILDING:
        raise MismatchError("a rebuild is under way, or was cut short: `moodwatch rebuild` ends it")
    return identity


def archive_files(config: Config) -> Files:
    """Where the archive is."""
    place = config.cluster.archive
    if place and place.startswith("s3://"):
        from moodwatch.storage.s3 import Bucket

        return Bucket(place, config.cluster.s3_endpoint)
    return Folder(Path(place) if place else config.data_path / "archive")


def _open_embedded(config: Config, collecting: bool, stack: ExitStack) -> Backend:
    data = config.data_path
    database = data / DATABASE
    if collecting:
        data.mkdir(mode=0o700, parents=True, exist_ok=True)
        stack.enter_context(sole_collector(data))
    elif not database.exists():
        remedy = "fill one with `moodwatch run`, or give --data"
        if (data / "archive").exists():
            remedy = "`moodwatch rebuild` restores it from the archive there"
        raise MoodwatchError(f"there is no store in {data}: {remedy}")
    return stack.enter_context(closing(SqliteStore(database)))


def _open_cluster(config: Config, collecting: bool, stack: ExitStack) -> Backend:
    try:
        from moodwatch.storage.redis import RedisStore
    except ModuleNotFoundError as error:
        raise MissingExtraError("cluster") from error
    store = stack.enter_context(closing(RedisStore(config.cluster)))
    if config.cluster.archive is None:
        config.data_path.mkdir(mode=0o700, parents=True, exist_ok=True)
    if collecting:
        stack.enter_context(store.lease(UPKEEP))
    return store


@contextmanager
def sole_collector(data: Path) -> Iterator[None]:
    """Be the only process that collects into a data directory, or raise `MoodwatchError`."""
    try:
        held = FileLock(data / "collector.lock").acquire(blocking=False)
    except Timeout:
        raise MoodwatchError(f"another moodwatch process is writing to {data}") from None
    with held:
        yield
