"""The embedded store: one SQLite file."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec
import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from moodwatch.errors import MoodwatchError, check_version
from moodwatch.storage.store import (
    STORE_VERSION,
    Address,
    Change,
    ConflictError,
    Keys,
    Range,
    add_vectors,
)

_CREATE = f"""
    PRAGMA page_size = 8192;
    PRAGMA journal_mode = WAL;
    BEGIN IMMEDIATE;
    CREATE TABLE IF NOT EXISTS entries (
        collection TEXT NOT NULL, key TEXT NOT NULL, value BLOB NOT NULL,
        PRIMARY KEY (collection, key)
    );
    CREATE TABLE IF NOT EXISTS seen (post INTEGER PRIMARY KEY);
    PRAGMA user_version = {STORE_VERSION};
    COMMIT;
"""
# Deleted values are overwritten, so that erased text does not linger in free pages.
_CONFIGURE = "PRAGMA synchronous = FULL; PRAGMA secure_delete = ON; PRAGMA cache_size = -16000"
_AT = "collection = ? AND key = ?"
_UPSERT = "INSERT INTO entries VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET value ="
_LISTED = "(SELECT value FROM json_each(?))"


class DamagedStoreError(MoodwatchError):
    """The store's file is corrupt."""

    def __init__(self, path: Path, cause: object) -> None:
        super().__init__(f"cannot use the store {path} ({cause}): `moodwatch rebuild` restores it")


class SqliteStore:
    """Readers never wait for the writer: each call borrows a connection of its own."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._idle: list[sqlite3.Connection] = []
        self._observer: sqlite3.Connection | None = None
        with self._connection() as database:
            (version,) = database.execute("PRAGMA user_version").fetchone()
            check_version(f"the store {path}", version, STORE_VERSION)
            if version < STORE_VERSION:
                database.executescript(_CREATE)

    def read(self, *ranges: Range) -> list[dict[str, bytes]]:
        query = (
            "SELECT key, value FROM entries "
            "WHERE collection = ? AND key BETWEEN ? AND ? ORDER BY key"
        )
        with self._connection() as database:
            database.execute("BEGIN")
            return [dict(database.execute(query, wanted).fetchall()) for wanted in ranges]

    def seen(self, keys: Keys) -> NDArray[np.bool_]:
        query = "SELECT json_group_array(post) FROM json_each(?) CROSS JOIN seen ON post = value"
        with self._connection() as database:
            (found,) = database.execute(query, [_as_json(keys)]).fetchone()
        return np.isin(keys, np.array(msgspec.json.decode(found), np.int64))

    def apply(self, change: Change) -> None:
        with self._connection() as database:
            database.execute("BEGIN IMMEDIATE")
            for address, expected in change.expect.items():
                row = database.execute(f"SELECT value FROM entries WHERE {_AT}", address).fetchone()
                if (row[0] if row else None) != expected:
                    raise ConflictError("/".join(address))
            database.executemany(
                f"{_UPSERT} excluded.value",
                [(*address, value) for address, value in change.put.items() if value is not None],
            )
            database.executemany(
                f"DELETE FROM entries WHERE {_AT}",
                [address for address, value in change.put.items() if value is None],
            )
            _add(database, change.add)
            database.execute(f"DELETE FROM seen WHERE post IN {_LISTED}", [_as_json(change.forget)])
            database.execute(
                "INSERT OR IGNORE INTO seen SELECT value FROM json_each(?)",
                [_as_json(change.remember)],
            )

    def revision(self) -> int:
        # SQLite counts other connections' commits, so this one is kept and never writes.
        with self._connection():
            self._observer = self._observer or sqlite3.connect(self._path, check_same_thread=False)
            return int(self._observer.execute("PRAGMA data_version").fetchone()[0])

    def copy_to(self, path: Path) -> None:
        """Write the store as of one moment to another file."""
        with self._connection() as database, closing(sqlite3.connect(path)) as copy:
            database.backup(copy)

    def lease(self, name: str) -> FileLock:
        return FileLock(self._path.with_name(f"{name}.lock"))

    def collections(self) -> list[str]:
        with self._connection() as database:
            rows = database.execute("SELECT DISTINCT collection FROM entries ORDER BY collection")
            return [name for (name,) in rows]

    def remembered(self) -> Keys:
        with self._connection() as database:
            return np.fromiter(
                (key for (key,) in database.execute("SELECT post FROM seen")), np.int64
            )

    def clear(self, spared: str) -> None:
        with self._connection() as database:
            database.execute("DELETE FROM entries WHERE collection != ?", [spared])
            database.execute("DELETE FROM seen")

    def verify(self) -> None:
        """Read the whole file, and raise `DamagedStoreError` if SQLite finds a fault in it."""
        with self._connection() as database:
            (finding,) = database.execute("PRAGMA quick_check(1)").fetchone()
        if finding != "ok":
            raise DamagedStoreError(self._path, finding.splitlines()[-1])

    def close(self) -> None:
        if self._observer:
            self._observer.close()
        while self._idle:
            self._idle.pop().close()

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        """A connection whose open transaction commits at the end, or rolls back on an error."""
        try:
            try:
                database = self._idle.pop()
            except IndexError:
                database = sqlite3.connect(
                    self._path, timeout=60, isolation_level=None, check_same_thread=False
                )
                database.executescript(_CONFIGURE)
            try:
                with database:
                    yield database
            finally:
                self._idle.append(database)
        except sqlite3.DatabaseError as error:
            if type(error) is sqlite3.DatabaseError:  # Locks and full disks have subclasses.
                raise DamagedStoreError(self._path, error) from error
            raise MoodwatchError(f"cannot use the store {self._path}: {error}") from error


def _add(database: sqlite3.Connection, vectors: dict[Address, bytes]) -> None:
    emptied = []

    def total(collection: str, key: str, before: bytes, added: bytes) -> bytes:
        if not (vector := add_vectors(before, added)).strip(b"\0"):
            emptied.append((collection, key))
        return vector

    database.create_function("total_of", 4, total)
    database.executemany(
        f"{_UPSERT} total_of(collection, key, value, excluded.value)",
        [(*address, vector) for address, vector in sorted(vectors.items()) if any(vector)],
    )
    database.executemany(f"DELETE FROM entries WHERE {_AT}", emptied)


def _as_json(keys: Keys) -> str:
    """One parameter for many keys, sorted so that the index is walked once."""
    return msgspec.json.encode(np.sort(keys).tolist()).decode()
