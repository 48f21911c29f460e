import time

import pytest
from alerts.days import Live, archive, day_of_posts

import moodwatch as mw
from moodwatch.alerts.delivery import deliver
from moodwatch.alerts.monitor import check, check_feeds
from moodwatch.alerts.tables import open_alerts
from moodwatch.config.alerts import Alerts, Route
from moodwatch.storage.alerts import ALERT_EVENTS
from moodwatch.storage.workspace import open_workspace


def test_history_pages_nobody(run, config, webhook):
    routed = config.replace(alerts=Alerts(routes=(Route(webhook.url),)))
    assert len(run(archive("broad shift"), routed).alerts)
    assert webhook.received == []
    mw.send_test_alert(routed)
    assert "test alert" in webhook.received[0][1]["title"]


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
