"""`estimate`, `validate` and `plot`, as their users call them."""

import logging
import random
import shutil
from datetime import date

import pandas as pd
import polars as pl
import pytest
from pandas.testing import assert_frame_equal
from samples import make_posts, write_posts

import moodwatch as mw

DAY = date(2024, 3, 9)
SPAM = "I love love love this wonderful offer"
TOPICS = {"all": "*", "rent": "rent"}


def members(count=2400, days=12):
    posts = make_posts(count, days)
    for post in posts:
        number = int(post["author"].removeprefix("person"))
        post |= {"party": "DR"[number % 2], "likes": 99 * ("love" in post["text"])}
        if post["party"] == "R" and number % 3:
            post["text"] = post["text"].replace("I love", "I hate")
    return pd.DataFrame(posts)


@pytest.fixture(scope="module")
def frame():
    posts = members()
    spam = posts.head(60).assign(
        text=SPAM, time=f"{DAY}T12:00Z", id=lambda rows: "7" + rows["id"].str[1:]
    )
    posts = pd.concat([posts, spam], ignore_index=True)
    return posts[~posts["time"].str.startswith("2024-03-05")]


@pytest.fixture(scope="module")
def filled(frame, tmp_path_factory):
    data = tmp_path_factory.mktemp("estimates") / "data"
    config = mw.Config(data=str(data), lang="en", topics=TOPICS, carry=["party"])
    mw.run(frame, config)
    return config


@pytest.fixture
def config(filled, tmp_path):
    return filled.replace(data=str(shutil.copytree(filled.data, tmp_path / "data")))


def test_by_day_it_equals_the_index_whatever_the_verdicts(config):
    mw.review(DAY, "exclude", config, topic="all", texts=[SPAM], who="A", why="spam")
    mw.review(date(2024, 3, 11), "impute", config, topic="rent", who="A", why="odd")
    mw.attitudes(config=config, topic="all", sides={"glad": ["love"], "cross": ["hate"]})
    keys = ["topic", "region", "day"]
    same = [*keys, "posts", "mood", "mood_low", "mood_high", "status", "class_negative"]
    same += ["tendency", "tendency_low"]
    index, estimate = (
        table[same].sort_values(keys, ignore_index=True)
        for table in (mw.export_index(config), mw.estimate(config, by=["region"], period="day"))
    )
    assert {"missing", "imputed", "thin", "ok"} <= set(index["status"])
    assert_frame_equal(estimate, index, check_dtype=False, atol=1e-4)
    assert index["tendency"].count() > 20
    joy = ["joy", "joy_low", "joy_high"]
    daily = mw.estimate(config, period="day", measures="joy")
    assert_frame_equal(daily[joy], mw.export_emotions(config)[joy], atol=1e-4)
    assert mw.estimate(config, query="offer")["posts"].tolist() == [0]


def test_the_columns_named_come_first_and_a_gap_is_no_zero(cli, frame):
    table = cli("estimate", "--by", "party", "--period", "week", "--topic", "all").table
    assert table.columns[:6] == ["party", "week", "posts", "mood", "mood_low", "mood_high"]
    assert table["posts"].cast(int).sum() == len(frame)
    assert table.filter(week="2024-03-04").select("status", "days").rows() == [("partial", "6")] * 2
    hours = cli("estimate", "--period", "hour", "--topic", "all").table
    assert hours.height == 12 * 24
    gap = hours.filter(pl.col("hour").str.starts_with("2024-03-05"))
    assert gap.select("posts", "status").unique().rows() == [(None, "missing")]


def test_many_posts_by_two_authors_are_thin(tmp_path):
    texts = {"glad": "I love this, wonderful", "cross": "I hate this, awful"}
    posts = [
        {"time": f"{DAY}T{n % 24:02}:30Z", "author": author, "text": f"{text} {n}"}
        for author, text in texts.items()
        for n in range(60)
    ]
    mw.run(pd.DataFrame(posts), config := mw.Config(data=str(tmp_path), lang="en"))
    assert mw.estimate(config, period="week")[["scored", "status"]].values.tolist() == [
        [120, "thin"]
    ]


def test_a_change_with_under_a_week_on_a_side_is_thin(filled):
    row = mw.difference(filled, change_at=DAY, topics=["all"]).iloc[0]
    assert min(row["scored"], row["baseline_scored"]) > 500
    assert row["status"] == "thin"


def test_a_figure_names_its_period(filled):
    (axes,) = mw.plot(mw.export_index(filled, regions=["all"])).axes
    assert axes.get_xlabel() == "1 March 2024 to 12 March 2024"


@pytest.mark.parametrize("where", [{"topic": "rent"}, {"party": []}])
def test_a_filter_that_would_read_as_no_posts_is_refused(filled, where):
    with pytest.raises(mw.MoodwatchError, match="--where"):
        mw.estimate(filled, where=where)


@pytest.mark.parametrize("name", ["export_posts", "export_index", "estimate", "superdiversity"])
def test_days_in_the_wrong_order_are_refused(filled, name):
    with pytest.raises(mw.MoodwatchError, match="after the last"):
        getattr(mw, name)(config=filled, first="2024-03-08", last="2024-03-02")


def test_a_tilde_is_the_home_folder(config, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    mw.backup("~/copy", config)
    mw.write_release(mw.release(config), "~", config)
    assert {path.name for path in tmp_path.iterdir()} == {"data", "copy", "release-1"}


def test_an_unknown_setting_is_named(filled):
    with pytest.raises(mw.MoodwatchError, match="no setting 'lag': 'lags'"):
        mw.correlate(None, filled, lag=3)


def test_detect_refuses_a_folder_of_series(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.csv").write_text("day,value\n2024-03-01,1\n")
    with pytest.raises(mw.MoodwatchError, match="one table"):
        mw.detect(tmp_path)


def test_a_passing_query_is_a_topic_that_is_not_kept(filled):
    asked, kept = (
        mw.estimate(filled, by="party", **way) for way in ({"query": "rent"}, {"topics": "rent"})
    )
    assert_frame_equal(
        asked.drop(columns="provisional_days"), kept.drop(columns="provisional_days")
    )
    within = mw.estimate(filled, topics="rent", query="hate", where={"party": "R"})
    assert 0 < within["posts"][0] < kept["posts"][1]
    assert within["mood"][0] < -50


def test_reach_counts_a_post_once_more_for_each_like(filled):
    posts = mw.export_posts(filled)
    reach = 1 + posts["like_count"]
    expected = (reach * (posts["positive"] > posts["negative"])).sum() / reach.sum()
    found = mw.estimate(filled, topics="all", weight="reach")
    assert found["positive_share"][0] == pytest.approx(expected)


def test_groups_and_periods_are_each_compared_in_one_command(cli, filled):
    levels = mw.estimate(filled, by="party", topics="all").set_index("party")["mood"]
    row = cli("estimate", "--between", "party=D,R", "--topic", "all").table.row(0, named=True)
    assert float(row["difference"]) == pytest.approx(levels["D"] - levels["R"])
    assert float(row["p_value"]) < 0.001 < float(row["difference_low"])
    change = mw.difference(
        filled, change_at="2024-03-07", topics="rent", measures=["mood", "volume"]
    )
    assert (change["p_value"] > 0.01).all()
    before = mw.estimate(filled, topics="rent", last="2024-03-06")
    assert change["baseline"].tolist() == pytest.approx([before["mood"][0], before["posts"][0] / 5])
    topics = mw.difference(filled, between="topic")
    assert topics[["group", "against"]].to_numpy().tolist() == [["all", "rent"]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--by", "chamber"], "use topic, region, lang, file, party, or read the files again"),
        (["--by", "Party"], "is it 'party'?"),
        (["--by", "party,month"], "ask for it with --period month"),
        (["--by", "author"], "`export authors` has a row for each"),
        (["--between", "party=D,X"], "has party 'X' (they have D, R)"),
        (["--between", "lang"], "'lang' has 1 value here"),
        (["--change-at", "2024-03-01"], "days on both sides"),
        (["--from", "2025-01-01"], "only the days from 2024-03-01 to 2024-03-12"),
        (["--measure", "glee"], "there is no measure 'glee'"),
        (["--query", "(rent"], "("),
    ],
)
def test_a_question_with_no_answer_says_why(cli, arguments, message):
    assert message in cli("estimate", *arguments, ok=False).stderr


def test_scores_join_back_to_a_frame_without_ids(tmp_path):
    frame = members(200, 3).drop(columns="id").sample(frac=1, random_state=0)
    frame.loc[frame.index[5], "time"] = "never"
    config = mw.Config(data=str(tmp_path), lang="en", carry=["party"])
    mw.run(frame, config)
    joined = frame.join(mw.scores_of(frame, config))
    expected = mw.score(frame["text"], "en")["positive"].mask(frame["time"] == "never")
    assert joined["positive"].tolist() == pytest.approx(expected.tolist(), nan_ok=True)
    posts = mw.export_posts(config)
    assert posts["party"].tolist() == frame["party"].iloc[posts["row"] - 1].tolist()
    assert (
        mw.validate(labelled(mw.export_posts(config, sample=50))[["id", "label"]], config)[
            "labels"
        ][0]
        == 50
    )


def labelled(posts):
    """Its readers take every post that is not plainly angry for a glad one."""
    return posts.assign(
        label=posts["text"].str.contains("hate").map({True: "negative", False: "positive"})
    )


def test_a_labelled_sample_corrects_the_level_and_is_saved_beside_it(config, cli, tmp_path, caplog):
    truth = (
        100 * labelled(mw.export_posts(config))["label"].map({"negative": -1, "positive": 1}).mean()
    )
    sample = labelled(mw.export_posts(config, sample=400)).head(300)
    sample["id"] = "1.71235E+18"  # As a spreadsheet leaves it.
    file = write_posts(tmp_path / "labels.csv", sample.to_dict("records"), delimiter=";")
    row = cli("validate", file, "--save", "--margin", 1).table.row(0, named=True)
    assert (row["labels"], row["random"], row["more_labels"]) == ("300", "drawn", None)
    assert float(row["mood"]) < float(row["corrected_low"]) < truth < float(row["corrected_high"])
    assert not [record for record in caplog.records if record.levelno >= logging.WARNING]
    index = mw.export_index(config, topics="all", regions="all")
    assert index["period_corrected"].tolist() == pytest.approx([float(row["corrected"])] * 12)
    assert len(mw.read_release(mw.release(config), config)["validation"]) == 2
    mw.topics(config.replace(topics={"all": "rent OR trains"}))
    assert mw.export_index(config, topics="all")["period_corrected"].isna().all()


@pytest.mark.parametrize(
    ("choose", "verdict"),
    [
        (lambda posts: posts.head(300), "no"),
        (lambda posts: posts.nlargest(900, "negative").iloc[::3], "no"),
        (lambda posts: posts.iloc[random.Random(0).sample(range(len(posts)), 300)], "unverified"),
    ],
)
def test_a_sample_that_was_not_drawn_gets_a_warning(filled, caplog, choose, verdict):
    table = mw.validate(labelled(choose(mw.export_posts(filled))), filled, topics="all")
    assert table["random"].tolist() == [verdict]
    assert "a random sample" in caplog.text


@pytest.mark.parametrize(
    ("name", "start", "arguments"),
    [
        ("index.svg", b"<?xml", []),
        (
            "weeks.pdf",
            b"%PDF",
            ["--by", "party", "--period", "week", "--measure", "class_negative"],
        ),
        ("gap.png", b"\x89PNG", ["--between", "party"]),
    ],
)
def test_a_figure_is_written_in_the_format_of_its_name(cli, tmp_path, name, start, arguments):
    cli("plot", tmp_path / name, *arguments)
    assert (tmp_path / name).read_bytes().startswith(start)


def test_groups_too_thin_for_a_line_leave_the_others_their_bands(filled):
    days = mw.estimate(filled, by="party", period="day", topics="rent").assign(status="ok")
    small = days.assign(party=days["party"] + " (independent)", status="thin")
    assert "Bands and bars" in mw.plot(pd.concat([days, small])).get_supxlabel()


def test_a_thin_day_is_hollow_and_a_missing_one_is_a_gap(filled):
    index = mw.export_index(filled, topics="rent", regions="North")
    index.loc[:7, "status"] = index["status"].replace("thin", "ok")
    line, *marks = mw.plot(index).axes[0].lines
    hollow = next(mark for mark in marks if mark.get_markerfacecolor() == "white")
    assert pd.isna(line.get_ydata()).tolist() == (index["status"] != "ok").tolist()
    assert list(hollow.get_ydata()) == index["mood"][index["status"] == "thin"].tolist() != []


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda config: mw.export_index(config, topics={"all": "*"}), "`topics` takes Sequence"),
        (lambda config: mw.explain(DAY, config, topic=["all"]), "`topic` takes str"),
        (lambda config: mw.export_posts(config.data), "`config` takes Config"),
        (lambda config: mw.estimate(config, first="9/3/2024"), "`first` takes date"),
        (lambda config: mw.estimate(config, topic="all"), "it takes config, by, period, topics"),
        (lambda config: mw.score(pd.DataFrame({"text": ["fine"]})), "not DataFrame"),
        (lambda config: mw.run([{"text": "fine"}], config), "a path or a pandas DataFrame"),
        (lambda config: config.replace(topics=["rent"]), "the setting `topics`"),
        (lambda config: mw.plot(pd.DataFrame({"a": [1]})), "plot takes rows of"),
    ],
)
def test_a_wrong_argument_is_named(filled, call, message):
    with pytest.raises(mw.MoodwatchError, match=message):
        call(filled)


def test_results_show_as_tables_in_which_text_stays_text(tmp_path):
    frame = members(400, 4).assign(text=lambda rows: rows["text"] + " <3")
    config = mw.Config(data=str(tmp_path), lang="en")
    report, explanation = mw.run(frame, config), mw.explain("2024-03-04", config)
    assert "<td>2024-03-04</td>" in report._repr_html_()
    assert "account.kept" in repr(report)
    assert "&lt;3" in explanation._repr_html_()
    assert "shape:" not in repr(explanation)
