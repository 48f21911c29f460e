"""Replay equals live, and a burst reaches a person."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Event, Thread

import numpy as np
import pytest
from stack.deployment import Deployment
from stack.servers import wait_for
from stories.chatter import DAY, HOUR, MINUTE, START, event, in_order, ordinary, save

import moodwatch
from moodwatch.alerts.bursts import monitor
from moodwatch.config.alerts import Alerts, Route
from moodwatch.services import cluster as api
from moodwatch.services.metrics import exposition
from moodwatch.sources.columns import post_roles
from moodwatch.sources.feed import Delivery
from moodwatch.sources.jsonlines import JsonLines
from moodwatch.storage.workspace import open_workspace
from moodwatch.streaming.watch import watch

MIDNIGHT = START + 13 * DAY
BURST = ["topic", "measure", "direction", "start", "end", "observed", "expected", "story", "id"]


@pytest.fixture(autouse=True)
def _no_rest(monkeypatch):
    monkeypatch.setattr(monitor, "_LONGEST_REST_S", 0)


def results(config):
    alerts = moodwatch.export_alerts(config).query("rule == 'burst' and state != 'withdrawn'")
    return moodwatch.export_stories(config), alerts.sort_values("id").reset_index(drop=True)


def assert_same(live, replayed):
    (stories, bursts), (replayed_stories, replayed_bursts) = results(live), results(replayed)
    assert min(len(stories), len(bursts)) > 0
    assert stories.drop(columns="id").equals(replayed_stories.drop(columns="id"))
    assert bursts[BURST[:-2]].equals(replayed_bursts[BURST[:-2]])
    assert (bursts["raised"] - replayed_bursts["raised"]).abs().max() <= MINUTE


class Batches:
    """A feed of lists of posts, each of which vouches for the time up to its last."""

    name = "batches"

    def __init__(self, batches):
        self.batches = batches

    def read(self, cursor, stop):
        since = int(START.timestamp())
        for number, batch in enumerate(self.batches):
            until = int(datetime.fromisoformat(batch[-1]["time"]).timestamp())
            lines = b"".join(json.dumps(post).encode() + b"\n" for post in batch)
            rows = JsonLines(post_roles({})).parse(lines)
            yield Delivery(rows, np.array([[since, until + 1]]), until, str(number))
            since = until


@pytest.mark.parametrize("seed", range(2))
def test_a_pass_after_each_batch_ends_where_one_replay_does(config, tmp_path, seed):
    cheers = ("I love Rovers and the trophy", "wonderful trophy for Rovers")
    posts = in_order(
        ordinary(14 * DAY, seed=seed),
        event(MIDNIGHT - 3 * MINUTE, seed=seed),
        event(MIDNIGHT - 2 * DAY + 10 * HOUR, 90, 2 * HOUR, cheers, seed=seed + 5),
    )
    first = next(n for n, post in enumerate(posts) if "blackout" in post["text"])
    random = np.random.default_rng(seed)
    cuts = sorted(
        {0, *random.integers(len(posts), size=8), *range(first, first + 170, 19), len(posts)}
    )
    job, live = monitor.Monitor(), config.replace(data=str(tmp_path / "live"))
    with open_workspace(live, collecting=True) as workspace:

        def after_commit(_):
            if random.random() < 0.3:
                workspace.archive.flush()
            (job if random.random() < 0.8 else monitor.Monitor())(workspace)  # Or a restart.

        feed = Batches([posts[start:end] for start, end in zip(cuts, cuts[1:], strict=False)])  # noqa: RUF007
        watch(workspace, feed, Event(), jobs=[], on_commit=after_commit)
        job(workspace)
    moodwatch.run([save(tmp_path / "posts.csv", posts)], config)
    assert_same(live, config)
    assert set(results(live)[1]["state"]) == {"confirmed"}


def test_files_in_any_order_give_the_same(config, tmp_path):
    early = ordinary(9 * DAY)
    late = in_order(ordinary(2 * DAY, start=START + 9 * DAY, seed=1), event(START + 9.5 * DAY))
    backwards = config.replace(data=str(tmp_path / "backwards"))
    for name, posts in (("late", late), ("early", early)):
        moodwatch.run([save(tmp_path / f"{name}.csv", posts)], backwards)
    moodwatch.run([tmp_path / "early.csv", tmp_path / "late.csv"], config)
    assert_same(backwards, config)


@pytest.fixture
def webhook():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.messages.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.messages, server.url = [], f"json://127.0.0.1:{server.server_port}"
        Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def last_days():
    """Three days that end a minute ago, and complaints in their last five minutes."""
    end = datetime.fromtimestamp(time.time() // 60 * 60 - 60, UTC)
    return ordinary(3 * DAY, start=end - 3 * DAY), event(end - 5 * MINUTE)


def volume_messages(webhook):
    return [message for message in webhook.messages if "volume up" in message["title"]]


def test_watch_tells_a_webhook_and_prometheus_of_a_burst_and_its_story(config, tmp_path, webhook):
    config, stop = config.replace(alerts=Alerts(routes=(Route(webhook.url),))), Event()
    (inbox := tmp_path / "inbox").mkdir()
    save(inbox / "posts.csv", *last_days())
    with ThreadPoolExecutor(1) as pool:
        watching = pool.submit(moodwatch.watch, str(inbox), config, stop=stop)
        try:
            messages = wait_for(lambda: volume_messages(webhook), "the notification")
            with open_workspace(config) as workspace:
                page = exposition(workspace).decode()
        finally:
            stop.set()
            watching.result()
    assert len(messages) == 1, messages
    (message,) = messages
    assert "blackout" in message["title"]
    assert "witness" not in message["message"]
    assert 'moodwatch_bursts{measure="volume",rule="burst",topic="all"} 1.0' in page
    assert 'moodwatch_story_posts{topic="all"} 150.0' in page


def test_a_plain_producer_gets_the_same_burst_on_the_alerts_topic(tmp_path, kafka, redis):
    posts, stop = in_order(*last_days()), Event()
    lines = [json.dumps(post).encode() for post in posts]

    def bursts():
        alerts = (json.loads(record.value)["alert"] for record in cluster.records("alerts"))
        return [alert for alert in alerts if alert["rule"] == "burst" and alert["story"]]

    with (
        Deployment(tmp_path, kafka, redis, {"topics.all": "*"}, partitions=2) as cluster,
        ThreadPoolExecutor(1) as pool,
    ):
        worker = pool.submit(api.work, cluster.config, stop=stop)
        try:
            cluster.produce([b"\n".join(lines[n : n + 200]) for n in range(0, len(lines), 200)])
            cluster.drain()
            assert "blackout" in wait_for(bursts, "the alerts topic")[0]["words"][0]
        finally:
            stop.set()
            worker.result()
        monitor.update_stories(cluster.workspace)
        embedded, _ = cluster.embedded([save(tmp_path / "posts.csv", posts)])
        assert moodwatch.export_stories(cluster.config)[["raised", "words", "posts"]].equals(
            moodwatch.export_stories(embedded)[["raised", "words", "posts"]]
        )
