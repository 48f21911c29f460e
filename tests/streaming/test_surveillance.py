import json
import random
import threading
import time
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
from msgspec import structs
from samples import write_posts

import moodwatch as mw
from moodwatch.alerts.delivery import deliver
from moodwatch.alerts.monitor import check, check_feeds
from moodwatch.alerts.tables import alert_table, open_alerts
from moodwatch.config.alerts import Alerts, Route
from moodwatch.sources.decode import Decoder
from moodwatch.sources.rows import Rows
from moodwatch.storage.alerts import ALERT_EVENTS
from moodwatch.storage.sources import Source
from moodwatch.storage.workspace import open_workspace
from moodwatch.streaming.commit import commit
from moodwatch.streaming.define import define
from moodwatch.streaming.settle import settle

FIRST, DAYS = date(2024, 3, 1), 36
EVENT = FIRST + timedelta(30)
GLAD, ANGRY = "I love this, wonderful", "I hate this, awful"
VIRAL = "Disgusting, the worst scandal ever #outrage https://news.example/a"


def day_of_posts(day, count=100, angry=0.5):
    """Posts spread evenly over the day, by many people, no two alike."""
    rng = random.Random(day.toordinal())
    start = datetime.combine(day, datetime.min.time(), UTC)
    texts = [ANGRY if n < angry * count + day.day % 3 else GLAD for n in range(count)]
    order = sorted(range(count), key=lambda n: n * 37 % count)
    return [
        {
            "time": (start + timedelta(days=place / count)).isoformat(),
            "author": f"person{rng.randrange(10**6)}",
            "text": f"{texts[n]} {rng.randrange(10**9)}",
            "region": "North" if n % 2 else "South",
        }
        for place, n in enumerate(order)
    ]


def archive(event=None, first=FIRST):
    posts = [post for n in range(DAYS) for post in day_of_posts(first + timedelta(n))]
    day = first + (EVENT - FIRST)
    others = [post for post in posts if not post["time"].startswith(str(day))]
    extra = day_of_posts(day, 90, angry=1)
    return {
        None: posts,
        "broad shift": others + day_of_posts(day, angry=0.9),
        "one viral text": posts + [post | {"text": VIRAL} for post in extra],
        "a few accounts": posts + [it | {"author": f"troll{n % 3}"} for n, it in enumerate(extra)],
        "collection change": others + day_of_posts(day, 400),
        "outage": others,
    }[event]


@pytest.fixture
def run(tmp_path, config):
    return lambda posts, config=config: mw.run(write_posts(tmp_path / "posts.csv", posts), config)


def total(config, day=EVENT):
    return mw.export_index(config, regions=["all"], first=day, last=day).iloc[0]


def test_ordinary_days_raise_nothing(run):
    assert run(archive()).alerts.empty


@pytest.mark.parametrize(
    ("event", "measure"),
    [
        ("broad shift", "mood"),
        ("one viral text", "mood"),
        ("a few accounts", "mood"),
        ("collection change", "volume"),
    ],
)
def test_an_event_is_found_read_and_explained(run, config, event, measure):
    alerts = run(archive(event)).alerts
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


def test_the_evidence_for_a_viral_text(run, config):
    run(archive("one viral text"))
    found = mw.explain(EVENT, config)
    assert (found.copied_text, found.top_text.posts) == (VIRAL, 90)
    assert found.top_text.share == pytest.approx(1, abs=0.1)
    assert found.top_text.without == pytest.approx(found.expected, abs=5)
    assert found.hashtags.rows() == [("#outrage", 90)]
    assert found.links.rows() == [("https://news.example/a", 90)]
    assert found.examples.select("text", "copies").row(0) == (VIRAL, 90)
    named = found.words.head(-1)
    assert set(named["word"][:6]) == {"disgusting", "the", "worst", "scandal", "ever", "#outrage"}
    assert named["contribution"].sum() == pytest.approx(found.observed - found.expected, rel=0.1)
    assert total(config)["mood_clean"] == pytest.approx(found.expected, abs=5)


@pytest.mark.parametrize("hours_kept", [0, 9])
def test_a_gap_is_an_outage_and_no_mood_alert(run, config, hours_kept):
    morning = day_of_posts(EVENT, angry=1)[: hours_kept * 100 // 24]
    (alert,) = run(archive("outage") + morning).alerts.itertuples()
    assert (alert.measure, alert.day.date()) == ("collection", EVENT)
    assert total(config)["status"] == ("partial" if hours_kept else "missing")


@pytest.mark.parametrize(
    ("event", "named"),
    [
        ("one viral text", {"texts": [VIRAL.upper()]}),
        ("a few accounts", {"authors": ["@Troll0", "troll1", "troll2"]}),
    ],
)
def test_an_exclusion_is_previewed_applied_and_undone(run, config, event, named):
    run(archive(event))
    before = mw.export_index(config)
    effect = mw.review(EVENT, "exclude", config, preview=True, **named)
    assert effect["posts"].tolist() == [190, 100]
    pd.testing.assert_frame_equal(mw.export_index(config), before)
    mw.review(EVENT, "exclude", config, who="Ann", why="spam", **named)
    day = total(config)
    assert (day["posts"], day["mood"], day["review"]) == (100, effect["mood"][1], "excluded")
    assert set(mw.export_alerts(config)["review"]) == {"excluded"}
    mw.undo_verdict(1, config, who="Bo", why="it was real")
    pd.testing.assert_frame_equal(mw.export_index(config), before)
    log = mw.export_verdicts(config)
    assert log[["action", "who", "in_force"]].values.tolist() == [
        ["exclude", "Ann", False],
        ["undo", "Bo", False],
    ]
    assert "troll" not in log.to_csv().lower()


def test_review_from_the_command_line(run, config, cli):
    run(archive("broad shift"))
    assert cli("review").table["day"].to_list() == [str(EVENT)]
    assert "Reading: broad shift" in cli("explain", EVENT, table=False).stdout
    for flags, message in [
        (["--accept"], "--why"),
        (["--accept", "--impute", "--why", "x"], "one of"),
        (["--exclude-author", "nobody", "--why", "x"], "no post"),
    ]:
        assert message in cli("review", EVENT, *flags, ok=False).stderr
    cli("review", EVENT, "--impute", "--why", "a glitch")
    week = mw.export_index(config, regions=["all"], first=EVENT - timedelta(7), last=EVENT)
    assert week["mood"].iloc[-1] == pytest.approx(week["mood"][:7].mean())
    assert week["status"].iloc[-1] == "imputed"
    assert np.isnan(week["mood_low"].iloc[-1])
    assert cli("review").table.is_empty()


def test_a_release_never_changes_and_the_next_lists_its_revisions(run, config, cli, tmp_path):
    weekend = [FIRST + timedelta(n) for n in range(DAYS) if (FIRST + timedelta(n)).weekday() >= 5]
    cheer = [it | {"author": "fan"} for day in weekend for it in day_of_posts(day, 20, angry=-1)]
    run([it | {"region": "=1+1"} for it in archive("one viral text") + cheer])
    cli("release", "--out", tmp_path, "--note", "=first")
    frozen = {it.name: it.read_bytes() for it in (tmp_path / "release-1").iterdir()}
    daily = pl.read_csv(frozen["daily.csv"]).filter(pl.col("day") != str(EVENT), region="all")
    assert daily["adjusted"].std() < daily["mood"].std() / 2
    assert daily["mood_15d"][20] == pytest.approx(daily["mood"][6:21].mean())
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
    assert {it.name: it.read_bytes() for it in again.iterdir()} == frozen
    assert mw.read_release(1, config)["monthly"]["days"].tolist()[:2] == [31, 5]


@pytest.fixture
def webhook():
    """A receiver that fails while its `failures` last."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.failures -= 1
            server.received += [(self.path, body)] * (server.failures < 0)
            self.send_response(200 if server.failures < 0 else 503)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.failures, server.received = 0, []
        server.url = f"json://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_history_pages_nobody(run, config, webhook):
    routed = config.replace(alerts=Alerts(routes=(Route(webhook.url),)))
    assert len(run(archive("broad shift"), routed).alerts) == 1
    assert webhook.received == []
    mw.send_test_alert(routed)
    assert "test alert" in webhook.received[0][1]["title"]


class Live:
    """A feed that has delivered a month of ordinary days, up to the start of `day`."""

    def __init__(self, workspace, days_ago=1):
        self.workspace, self.source = workspace, Source("feed", live=True)
        self.pipeline = define(workspace, workspace.config)
        self.day = datetime.now(UTC).date() - timedelta(days_ago)
        self.midnight = self.reached = datetime.combine(
            self.day, datetime.min.time(), UTC
        ).timestamp()
        self.reached -= 30 * 86400
        self.send(
            [it for n in range(1, 31) for it in day_of_posts(self.day - timedelta(n), 240)], 0
        )

    def send(self, posts, until_hour):
        table = pl.DataFrame(posts).with_columns(line=1, problem=pl.lit(None, pl.String))
        batch = Decoder(self.workspace.pseudonyms(), "en").decode(Rows(table, bytes))
        span = self.reached, self.midnight + until_hour * 3600
        batch = self.pipeline.classify(replace(batch, covered=np.array([span], np.int64)))
        self.reached = span[1]
        source = structs.replace(self.source, watermark=self.reached)
        self.source = commit(self.workspace, self.pipeline, batch, "feed", source)
        settle(self.workspace)
        check(self.workspace)

    def states(self):
        return alert_table(self.workspace.store).select("measure", "state").rows()


@pytest.mark.parametrize(("evening", "outcome"), [(1, "confirmed"), (0.16, "withdrawn")])
def test_a_provisional_alert_notifies_once(config, webhook, monkeypatch, evening, outcome):
    monkeypatch.setenv("HOOK", "s3cret")
    routes = Route(webhook.url + "/${HOOK}"), Route(webhook.url + "/other", topics=("other",))
    config = config.replace(topics={"all": "*"}, alerts=Alerts(routes=routes))
    with open_workspace(config, collecting=True) as workspace:
        live = Live(workspace)
        assert live.states() == []
        live.send(day_of_posts(live.day, 240, angry=1)[:100], 10)
        assert live.states() == [("mood", "provisional")]
        assert open_alerts(workspace.store) == {("all", "mood"): 1}
        webhook.failures = 1
        with pytest.raises(mw.MoodwatchError, match="route 1") as raised:
            deliver(workspace, time.time())
        assert "s3cret" not in str(raised.value)
        live.send(day_of_posts(live.day, 240, angry=evening)[100:], 24.1)
        assert live.states() == [("mood", outcome)]
        events = ALERT_EVENTS.read(workspace.store).values()
        assert [event.alert.state for event in events] == ["provisional", outcome]
    for _restart in range(2):
        with open_workspace(config) as workspace:
            check(workspace)
            deliver(workspace, time.time())
    ((path, body),) = webhook.received
    assert (path, body["title"]) == ("/s3cret", f"moodwatch: mood down on all, {live.day}")
    assert "Reading: broad shift" in body["message"]


def test_the_open_day_is_checked_though_later_days_have_posts(tmp_path, config):
    """As in a backlog, where some partitions are days ahead of the slowest."""
    config = config.replace(topics={"all": "*"})
    later = day_of_posts(datetime.now(UTC).date() - timedelta(2), 240)
    mw.run(write_posts(tmp_path / "later.csv", later), config)
    with open_workspace(config, collecting=True) as workspace:
        live = Live(workspace, days_ago=3)
        live.send(day_of_posts(live.day, 240, angry=1)[:100], 10)
        assert ("mood", "provisional") in live.states()
    volume = mw.explain(live.day, config, measure="volume")
    assert volume.expected == pytest.approx(volume.observed, rel=0.1)


def test_a_dead_feed_goes_to_the_operator(config, webhook):
    routes = Route(webhook.url + "/operator", (), outages=True), Route(webhook.url, ("all",))
    config = config.replace(topics={"all": "*"}, alerts=Alerts(routes=routes))
    with open_workspace(config, collecting=True) as workspace:
        live = Live(workspace)
        for minutes, states in [(5, []), (30, ["provisional"]), (60, ["provisional"])]:
            check_feeds(workspace, live.reached + 60 * minutes)
            deliver(workspace, time.time())
            assert live.states() == [("collection", state) for state in states]
        live.reached += 20 * 3600
        live.send(day_of_posts(live.day, 240, angry=1)[200:], 24.1)
        check_feeds(workspace, live.reached)
        deliver(workspace, time.time())
        assert live.states() == [("collection", "confirmed")]
        assert not open_alerts(workspace.store)
    assert [(path, body["title"]) for path, body in webhook.received] == [
        ("/operator", "moodwatch outage: feed")
    ]


def test_a_feed_that_replays_history_pages_nobody(config):
    with open_workspace(config.replace(topics={"all": "*"}), collecting=True) as workspace:
        live = Live(workspace, days_ago=100)
        posts = day_of_posts(live.day, 240, angry=1)
        for hour in (10, 11, 12):
            live.send(posts[: 10 * hour], hour)
            check_feeds(workspace, time.time() + 3600 * hour)
        assert live.states() == [("mood", "provisional")]
        assert not any(
            event.alert.announced for event in ALERT_EVENTS.read(workspace.store).values()
        )


@pytest.mark.parametrize(
    ("written", "values"),
    [
        (["1 217", "1\u00a0217\u00a0000"], [1217, 1217000]),
        (["1.217", "1.217.000"], [1217, 1217000]),
        (["1.217", "3,5"], [1217, 3.5]),
        (["1.217", "3.5"], [1.217, 3.5]),
        (["1.217", "980"], None),
    ],
)
def test_detect_never_guesses_at_thousands(tmp_path, written, values):
    file = tmp_path / "a.csv"
    file.write_text("day;value\n2024-03-01;{}\n2024-03-02;{}\n".format(*written), "utf-8")
    if values:
        assert mw.detect(file)["value"].tolist() == values
    else:
        with pytest.raises(mw.MoodwatchError, match="thousands or decimals"):
            mw.detect(file)


def test_detect_reads_a_series_as_it_was_typed(tmp_path, cli):
    rows = [f"{FIRST + timedelta(n):%d.%m.%Y};{'' if n == 20 else 100 + n % 5}" for n in range(25)]
    (tmp_path / "a.csv").write_text("\n".join(["Day;Posts", "30.03.2024;300", *rows]))
    table = cli("detect", tmp_path / "a.csv", "--kind", "count").table
    assert table.columns == ["day", "value", "expected", "score", "alert"]
    assert table.filter(alert="1").select("day", "value").rows() == [("2024-03-30", "300")]
    assert table.select("value", "score", "alert").row(20) == (None, None, "0")
    eager = cli("detect", tmp_path / "a.csv", "--false-alerts", 300).table
    assert eager.filter(alert="1").height > 5


def test_a_replay_counts_alerts_by_month_and_changes_nothing(run, config, cli):
    moods = np.random.default_rng(0).normal(0.5, 0.08, DAYS)
    moods[30] = 1
    days = (day_of_posts(FIRST + timedelta(n), angry=it) for n, it in enumerate(moods))
    alerts = run([post for day in days for post in day]).alerts
    usual = cli("replay").table
    assert usual.select("month", "days").rows() == [("2024-03", "31"), ("2024-04", "5")]
    eager = cli("replay", "--false-alerts", 365).table
    assert eager["alerts"].cast(int).sum() > usual["alerts"].cast(int).sum() == len(alerts) > 0
    assert mw.export_alerts(config)["id"].equals(alerts["id"])


def test_a_release_describes_its_methods(run, config, tmp_path):
    run(archive(), config.replace(topics={"joy": "love"}, timezone="Europe/Rome"))
    manifest = mw.write_release(mw.release(config), tmp_path, config) / "manifest.json"
    facts = json.loads(manifest.read_text())
    wanted = ("3,600 distinct posts", "joy: love", "Europe/Rome", f"{facts['models']['en']} for en")
    assert [it for it in wanted if it not in facts["methods"]] == []


@pytest.mark.parametrize(("hour", "alerts"), [("00", []), ("17", ["volume"])])
def test_an_archive_cut_at_another_midnight_raises_no_alert(run, hour, alerts):
    """Its authors post by day only, so a long silence alone shows nothing."""
    posts = [post for post in archive() if "09" <= post["time"][11:13] < "18"]
    report = run([*posts, posts[0] | {"time": f"{FIRST + timedelta(DAYS)}T{hour}:20Z"}])
    assert report.alerts["measure"].tolist() == alerts
