"""What 0.3.0 stored of its analyses, alerts, stories and releases reads as it did.

The fixture has invented posts, and `expected/api.json` the answers of that release's API.
"""

import json
import tarfile
from pathlib import Path

import httpx
import pytest

import moodwatch as mw

WORKED_OUT_AGAIN = ("alerts", "stories")  # By `rebuild`, under the rules of today.


def assert_holds(found, expected, place):
    """Later releases may add fields."""
    if isinstance(expected, dict):
        for name, value in expected.items():
            assert_holds(found[name], value, f"{place}.{name}")
    elif isinstance(expected, list):
        assert len(found) == len(expected), place
        for item, wanted in zip(found, expected, strict=True):
            assert_holds(item, wanted, place)
    else:
        assert found == pytest.approx(expected, abs=1e-3), place


@pytest.mark.parametrize("rebuilt", [False, True])
def test_the_api_gives_the_same_answers(rebuilt, tmp_path, monkeypatch):
    monkeypatch.delenv("MOODWATCH_TOKEN", raising=False)
    with tarfile.open(Path(__file__).parents[1] / "fixtures/format-2-analyses.tar.xz") as fixture:
        fixture.extractall(tmp_path, filter="data")
    config = mw.Config.load(tmp_path / "moodwatch.toml")
    if rebuilt:
        (tmp_path / "store/store.sqlite").unlink()
        mw.rebuild(config)
    with mw.serve(config) as address, httpx.Client(timeout=None, trust_env=False) as client:
        for path, expected in json.loads((tmp_path / "expected/api.json").read_text()).items():
            if not (rebuilt and path in WORKED_OUT_AGAIN):
                assert_holds(client.get(f"{address}/api/{path}").json(), expected, path)
        assert client.get(f"{address}/api/models").json()["evaluation"]["file"] == "labelled.csv"
    assert mw.forget(["person1"], config) > 0
    assert len(mw.neighbours("love", config)) == 25
