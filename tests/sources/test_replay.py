"""Who is paged for what a new store is first given."""

import json
import time
from threading import Event

import fake_services
import pytest
from payloads import skeet

from moodwatch.alerts.bursts.monitor import update_stories
from moodwatch.config.alerts import Alerts
from moodwatch.config.live import Live
from moodwatch.config.rules import Rule
from moodwatch.services.live import watch
from moodwatch.sources.live import folder, pump
from moodwatch.storage.alerts import ALERTS
from moodwatch.storage.workspace import open_workspace

RULES = Alerts(rules=[Rule(minutes=5, posts_over=30)])


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(pump, "BEAT_S", 0.05)
    monkeypatch.setattr(folder, "POLL_S", 0.05)
    monkeypatch.setattr("moodwatch.services.live.job_table", lambda _: [])


def burst(at):
    return [
        skeet(int(at) % 10**6 + n, f"the rent is up by {n}", at + n / 50, f"did:plc:a{n}")
        for n in range(50)
    ]


def pages(config, source, rows):
    """Collect so many rows, and say of each alert so far whether it pages."""
    stop = Event()
    watch(source, config, stop=stop, on_commit=lambda counts: counts.read < rows or stop.set())
    with open_workspace(config) as workspace:
        update_stories(workspace, RULES)
        alerts = sorted(ALERTS.all(workspace.store).values(), key=lambda alert: alert.raised)
    return [alert.announced for alert in alerts if alert.rule == RULES.rules[0].wording]


def test_replayed_history_pages_nobody_and_what_follows_does(config):
    with fake_services.jetstream() as server:
        config = config.replace(topics={"rent": "rent"}, live=Live(url=server.url))
        server.send(*burst(time.time() - 6000))
        assert pages(config, "bluesky", 50) == [False]
    with fake_services.jetstream() as server:
        server.send(*burst(time.time()))
        assert pages(config.replace(live=Live(url=server.url)), "bluesky", 50) == [False, True]


def test_a_fresh_burst_in_a_watched_history_pages(config, tmp_path):
    (inbox := tmp_path / "inbox").mkdir()
    events = [*burst(time.time() - 86_400), *burst(time.time() - 3600)]
    (inbox / "posts.jsonl").write_text("\n".join(map(json.dumps, events)))
    assert pages(config.replace(topics={"rent": "rent"}), str(inbox), 100) == [False, True]
