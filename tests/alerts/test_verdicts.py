import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from alerts.days import EVENT, VIRAL, daily_alerts, day_of_posts, total

import moodwatch as mw
from moodwatch.alerts import log, review
from moodwatch.alerts.staleness import StaleVerdictError, day_state
from moodwatch.config.cluster import Cluster
from moodwatch.services.alerts import accept_alert
from moodwatch.storage.alerts import Alert
from moodwatch.storage.store import Change
from moodwatch.storage.verdicts import REVIEWED, Verdict
from moodwatch.storage.workspace import open_backend, open_workspace
from moodwatch.streaming.figures import Figures


@pytest.mark.parametrize(
    ("event", "named"),
    [
        ("one viral text", {"texts": [VIRAL.upper()]}),
        ("a few accounts", {"authors": ["@Troll0", "troll1", "troll2"]}),
    ],
)
def test_an_exclusion_is_previewed_applied_and_undone(planted, config, event, named):
    planted(event)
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


def test_review_from_the_command_line(planted, config, cli):
    planted("broad shift")
    assert cli("review").table.filter(rule="daily")["day"].to_list() == [str(EVENT)]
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
    assert cli("review").table.filter(day=str(EVENT)).is_empty()


THREE_DAYS = [EVENT + timedelta(later) for later in range(3)]
SIGNED = {"who": "Ann", "why": "checked"}


def reviews(config):
    days = mw.export_index(config, regions=["all"], first=THREE_DAYS[0], last=THREE_DAYS[-1])
    return days["review"].tolist()


def test_to_accept_an_alert_is_to_accept_all_its_days(planted, config):
    planted("three days")
    assert reviews(config) == ["provisional"] * 3
    mw.review(THREE_DAYS[1], "accept", config, **SIGNED)
    assert reviews(config) == ["accepted"] * 3
    assert set(daily_alerts(config)["review"]) == {"accepted"}
    mw.undo_verdict(1, config, **SIGNED)
    assert reviews(config) == ["provisional"] * 3


def test_an_exclusion_leaves_the_record_of_its_alert_and_the_other_days_open(planted, config):
    planted("three days")
    kept = ["id", "days", "raised_day", "raised_observed", "raised_expected"]
    before = daily_alerts(config)[kept]
    mw.review(EVENT, "exclude", config, texts=[VIRAL], **SIGNED)
    after = daily_alerts(config)
    assert after[kept].values.tolist() == before.values.tolist()
    assert reviews(config) == ["excluded", "provisional", "provisional"]
    assert set(after["days_to_review"]) == {"|".join(map(str, THREE_DAYS[1:]))}
    assert after["open"].all()
    (entry,) = mw.export_verdicts(config).itertuples()
    assert (entry.posts_before, entry.posts_after) == (190, 100)
    with open_workspace(config) as workspace:
        assert review.excluded_posts(workspace, 1).rows() == [(VIRAL, 90)]

    mw.review(THREE_DAYS[2], "accept", config, **SIGNED)
    assert reviews(config) == ["excluded", "accepted", "accepted"]
    assert set(daily_alerts(config)["review"]) == {"excluded"}


def test_imputing_replaces_the_measure_that_alerted(planted, config):
    planted("collection change")
    before = total(config)
    effect = mw.review(EVENT, "impute", config, **SIGNED)
    after = total(config)
    assert effect["posts"].tolist() == [400, 100]
    assert (after["posts"], after["imputed"], after["mood"]) == (100, "volume", before["mood"])


def seen(workspace, day=EVENT):
    figures = Figures(workspace.store)
    return day_state(figures, figures.reviews, "all", day)


def verdict(action, who="Bo", **details):
    return Verdict(topic="all", day=EVENT, action=action, who=who, why="looked", **details)


def test_a_stale_verdict_is_refused_with_what_changed(planted, run, config):
    planted("one viral text")
    with open_workspace(config) as workspace:
        state = seen(workspace)
        review.record(workspace, verdict("exclude", "Ann", texts=(VIRAL,)), state)
        with pytest.raises(StaleVerdictError, match=r"Ann excluded posts .* from 190 to 100"):
            review.record(workspace, verdict("accept"), state)
        with pytest.raises(StaleVerdictError, match="undo that first"):
            review.record(workspace, verdict("accept"))
        state = seen(workspace)
    run(day_of_posts(EVENT, 30, angry=-1))
    with open_workspace(config) as workspace, pytest.raises(StaleVerdictError, match="100 to 130"):
        review.record(workspace, verdict("impute"), state)
    assert len(mw.export_verdicts(config)) == 1


def test_a_verdict_that_is_sent_again_counts_once(planted, config):
    planted("one viral text")
    with open_workspace(config) as workspace:
        state = seen(workspace)
        exclusion = verdict("exclude", texts=(VIRAL,))
        assert [review.record(workspace, exclusion, state) for _ in range(2)] == [1, 1]
        assert [review.undo(workspace, 1, "Bo", "no") for _ in range(2)] == [2, 2]
        with pytest.raises(StaleVerdictError, match="Bo undid verdict 1"):
            review.undo(workspace, 1, "Cy", "no")
        assert [review.record(workspace, verdict("accept")) for _ in range(2)] == [3, 3]


def test_a_burst_is_accepted_apart_from_its_day_and_from_later_bursts(planted, config):
    planted(None)

    def burst(hour):
        start = datetime(EVENT.year, EVENT.month, EVENT.day, hour, tzinfo=UTC)
        series = {"topic": "all", "region": "all", "measure": "volume", "rule": "over 9 posts"}
        alert = Alert(**series, days=(EVENT,), peak=EVENT, start=start, end=start + timedelta(0.01))
        with open_workspace(config) as workspace:
            log.record(workspace.store, {log.alert_id(alert): alert})
        return log.alert_id(alert)

    first, _ = burst(8), burst(10)
    accept_alert(first, config, **SIGNED)
    assert mw.export_alerts(config)["open"].tolist() == [False, True]
    assert pd.isna(total(config)["review"])
    mw.review(EVENT, "accept", config, **SIGNED)
    burst(12)
    assert mw.export_alerts(config)["open"].tolist() == [False, False, True]


@pytest.mark.parametrize("back_end", ["sqlite", "redis"])
def test_of_verdicts_given_at_once_on_one_state_one_is_recorded(
    planted, config, request, tmp_path, back_end
):
    planted("one viral text")
    if back_end == "redis":
        with closing(sqlite3.connect(config.data_path / "store.sqlite")) as database:
            rows = database.execute("SELECT collection, key, value FROM entries").fetchall()
        url = request.getfixturevalue("redis").url
        config = config.replace(
            cluster=Cluster(kafka="127.0.0.1:1", redis=url, prefix=tmp_path.name)
        )
        with open_backend(config, collecting=False) as backend:
            backend.apply(Change(put={(name, key): value for name, key, value in rows}))
    verdicts = [verdict("exclude", "Ann", texts=(VIRAL,)), verdict("accept"), verdict("impute")]
    together = threading.Barrier(len(verdicts))

    def give(one):
        with open_workspace(config) as workspace, suppress(StaleVerdictError):
            state = seen(workspace)
            together.wait()
            review.record(workspace, one, state)
            return REVIEWED[one.action]

    with ThreadPoolExecutor(len(verdicts)) as pool:
        (winner,) = filter(None, pool.map(give, verdicts))
    assert len(mw.export_verdicts(config)) == 1
    assert {total(config)["review"], *daily_alerts(config)["review"]} == {winner}
