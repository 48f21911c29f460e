"""Attitudes on a running stream: a fit is taken up at once, and a refit raises no alert."""

from datetime import datetime, timedelta
from threading import Event

import numpy as np
import polars as pl
from attitude_samples import SIDES, is_for, planted_posts
from samples import START

import moodwatch as mw
from moodwatch.alerts.monitor import check
from moodwatch.sources.feed import Delivery
from moodwatch.sources.rows import Rows
from moodwatch.storage.workspace import open_workspace
from moodwatch.streaming.watch import watch

POSTS = planted_posts(each=30)


def days(first, last, posts=POSTS):
    start, end = START + timedelta(first), START + timedelta(last)
    chosen = [it for it in posts if start <= datetime.fromisoformat(it["time"]) < end]
    table = pl.DataFrame(chosen).with_columns(line=1, problem=pl.lit(None, pl.String))
    covered = np.array([[start.timestamp(), end.timestamp()]], np.int64)
    return Delivery(Rows(table, bytes), covered, end.timestamp(), str(last))


def test_a_running_stream_follows_each_fit(config):
    seen = {}

    def look(name):
        check(workspace)
        alerts = mw.export_alerts(config)
        seen[name] = mw.export_index(config), alerts[alerts["measure"] == "tendency"]

    class Feed:
        name = "test"

        def read(self, cursor, stop):
            yield days(0, 20)
            mw.attitudes(config=config, sides=SIDES)
            yield days(20, 40)
            look("first fit")
            mw.attitudes(config=config, sides=SIDES)
            yield days(40, 44)
            look("refit")
            yield days(44, 45, [it for it in POSTS if not is_for(it["author"])])

    with open_workspace(config, collecting=True) as workspace:
        watch(workspace, Feed(), Event(), jobs=[])
        look("swing")
    (first, _), (refit, quiet), (_, swing) = seen.values()
    assert not first["settled"].iloc[-1]  # So it was scored as it arrived.
    assert first["tendency"].notna().all()
    assert set(first["attitude_fit"]).isdisjoint(refit["attitude_fit"])
    assert refit["attitude_fit"].nunique() == 1
    assert first["tendency"].corr(refit["tendency"]) > 0.95
    assert quiet.empty
    assert swing[["day", "direction"]].astype(str).values.tolist() == [["2024-04-14", "down"]]
