"""Ordinary days of posts, with events planted in them."""

import random
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta

import numpy as np
import polars as pl
from msgspec import structs

import moodwatch as mw
from moodwatch.alerts.monitor import check
from moodwatch.alerts.tables import alert_table
from moodwatch.sources.decode import Decoder
from moodwatch.sources.rows import Rows
from moodwatch.storage.sources import Source
from moodwatch.streaming.commit import commit
from moodwatch.streaming.define import define
from moodwatch.streaming.settle import settle

FIRST, DAYS = date(2024, 3, 1), 36
EVENT = FIRST + timedelta(30)
GLAD, ANGRY = "I love this, wonderful", "I hate this, awful"
VIRAL = "Disgusting, the worst scandal ever #outrage https://news.example"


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
        "a few accounts": posts
        + [post | {"author": f"troll{n % 3}"} for n, post in enumerate(extra)],
        "collection change": others + day_of_posts(day, 400),
        "outage": others,
        "three days": posts
        + [
            post | {"text": f"{VIRAL} {'again ' * later}"}
            for later, size in enumerate([90, 70, 70])
            for post in day_of_posts(day + timedelta(later), size)
        ],
    }[event]


def total(config, day=EVENT):
    return mw.export_index(config, regions=["all"], first=day, last=day).iloc[0]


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
            [post for n in range(1, 31) for post in day_of_posts(self.day - timedelta(n), 240)], 0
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
        alerts = alert_table(self.workspace.store).filter(pl.col("start").is_null())
        return alerts.select("measure", "state").rows()


def daily_alerts(config):
    """The alerts other than bursts."""
    alerts = mw.export_alerts(config)
    return alerts[alerts["start"].isna()]
