from datetime import UTC, datetime, timedelta

import polars as pl
import pytest
from alerts.days import (
    ANGRY,
    DAYS,
    EVENT,
    FIRST,
    VIRAL,
    Live,
    archive,
    daily_alerts,
    day_of_posts,
    total,
)
from hypothesis import given
from hypothesis import strategies as st

import moodwatch as mw
from moodwatch.alerts.attribution import Shift
from moodwatch.alerts.word_shift import WordShift
from moodwatch.storage.workspace import open_workspace


@pytest.mark.parametrize(
    ("event", "measure"),
    [
        ("broad shift", "mood"),
        ("one viral text", "mood"),
        ("a few accounts", "mood"),
        ("collection change", "volume"),
    ],
)
def test_an_event_is_found_read_and_explained(planted, config, event, measure):
    planted(event)
    alerts = daily_alerts(config)
    assert set(alerts["day"].dt.date) == {EVENT}
    assert set(alerts["reading"]) == {event}
    (alert,) = alerts[alerts["measure"] == measure].itertuples()
    assert alert.region == "all"
    found = mw.explain(EVENT, config, measure=measure)
    assert found.reading == event
    assert (found.observed, found.expected) == pytest.approx(
        (alert.observed, alert.expected), abs=1e-3
    )
    assert found.words["contribution"].sum() == pytest.approx(found.observed - found.expected)
    assert total(config)["review"] == "provisional"


def test_the_evidence_for_a_viral_text(planted, config):
    planted("one viral text")
    found = mw.explain(EVENT, config)
    assert (found.copied_text, found.top_text.posts) == (VIRAL, 90)
    assert found.top_text.share == pytest.approx(1, abs=0.1)
    assert found.top_text.without == pytest.approx(found.expected, abs=5)
    assert found.hashtags.rows() == [("#outrage", 90)]
    assert found.links.rows() == [("https://news.example", 90)]
    assert found.examples.select("text", "copies").row(0) == (VIRAL, 90)
    named = found.words.head(-1)
    assert set(named["word"][:4]) == {"disgusting", "worst", "scandal", "#outrage"}
    assert named["contribution"].sum() == pytest.approx(found.observed - found.expected, rel=0.1)
    assert total(config)["mood_clean"] == pytest.approx(found.expected, abs=5)


def at(hour, minute=0, day=EVENT):
    return datetime(day.year, day.month, day.day, hour, minute, tzinfo=UTC)


def test_an_ordinary_day_gets_no_reading(planted, config):
    planted("broad shift")
    found = mw.explain(EVENT - timedelta(2), config)
    assert found.reading is None
    assert "Nothing unusual" in found.summary
    assert "It raised no alert" in found.summary


def test_the_first_day_is_compared_with_nothing(planted, config):
    planted(None)
    found = mw.explain(FIRST, config)
    assert (found.expected, found.score, found.reading) == (None, None, None)


def test_a_burst_by_many_is_not_put_down_to_the_regulars(run, config, cli):
    """Ten regulars are angry all day, every day. One more repeats an emoji."""
    posts = [
        post | {"author": f"regular{place % 10}"} if ANGRY in post["text"] else post
        for place, post in enumerate(archive())
    ]
    crowd = [
        {
            "time": (at(14) + timedelta(seconds=2 * n)).isoformat(),
            "author": f"rider{n}",
            "text": f"{ANGRY} cancelled {['train', 'bus'][n % 2]} {n} " + "so very late " * 10,
        }
        for n in range(140)
    ]
    crowd += [
        crowd[n] | {"author": "fan", "text": f"awful \N{POUTING FACE} {n}"} for n in range(10)
    ]
    run(posts + crowd)
    for found in (
        mw.explain(EVENT, config, measure="volume"),
        mw.explain(EVENT, config, measure="mood"),
        mw.explain(at(14), config, to=at(14, 10)),
    ):
        assert found.reading == "broad shift"
        assert len(found.top_authors.members) == 1
        assert set(found.leading_words(4)) == {"cancelled ↑", "train ↑", "bus ↑", "late ↑"}
        assert "\N{POUTING FACE}" not in found.words["word"]
        assert found.words["contribution"].sum() == pytest.approx(found.observed - found.expected)
    assert (found.measure, found.posts) == ("volume", 151)
    window = ["--from", f"{EVENT} 14:00", "--to", f"{EVENT}T15:10+01:00"]
    printed = cli("explain", *window, table=False).stdout
    assert f"Volume on all, {EVENT} 14:00 to 14:10 UTC: 151 posts" in printed
    assert ("so very late " * 10).strip() in printed


@given(
    st.lists(st.tuples(st.integers(0, 3), st.floats(-100, 100)), min_size=6, max_size=40),
    st.lists(st.tuples(st.integers(0, 3), st.floats(-100, 100)), max_size=20),
    st.floats(-100, 100),
)
def test_a_group_with_a_share_shrinks_the_shift_by_as_much_when_removed(now, usual, expected):
    schema = {"author": pl.Int64, "value": pl.Float64}
    tables = (pl.DataFrame(rows, schema, orient="row") for rows in (now, usual))
    now, usual = (table.with_columns(weight=1.0) for table in tables)
    shift = Shift.of(now, usual, expected, 0.2, is_count=False)
    for group in (shift.top_authors, shift.group("author", pl.Series([0]))):
        assert 0 <= group.share <= 1
        if group.share and group.without is not None:
            gone = (shift.observed - group.without) / shift.size
            assert gone >= group.share - 1e-6 or abs(shift.size) < 1e-6


def test_common_short_words_do_not_lead_the_shift():
    def posts(texts):
        table = pl.DataFrame({"text": texts}).with_row_index("key")
        return table.with_columns(author=pl.lit(None, pl.String), day=EVENT, value=1.0, weight=0.0)

    usual = posts(["on the way", "good day", "nice one", "fine"] * 100)
    now = posts(["on the way", "good day", "nice one", "fine"] * 100 + ["on the strike"] * 300)
    words = WordShift(Shift.of(now, usual, 400, 1, is_count=True)).words()
    assert words.row(0)[:2] == ("strike", pytest.approx(300))
    assert not {"on", "the"} & set(words["word"])


def test_a_petition_signed_with_comments_is_one_text_and_is_excluded_as_one(run, config):
    petition = "Stop this disgusting, awful scandal now - Sign the Petition!"
    signed = [
        post | {"text": f"{post['text']} {petition} https://sign.example/{n}"}
        for n, post in enumerate(day_of_posts(EVENT, 90, angry=1))
    ]
    run(archive() + signed)
    found = mw.explain(EVENT, config)
    assert set(daily_alerts(config)["reading"]) == {found.reading} == {"one viral text"}
    assert "90 copies of one text, with other words around it," in found.summary
    effect = mw.review(EVENT, "exclude", config, texts=found.top_text.members, preview=True)
    assert effect["posts"].tolist() == [190, 100]


def test_a_day_or_an_id_is_enough_to_explain_an_alert_on_volume(run, config, cli):
    news = [
        post | {"text": f"{post['text']} bridge closed"}
        for post in day_of_posts(EVENT, 140)
        if post["region"] == "North"
    ]
    run(archive() + news)
    (alert,) = daily_alerts(config).itertuples()
    assert (alert.measure, set(alert.words.split())) == ("volume", {"bridge", "closed"})
    found = mw.explain(EVENT, config)
    assert (found.measure, found.reading) == ("volume", "broad shift")
    assert cli("explain", "--alert", alert.id, table=False).stdout.startswith(found.summary)
    assert mw.explain(EVENT - timedelta(1), config).measure == "mood"
    assert "'North'?" in cli("explain", EVENT, "--region", "north", ok=False).stderr


def test_accounts_that_fall_silent_are_named(run, config):
    bots = [
        post | {"author": f"bot{place % 2}"}
        for day in (FIRST + timedelta(n) for n in range(DAYS))
        for place, post in enumerate(day_of_posts(day, 120))
        if day != EVENT
    ]
    run(archive() + bots)
    found = mw.explain(EVENT, config, measure="volume")
    assert found.reading == "a few accounts"
    assert "2 accounts wrote 0 posts against a usual 120" in found.meaning


def test_the_summary_keeps_an_alert_apart_from_the_figures_now(planted, config):
    planted("one viral text")
    regional = mw.explain(EVENT, config, region="North").summary
    assert "Alert: mood down in all regions together" in regional
    assert "disgusting ↑" in regional or "worst ↑" in regional
    assert "news.example" not in regional
    mw.review(EVENT, "exclude", config, texts=[VIRAL], who="Ann", why="spam")
    summary = mw.explain(EVENT, config, measure="volume").summary
    assert "100 posts against 100 expected" in summary
    assert "raised at 190 against 100; excluded" in summary
    assert "viral" not in summary


def test_a_window_of_days_and_windows_that_cannot_be(planted, config, cli):
    planted("three days")
    found = mw.explain(EVENT, config, to=EVENT + timedelta(2), measure="volume")
    assert (found.observed, found.expected) == (530, 300)
    for arguments, message in [
        (["--from", EVENT], "both --from and --to"),
        (["--from", "noon", "--to", EVENT], "write 'noon' as"),
        (["--from", f"{EVENT} 12:00", "--to", f"{EVENT} 11:00"], "end after it starts"),
        (["--from", "2001-01-01", "--to", "2001-01-02"], "outside the days collected"),
    ]:
        assert message in cli("explain", *arguments, ok=False).stderr


def test_a_busy_day_in_a_thin_stream_is_no_change_of_collection(run, config):
    days = (FIRST + timedelta(n) for n in range(DAYS))
    run([post for day in days for post in day_of_posts(day, 150 if day == EVENT else 15)])
    assert mw.explain(EVENT, config, measure="volume").reading == "broad shift"


def test_minutes_of_an_open_day_are_set_against_the_same_minutes_before(config):
    config = config.replace(topics={"all": "*"})
    with open_workspace(config, collecting=True) as workspace:
        live = Live(workspace)
        start = at(9, 50, live.day)
        crowd = [
            post
            | {"time": (start + timedelta(seconds=n)).isoformat(), "text": f"{ANGRY} delay {n}"}
            for n, post in enumerate(day_of_posts(live.day, 150))
        ]
        live.send(day_of_posts(live.day, 240)[:100] + crowd, 10)
    # The window runs on past what has been collected, and nothing is expected of that part.
    found = mw.explain(at(9, 0, live.day), config, to=at(18, 0, live.day))
    assert (found.measure, found.observed, found.reading) == ("volume", 160, "broad shift")
    assert found.expected == pytest.approx(10, abs=1)
    assert found.leading_words(1) == ["delay ↑"]


def test_a_few_posts_give_no_figure(planted, config):
    planted("broad shift")
    found = mw.explain(at(12), config, to=at(12, 40), measure="mood")
    assert (found.posts, found.reading, found.score) == (3, None, None)
    assert "no figure, from 3 posts" in found.summary


def test_the_words_of_a_few_minutes_are_set_against_whole_days(run, config):
    """The same minutes of earlier days have too few posts to tell any word by."""
    news = [
        {
            "time": at(14, 1).isoformat(),
            "author": f"driver{n}",
            "text": f"bridge {n} {n % 2 * 'shut'}",
        }
        for n in range(20)
    ]
    run(archive() + news)
    found = mw.explain(at(14, 1), config, to=at(14, 2), measure="volume")
    assert found.leading_words(2) == ["bridge ↑", "shut ↑"]
    assert found.words["contribution"].sum() == pytest.approx(found.observed - found.expected)
