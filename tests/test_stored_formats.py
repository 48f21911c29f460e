"""What an earlier release stored opens whole.

Each fixture holds invented posts, a configuration, the store and a model made from them, and the
tables that its release exported. Never change one: a new format version adds its own.
"""

import io
import tarfile
from pathlib import Path

import pandas as pd
import pytest

import moodwatch as mw


@pytest.mark.parametrize(
    ("fixture", "from_archive"),
    [("format-1.tar.xz", False), ("format-2.tar.xz", False), ("format-2.tar.xz", True)],
)
def test_an_earlier_store_opens_and_carries_on(fixture, from_archive, tmp_path, monkeypatch):
    with tarfile.open(Path(__file__).with_name("fixtures") / fixture) as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)
    config = mw.Config.load("moodwatch.toml")
    if from_archive:
        Path("store/store.sqlite").unlink()
        mw.rebuild(config)
    tables = {
        "index": mw.export_index(config),
        "posts": mw.export_posts(config),
        "verdicts": mw.export_verdicts(config),
        "alerts": mw.export_alerts(config),
        "authors": mw.export_authors(config),
        "rejected": mw.export_rejected(config),
        "release": mw.read_release(1, config)["daily"],
        "scores": mw.score(["good day", "bad day"], model="model.safetensors"),
    }
    for name, table in tables.items():
        expected = pd.read_csv(f"expected/{name}.csv")
        if (fixture, name) == (
            "format-1.tar.xz",
            "index",
        ):  # Rolling means now weigh days by their samples.
            expected = expected.drop(columns=expected.filter(regex=r"^mood_\d+d|_margin$").columns)
        found = pd.read_csv(io.StringIO(table[expected.columns].to_csv(index=False)))
        pd.testing.assert_frame_equal(found, expected, atol=1e-4, obj=name)

    # Its posts are still known as repeats, and its forgotten author stays out.
    Path("again.csv").write_text(Path("posts.csv").read_text() + "\n\n")
    account = mw.run("again.csv", config).account
    assert (account.kept, account.rejected) == (0, 1)
    assert mw.export_index(config)["posts"].equals(tables["index"]["posts"])
