"""A run that dies after any one of its writes ends, when run again, as if it had not."""

from itertools import count

import polars as pl
import pytest
from samples import make_posts, write_posts

import moodwatch as mw
from moodwatch.sources import blocks
from moodwatch.storage import archive
from moodwatch.storage.folder import Folder
from moodwatch.storage.sqlite import SqliteStore
from moodwatch.streaming import batch_run, history


class Killed(BaseException):
    pass


@pytest.fixture
def die_after(monkeypatch):
    """Makes the nth write from now the last. Batches, files and spans are tiny."""
    for module, name, value in [
        (blocks, "BLOCK_BYTES", 4000),
        (batch_run, "FILE_POSTS", 50),
        (archive, "FILE_POSTS", 100),
        (history, "_SPAN_POSTS", 100),
    ]:
        monkeypatch.setattr(module, name, value)
    left = [-1]

    def mortal(write):
        def write_then_die(*arguments):
            write(*arguments)
            left[0] -= 1
            if left[0] == 0:
                raise Killed

        return write_then_die

    monkeypatch.setattr(SqliteStore, "apply", mortal(SqliteStore.apply))
    monkeypatch.setattr(Folder, "write", mortal(Folder.write))
    return lambda writes: left.__setitem__(0, writes)


@pytest.mark.parametrize("earlier", [None, {"lang": "it", "topics": {"all": "trains"}}])
def test_dying_after_each_write(tmp_path, config, die_after, earlier, monkeypatch):
    monkeypatch.setenv("MOODWATCH_KEY", "one key for every store")
    posts = make_posts(120, days=2)
    file = write_posts(tmp_path / "a.csv", [*posts, posts[0] | {"time": "?"}, *posts[::9]])

    config = config.replace(topics={"all": "*"})

    def outcome(config):
        account = mw.run(file, config).account
        outside_view = pl.read_parquet(config.data_path / "archive/*.parquet").sort("key").rows()
        return (
            account,
            mw.export_index(config).to_csv(),
            len(mw.export_rejected(config)),
            outside_view,
        )

    expected = outcome(config)
    for writes in count(1):
        trial = config.replace(data=str(tmp_path / str(writes)))
        if earlier:
            mw.run(file, trial.replace(**earlier))
        die_after(writes)
        try:
            mw.run(file, trial)
        except Killed:
            assert outcome(trial) == expected, f"after write {writes}"
        else:
            break
    assert writes > 10
