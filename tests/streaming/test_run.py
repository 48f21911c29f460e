import json
import time
from datetime import date

import pandas as pd
import polars as pl
import pytest
from pandas.testing import assert_frame_equal
from samples import make_posts, write_posts

import moodwatch as mw
from moodwatch.storage import rejected_rows, sources
from moodwatch.storage.workspace import open_workspace
from moodwatch.streaming import history

POSTS = make_posts(600)
RENT = sum("rent" in post["text"] for post in POSTS)


@pytest.fixture
def file(tmp_path):
    return write_posts(tmp_path / "posts.csv", POSTS)


@pytest.fixture
def fresh(tmp_path, config):
    """The index that a new store gives."""

    def run(inputs, **settings):
        other = config.replace(data=str(tmp_path / f"fresh{time.time_ns()}"), **settings)
        mw.run(inputs, other)
        return mw.export_index(other)

    return run


def totals(config, topic="all"):
    return mw.export_index(config, topics=[topic], regions=["all"]).set_index("day")


def test_every_row_is_accounted_for(tmp_path, config):
    header = dict(zip(POSTS[0], POSTS[0], strict=True))
    rent = next(post for post in POSTS if "rent" in post["text"])
    path = write_posts(tmp_path / "a.csv", [*POSTS, rent, rent | {"time": "never"}, header])
    account = mw.run(path, config.replace(keep="rent")).account
    assert (account.read, account.kept, account.filtered) == (603, RENT, 600 - RENT)
    assert (account.repeated, account.rejected, account.not_a_post) == (1, 1, 1)
    assert mw.export_rejected(config)[["line", "reason"]].values.tolist() == [
        [603, "the time is unreadable"]
    ]


def test_the_index_follows_from_the_posts(file, config):
    mw.run(file, config)
    posts = mw.export_posts(config)
    scores = mw.score(posts["text"], lang="en")
    assert posts["positive"].tolist() == pytest.approx(scores["positive"].tolist(), abs=1e-4)
    index = mw.export_index(config).set_index(["region", "day"])
    for (region, day), group in posts.groupby(["region", "day"]):
        row = index.loc[region, day]
        assert row["posts"] == len(group)
        assert row["authors"] == group["author"].nunique()
        assert row["positive_share"] == pytest.approx((group.positive > group.negative).mean())
        assert row["mood_low"] < row["mood"] < row["mood_high"]
    assert index.loc["all", "posts"].sum() == 600


def test_order_splitting_and_overlap_change_nothing(tmp_path, file, config, fresh):
    mw.run(write_posts(tmp_path / "late.csv", POSTS[:199:-1]), config)
    early = tmp_path / "early.jsonl"
    early.write_text("\n".join(map(json.dumps, POSTS[:300])))
    assert mw.run(early, config).account.repeated == 100
    mw.run([early, early], config)
    assert_frame_equal(mw.export_index(config), fresh(file), check_exact=True)


def test_a_data_frame_and_an_export_read_like_the_file(file, config, fresh, cli, tmp_path):
    assert_frame_equal(fresh(pd.read_csv(file, parse_dates=["time"])), fresh(file))
    odd = [POSTS[0] | {"text": text, "id": ""} for text in ("=1+1\nup", "'@a -b", "-5")]
    mw.run([file, write_posts(tmp_path / "odd.csv", odd)], config)
    (tmp_path / "export.csv").write_bytes(cli("export", "posts").stdout_bytes)
    assert mw.run(tmp_path / "export.csv", config).account.repeated == 603
    assert "'=1+1\nup" in cli("export", "posts").table["text"]


def test_a_new_topic_gets_its_whole_series(tmp_path, file, config, fresh):
    mw.run(file, config.replace(topics={"trains": "trains"}))
    other = write_posts(tmp_path / "more.csv", make_posts(50, seed=1))
    mw.run(other, config.replace(topics={"rent": "rent"}))
    expected = fresh([file, other], topics={"trains": "trains", "rent": "rent"})
    assert_frame_equal(mw.export_index(config), expected, check_exact=True)
    assert mw.topics(config, drop=["trains"])["topic"].tolist() == ["rent"]


@pytest.mark.parametrize(
    "change",
    [
        {"topics": {"all": 'green NOT "green pass"'}},
        {"timezone": "Asia/Kolkata"},
        {"lang": "it"},
        {"columns": {"text": "author"}},
        {"reposts_in_mood": True},
        {"lexicons": {"en": "words.csv"}},
    ],
    ids=lambda change: next(iter(change)),
)
def test_a_changed_definition_is_rebuilt(tmp_path, config, fresh, change, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "words.csv").write_text("word;positive;negative\nthe rent;0,1;0,7\nlove;1;0\n")
    posts = [*POSTS, POSTS[0] | {"id": "", "text": "RT @ann: awful", "time": "2024-03-02 23:00"}]
    file = write_posts(tmp_path / "posts.csv", posts)
    mw.run(file, config)
    before = mw.export_index(config)
    assert mw.run(file, config.replace(**change)).account.kept == 601
    after = mw.export_index(config)
    assert_frame_equal(after, fresh(file, **change), check_exact=True)
    assert not after.drop(columns="definition").equals(before.drop(columns="definition"))
    mw.run(file, mw.Config(data=config.data, topics=change.get("topics", {})))
    assert_frame_equal(mw.export_index(config), after)


def test_a_file_with_only_a_header(tmp_path, config):
    (tmp_path / "a.csv").write_text("id,time,text\n")
    assert mw.run(tmp_path / "a.csv", config).account.read == 0
    assert [len(it(config)) for it in (mw.export_index, mw.export_posts, mw.export_alerts)] == [
        0
    ] * 3


def test_a_sample_is_spread_over_the_archive_and_stays_the_same(file, config, monkeypatch):
    mw.run(file, config)
    sample = mw.export_posts(config, sample=100)
    assert len(sample.merge(mw.export_posts(config))) == 100
    assert sample["day"].value_counts().between(8, 35).tolist() == [True] * 5
    monkeypatch.setattr(history, "_SPAN_POSTS", 10)
    assert_frame_equal(mw.export_posts(config, sample=100), sample)


def test_days_are_local(tmp_path, config):
    path = write_posts(tmp_path / "a.csv", [{"time": "2024-07-01T22:30:00Z", "text": "hello"}])
    (day,) = mw.run(path, config.replace(timezone="Europe/Rome")).table.iter_rows(named=True)
    assert (day["day"], day["timezone"], day["status"]) == (date(2024, 7, 2), "Europe/Rome", "thin")


def test_a_missing_day_is_not_a_quiet_day(tmp_path, config):
    posts = [
        post
        for post in POSTS
        if "03-02" not in post["time"] and not ("03-04" in post["time"] and "rent" in post["text"])
    ]
    mw.run(write_posts(tmp_path / "a.csv", posts), config.replace(keep="rent", min_posts=5))
    days = totals(config)
    assert days["status"].tolist() == ["ok", "missing", "ok", "thin", "ok"]
    assert days["posts"].isna().tolist() == [False, True, False, False, False]
    assert days["posts"].iloc[3] == 0


def test_history_that_was_not_kept_is_missing(file, config, fresh):
    mw.run(file, config.replace(keep="rent"))
    mw.topics(config.replace(topics={"trains": "trains", "rise": '"rent rise"'}))
    assert set(totals(config, "trains")["status"]) == {"missing"}
    assert totals(config, "rise")["posts"].sum() == sum("rise" in it["text"] for it in POSTS)
    assert mw.run(file, config).account.kept == RENT
    mw.run(file, config.replace(keep="*"))
    assert totals(config, "trains")["posts"].sum() == sum("trains" in it["text"] for it in POSTS)
    mw.run(file, config.replace(keep="green"))
    assert len(mw.export_posts(config)) == 600


def test_each_language_gets_its_model_or_no_score(tmp_path, config):
    texts = {"en-GB": "I love it", "Italian": "che schifo", "ja": "最高", "": "wonderful"}
    posts = [{"time": "2024-03-01", "lang": lang, "text": text} for lang, text in texts.items()]
    report = mw.run(write_posts(tmp_path / "a.csv", posts), config)
    assert report.table.select("posts", "scored").row(0) == (4, 3)
    exported = mw.export_posts(config).set_index("text")
    assert exported.loc[list(texts.values()), "lang"].tolist() == ["en", "it", "ja", "en"]
    assert report.account.unscored == 1


def test_no_handle_is_stored_but_queries_still_find_them(tmp_path, config):
    post = {"time": "2024-03-01", "author": "SecretAnn", "text": "RT @SecretBob: hi @SecretCy"}
    path = write_posts(tmp_path / "a.csv", [post])
    report = mw.run(path, config.replace(topics={"cy": "@secretcy", "other": "@nobody"}))
    assert report.table["posts"].to_list() == [1, 0]
    archive = pl.read_parquet(config.data_path / "archive/*.parquet")
    assert "secret" not in str(archive.rows()).lower()
    assert b"secret" not in (config.data_path / "store.sqlite").read_bytes().lower()
    assert (config.data_path / "pseudonym.key").stat().st_mode & 0o077 == 0


def test_the_key_changes_no_figure(tmp_path, fresh):
    texts = [
        "so pic.twitter.com/Ab1",
        "#StayHomepic.twitter.com/Ab1",
        "x.com/annè ok",
        "a@b.org",
        "@annhttps://x.com/bo",
        "at://c/d",
    ]
    posts = [{"time": "2024-03-01", "author": "ann", "text": text} for text in texts]
    file = write_posts(tmp_path / "a.csv", posts)
    assert_frame_equal(fresh(file), fresh(file), check_exact=True)


def test_pseudonyms_and_handles_never_mix(tmp_path, file, config, monkeypatch):
    mw.run(file, config)
    with pytest.raises(mw.MoodwatchError, match="holds pseudonyms"):
        mw.run(file, config.replace(keep_handles=True))
    plain = config.replace(data=str(tmp_path / "plain"))
    mw.run(file, plain.replace(keep_handles=True))
    assert mw.export_posts(plain)["author"].str.startswith("person").all()
    with pytest.raises(mw.MoodwatchError, match="keeps real handles"):
        mw.run(file, plain)
    monkeypatch.setenv("MOODWATCH_KEY", "another key, long enough")
    with pytest.raises(mw.MoodwatchError, match="another key"):
        mw.run(file, config)


def test_raw_rejected_rows_expire(tmp_path, config):
    mw.run(write_posts(tmp_path / "a.csv", [*POSTS[:2], POSTS[2] | {"time": "x"}]), config)
    with open_workspace(config) as workspace:
        assert "person" in rejected_rows.table(workspace.store)["raw"][0]
        rejected_rows.expire_raw_rows(workspace.store, time.time() + 8 * 86400)
        assert rejected_rows.table(workspace.store).select("line", "raw").rows() == [(4, None)]


def test_a_second_writer_is_refused_but_a_reader_is_not(file, config):
    mw.run(file, config)
    with open_workspace(config, collecting=True):
        with pytest.raises(mw.MoodwatchError, match="another moodwatch process"):
            mw.run(file, config)
        assert len(totals(config)) == 5


def test_a_damaged_or_newer_archive_file_is_named(file, config):
    mw.run(file, config)
    (part,) = (config.data_path / "archive").glob("*.parquet")
    pl.read_parquet(part).write_parquet(part, metadata={"moodwatch_archive_version": "9"})
    with pytest.raises(mw.MoodwatchError, match="version 9"):
        mw.export_posts(config)
    part.write_bytes(part.read_bytes()[:999])
    with pytest.raises(mw.MoodwatchError, match=f"{part.name} is missing or damaged"):
        mw.export_posts(config)


def test_many_small_files_each_keep_their_own_reading_and_account(tmp_path, config):
    """They are decoded and committed together, and must come out as if run one by one."""
    (folder := tmp_path / "dumps").mkdir()
    for number in range(14):
        posts = POSTS[number * 10 : number * 10 + 12]
        bad = [posts[0] | {"time": f"never {number}"}] * (number % 3)
        write_posts(folder / f"{number:02}.csv", [*posts, *bad])
    rounded = [post | {"id": "1712345678901230000"} for post in POSTS[200:220]]
    write_posts(folder / "ruined.csv", rounded)
    (folder / "same.jsonl").write_text("\n".join(map(json.dumps, POSTS[130:160])))
    (folder / "titles.csv").write_text("time,text\n")
    (folder / "untimed.csv").write_text("time,text\n2024-03-02 10:00,rent with no zone\n")
    dated = tmp_path / "dated"
    dated.mkdir()
    (dated / "uk.csv").write_text("date,text\n02/03/2024,rent here\n13/03/2024,rent there\n")
    (dated / "us.csv").write_text("date,text\n03/04/2024,rent now\n03/14/2024,rent then\n")

    def outcome(name, *runs):
        own = config.replace(data=str(tmp_path / name), keep="rent OR green")
        for inputs in runs:
            mw.run(inputs, own)
        with open_workspace(own) as workspace:
            covered = [
                (source, spans.tolist()) for source, spans in sources.coverage(workspace.store)
            ]
        return covered, mw.export_index(own).to_csv(), mw.export_rejected(own).to_csv()

    files = [*sorted(folder.iterdir()), *sorted(dated.iterdir())]
    assert outcome("together", folder, dated) == outcome("apart", *files)


@pytest.mark.parametrize("bad", ["a,b\n1,2\n", "time,text\nnever,hello\n"])
def test_a_bad_file_among_many_is_named_and_those_before_it_are_kept(tmp_path, config, bad):
    (folder := tmp_path / "dumps").mkdir()
    for number in range(30):
        write_posts(folder / f"{number:02}.csv", POSTS[number * 10 : number * 10 + 10])
    (folder / "20.csv").write_text(bad)
    with pytest.raises(mw.MoodwatchError, match=r"20\.csv: "):
        mw.run(folder, config)
    assert totals(config)["posts"].sum() == 200
    (folder / "20.csv").unlink()
    assert mw.run(folder, config).account.kept == totals(config)["posts"].sum() == 290
