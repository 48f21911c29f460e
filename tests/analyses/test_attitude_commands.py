import re
import subprocess
import sys
import time

import pandas as pd
import polars as pl
import pytest
from attitude_samples import FLAGS, SIDES, is_for, planted_posts
from samples import write_posts

import moodwatch
from moodwatch import Config, MoodwatchError, analyses, export_index, run
from moodwatch.analyses.attitudes import job as refitting
from moodwatch.analyses.attitudes import stored
from moodwatch.analyses.attitudes.api import attitudes, export_attitudes
from moodwatch.analyses.attitudes.page import heat_map, network_view
from moodwatch.analyses.attitudes.settings import TABLES, Attitudes, sides_of
from moodwatch.analyses.bots import stored as bots
from moodwatch.storage.attitudes import load_weights
from moodwatch.storage.store import Change, Range
from moodwatch.storage.workspace import Workspace, open_workspace
from moodwatch.streaming import erasure
from moodwatch.streaming.jobs import JOB_STATES, run_job

POSTS = planted_posts()


@pytest.fixture
def posts_file(tmp_path):
    return write_posts(tmp_path / "posts.csv", POSTS)


@pytest.fixture
def workspace(config, posts_file):
    run(posts_file, config)
    with open_workspace(config) as opened:
        yield opened


def with_settings(workspace, **settings):
    config = workspace.config.replace(attitudes=Attitudes(**settings))
    return Workspace(config, workspace.store, workspace.archive)


def run_the_job(workspace):
    (job,) = refitting.jobs(workspace.config)
    run_job(workspace, job)
    assert JOB_STATES.get(workspace.store, job.name).error is None
    return stored.FITS.all(workspace.store).get("all")


def test_files_need_no_time_and_leave_no_store(cli, config, tmp_path):
    rows = [{"User": it["author"], "Tweet": it["text"]} for it in POSTS]
    path = write_posts(tmp_path / "bare.csv", rows)
    result = cli("attitudes", path, path, *FLAGS, "--keep-handles")
    assert result.table.columns[:4] == ["author", "posts", "tendency", "polarity"]
    assert set(result.table["posts"]) == {"8"}
    right = [is_for(row[0]) == (float(row[2]) > 0) for row in result.table.rows()]
    assert sum(right) > 0.95 * 120
    assert "+ for" in result.stderr
    assert not config.data_path.exists()


def test_attitudes_and_bots_name_a_frames_authors_alike(monkeypatch):
    frame = pd.DataFrame(POSTS).assign(author=lambda posts: "@" + posts.author.str.title())

    def authors():
        placed = set(attitudes(frame, sides=SIDES)["authors"]["author"])
        assert placed == set(moodwatch.bots(frame)["author"])
        return placed

    assert authors() == set(frame["author"])
    monkeypatch.setenv("MOODWATCH_KEY", "a key that is long enough")
    assert all(name.startswith("anon_") for name in authors())


def test_with_a_key_all_is_pseudonymous_and_names_work_as_seeds(
    cli, posts_file, tmp_path, monkeypatch
):
    monkeypatch.setenv("MOODWATCH_KEY", "a key that is long enough")
    sides = "--side=for=#welcome,@Person0,@person2", FLAGS[1]
    cli("attitudes", posts_file, *sides, "--out", tmp_path / "out")
    written = {path.name: path.read_text() for path in (tmp_path / "out").iterdir()}
    assert set(written) == {*(f"{name}.csv" for name in TABLES), "repost.gexf", "mention.gexf"}
    assert not any(re.search(r"(?i)person\d", text) for text in written.values())
    assert pl.read_csv(tmp_path / "out/seeds.csv")["uses"].min() > 0


def test_the_api_takes_a_frame_a_filter_and_a_lexicon(tmp_path):
    (tmp_path / "own.dic").write_text("%\n1\tcash\n%\ntax*\t1\nmoney\t1\n")
    frame = pd.DataFrame([*POSTS, {"author": "other", "text": "football"}])
    report = attitudes(
        frame, Config(keep="migration"), sides=SIDES, categories=tmp_path / "own.dic"
    )
    assert len(report["authors"]) == 120
    z = report["categories"].query("month == 'all'").set_index("side")["z"]
    assert z["against"] > 0 > z["for"]
    kind, harsh = report.score(["family kindness", "crime taxes"])["tendency"]
    assert kind > 0 > harsh


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([], "name the sides"),
        (FLAGS[:1], "exactly two"),
        ([*FLAGS, "--seeds=immigration-en"], "not both"),
        (["--seeds=immigration-it"], "'clandestini' 0"),
        ([*FLAGS, "--columns=author="], "no post has an author"),
        ([*FLAGS, "--keep=football"], "no posts to fit"),
        ([*FLAGS, "--topic=rent"], "no topic 'rent'"),
        ([*FLAGS, "--categories=absent.dic"], "no such file"),
    ],
)
def test_bad_requests_get_one_line(cli, posts_file, flags, message):
    assert message in cli("attitudes", posts_file, *flags, ok=False).stderr.splitlines()[-1]


def test_the_store_gives_what_the_files_give(cli, config, posts_file):
    run(posts_file, config.replace(keep_handles=True))
    direct = attitudes(posts_file, Config(keep_handles=True, lang="en"), sides=SIDES)
    cli("attitudes", *FLAGS)
    for name in TABLES:
        pd.testing.assert_frame_equal(export_attitudes(config)[name], direct[name], atol=1e-5)
        assert cli("export", "attitudes", "--table", name).table.height == len(direct[name])
    assert "are for files" in cli("attitudes", "--keep=crime", ok=False).stderr


def test_a_fit_rescores_history_and_later_posts_are_scored_with_it(
    cli, config, workspace, tmp_path
):
    report = attitudes(None, config, sides=SIDES)
    index = export_index(config, regions=["all"]).merge(report["trend"], on="day")
    assert len(index) == 45
    for name in ("tendency", "polarity"):
        assert list(index[f"{name}_x"]) == pytest.approx(list(index[f"{name}_y"]), abs=0.001)
    later = [{"time": "2024-05-01T12:00Z", "author": "new", "text": "family kindness"}]
    run(write_posts(tmp_path / "later.csv", later), config)
    assert export_attitudes(config).fit == report.fit
    latest = export_index(config, regions=["all"])["tendency"].iloc[-1]
    assert latest == pytest.approx(report.score(["family kindness"])["tendency"][0], abs=0.001)


def test_export_authors_joins_whatever_there_is(cli, workspace):
    bare = cli("export", "authors").table
    assert bare.columns[:5] == ["author", "posts", "tendency", "polarity", "bot_score"]
    assert (bare.height, bare["tendency"].null_count()) == (120, 120)
    cli("attitudes", *FLAGS)
    change, score = Change(), [(bare["author"][0], 8, 0.9, True, "")]
    bots.put(change, pl.DataFrame(score, bots.SCHEMA, orient="row"))
    workspace.store.apply(change)
    table = cli("export", "authors").table
    assert (table["tendency"].null_count(), table["bot_score"].null_count()) == (0, 119)


def test_the_job_refits_when_due_with_the_sides_last_given(cli, workspace, tmp_path, monkeypatch):
    assert run_the_job(workspace) is None
    cli("attitudes", *FLAGS, "--method=paper")
    first = stored.FITS.all(workspace.store)["all"]
    assert run_the_job(workspace) == first
    for seed in (1, 2):
        workspace.archive.add(change := Change(), more_posts(workspace, seed))
        workspace.store.apply(change)
        assert refitting.due_topics(workspace) == []
        tomorrow = time.time() + 86_401
        monkeypatch.setattr(time, "time", lambda now=tomorrow: now)
        latest = run_the_job(workspace)
    assert (latest.version, latest.recipe, latest.posts) == (3, first.recipe, len(POSTS) + 200)
    assert load_weights(workspace.store, "all", latest.previous).id == latest.previous
    with pytest.raises(MoodwatchError, match="replaced"):
        load_weights(workspace.store, "all", first.id)


def more_posts(workspace, seed):
    some = next(workspace.archive.snapshot().parts()).read().head(100)
    return some.with_columns(pl.col("key") + seed * 10**6, pl.col("text") + f" news{seed}")


def test_bad_seeds_are_noted_and_leave_the_last_fit_in_force(workspace):
    good = run_the_job(with_settings(workspace, topics={"all": SIDES}))
    bad = with_settings(workspace, topics={"all": {"a": ["#welcome"], "b": ["absent"]}})
    assert run_the_job(bad) == good
    assert "'absent' 0" in stored.ATTEMPTS.get(workspace.store, "all").problem
    assert refitting.due_topics(bad) == []


def test_a_large_archive_is_fitted_on_its_newest_posts(workspace):
    assert run_the_job(with_settings(workspace, topics={"all": SIDES}, max_posts=500)).posts == 500
    days = stored.read_table(workspace.store, "all", "trend")["day"]
    assert str(days.min()) >= sorted(it["time"] for it in POSTS)[-500][:10]


def test_a_routine_refit_rescores_only_the_days_that_it_read(config, workspace, tmp_path):
    config = config.replace(attitudes=Attitudes(max_posts=300, refit_hours=1e-9))
    first = attitudes(None, config, sides=SIDES).fit
    before = export_index(config, regions=["all"])
    assert set(before["attitude_fit"]) == {first.id}
    later = [post | {"time": "2024-04-14T12:00Z"} for post in planted_posts(30, 1, seed=1)]
    run(write_posts(tmp_path / "later.csv", later), config)
    second, after = export_attitudes(config).fit, export_index(config, regions=["all"])
    is_kept = after["day"] < pd.Timestamp(second.since)
    assert 25 < is_kept.sum() < 40
    assert set(after["attitude_fit"][is_kept]) == {"previous"}
    assert set(after["attitude_fit"][~is_kept]) == {second.id} != {first.id}
    assert after["tendency"][is_kept].equals(before["tendency"][is_kept])
    swapped = attitudes(None, config, sides=dict(reversed(SIDES.items()))).fit
    assert set(export_index(config, regions=["all"])["attitude_fit"]) == {swapped.id}


def test_sides_given_by_hand_last_until_the_configuration_changes(cli, workspace):
    configured = with_settings(workspace, topics={"all": SIDES})
    run_the_job(configured)
    cli("attitudes", "--side=kind=family", "--side=harsh=crime")
    assert run_the_job(configured).recipe.sides[0].name == "kind"
    edited = with_settings(workspace, topics={"all": {"yes": ["help"], "no": ["taxes"]}})
    assert run_the_job(edited).recipe.sides[0].name == "yes"


def test_an_erased_author_leaves_the_tables(cli, workspace):
    cli("attitudes", *FLAGS)
    name = workspace.pseudonyms().of_name("person3")

    def is_named():
        tables = stored.read_fit(workspace.store, "all", ["authors", "links"])[1]
        return [name in table.write_csv() for table in tables.values()]

    assert is_named() == [True, True]
    erasure.request(workspace, ["person3"])
    erasure.erase(workspace, analyses.forget)
    assert is_named() == [False, False]


def test_dropping_the_fit_or_its_topic_leaves_nothing(cli, workspace):
    ranges = [Range(f"attitudes/{it}") for it in ("current", "attempts", "weights", "tables")]
    cli("attitudes", *FLAGS)
    assert all(workspace.store.read(*ranges))
    cli("attitudes", "--drop")
    assert not any(workspace.store.read(*ranges))
    cli("topics", "--topic=moving=migration")
    assert "choose a topic" in cli("attitudes", *FLAGS, ok=False).stderr
    cli("attitudes", *FLAGS, "--topic=moving")
    cli("topics", "--drop=moving")
    run_the_job(workspace)
    assert not any(workspace.store.read(*ranges))


def test_the_page_gets_a_bounded_view(cli, workspace):
    cli("attitudes", *FLAGS)
    tables = stored.read_fit(workspace.store, "all", TABLES)[1]
    cells = heat_map(tables["categories"], sides_of(SIDES), most=2)
    assert cells["category"].n_unique() == 2
    assert cells["gap"].is_sorted(descending=True)
    nodes, links = network_view(tables["authors"], tables["links"].filter(network="repost"), 30)
    assert nodes.height == 30
    assert set() < {*links["source"], *links["target"]} <= set(nodes["author"])


def test_the_configuration_keeps_the_order_of_sides_and_checks_them(tmp_path):
    path = tmp_path / "settings.toml"
    path.write_text('[attitudes]\ncategories = "a.dic"\n[attitudes.topics.t]\nz = ["x"]\na = ["y"]')
    settings = Config.load(path).attitudes
    assert (list(settings.topics["t"]), settings.categories) == (
        ["z", "a"],
        str(tmp_path / "a.dic"),
    )
    path.write_text('[attitudes.topics.t]\nz = ["x"]')
    with pytest.raises(MoodwatchError, match="attitudes of 't'"):
        Config.load(path)


def test_live_scoring_and_the_job_load_no_scipy():
    code = "import sys, moodwatch.analyses.attitudes.job; sys.exit('scipy.sparse' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
