"""What an office needs of a monthly release."""

import json
import shutil
from datetime import UTC, date, datetime, timedelta

import pandas as pd
import pytest
from samples import make_posts

import moodwatch as mw
from moodwatch.config.live import Live
from moodwatch.services.publishing.freeze import freeze
from moodwatch.storage.workspace import open_workspace
from moodwatch.streaming.retention import retire

ODD_DAY = date(2024, 4, 20)
COMPLAINTS = [f"terrible awful strike, I hate it {word}" for word in ("today", "again")]


def posts_on(day, texts):
    rows = enumerate(texts)
    return pd.DataFrame(
        {"time": f"{day}T{n % 24:02}:30Z", "author": f"voice{n}", "text": text} for n, text in rows
    )


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    """March to early May, with a day of complaints."""
    config = mw.Config(data=str(tmp_path_factory.mktemp("release") / "data"), lang="en")
    usual = pd.DataFrame(make_posts(4000, 66)).drop(columns=["id", "region"])
    mw.run(pd.concat([usual, posts_on(ODD_DAY, COMPLAINTS * 90)]), config)
    return config


@pytest.fixture
def config(filled, tmp_path):
    return filled.replace(data=str(shutil.copytree(filled.data, tmp_path / "data")))


def released(config, **options):
    return mw.read_release(mw.release(config, **options), config)


def test_thin_days_weigh_by_their_samples(tmp_path):
    days = [date(2024, 3, 1) + timedelta(n) for n in range(31)]
    glad = [
        posts_on(day, [f"I love this, great news {n}" for n in range(100)]) for day in days[:15]
    ]
    config = mw.Config(data=str(tmp_path), lang="en")
    mw.run(pd.concat([*glad, *(posts_on(day, COMPLAINTS[:1]) for day in days[15:])]), config)
    tables = released(config)
    month = tables["monthly"].iloc[0]
    assert month["mood"] > 85
    assert (month["status"] != "ok", month["thin_days"] + month["partial_days"]) == (True, 16)
    assert tables["daily"]["mood_7d"][19] > 85


def test_months_are_those_of_estimate_and_peaks_have_their_story(config):
    mw.review(ODD_DAY, "accept", config, who="Ann", why="a real strike")
    tables = released(config)
    monthly, same = tables["monthly"], ["posts", "mood", "mood_low", "mood_high"]
    months = mw.estimate(config, period="month")
    pd.testing.assert_frame_equal(monthly[same].head(2), months[same].head(2), atol=1e-4)
    change = mw.difference(config, change_at="2024-04-01", last="2024-04-30").iloc[0]
    assert monthly.loc[1, ["change", "change_low", "change_high"]].tolist() == pytest.approx(
        change[["difference", "difference_low", "difference_high"]].tolist(), abs=1e-4
    )
    assert monthly[["trend", "adjusted"]].notna().to_numpy().tolist() == [[True] * 2] * 2 + [
        [False] * 2
    ]
    assert monthly["status"][2] == "missing"
    peak = tables["peaks"].set_index("day").loc[str(ODD_DAY)]
    assert "strike" in peak["story"]
    assert (peak["verdict"], peak["why"]) == ("accepted", "a real strike")


def test_figures_are_rounded_and_an_ordinary_peak_has_no_story(config):
    tables = released(config)
    for table in tables.values():
        figures = table.select_dtypes("float64")
        pd.testing.assert_frame_equal(figures, figures.round(4), check_exact=True)
    peaks = tables["peaks"]
    ordinary = peaks[peaks["peak"].str.fullmatch("month's (high|low)")]
    assert len(ordinary) > 0
    assert ordinary["story"].isna().all()


def test_rounding_is_no_revision_of_a_release_that_has_every_digit(config, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("moodwatch.index.release._DECIMALS", 17)
        mw.release(config)
    tables = released(config)
    assert tables["revisions"].empty
    assert set(tables["monthly"]["revision"].dropna()) == {0}


def test_every_figure_that_moves_is_listed(config):
    first = released(config, last="2024-04-12")["daily"].set_index("day")
    second = released(config)
    now = second["daily"].set_index("day").loc[first.index]
    moved = (
        (now[["mood", "adjusted", "trend"]] - first[["mood", "adjusted", "trend"]]).abs() >= 0.05
    ).any(axis=1)
    assert second["revisions"]["day"].tolist() == first.index[moved].tolist() != []
    assert now["adjusted"][:31].tolist() == first["adjusted"][:31].tolist()


def test_a_shorter_release_leaves_later_days_published(config, caplog, tmp_path):
    mw.review(ODD_DAY, "exclude", config, texts=COMPLAINTS[:1], who="Ann", why="spam")
    mw.release(config)
    assert released(config, last="2024-03-02")["revisions"]["posts"].count() <= 2
    assert "stand as release 1 gave them" in caplog.text
    facts = json.loads((mw.write_release(2, tmp_path, config) / "manifest.json").read_text())
    posts = len(mw.export_posts(config, last="2024-03-02"))
    assert f"have {posts} distinct posts" in facts["methods"]
    mw.review(ODD_DAY, "exclude", config, texts=COMPLAINTS[1:], who="Ann", why="more spam")
    third = released(config)
    changed = third["revisions"].query("change != 0")
    assert changed[["cause", "published_in"]].to_numpy().tolist() == [["verdict", 1]]
    assert third["monthly"]["revision"][0] == 0 < third["monthly"]["revision"][1]


def test_provisional_days_are_not_frozen_unawares(config, cli, tmp_path):
    refused = cli("release", "--reviewed-only", "--out", tmp_path, ok=False)
    assert f"an alert and no verdict: {ODD_DAY} (all)" in refused.stderr
    asked = []
    with open_workspace(config) as workspace:
        assert freeze(workspace, on_provisional=asked.append) == 1
    assert str(ODD_DAY) in asked[0]


def test_months_keep_their_intervals_once_their_posts_have_expired(config):
    before, estimated = released(config)["monthly"], mw.estimate(config, period="month")
    kept = (datetime.now(UTC).date() - date(2024, 4, 15)).days
    with open_workspace(config.replace(live=Live(retention_days=kept))) as workspace:
        retire(workspace)
    pd.testing.assert_frame_equal(
        released(config)["monthly"].drop(columns="revision"), before.drop(columns="revision")
    )
    after = mw.estimate(config, period="month")
    assert after["mood"].tolist() == pytest.approx(estimated["mood"].tolist(), abs=1e-3)
    assert after["mood_low"][0] < estimated["mood_low"][0]
    assert mw.estimate(config, period="month", query="rent")["status"][0] == "expired"
