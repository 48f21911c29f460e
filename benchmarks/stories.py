"""Stories and bursts, as set by default: real news, planted disasters, shuffled days, NAB."""

import json
import math
import tempfile
from datetime import UTC, datetime, timedelta
from statistics import median

import numpy as np
import pandas as pd
import polars as pl
from common import data_folder, london

import moodwatch
from moodwatch.config.alerts import Alerts

APRIL = datetime(2020, 4, 1, tzinfo=UTC)
SECOND = timedelta(seconds=1)
HALVES = {"first, third, ...": slice(0, None, 2), "second, fourth, ...": slice(1, None, 2)}
TOPICS = {"all": "*", "boris": "boris OR johnson", "nhs": "nhs"}


def replay(posts, topics=None):
    """The stories and the bursts that `run` finds."""
    with tempfile.TemporaryDirectory() as folder:
        config = moodwatch.Config(
            data=folder, lang="en", timezone="Europe/London", topics=topics or {}
        )
        moodwatch.run(posts, config)
        return moodwatch.export_stories(config), moodwatch.export_alerts(config).query(
            "rule == 'burst'"
        )


def read_london(data):
    columns = {"tweet_id": "id", "date": "time", "username": "author", "text": "text"}
    tables = (pl.read_csv(path, columns=list(columns), infer_schema=False) for path in london(data))
    posts = pl.concat(table.select(list(columns)) for table in tables).rename(columns)
    posts = posts.drop_nulls("text").unique("id", keep="first", maintain_order=True)
    return posts.with_columns(pl.col("time").str.to_datetime(time_zone="UTC"))


def news(data, posts):
    """Each event must be named by the posts up to its deadline alone, in a story that is still
    going on in the three hours before it.
    """
    events, leads = pd.read_csv(data / "events/london_news.csv", parse_dates=["by_utc"]), []
    for pattern, deadline, event in events.itertuples(index=False):
        known = posts.filter(pl.col("time").is_between(deadline - timedelta(11), deadline))
        stories, _ = replay(known.to_pandas())
        is_named = stories["words"].str.contains(rf"(?:^| )#?(?:{pattern})")
        named = stories[is_named & (stories["end"] > deadline - timedelta(hours=3))]
        leads.append((deadline - named["raised"].max()).total_seconds() / 60)
        told = named["words"].iloc[-1][:60] if len(named) else "missed"
        print(f"  {event}: {leads[-1]:.0f} minutes before the deadline ({told})")
    for name, half in HALVES.items():
        print(f"News, {name}: {np.isfinite(leads[half]).sum()} of {len(leads[half])} in time")


def whole_archive(posts):
    stories, bursts = replay(posts.to_pandas(), TOPICS)
    by_day = stories.query("topic == 'all'")["raised"].dt.date.value_counts()
    for month, days in ((3, 30), (4, 30)):  # 20 March is missing.
        own = by_day[[day.month == month for day in by_day.index]]
        print(f"Month {month}: {own.sum() / days:.1f} stories a day, at most {own.max()}")
    print("Bursts in two months:", bursts.groupby(["topic", "measure"]).size().to_dict())
    for topic, day in (("boris", "2020-03-27"), ("nhs", "2020-03-26")):
        for burst in bursts[(bursts["topic"] == topic) & (bursts["day"] == day)].itertuples():
            print(
                f"  {topic}: {burst.measure} from {burst.start:%d %b %H:%M}, raised "
                f"{burst.raised:%H:%M}, {burst.observed:.0f} against {burst.expected:.0f} in "
                f"{burst.minutes:.0f} minutes ({burst.words[:50]})"
            )


def disasters(data, april):
    """Each is planted from its first hour of ten posts, for two days. No author repeats."""
    crises, planted = pl.read_parquet(data / "events/crisislex.parquet").sort("event", "time"), []
    for number, posts in enumerate(crises.partition_by("event")):
        time = pl.col("time").dt.cast_time_unit("us")
        first = posts.select(time.filter(time.shift(-9) - time <= timedelta(hours=1)).min()).item()
        start = APRIL + timedelta(days=3 + 2 * number, hours=7 + 5 * number % 14)
        name = pl.format(f"planted-{number:02}-{{}}", pl.int_range(10**6, 10**6 + pl.len()))
        posts = posts.filter(time.is_between(first, first + timedelta(2)))
        planted.append(posts.select(id=name, time=time + (start - first), author=name, text="text"))
    stories, _ = replay(pl.concat([april, *planted]).to_pandas())
    waits, counts = [], []
    for number, posts in enumerate(planted):
        own = stories[stories["examples"].str.count(f"planted-{number:02}") >= 3]
        waits.append((posts["time"].to_pandas() < own["raised"].min() + SECOND).sum() or math.inf)
        counts.append(len(own))
    for name, half in HALVES.items():
        print(
            f"Disasters, {name}: {np.isfinite(waits[half]).sum()} of {len(waits[half])} named; "
            f"medians: {median(waits[half])} posts until then, {median(counts[half])} stories each"
        )


def shuffled(april):
    """Each post goes to a random day, at the same time of day. No event is left."""
    budget = Alerts().false_bursts_per_month
    for seed in (1, 2):
        days = pl.Series(np.random.default_rng(seed).integers(30, size=april.height))
        moved = pl.col("time") + pl.duration(days=days - (pl.col("time").dt.day() - 1))
        stories, bursts = replay(april.with_columns(moved).to_pandas(), TOPICS)
        print(
            f"Shuffled April, seed {seed}: {len(bursts)} bursts in {len(TOPICS)} topics, against a "
            f"budget of {2 * budget * len(TOPICS)}; {len(stories)} stories"
        )


def nab_score(alerts, windows, rows):
    """The raw score under NAB's standard profile (Lavin and Ahmad 2015), and the false alerts."""

    def sigmoid(position):
        return -1 if position > 3 else 2 / (1 + math.exp(5 * position)) - 1

    alerts, score, false = alerts[alerts >= min(0.15 * rows, 750)], 0, 0
    for first, last in windows:
        inside = alerts[(alerts >= first) & (alerts <= last)]
        score += (
            sigmoid(-(last - inside[0] + 1) / (last - first + 1)) / sigmoid(-1)
            if len(inside)
            else -1
        )
    for alert in alerts:
        if not any(first <= alert <= last for first, last in windows):
            past = [(alert - last) / (last - first) for first, last in windows if last < alert]
            score, false = score + 0.11 * sigmoid(past[-1] if past else math.inf), false + 1
    return score, len(windows), false


def nab(data):
    folder, results = data / "series/nab_realtweets", []
    labels = json.loads((folder / "combined_windows.json").read_text())
    for path in sorted(folder.glob("*.csv")):
        table = moodwatch.detect(path, "count")
        times = table["time"].dt.tz_localize(None)
        windows = [
            times.searchsorted(pd.to_datetime(ends)) for ends in labels[f"realTweets/{path.name}"]
        ]
        results.append(nab_score(np.flatnonzero(table["alert"]), windows, len(table)))
    for name, half in (HALVES | {"all": slice(None)}).items():
        raw, windows, false = np.sum(results[half], axis=0)
        print(f"NAB, {name}: {50 * (raw + windows) / windows:.1f}, with {false:.0f} false alerts")


if __name__ == "__main__":
    folder = data_folder(__doc__)
    nab(folder)
    archive = read_london(folder)
    in_april = archive.filter(pl.col("time") >= APRIL)
    whole_archive(archive)
    disasters(folder, in_april)
    shuffled(in_april)
    news(folder, archive)
