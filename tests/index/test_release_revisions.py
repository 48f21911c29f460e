import hashlib
import json
import tarfile
from datetime import timedelta
from pathlib import Path

import openpyxl
import polars as pl
import pytest
from alerts.days import DAYS, EVENT, FIRST, VIRAL, archive, day_of_posts
from samples import write_posts

import moodwatch as mw


@pytest.fixture
def run(tmp_path, config):
    return lambda posts, config=config: mw.run(write_posts(tmp_path / "posts.csv", posts), config)


def test_a_release_never_changes_and_the_next_lists_its_revisions(run, config, cli, tmp_path):
    weekend = [FIRST + timedelta(n) for n in range(DAYS) if (FIRST + timedelta(n)).weekday() >= 5]
    cheer = [
        post | {"author": "fan"} for day in weekend for post in day_of_posts(day, 20, angry=-1)
    ]
    run([post | {"region": "=1+1"} for post in archive("one viral text") + cheer])
    cli("release", "--out", tmp_path, "--note", "=first")
    frozen = {file.name: file.read_bytes() for file in (tmp_path / "release-1").iterdir()}
    daily = pl.read_csv(frozen["daily.csv"]).filter(pl.col("day") != str(EVENT), region="all")
    assert daily["adjusted"].std() < daily["mood"].std() / 2
    days = daily[6:21]
    weighted = (days["mood"] * days["weight"]).sum() / days["weight"].sum()
    assert daily["mood_15d"][20] == pytest.approx(weighted, abs=1e-3)
    sheet = openpyxl.load_workbook(tmp_path / "release-1/release.xlsx")["daily"]
    assert (sheet.cell(sheet.max_row, 3).value, sheet.cell(sheet.max_row, 3).data_type) == (
        "=1+1",
        "s",
    )

    mw.review(EVENT, "exclude", config, texts=[VIRAL], who="Ann", why="spam")
    run(day_of_posts(FIRST, 7))
    revised = cli("release", "--out", tmp_path).table.filter(region="all")
    assert revised.select("day", "cause").rows() == [
        (str(FIRST), "posts added or erased"),
        (str(EVENT), "verdict"),
    ]
    manifest = json.loads((tmp_path / "release-2/manifest.json").read_text())
    assert (manifest["verdicts"][0]["why"], manifest["topics"]["all"]["query"]) == ("spam", "*")
    again = mw.write_release(1, tmp_path / "again", config)
    assert {file.name: file.read_bytes() for file in again.iterdir()} == frozen
    assert mw.read_release(1, config)["monthly"]["days"].tolist()[:2] == [31, 5]


def test_a_release_describes_its_methods(run, config, tmp_path):
    run(archive(), config.replace(topics={"joy": "love"}, timezone="Europe/Rome"))
    manifest = mw.write_release(mw.release(config), tmp_path, config) / "manifest.json"
    facts = json.loads(manifest.read_text())
    wanted = ("3,600 distinct posts", "joy: love", "Europe/Rome", f"{facts['models']['en']} for en")
    assert [part for part in wanted if part not in facts["methods"]] == []


def test_a_release_of_the_first_format_keeps_its_bytes(tmp_path):
    with tarfile.open(Path(__file__).parents[1] / "fixtures/format-1.tar.xz") as fixture:
        fixture.extractall(tmp_path, filter="data")
    folder = mw.write_release(1, tmp_path, mw.Config.load(tmp_path / "moodwatch.toml"))
    digests = {
        file.name: hashlib.sha256(file.read_bytes()).hexdigest() for file in folder.iterdir()
    }
    del digests["release.xlsx"]  # It also depends on the version of the library that writes it.
    assert {name: digest[:12] for name, digest in digests.items()} == {
        "daily.csv": "78a78a2cf0c7",
        "manifest.json": "b55ef28d13c0",
        "monthly.csv": "1704ac750bfa",
        "revisions.csv": "8697dbad77f3",
    }
