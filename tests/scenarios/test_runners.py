"""The same posts give the same index, statuses, alerts and row counts, however they arrive."""

import random
import re
import time
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from polars.testing import assert_frame_equal

import moodwatch as mw
from moodwatch.config.alerts import Alerts
from moodwatch.config.live import Live
from moodwatch.services import metrics
from moodwatch.sources import reader
from moodwatch.sources.counts import RowCounts
from moodwatch.storage.workspace import open_workspace
from moodwatch.streaming.commit import LONE_TIME
from moodwatch.streaming.retention import retire
from moodwatch.streaming.settle import first_open_day

FIRST, DAY = date(2024, 3, 1), timedelta(1)
INGEST = ["Ingest on memory", "Ingest on Kafka"]
LIVE = ["Folder", "Pipe", "Producer on memory", "Producer on Kafka"]


def through(*names):
    return pytest.mark.parametrize("runner", names, indirect=True)


def posts_on(config, days, count=120, angry=0.5):
    """Evenly over each local day, with a count that wavers a little."""
    posts = []
    for day in days:
        rng, start = random.Random(f"{day}{angry}"), datetime.fromordinal(day.toordinal())
        size = count + rng.randrange(count // 20 + 1)
        for number in range(size):
            moment = start + DAY * (number + 0.5) / size
            text = "I hate this, awful" if number * 37 % 100 < 100 * angry else "I love it, great"
            posts.append(
                {
                    "time": moment.replace(tzinfo=ZoneInfo(config.timezone)).isoformat(),
                    "text": f"{text} {rng.randrange(10**9)}",
                    "author": f"person{rng.randrange(10**6)}",
                }
            )
    return posts


def days(first, count):
    return [first + DAY * step for step in range(count)]


def assert_same(found, expected):
    assert_frame_equal(found.index, expected.index, check_exact=True)
    assert (found.alerts, found.counts) == (expected.alerts, expected.counts)
    assert found.reasons == expected.reasons


def gauge(config, name):
    with open_workspace(config) as workspace:
        lines = metrics.exposition(workspace).decode()
    return [float(value) for value in re.findall(rf"^moodwatch_{name}{{.*}} (.+)$", lines, re.M)]


@through(*LIVE, *INGEST)
def test_holes_and_lone_times_in_a_steady_stream(runner, reference, config):
    hole, lost = FIRST + DAY * 25, FIRST + DAY * 12
    posts = [
        post
        for post in posts_on(config, days(FIRST, 30))
        if not (f"{hole}T04" < post["time"] < f"{hole}T20" or post["time"].startswith(str(lost)))
    ]
    ahead = datetime.now(ZoneInfo("UTC")) + timedelta(hours=23)
    posts += [posts[0], *(posts[1] | {"time": t} for t in ("1980-06-01T10:00Z", ahead.isoformat()))]
    expected = reference.send(posts)
    assert list(expected.statuses) == days(FIRST, 30)
    unusual = {day: status for day, status in expected.statuses.items() if status != "ok"}
    assert unusual == {lost: "missing", hole: "partial"}
    assert expected.alerts == [(lost, "collection", "confirmed"), (hole, "collection", "confirmed")]
    assert expected.counts == RowCounts(kept=len(posts) - 3, repeated=1, rejected=2)
    assert expected.reasons == ["the time is in the future", LONE_TIME]
    assert_same(runner.send(posts), expected)
    assert len(gauge(runner.config, "mood")) == 1


@through(*LIVE, *INGEST)
def test_a_silence_in_a_sparse_stream_is_a_zero(runner, reference, config):
    rng = random.Random(1)
    sparse = posts_on(config, days(FIRST, 50), 24)
    posts = [
        sparse[0],
        *rng.sample(sparse[1:], 12),
        *posts_on(config, days(FIRST + DAY * 50, 9), 24),
    ]
    expected = reference.send(posts)
    assert set(expected.statuses.values()) == {"thin", "ok"}
    assert (expected.index["posts"] == 0).sum() > 30
    assert "collection" not in {measure for _, measure, _ in expected.alerts}
    assert_same(runner.send(posts), expected)


@through("Folder", "Pipe")
def test_a_stopped_source_holds_no_day_open(runner, reference, config):
    flood = FIRST + DAY * 23
    early = posts_on(config, days(FIRST, 2))
    later = posts_on(config, days(FIRST + DAY * 2, 23)) + posts_on(config, [flood], 100, angry=1)
    runner.send(early)
    mw.run(runner.file_of(later), runner.config)
    expected = reference.send(early + later)
    assert (flood, "mood", "confirmed") in expected.alerts
    assert_same(runner.outcome(), expected)
    assert len(mw.read_release(mw.release(runner.config), runner.config)["daily"]) == 25


def until_now(config, hours_ago=0, angry=0.5):
    now = datetime.now(ZoneInfo(config.timezone))
    end = (now - timedelta(hours=hours_ago)).isoformat()
    today = [post for post in posts_on(config, [now.date()], 240, angry) if post["time"] < end]
    return now.date(), posts_on(config, days(now.date() - DAY * 24, 24), 240) + today


@through(*LIVE)
def test_an_alert_comes_on_the_day_itself(runner, config):
    today, posts = until_now(config, angry=1)
    assert runner.send(posts).alerts == [(today, "mood", "provisional")]


@through(*LIVE)
def test_a_source_that_falls_silent_is_an_outage(runner, config):
    today, posts = until_now(config, hours_ago=4)
    runner.config = runner.config.replace(alerts=Alerts(outage_minutes=0.0001))
    with runner.collecting(posts):
        assert runner.outcome().alerts == [(today, "collection", "provisional")]
        assert gauge(runner.config, "lag_seconds") == [pytest.approx(4.05 * 3600, abs=400)]


@through(*INGEST)
def test_days_stay_open_until_the_last_ingest_ends(runner, config, monkeypatch):
    monkeypatch.setattr(reader, "_GROUP_BLOCKS", 1)
    posts, cluster, open_days = posts_on(config, days(FIRST, 6)), runner.cluster, []
    slow, quick = (
        [runner.file_of(posts[start::4]) for start in range(3)],
        runner.file_of(posts[3::4]),
    )

    def meanwhile(done, total):
        if done == total and not open_days:
            cluster.ingest([quick])
            cluster.drain()
            open_days.append(first_open_day(cluster.workspace, "UTC"))

    cluster.ingest(slow, meanwhile)
    cluster.drain()
    assert open_days[0] < FIRST
    assert first_open_day(cluster.workspace, "UTC") == date.max
    assert runner.outcome().counts == RowCounts(kept=len(posts))


@through("Run", *INGEST)
def test_a_file_read_in_another_zone_replaces_its_first_reading(runner, reference, config):
    posts = [post | {"time": post["time"][:19]} for post in posts_on(config, days(FIRST, 4))]
    runner.send(posts, input_timezone="Asia/Tokyo")
    found = runner.send(posts, input_timezone="America/Lima")
    assert_frame_equal(found.index, reference.send(posts, input_timezone="America/Lima").index)
    assert found.counts.kept == len(posts)


@through("Run", *INGEST)
def test_days_past_retention_survive_a_new_reading(runner, config):
    today = datetime.now(ZoneInfo(config.timezone)).date()
    posts = posts_on(config, days(today - DAY * 23, 23), 60)
    before = runner.send(posts, lang="it")
    with open_workspace(runner.config.replace(live=Live(retention_days=10))) as workspace:
        retire(workspace)
    after = runner.send(posts, lang="en")
    assert after.statuses == before.statuses == dict.fromkeys(days(today - DAY * 23, 23), "ok")
    assert_frame_equal(after.index[:13], before.index[:13])
    assert after.index["posts"].equals(before.index["posts"])


@through("Ingest on memory")
def test_a_killed_ingest_holds_no_day_open(runner, config, monkeypatch):
    cluster = runner.cluster
    with monkeypatch.context() as patch:
        patch.setattr("moodwatch.streaming.cluster.ingest.Ingest._finish", lambda *_: None)
        runner.send(posts_on(config, days(FIRST, 2)))
    assert first_open_day(cluster.workspace, "UTC") < FIRST
    later = time.time() + 200
    monkeypatch.setattr(time, "time", lambda: later)
    cluster.drain()
    assert first_open_day(cluster.workspace, "UTC") == date.max
