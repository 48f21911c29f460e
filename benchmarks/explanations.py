"""Events planted in the London archive: are they found, and read rightly? And a very large day."""

import random
import shutil
import tempfile
import time
from collections import Counter
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import polars as pl
from common import data_folder, london

import moodwatch as mw

TRIALS, SEED = 10, 2027
FIRST, LAST = date(2020, 4, 6), date(2020, 4, 29)  # After the collection had settled down.


def planted(kind, posts, day, rng):
    """Posts to add to a day. The added texts are real ones from other days."""
    today = posts.filter(day=day)
    side = rng.choice(["negative", "negative", "positive"])
    polar = posts.filter(pl.col(side) > 0.6, pl.col("day") != day)
    count = int(today.height * rng.uniform(0.3, 0.6))
    extra = polar.sample(count, seed=rng.randrange(10**6))
    if kind == "one viral text":
        extra = extra.with_columns(
            text=pl.first("text"), author=pl.format("new{}", pl.int_range(count))
        )
    elif kind == "a few accounts":
        extra = extra.with_columns(
            author=pl.format("flood{}", pl.int_range(count) % rng.randint(2, 6))
        )
    times = today["time"].sample(count, seed=0)
    return extra.select("author", "text", time=times)


def trial(kind, posts, base, scratch, rng):
    """Whether the planted day raised an alert, and its reading: the alert's, or `explain`'s."""
    day = FIRST + timedelta(rng.randrange((LAST - FIRST).days))
    config = mw.Config(data=str(scratch / "trial"), lang="en")
    shutil.rmtree(config.data, ignore_errors=True)
    if kind == "outage":
        start = datetime(day.year, day.month, day.day, rng.randrange(0, 12), tzinfo=UTC)
        gap = pl.col("time").is_between(start, start + timedelta(hours=rng.randrange(8, 30)))
        nearby = (pl.col("day") - day).dt.total_days().is_between(-14, 3)
        added = posts.filter(nearby, ~gap).select("id", "time", "author", "text")
    else:
        shutil.copytree(base, config.data)
        added = planted(kind, posts, day, rng)
    added.write_csv(scratch / "added.csv")
    alerts = mw.run(scratch / "added.csv", config).alert_table
    found = alerts.filter(
        pl.col("start").is_null(),
        pl.col("day") <= day + timedelta(kind == "outage"),
        pl.col("last_day") >= day,
    )
    readings = {
        "outage" if what == "collection" else why
        for what, why in found["measure", "reading"].rows()
    }
    return bool(readings), " and ".join(sorted(readings)) or str(mw.explain(day, config).reading)


def ordinary_days(config):
    """Nothing is planted: how many days get a reading all the same?"""
    days = [FIRST + timedelta(step) for step in range((LAST - FIRST).days + 1)]
    for measure in ("mood", "volume"):
        readings = Counter(mw.explain(day, config, measure=measure).reading for day in days)
        print(f"Unchanged days, {measure}: {dict(readings)}", flush=True)


def large_day(posts, scratch):
    """A week of London, then a day of a million posts."""
    day = date(2020, 4, 20)
    week = posts.filter(pl.col("day").is_between(day - timedelta(10), day, "left"))
    crowd = posts.sample(1_000_000, with_replacement=True, seed=0).with_row_index()
    crowd = crowd.select(
        time=datetime(2020, 4, 20, tzinfo=UTC) + pl.duration(milliseconds=pl.col("index") * 86),
        author=pl.format("{}{}", "author", pl.col("index") % 5),
        text=pl.format("{} n{}", "text", pl.col("index") % 1000),
    )
    pl.concat([week.select(crowd.columns), crowd]).write_csv(scratch / "large.csv")
    config = mw.Config(data=str(scratch / "large"), lang="en")
    mw.run(scratch / "large.csv", config)
    started = time.process_time()
    found = mw.explain(day, config)
    print(
        f"A day of {found.posts:,} posts is explained in {time.process_time() - started:.1f} CPU-s"
    )


def main(files, scratch):
    config = mw.Config(data=str(scratch / "base"), lang="en")
    mw.run(files, config)
    posts = pl.from_pandas(mw.export_posts(config)).with_columns(pl.col("day").cast(pl.Date))
    rng = random.Random(SEED)
    for kind in ("broad shift", "one viral text", "a few accounts", "outage"):
        trials = [trial(kind, posts, config.data, scratch, rng) for _ in range(TRIALS)]
        alerted, readings = sum(one[0] for one in trials), Counter(one[1] for one in trials)
        print(f"{kind}: of {TRIALS}, {alerted} alerted; readings {dict(readings)}", flush=True)
    ordinary_days(config)
    large_day(posts, scratch)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(london(data_folder(__doc__)), Path(folder))
