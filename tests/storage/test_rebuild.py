"""A lost, older or damaged store is refused, and `rebuild` gives back all that it held."""

import shutil
from contextlib import closing
from datetime import date
from itertools import count

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from samples import make_posts, write_posts

import moodwatch as mw
from moodwatch.config.cluster import Cluster
from moodwatch.config.live import Live
from moodwatch.services.rebuild import checkpoint_or_catch_up
from moodwatch.storage import archive, checkpoints
from moodwatch.storage.folder import Folder
from moodwatch.storage.sqlite import SqliteStore
from moodwatch.storage.store import Change, Range
from moodwatch.storage.workspace import archive_files, open_backend, open_workspace
from moodwatch.streaming.retention import retire

FIRST, SECOND = make_posts(300), make_posts(300, seed=1)
EXPORTS = (mw.export_index, mw.export_posts, mw.export_verdicts, mw.export_alerts)


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    """A store with a past, a copy of its file from halfway, and what it exports."""
    folder = tmp_path_factory.mktemp("history")
    config = mw.Config(data=str(folder / "data"), lang="en", topics={"all": "*", "rent": "rent"})
    mw.run(write_posts(folder / "a.csv", [*FIRST, FIRST[0] | {"time": "never"}]), config)
    shutil.copy(folder / "data/store.sqlite", folder / "older.sqlite")
    mw.run(write_posts(folder / "b.csv", SECOND), config)
    mw.review(date(2024, 3, 2), "impute", config, topic="rent", who="a tester", why="a trial")
    mw.release(config)
    assert mw.forget("person3", config)
    with open_workspace(config, collecting=True) as workspace:
        workspace.store.apply(Change(put={("not thought of", "yet"): b"kept"}))
    return folder, state_of(config)


@pytest.fixture
def stored(history, config):
    shutil.copytree(history[0] / "data", config.data_path)
    return config.data_path


def state_of(config):
    with open_workspace(config) as workspace:
        assert workspace.store.read(Range("not thought of")) == [{"yet": b"kept"}]
    rejected = mw.export_rejected(config).drop(columns="raw")
    return [*(export(config) for export in EXPORTS), mw.read_release(1, config)["daily"], rejected]


def assert_restored(config, history):
    for found, expected in zip(state_of(config), history[1], strict=True):
        assert_frame_equal(found, expected, check_exact=True)
    if not config.cluster.enabled:
        outside = pd.read_parquet(config.data_path / "archive")
        assert sorted(outside.id) == sorted(history[1][1].id)


def posts_files(data):
    return {path.name: path.read_bytes() for path in data.glob("archive/posts-*")}


@pytest.mark.parametrize("fault", ["lost", "older", "damaged"])
def test_a_store_that_does_not_match_is_refused_and_rebuilt(config, stored, history, cli, fault):
    database, files = stored / "store.sqlite", posts_files(stored)
    if fault == "lost":
        database.unlink()
    elif fault == "older":
        shutil.copy(history[0] / "older.sqlite", database)
    else:
        database.write_bytes(database.read_bytes()[:9000].ljust(database.stat().st_size, b"\xff"))
    for command in (["export", "index"], ["run", history[0] / "b.csv"], ["forget", "person1"]):
        assert "moodwatch rebuild" in cli(*command, ok=False).stderr
    assert "moodwatch rebuild" in cli("doctor", ok=False).output
    assert f"{len(history[1][1])} posts" in cli("rebuild").stderr
    assert posts_files(stored) == files
    assert_restored(config, history)
    cli("doctor")
    # Repeats are still known, and the forgotten author stays out.
    later = FIRST[0] | {"id": "1", "author": "person3"}
    assert mw.run(pd.DataFrame([*FIRST, *SECOND, later]), config).account.kept == 0


def test_dying_after_each_write(tmp_path, config, history, monkeypatch):
    left = [0]

    def mortal(write):
        def write_then_die(*arguments, **options):
            write(*arguments, **options)
            left[0] -= 1
            if left[0] == 0:
                raise KeyboardInterrupt

        return write_then_die

    for owner, name in (SqliteStore, "apply"), (SqliteStore, "clear"), (Folder, "write"):
        monkeypatch.setattr(owner, name, mortal(getattr(owner, name)))
    shutil.copytree(history[0] / "data", config.data_path)
    for writes in count(1, 3):  # Each try carries on from what the last one left.
        left[0] = writes
        try:
            mw.rebuild(config)
            break
        except KeyboardInterrupt:
            pass
    left[0] = 0
    assert writes > 20
    assert_restored(config, history)


def test_an_erasure_that_was_cut_short_outlasts_the_store(config, stored, monkeypatch):
    def die(*_):
        raise KeyboardInterrupt

    theirs = {post["id"] for post in FIRST + SECOND if post["author"] == "person5"}
    others = set(mw.export_posts(config).id) - theirs
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr(archive.Archive, "_create", die)  # With the old file hidden, and no new one.
        mw.forget("person5", config)
    (stored / "store.sqlite").unlink()
    mw.rebuild(config)
    assert sorted(pd.read_parquet(stored / "archive").id) == sorted(others)
    assert not list(stored.glob("archive/.*"))


def test_a_file_from_an_old_backup_brings_no_erased_post_back(config, stored, history, tmp_path):
    early = config.replace(data=str(tmp_path / "early"))
    early.data_path.mkdir()
    shutil.copy(stored / "pseudonym.key", early.data_path)
    mw.run(history[0] / "a.csv", early)
    next(stored.glob("archive/posts-00000001*")).unlink()
    with pytest.raises(mw.MoodwatchError, match="lacks posts-00000001"):
        mw.rebuild(config)
    assert_frame_equal(mw.export_index(config), history[1][0])
    for name in ("posts-00000001.parquet", "posts-00000009.parquet"):  # And no post twice.
        shutil.copy(early.data_path / "archive/posts-00000001.parquet", stored / "archive" / name)
    mw.rebuild(config)
    assert sorted(pd.read_parquet(stored / "archive").id) == sorted(history[1][1].id)


def test_a_file_that_is_given_up_leaves_a_gap_until_it_is_read_again(config, stored, history):
    next(stored.glob("archive/posts-00000002*")).unlink()
    assert mw.rebuild(config, without_missing=True).posts < len(FIRST)
    assert not {"ok", "thin"} & set(mw.export_index(config).status)
    mw.run(history[0] / "b.csv", config)
    assert_frame_equal(mw.export_index(config), history[1][0])


@pytest.mark.parametrize("keep_handles", [False, True])
def test_the_posts_alone_give_their_index(config, keep_handles):
    config = config.replace(keep_handles=keep_handles)
    mw.run(pd.DataFrame(FIRST), config)
    before = mw.export_index(config)
    shutil.rmtree(config.data_path / "archive/_store")
    (config.data_path / "store.sqlite").unlink()
    assert not mw.rebuild(config.replace(keep_handles=False)).had_checkpoint
    assert_frame_equal(mw.export_index(config), before)
    assert mw.run(pd.DataFrame(FIRST), config).account.repeated == len(FIRST)


def test_a_damaged_checkpoint_is_written_again_from_a_sound_store(config, stored, history):
    next(stored.glob("archive/_store/*.manifest")).write_bytes(b"torn")
    assert "failed" in set(mw.doctor(config).status)
    mw.rebuild(config)
    assert_restored(config, history)


def test_a_store_is_not_replaced_from_the_archive_of_another(config, stored, tmp_path):
    other = config.replace(data=str(tmp_path / "other"))
    mw.run(pd.DataFrame(FIRST[:5]), other)
    shutil.copy(other.data_path / "store.sqlite", stored)
    with pytest.raises(mw.MoodwatchError, match="not the one that wrote"):
        mw.rebuild(config)


def test_final_days_keep_their_figures(config, stored):
    with open_workspace(config.replace(live=Live(retention_days=1)), collecting=True) as workspace:
        retire(workspace)
    before = mw.export_index(config)
    assert before.posts.sum() > len(mw.export_posts(config)) == 0
    (stored / "store.sqlite").unlink()
    mw.rebuild(config)
    assert_frame_equal(mw.export_index(config), before)


@pytest.mark.parametrize("place", ["folder", "s3"])
def test_redis_from_an_archive_and_back(config, stored, history, redis, request, tmp_path, place):
    cluster = {"kafka": "127.0.0.1:1", "redis": redis.url, "prefix": f"rebuilt-{place}."}
    if place == "s3":
        server = request.getfixturevalue("s3")
        cluster |= {"archive": f"s3://{server.BUCKET}/rebuilt", "s3_endpoint": server.endpoint}
    shared = config.replace(cluster=Cluster(**cluster))
    for path in stored.glob("archive/**/*.*") if place == "s3" else ():
        archive_files(shared).write(str(path.relative_to(stored / "archive")), path.read_bytes())
    mw.rebuild(shared)
    assert_restored(shared, history)
    with open_workspace(shared) as running, open_backend(shared, collecting=False) as backend:
        backend.clear(spared="")
        for use in (running.archive.flush, lambda: running.store.apply(Change())):
            with pytest.raises(mw.MoodwatchError, match="emptied"):
                use()
        mw.rebuild(shared)
        running.archive.flush()
        # Redis goes back under a worker, whose job rebuilds it.
        older = checkpoints.PROGRESS.put(Change(), "", checkpoints.Progress(1, 1))
        older.put["not thought of", "yet"] = None
        backend.apply(older)
        checkpoint_or_catch_up(running)
    mw.forget("nobody", shared)
    mw.backup(tmp_path / "copy", shared)
    mw.rebuild(copy := config.replace(data=str(tmp_path / "copy")))
    assert_restored(copy, history)


def test_a_checkpoint_writes_only_the_pages_that_changed(config, monkeypatch):
    monkeypatch.setattr(checkpoints, "_PAGE_BYTES", 300)
    monkeypatch.setattr(checkpoints, "_INLINE_BYTES", 50)
    expected = {}
    with open_workspace(config, collecting=True) as workspace:
        folder = workspace.archive.checkpoints
        edits = [dict.fromkeys(range(10, 60), b"old" * 30), {33: b"new"}, {0: b"a"}, {99: b"z"}]
        for number, edit in enumerate([*edits, dict.fromkeys(range(20, 50))]):
            before = set(folder.files.names())
            workspace.store.apply(Change(put={("c", f"{key:02}"): edit[key] for key in edit}))
            workspace.archive.checkpoint()
            expected |= {f"{key:02}": value for key, value in edit.items()}
            manifest, entries = folder.load()
            assert entries["c"] == {key: value for key, value in expected.items() if value}
            assert set(folder.files.names()) == set(manifest.files)
            assert number == 0 or len(set(manifest.files) - before) <= 3
    with closing(SqliteStore(config.data_path / "store.sqlite")) as backend:
        backend.apply(Change(put={("c", "55"): None}))
    assert "has lost some of 'c'" in " ".join(mw.doctor(config).detail)
