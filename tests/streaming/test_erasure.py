import json
import time
from datetime import UTC, datetime, timedelta

import pandas as pd
import polars as pl
import pytest
from payloads import lines, toot, tweet_v1
from samples import FIRST_ID, make_posts, write_posts

import moodwatch
from moodwatch import analyses
from moodwatch.config.live import Live
from moodwatch.sources.decode import Erasures
from moodwatch.storage import tombstones
from moodwatch.storage.store import Change
from moodwatch.storage.workspace import open_workspace
from moodwatch.streaming import erasure
from moodwatch.streaming.commit import TOO_OLD
from moodwatch.streaming.retention import retire


def test_forgetting_equals_never_having_collected(cli, config, tmp_path):
    posts = make_posts(200)
    theirs = [post for post in posts if post["author"] == "person3"]
    repost = posts[0] | {"id": "1", "author": "fan", "text": "RT @Person3: their very words"}
    unreadable = theirs[0] | {"id": "2", "time": "never"}
    cli("run", write_posts(tmp_path / "all.csv", [*posts, repost, unreadable]), "--lang", "en")
    assert f"Erased {len(theirs) + 1} posts" in cli("forget", "@Person3").stderr
    assert moodwatch.export_rejected(config).raw.isna().all()

    later = theirs[0] | {"id": "3"}
    account = moodwatch.run(pd.DataFrame([*posts, later]), config).account
    assert (account.kept, account.filtered) == (0, 1)
    other = config.replace(data=str(tmp_path / "other"))
    moodwatch.run(pd.DataFrame([post for post in posts if post not in theirs]), other)
    columns = ["day", "region", "posts", "authors", "mood"]
    assert moodwatch.export_index(config)[columns].equals(moodwatch.export_index(other)[columns])
    assert len(pd.read_parquet(config.data_path / "archive")) == len(posts) - len(theirs)


def test_raw_rows_go_with_their_author_or_post_and_no_others(config, tmp_path):
    def raw_after(*rows):
        (file := tmp_path / f"{len(list(tmp_path.iterdir()))}.jsonl").write_text(lines(*rows))
        moodwatch.run(file, config)
        return moodwatch.export_rejected(config).raw.notna().tolist()

    posts = make_posts(60)
    authors = ["Ann Lee", "person3", "bob"]
    bad = [
        post | {"time": "never", "author": name} for post, name in zip(posts, authors, strict=False)
    ]
    assert raw_after(*posts[3:], *bad) == [True, True, True]
    with open_workspace(config) as workspace:
        moodwatch.forget(workspace.pseudonyms().of_name("Ann Lee"), config)
    notice = {"delete": {"status": {"id": int(posts[1]["id"])}}}
    assert raw_after(notice) == [False, False, True]
    later = [bad[0] | {"id": "7"}, bad[1], bad[2] | {"id": "8"}]
    assert raw_after(*posts[3:], *later)[3:] == [False, False, True]
    stored = b"".join(path.read_bytes() for path in config.data_path.glob("archive/_store/*"))
    assert b"never" not in stored


def test_a_pseudonym_is_forgotten_and_topics_change_without_the_key(config):
    moodwatch.run(pd.DataFrame(make_posts(60)), config)
    (config.data_path / "pseudonym.key").unlink()
    authors = moodwatch.export_posts(config).author
    assert moodwatch.forget(authors[0], config) == (authors == authors[0]).sum()
    assert "rent" in set(moodwatch.topics(config.replace(topics={"rent": "rent"})).topic)
    for needs_key in (
        lambda: moodwatch.forget("person1", config),
        lambda: moodwatch.topics(config.replace(topics={"fans": "@person1"})),
        lambda: moodwatch.run(pd.DataFrame(make_posts(5, seed=1)), config),
    ):
        with pytest.raises(moodwatch.MoodwatchError, match="key"):
            needs_key()


def test_a_large_day_loses_a_post_at_once_and_is_settled_later(config, monkeypatch):
    posts = make_posts(200, days=1)
    config = config.replace(topics={"all": "*", "rent": "rent"})
    other = config.replace(data=f"{config.data}-other")
    moodwatch.run(pd.DataFrame(posts), config)
    moodwatch.run(pd.DataFrame(posts[20:]), other)
    expected = moodwatch.export_index(other)
    monkeypatch.setattr(erasure, "_RECOUNT_WAIT_S", 1000)
    with open_workspace(config, collecting=True) as workspace:
        notices = Erasures(posts=tuple(post["id"] for post in posts[:20]))
        workspace.store.apply(tombstones.add(Change(), notices))
        erasure.erase_when_due(workspace, analyses.forget)
        found, sums = moodwatch.export_index(config), ["posts", "mood", "positive_share"]
        assert found[sums].equals(expected[sums])
        assert not found.authors.equals(expected.authors)
        erasure.make_due(workspace.store)
        erasure.erase_when_due(workspace, analyses.forget)
    assert moodwatch.export_index(config).equals(expected)


@pytest.mark.parametrize(
    ("posts", "notice"),
    [
        ([tweet_v1(0, "gone"), tweet_v1(1, "stays")], {"delete": {"status": {"id": FIRST_ID}}}),
        ([toot(0, "gone"), toot(1, "stays")], {"event": "delete", "payload": toot(0)["id"]}),
    ],
)
@pytest.mark.parametrize("order", [(0, 1), (1, 0), (2,)])
def test_a_notice_in_a_dump_erases_whichever_comes_first(config, tmp_path, posts, notice, order):
    contents = [posts, [notice], [*posts, notice]]
    for number in order:
        (file := tmp_path / f"{number}.jsonl").write_text(lines(*contents[number]))
        report = moodwatch.run(file, config)
    assert list(moodwatch.export_posts(config).text) == ["stays"]
    assert report.table["posts"].to_list() == [1]


def test_only_tombstones_of_posts_expire(config):
    posts = pl.DataFrame({"id": ["1", "2"], "author": ["a", "b"], "repost_of": ["c", None]})
    with open_workspace(config, collecting=True) as workspace:
        store = workspace.store
        store.apply(tombstones.add(Change(), Erasures(posts=("1",), authors=("b",))))
        for days, left in (0, []), (1, []), (31, ["1"]):
            tombstones.finish(store, tombstones.pending(store), time.time() + days * 86_400)
            assert (
                posts.filter(tombstones.survives(store, posts, Erasures()))["id"].to_list() == left
            )
            assert bool(tombstones.pending(store)) == (days == 0)


def test_retention_keeps_the_figures_and_refuses_late_posts(config):
    noon = datetime.now(UTC).replace(hour=12) - timedelta(days=1)

    def frame(*ages):
        rows = [{"time": noon - timedelta(days=age), "text": f"lovely rent {age}"} for age in ages]
        return pd.DataFrame(rows)

    config = config.replace(live=Live(retention_days=3), topics={"rent": "rent"})
    moodwatch.run(frame(9, 5, 1, 0), config)
    before = moodwatch.export_index(config)
    with open_workspace(config, collecting=True) as workspace:
        keys = pd.read_parquet(config.data_path / "archive").sort_values("time").key.to_numpy()
        retire(workspace)
        assert workspace.store.seen(keys).tolist() == [False, False, True, True]
    assert len(moodwatch.export_posts(config)) == 2

    report = moodwatch.run(frame(9, 7, 1), config)
    assert (report.rejections, report.account.repeated) == ({TOO_OLD: 2}, 1)
    assert moodwatch.export_index(config).equals(before)

    moodwatch.topics(config.replace(topics={"rent": "rent OR lovely"}))
    after = moodwatch.export_index(config)
    assert (after.posts.equals(before.posts), after.definition.nunique()) == (True, 2)


def test_a_files_deletions_are_saved_with_it_though_the_next_file_fails(tmp_path, config):
    posts = make_posts(12)
    files = [write_posts(tmp_path / f"{n:02}.csv", [post]) for n, post in enumerate(posts)]
    notice = {"delete": {"status": {"id": int(posts[0]["id"])}}}
    (deletions := tmp_path / "deletions.jsonl").write_text(json.dumps(notice))
    (bad := tmp_path / "bad.csv").write_text("time,text\nnever,hello\n")
    with pytest.raises(moodwatch.MoodwatchError, match=r"bad\.csv"):
        moodwatch.run([*files, deletions, bad], config)
    assert set(moodwatch.export_posts(config)["id"]) == {post["id"] for post in posts[1:]}
