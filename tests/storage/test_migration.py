"""Upgrading a store that 0.2.0 made, with final days, merged files and a forgotten author.

Its invented posts have the names that 0.2.0 did not hide, and half of them have no id.
"""

import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import moodwatch as mw
from moodwatch.config.cluster import Cluster
from moodwatch.storage.folder import Folder
from moodwatch.storage.store import Change
from moodwatch.storage.workspace import open_backend

FIGURES = ["posts", "mood", "positive_share"]


@pytest.fixture
def config(tmp_path, monkeypatch):
    with tarfile.open(Path(__file__).parents[1] / "fixtures/format-1-retention.tar.xz") as fixture:
        fixture.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)
    return mw.Config.load("moodwatch.toml")


def assert_whole_and_clean(config):
    expected = pd.read_csv("expected/index.csv")[FIGURES]
    found = mw.export_index(config)[FIGURES]
    pd.testing.assert_frame_equal(found, expected, atol=1e-4, check_dtype=False)
    files = [path for path in Path("store/archive").iterdir() if path.is_file()]
    texts = pl.concat(pl.read_parquet(path)["text"] for path in files)
    assert len(texts) == len(mw.export_posts(config)) > 0
    assert not texts.str.contains("secretname").any()
    assert texts.str.contains("paper.example/news/rents-rise").any()


def test_it_is_cleaned_and_can_then_be_rebuilt(config):
    assert_whole_and_clean(config)
    assert "person2" in mw.export_rejected(config).raw[0]
    Path("store/store.sqlite").unlink()
    mw.rebuild(config)
    assert_whole_and_clean(config)
    posts = pd.read_csv("posts.csv", dtype=str).tail(200)
    later = posts.tail(1).assign(id="1712345678909999999", author="person1")
    assert mw.run(pd.concat([posts, later]), config).account.kept == 0


def test_an_upgrade_without_the_key_that_is_cut_short_is_made_again(config, monkeypatch):
    def die_after_a_file_of_posts(folder, name, data, write=Folder.write):
        write(folder, name, data)
        if name.startswith("posts-"):
            raise KeyboardInterrupt

    Path("store/pseudonym.key").unlink()
    with monkeypatch.context() as patch:
        patch.setattr(Folder, "write", die_after_a_file_of_posts)
        with pytest.raises(KeyboardInterrupt):
            mw.export_index(config)
    assert_whole_and_clean(config)


def test_a_file_that_the_store_has_lost_track_of_is_taken_in(config):
    last = max(Path("store/archive").glob("posts-*"))
    Path("store/archive/posts-00000099.parquet").write_bytes(last.read_bytes())
    with pytest.raises(mw.MoodwatchError, match="moodwatch rebuild"):
        mw.export_index(config)
    mw.rebuild(config)
    assert_whole_and_clean(config)


def test_in_redis(config, redis):
    config = config.replace(cluster=Cluster(kafka="127.0.0.1:1", redis=redis.url, prefix="old."))
    with (
        closing(sqlite3.connect("store/store.sqlite")) as old,
        open_backend(config, collecting=False) as backend,
    ):
        entries = {(name, key): value for name, key, value in old.execute("SELECT * FROM entries")}
        seen = np.array(old.execute("SELECT post FROM seen").fetchall()).ravel()
        backend.apply(Change(put=entries, remember=seen))
        assert_whole_and_clean(config)
        backend.clear(spared="")
        mw.rebuild(config)
        assert_whole_and_clean(config)
        assert sorted(backend.remembered()) == sorted(seen)
