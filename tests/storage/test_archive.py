"""Flushing, merging and rewriting, in a directory and on S3."""

import secrets
import time
from contextlib import closing, contextmanager, suppress
from itertools import count

import polars as pl
import pytest
from samples import START

from moodwatch import MoodwatchError
from moodwatch.storage.archive import GRACE_S, Archive
from moodwatch.storage.catalogue import CHUNK_DATA
from moodwatch.storage.folder import Folder
from moodwatch.storage.guard import IDENTITY, GuardedStore, new_identity
from moodwatch.storage.parts import SCHEMA
from moodwatch.storage.s3 import Bucket
from moodwatch.storage.sqlite import SqliteStore
from moodwatch.storage.store import Change


@pytest.fixture(params=["folder", "s3"])
def files(request, tmp_path):
    if request.param == "folder":
        return Folder(tmp_path / "archive")
    server = request.getfixturevalue("s3")
    return Bucket(f"s3://{server.BUCKET}/{secrets.token_hex(4)}/", server.endpoint)


@pytest.fixture
def store(tmp_path):
    with opened(tmp_path / "store") as store:
        yield store


@contextmanager
def opened(path):
    with closing(SqliteStore(path)) as backend:
        backend.apply(Change(put={IDENTITY: (identity := new_identity())}))
        yield GuardedStore(backend, identity)


def fill(store, files, keys, *, flush=True):
    """A part for each key."""
    archive = Archive(store, files)
    for key in keys:
        post = {"key": key, "time": START, "text": f"text {key}", "source": "s", "scorer": "s"}
        archive.add(change := Change(), pl.DataFrame([post], SCHEMA))
        store.apply(change)
        if flush:
            archive.flush()
    return archive


def keys_in(snapshot):
    return sorted(key for part in snapshot.parts() for key in part.read(["key"])["key"])


def keys_on_disk(files, *, hidden=False):
    names = [name for name in files.names() if hidden or not name.startswith(".")]
    return sorted(key for name in names for key in pl.read_parquet(files.read(name))["key"])


def test_small_files_are_merged_and_stay_readable_for_a_while(store, files):
    archive = fill(store, files, range(9))
    before = archive.snapshot()
    archive.compact(time.time())
    assert len(archive.contents()) == 1
    assert keys_in(before) == keys_in(archive.snapshot()) == keys_on_disk(files) == [*range(9)]
    archive.check()
    archive.compact(time.time() + GRACE_S + 1)
    assert files.names() == ["posts-00000010.parquet"]


def test_a_rewrite_reaches_waiting_posts_and_superseded_files(store, files):
    fill(store, files, range(8)).compact(time.time())
    archive, shown = fill(store, files, [8, 9], flush=False), []
    before = archive.snapshot()
    archive.rewrite(pl.col("key").is_in([3, 8]), lambda posts: shown.extend(posts["key"]))
    saved = archive.checkpoints.load()[1][CHUNK_DATA].values()
    assert [pl.read_parquet(chunk)["key"].item() for chunk in saved] == [9]
    assert 3 not in keys_in(before)  # A reader that is under way finds the file's next revision.
    assert (sorted(shown), archive.waiting()) == ([3, 8], 1)
    assert keys_in(archive.snapshot()) == [0, 1, 2, 4, 5, 6, 7, 9]
    assert 3 not in keys_on_disk(files, hidden=True)


class Dying(Folder):
    def __init__(self, path, steps):
        super().__init__(path)
        self.steps = steps

    def _step(self):
        self.steps -= 1
        if self.steps < 0:
            raise InterruptedError

    def write(self, name, data):
        super().write(name, data)
        self._step()

    def rename(self, name, new_name):
        super().rename(name, new_name)
        self._step()


def test_a_merge_cut_short_at_any_step_never_shows_a_post_twice(tmp_path):
    for steps in count():
        files, dying = Folder(tmp_path / str(steps)), Dying(tmp_path / str(steps), steps)
        with opened(tmp_path / f"{steps}.store") as store:
            archive = fill(store, files, range(8))
            with suppress(InterruptedError):
                Archive(store, dying).compact(time.time())
            assert len(keys_on_disk(files)) == len(set(keys_on_disk(files)))
            assert keys_in(archive.snapshot()) == [*range(8)]
            archive.flush()
            assert keys_on_disk(files) == [*range(8)]
        if dying.steps >= 0:
            break
    assert steps > 8


def test_a_file_is_never_overwritten(store, files):
    archive = fill(store, files, [1])
    files.write("posts-00000002.parquet", theirs := files.read("posts-00000001.parquet"))
    fill(store, files, [2], flush=False)
    with pytest.raises(MoodwatchError, match="another store"):
        archive.flush()
    assert files.read("posts-00000002.parquet") == theirs


def test_the_archive_of_another_store_is_refused(store, files, tmp_path):
    fill(store, files, [1])
    with pytest.raises(MoodwatchError, match="the same archive"):
        Archive(store, Folder(tmp_path / "elsewhere")).check()
    with (
        opened(tmp_path / "new") as new,
        pytest.raises(MoodwatchError, match="another store"),
    ):
        Archive(new, files).check()
