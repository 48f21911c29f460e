from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from alerts.days import DAYS, EVENT, FIRST, Live, archive, daily_alerts, day_of_posts, total
from samples import write_posts

import moodwatch as mw
from moodwatch.config.alerts import Alerts
from moodwatch.storage.workspace import open_workspace


@pytest.mark.parametrize("hours_kept", [0, 9])
def test_a_gap_is_an_outage_and_no_mood_alert(run, config, hours_kept):
    morning = day_of_posts(EVENT, angry=1)[: hours_kept * 100 // 24]
    run(archive("outage") + morning)
    (alert,) = daily_alerts(config).itertuples()
    assert (alert.measure, alert.day.date()) == ("collection", EVENT)
    assert total(config)["status"] == ("partial" if hours_kept else "missing")


def test_a_replay_counts_alerts_by_month_and_changes_nothing(run, config, cli):
    moods = np.random.default_rng(0).normal(0.5, 0.08, DAYS)
    moods[30] = 1
    days = (day_of_posts(FIRST + timedelta(n), angry=share) for n, share in enumerate(moods))
    run([post for day in days for post in day])
    alerts = daily_alerts(config)
    usual = cli("replay").table
    assert usual.select("month", "days").rows() == [("2024-03", "31"), ("2024-04", "5")]
    eager = cli("replay", "--false-alerts", 365).table
    assert eager["alerts"].cast(int).sum() > usual["alerts"].cast(int).sum() == len(alerts) > 0
    assert daily_alerts(config)["id"].equals(alerts["id"])


@pytest.mark.parametrize(("hour", "alerts"), [("00", []), ("17", ["collection"])])
def test_an_archive_cut_at_another_midnight_raises_no_alert(run, hour, alerts):
    """Its authors post by day only, so a long silence alone shows nothing."""
    posts = [post for post in archive() if "09" <= post["time"][11:13] < "18"]
    report = run([*posts, posts[0] | {"time": f"{FIRST + timedelta(DAYS)}T{hour}:20Z"}])
    assert report.alerts["measure"].tolist() == alerts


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


def test_ordinary_days_raise_nothing_and_the_nearest_are_listed(planted, config, cli):
    planted(None)
    assert mw.export_alerts(config).empty
    notable = cli("export", "notable").table
    assert notable["rank"].to_list() == [str(rank) for rank in range(1, 11)]
    assert notable["notability"].cast(float).is_sorted(descending=True)
    assert set(notable["alert"]) == {"false"}


@pytest.mark.parametrize(
    ("days", "said"), [(5, "no day was tested"), (12, "Alerts: none (5 of 12 days tested)")]
)
def test_a_run_says_how_many_days_were_tested(cli, tmp_path, days, said):
    posts = write_posts(tmp_path / "posts.csv", archive()[: 100 * days])
    assert said in cli("run", posts, "--lang", "en").stderr


def two_topics(factor, spike=0):
    """From day 20, `factor` times as much is collected. On day 26, rent has a `spike`."""
    posts = []
    for number in range(30):
        day = FIRST + timedelta(number)
        ordinary = day_of_posts(day, (100 + number * 7 % 10) * (factor if number >= 20 else 1))
        posts += [
            post | {"text": f"{post['text']} {['rent', 'tax', 'x', 'y', 'z'][place % 5]}"}
            for place, post in enumerate(ordinary)
        ]
        news = day_of_posts(day, spike * (number == 26))
        posts += [post | {"text": f"{post['text']} rent"} for post in news]
    return posts


def test_after_a_change_of_collection_a_topic_is_judged_by_its_share(run, config):
    config = config.replace(topics={"rent": "rent", "tax": "tax"})
    run(two_topics(4, spike=150), config)
    alerts = daily_alerts(config).fillna({"topic": ""})
    assert alerts[["topic", "measure", "reading"]].values.tolist() == [
        ["", "collection", "collection change"],
        ["rent", "volume", "broad shift"],
    ]
    assert alerts["day"].dt.day.tolist() == [21, 27]
    assert alerts["expected"].iloc[1] == pytest.approx(84, rel=0.15)


def test_more_topics_take_back_nothing_and_a_stricter_rate_says_why(run, config):
    eager = config.replace(alerts=Alerts(false_alerts_per_year=100))
    moods = np.random.default_rng(0).normal(0.5, 0.08, DAYS)
    days = (day_of_posts(FIRST + timedelta(n), angry=mood) for n, mood in enumerate(moods))
    run([post for day in days for post in day], eager)
    before = daily_alerts(config)
    assert len(before)

    # The store remembers the rate, so a command without it does not go back to the default.
    mw.topics(config.replace(topics={f"other{n}": f"love OR x{n}" for n in range(6)}))
    after = daily_alerts(config).query("topic == 'all'")
    assert after[["id", "state", "days"]].values.tolist() == (
        before[["id", "state", "days"]].values.tolist()
    )

    mw.topics(config.replace(alerts=Alerts(false_alerts_per_year=0.001)), drop=["other0"])
    history = mw.export_alerts(config, history=True).query("topic == 'all' and rule == 'daily'")
    assert history["change"].tolist() == ["raised"] * len(before) + ["withdrawn"] * len(before)
    assert set(history["reason"].dropna()) == {"false alerts a year went from 100 to 0.001"}
    assert set(daily_alerts(config)["id"]) >= set(before["id"])


def test_a_removed_topic_leaves_its_alerts_withdrawn(planted, config):
    planted("broad shift")
    mw.topics(config.replace(topics={"other": "zebra"}), drop=["all"])
    assert daily_alerts(config)[["state", "reason"]].values.tolist() == [
        ["withdrawn", "its topic was removed"]
    ]
