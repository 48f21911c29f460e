import json
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event

import fake_services
import pytest
from fake_services import DROP, TOKEN, wait_for, x_line
from payloads import NOON, account_event, lines, page, skeet, tweet_v2
from samples import make_posts

import moodwatch
from moodwatch import analyses
from moodwatch.config.live import Live
from moodwatch.services import live
from moodwatch.sources.live import pump
from moodwatch.storage.definitions import current_definitions, spelt
from moodwatch.storage.sources import CURSORS, SOURCES
from moodwatch.storage.workspace import open_workspace
from moodwatch.streaming import erasure
from moodwatch.streaming.jobs import Job
from moodwatch.streaming.settle import settle

DAY = 86_400
MIDNIGHT = NOON - DAY // 2


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(pump, "BEAT_S", 0.05)
    jobs = [
        Job("erase", 0, lambda it, _: erasure.erase(it, analyses.forget)),
        Job("close-days", 0, lambda it, _: settle(it)),
    ]
    monkeypatch.setattr("moodwatch.services.live.job_table", lambda _: jobs)


@pytest.fixture
def server():
    with fake_services.jetstream() as server:
        yield server


@pytest.fixture
def config(config, server):
    return config.replace(topics={"rent": "rent"}, live=Live(url=server.url), min_posts=1)


@contextmanager
def watching(config, source="bluesky", **options):
    """Yields a function that waits until so many rows are stored, and gives their account."""
    accounts, stop = [], Event()
    with ThreadPoolExecutor() as pool:
        running = pool.submit(
            live.watch, source, config, stop=stop, on_commit=accounts.append, **options
        )

        def stored(rows):
            wait_for(
                lambda: (
                    (running.done() and running.result())
                    or (accounts and accounts[-1].read >= rows)
                )
            )
            return accounts[-1]

        try:
            yield stored
        finally:
            stop.set()
        running.result()


def sources_of(config):
    with open_workspace(config) as workspace:
        return list(SOURCES.all(workspace.store).values())


def cursor_of(config):
    with open_workspace(config) as workspace:
        return CURSORS.get(workspace.store, "bluesky") or ""


def keep_of(config):
    with open_workspace(config) as workspace:
        return spelt(current_definitions(workspace.store).live_keep)


def index_of(config, topic="rent"):
    index = moodwatch.export_index(config)
    return index[(index.topic == topic) & (index.region == "all")]


def texts_of(config):
    return sorted(moodwatch.export_posts(config).text)


def test_a_reconnect_replays_and_reorders(config, server):
    a, b, c, d, e = (skeet(number, f"rent {number}") for number in range(5))
    server.send(a, b, c, DROP, b, c, e, d)
    with watching(config) as stored:
        account = stored(7)
    assert (account.kept, account.repeated, index_of(config).posts.sum()) == (5, 2, 5)
    assert json.loads(cursor_of(config))["time_us"] == e["time_us"]


def test_a_false_date_is_set_aside_and_today_stays_open(config, server):
    now = time.time()
    from_the_future = skeet(3) | {"time_us": 3_820_000_000_000_000}
    server.send(
        skeet(1, at=now, createdAt="2091-01-01T00:00:00Z"), from_the_future, skeet(2, at=now + 2)
    )
    with watching(config) as stored:
        assert stored(3).kept == 1
    assert list(moodwatch.export_rejected(config).reason) == ["the time is in the future"] * 2
    assert sources_of(config)[0].watermark == pytest.approx(now + 2)
    assert not index_of(config).settled.iloc[-1]


def test_an_outage_is_missing_and_a_quiet_day_is_zero(config, server):
    def day(number, text):
        return [
            skeet(24 * number + hour, text, MIDNIGHT + number * DAY + hour * 3600)
            for hour in range(24)
        ]

    server.send(*day(0, "rent"), *day(1, "other"), DROP, *day(4, "rent"), *day(5, "rent"))
    with watching(config) as stored:
        stored(96)
    index = index_of(config)
    assert list(index.posts.fillna(-1)) == [24, 0, -1, -1, 24, 24]
    assert list(index.status[2:4]) == ["missing", "missing"]


def test_a_topic_is_added_without_losing_the_stream(config, server, tmp_path, caplog):
    caplog.set_level("INFO")
    file = tmp_path / "moodwatch.toml"
    file.write_text('[topics]\nrent = "rent"\n')
    server.send(skeet(1, "rent and housing"), skeet(2, "housing", NOON + 3600))
    with watching(config, config_file=file) as stored:
        stored(2)
        file.write_text('[topics]\nrent = "rent"\nhousing = "housing"\n')
        wait_for(lambda: "collecting for: rent, housing." in caplog.text)
        moodwatch.topics(config.replace(topics={"narrow": "rent fair"}))
        wait_for(lambda: "collecting for: rent, housing, narrow." in caplog.text)
        server.send(skeet(3, "housing", NOON + 7200), skeet(4, "fair rent", NOON + 7300))
        assert stored(4).kept == 3
    assert len(server.requests) == 1
    assert keep_of(config) == "housing OR rent OR rent fair"
    rent, housing = index_of(config), index_of(config, "housing")
    assert (list(rent.posts), list(housing.posts)) == ([2], [2])
    # The first hour was collected for the one topic, and for any within it.
    assert rent.hours.iloc[0] == index_of(config, "narrow").hours.iloc[0]
    assert rent.hours.iloc[0] - housing.hours.iloc[0] == pytest.approx(1)


def test_x_is_asked_for_the_names_as_typed(config, monkeypatch):
    monkeypatch.setenv("MOODWATCH_X_TOKEN", TOKEN)
    with fake_services.x() as server:
        config = config.replace(topics={"bob": "@bob"}, live=Live(url=server.url))
        server.send(x_line(page(tweet_v2(1, "hello @Bob", time.time()))))
        with watching(config, "x") as stored:
            assert stored(1).kept == 1
        assert [rule["value"] for rule in server.rules] == ["@bob"]


def test_deletions_erase_and_replays_bring_nothing_back(config, server):
    posts = [
        skeet(1, "rent regretted"),
        skeet(2, "rent gone", did="did:plc:bob"),
        skeet(3, "rent", NOON + 9),
    ]
    server.send(*posts)
    with watching(config) as stored:
        stored(3)
        server.send(skeet(1, operation="delete"), account_event("did:plc:bob", "deleted"))
        server.send(skeet(4, operation="delete"), account_event("did:plc:ann", "deactivated"))
        wait_for(lambda: texts_of(config) == ["rent"])
        server.send(*posts, skeet(4, "rent, after its deletion"), skeet(5, did="did:plc:bob"))
        stored(12)
    assert (texts_of(config), list(index_of(config).posts)) == (["rent"], [1])


def test_forget_while_collecting(config, server):
    server.send(skeet(1, "rent a"), skeet(2, "rent b", did="did:plc:bob"))
    with watching(config) as stored:
        stored(2)
        assert live.forget("did:plc:ann", config) == 1
        assert texts_of(config) == ["rent b"]


def test_standard_input_equals_the_file(cli, config, tmp_path):
    (file := tmp_path / "posts.jsonl").write_text(lines(*make_posts(300)))
    result = cli("watch", "-", "--no-dashboard", "--topic", "rent=rent", input=file.read_text())
    assert "300 read" in result.stderr
    other = moodwatch.Config(data=str(tmp_path / "other"), topics={"rent": "rent"})
    moodwatch.run(file, other)
    columns = ["day", "posts", "mood", "mood_low", "status"]
    assert index_of(config)[columns].equals(index_of(other)[columns])


def test_mistakes_are_refused_before_a_store_is_made(cli, config):
    assert "not a live source" in cli("watch", "myspace", ok=False).stderr
    assert "--url" in cli("watch", "mastodon", ok=False).stderr
    assert not config.data_path.exists()


def test_the_command_resumes_after_a_kill_and_stops_cleanly(config, server):
    command = [sys.executable, "-m", "moodwatch", "watch", "bluesky", "--url", server.url]
    command += ["--data", config.data, "--topic", "rent=rent", "--port", "0"]
    posts = [skeet(number, f"rent {number}", NOON + number) for number in range(10)]
    for batch, ending in (posts[:6], signal.SIGKILL), (posts[5:], signal.SIGTERM):
        connections = len(server.requests)
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            try:
                wait_for(lambda: len(server.requests) > connections)  # noqa: B023
                server.send(*batch)
                last = str(batch[-1]["time_us"])
                wait_for(lambda: last in cursor_of(config))  # noqa: B023
            finally:
                process.send_signal(ending)
            messages = process.stderr.read()
    assert (process.returncode, "Dashboard: http://127.0.0.1" in messages) == (0, True)
    assert "Rows: 5 read = 4 kept + 0 filtered + 1 repeated" in messages
    assert server.requests[-1].query["cursor"] == str(posts[5]["time_us"])
    assert list(index_of(config).posts) == [10]
