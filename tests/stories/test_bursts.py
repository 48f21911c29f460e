"""Bursts, threshold rules, and `detect` with times."""

import numpy as np
import pandas as pd
import pytest
from stories.chatter import DAY, HOUR, MINUTE, START, event, ordinary

import moodwatch
from moodwatch import Config, MoodwatchError
from moodwatch.config.alerts import Alerts
from moodwatch.config.rules import Rule

NOON = START + 6 * DAY + 12 * HOUR
WEEK = ordinary(7 * DAY)


def test_complaints_are_one_burst_of_volume_and_one_of_mood_that_name_their_story(replay):
    stories, bursts = replay(WEEK, event(NOON))
    assert sorted(zip(bursts["measure"], bursts["direction"], strict=True)) == [
        ("mood", "down"),
        ("volume", "up"),
    ]
    assert set(bursts["story"]) == {stories["id"].item()}
    assert set(bursts["reading"]) == {"broad shift"}
    volume = next(bursts.query("measure == 'volume'").itertuples())
    assert (volume.start, volume.end, volume.minutes) == (NOON, NOON + 5 * MINUTE, 5)
    assert volume.raised < NOON + MINUTE
    assert 150 <= volume.observed <= 160
    assert volume.expected == pytest.approx(3.5, abs=1)


def test_a_burst_is_found_within_hours_of_a_first_start(replay):
    start = START + 9 * HOUR
    stories, bursts = replay(ordinary(4 * HOUR, start=start), event(start + 2 * HOUR))
    assert "volume" in set(bursts["measure"])
    assert all(bursts["start"] >= start + 2 * HOUR - 5 * MINUTE)
    assert "blackout" in stories["words"].item()


def test_the_end_of_an_outage_is_no_burst(replay):
    _, bursts = replay(ordinary(2 * DAY, 200), ordinary(DAY, 200, START + 5.5 * DAY, seed=1))
    assert bursts.empty


def test_a_change_of_collection_soon_becomes_the_usual(replay):
    _, bursts = replay(WEEK, ordinary(4 * DAY, 180, START + 7 * DAY, seed=1))
    assert 1 <= len(bursts) <= 2
    assert all(bursts["raised"] < START + 8 * DAY)
    assert bursts["reading"].iloc[0] == "collection change"


def test_a_long_burst_is_named_for_what_set_it_off(replay):
    later = event(NOON + 8 * HOUR, 600, HOUR)
    _, bursts = replay(WEEK, ordinary(11 * HOUR, 240, NOON, seed=1), later)
    first = bursts.query("measure == 'volume'").iloc[0]
    assert first["start"] < NOON + HOUR < NOON + 8 * HOUR < first["end"]
    assert pd.isna(first["story"])


def test_a_burst_spans_most_of_the_posts_that_it_reports(replay):
    _, bursts = replay(WEEK, ordinary(4 * HOUR, 38, NOON, seed=5))
    volume = bursts.query("measure == 'volume'")
    assert len(volume)
    assert all(volume["end"] - volume["start"] >= volume["minutes"] * MINUTE / 3)


def test_earlier_bursts_do_not_hide_the_next(replay):
    times = [START + DAY * day + 13 * HOUR for day in (8, 12, 16, 20, 24)]
    events = [event(time, 200 - 20 * n, seed=n + 1) for n, time in enumerate(times)]
    _, bursts = replay(ordinary(25 * DAY), *events)
    assert list(bursts.query("measure == 'volume'")["raised"].dt.floor("h")) == times


def test_a_burst_that_later_posts_explain_is_withdrawn_and_not_deleted(config, replay):
    _, bursts = replay(WEEK, event(NOON, 40, leads=["a note"]))
    (key,) = bursts["id"]
    habit = [event(NOON - DAY * n, 400, HOUR, ["a note"], seed=n + 1) for n in range(1, 7)]
    replay(*habit)
    assert moodwatch.export_alerts(config).set_index("id").loc[key, "state"] == "withdrawn"


def test_threshold_rules(config, replay):
    rules = (
        Rule(posts_over=100, minutes=15),
        Rule(posts_over=200, minutes=15),
        Rule(mood_below=-70, minutes=5, min_posts=30),
        Rule(mood_above=95, minutes=5),
        Rule(story_authors=50),
        Rule(topic="other", posts_over=1),
    )
    _, alerts = replay(WEEK, event(NOON), settings=config.replace(alerts=Alerts(rules=rules)))
    raised = alerts.query("rule != 'burst'").set_index("rule")["raised"] - NOON
    assert raised.dt.total_seconds().floordiv(60).to_dict() == {
        "over 100 posts in 15 minutes": 2,
        "mood below -70 in 5 minutes, from 30 posts or more": 0,
        "a story with 50 authors": 1,
    }
    # A command without the rules leaves their alerts alone.
    assert len(replay(ordinary(HOUR, start=NOON + HOUR, seed=5))[1]) == len(alerts)


def test_a_rule_needs_exactly_one_threshold(tmp_path):
    file = tmp_path / "moodwatch.toml"
    file.write_text("[[alerts.rules]]\nminutes = 5\n")
    with pytest.raises(MoodwatchError, match="one of posts_over"):
        Config.load(file)


def five_minutes(days, values):
    times = pd.date_range(START, periods=288 * days, freq="5min")
    cycle = 1 - 0.6 * np.cos((times.hour.to_numpy() - 3) * np.pi / 12)
    return pd.DataFrame({"timestamp": times, "value": values(cycle)})


@pytest.mark.parametrize("rate", [0.3, 20, 2000])
@pytest.mark.parametrize("noise", [0, 0.5])
def test_noise_stays_within_twice_the_budget(rate, noise):
    random = np.random.default_rng(1)
    series = five_minutes(
        180, lambda cycle: random.poisson(rate * cycle * random.lognormal(0, noise, len(cycle)))
    )
    assert (
        moodwatch.detect(series, "count")["alert"].sum() <= 2 * Alerts().false_bursts_per_month * 6
    )


@pytest.mark.parametrize(("kind", "jump"), [("count", 90), ("level", -40)])
def test_detect_takes_times(cli, tmp_path, kind, jump):
    random = np.random.default_rng(2)
    series = five_minutes(
        10, lambda cycle: random.poisson(20 * cycle if jump > 0 else 20 + 0 * cycle)
    )
    series.loc[2500:2502, "value"] += jump
    series.drop(range(1500, 1900)).to_csv(tmp_path / "series.csv", index=False)
    table = cli("detect", tmp_path / "series.csv", "--kind", kind).table.to_pandas()
    assert list(table) == ["time", "value", "expected", "score", "alert", "burst"]
    raised = table[table["alert"] == "1"].set_index("time")["score"].astype(float)
    assert raised[series["timestamp"][2500].isoformat()] * np.sign(jump) > 6
    assert len(raised) <= 2


def test_the_return_to_normal_after_an_angry_day_is_no_burst(replay):
    angry = [
        post | {"text": f"I hate it, awful {post['id']}"}
        for post in ordinary(DAY, start=START + 7 * DAY, seed=1)
    ]
    _, bursts = replay(WEEK, angry, ordinary(DAY, start=START + 8 * DAY, seed=2))
    assert set(bursts["direction"]) == {"down"}


def test_a_topic_that_was_silent_bursts_with_its_first_posts(config, replay):
    _, bursts = replay(WEEK, event(NOON), settings=config.replace(topics={"power": "blackout"}))
    (burst,) = bursts.itertuples()
    assert (burst.measure, burst.observed) == ("volume", 150)
    assert "eastgate" in burst.words
