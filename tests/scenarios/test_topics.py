"""The store owns its topics and its keep."""

import json

import pytest
from samples import make_posts, write_posts

import moodwatch as mw
from moodwatch.storage.workspace import open_workspace
from moodwatch.streaming.define import set_topic

POSTS = make_posts(200)
RENT = sum("rent" in post["text"] for post in POSTS)


@pytest.fixture
def file(tmp_path):
    return write_posts(tmp_path / "posts.csv", POSTS)


@pytest.fixture
def watch(cli):
    lines = "\n".join(map(json.dumps, POSTS))
    return lambda *flags: cli("watch", "-", "--no-dashboard", *flags, input=lines, table=False)


def queries(cli):
    return dict(cli("topics").table.select("topic", "query").rows())


@pytest.mark.parametrize("by_file", [False, True])
def test_a_saved_query_outlasts_a_restart_until_the_setting_changes(
    cli, watch, config, tmp_path, caplog, by_file
):
    def start(query):
        (file := tmp_path / "m.toml").write_text(f'[topics]\nrent = "{query}"\n')
        watch(*(("--config", file) if by_file else ("--topic", f"rent={query}")))

    start("rent")
    with open_workspace(mw.Config(data=config.data)) as workspace:
        set_topic(workspace, "rent", "rent rise")
    start("rent")
    assert queries(cli) == {"rent": "rent rise"}
    assert "'rent' keeps the query that was saved later, 'rent rise'" in caplog.text
    start("rent OR landlord")
    assert queries(cli) == {"rent": "rent OR landlord"}


def test_a_flag_of_run_always_applies_and_says_what_it_replaced(cli, file, tmp_path, caplog):
    (settings := tmp_path / "m.toml").write_text('[topics]\nrent = "rent"\n')
    cli("run", file, "--config", settings)
    cli("topics", "--topic", "rent=green")
    cli("run", file, "--config", settings)
    assert queries(cli) == {"rent": "green"}
    cli("run", file, "--config", settings, "--topic", "rent=rent")
    assert queries(cli) == {"rent": "rent"}
    assert "the query 'rent' in place of 'green'" in caplog.text


def test_run_adds_no_topic_to_a_store_that_has_some(cli, watch, tmp_path):
    assert f"{RENT} kept" in watch("--topic", "rent=rent").stderr
    other = write_posts(tmp_path / "other.csv", make_posts(20, seed=1))
    assert set(cli("run", other, "--keep", "*").table["topic"]) == {"rent"}
    assert f"0 kept + {200 - RENT} filtered" in watch().stderr


def test_an_earlier_query_and_a_dropped_topic_can_be_restored(cli, file, config):
    cli("run", file, "--topic", "a=rent", "--topic", "b=green")
    before = cli("export", "index").table
    cli("topics", "--topic", "a=trains", "--drop", "b")
    history = cli("topics", "--history").table.select("number", "topic", "action", "query")
    assert history.rows() == [
        ("1", "a", "set", "rent"),
        ("2", "b", "set", "green"),
        ("3", "a", "set", "trains"),
        ("4", "b", "dropped", None),
    ]
    assert "is no topic's query" in cli("topics", "--restore", 4, ok=False).stderr
    for number in (1, 2):
        cli("topics", "--restore", number)
    assert cli("export", "index").table.equals(before)


def test_keep_lasts_until_it_is_changed(cli, file, tmp_path, caplog):
    cli("run", file, "--keep", "rent")
    more = write_posts(tmp_path / "more.csv", make_posts(200, seed=1))
    assert " 0 filtered" not in cli("run", more).stderr
    assert "The store keeps only 'rent'" in caplog.text
    assert cli("run", file, more, "--keep", "*").table["posts"].cast(int).sum() == 400


@pytest.mark.parametrize("runner", ["Producer on Kafka"], indirect=True)
def test_a_worker_that_disagrees_with_the_store_is_refused(runner):
    for setting in ({"keep": "rent"}, {"timezone": "Asia/Kolkata"}):
        other = runner.config.replace(**setting)
        with pytest.raises(mw.MoodwatchError, match=f"{next(iter(setting))} is .* in the store"):
            mw.work(other)
        assert mw.doctor(other).set_index("check").status["key and models"] == "failed"
    mw.topics(runner.config.replace(keep="rent"))
    assert runner.send(POSTS).counts.kept == RENT
