"""The alert rule beside episomer's: on Hedonometer, NAB, London and simulations."""

import json
import tempfile
import time
from datetime import date

import episomer
import numpy as np
import pandas as pd
from common import data_folder, london

import moodwatch as mw
from moodwatch.alerts.detector import score_days, threshold

MONDAY = date(2021, 1, 4)
# The rule was tuned on seeds below 100, on Hedonometer's first half and on NAB's odd series.
SEED = 2027


def others_at_recall(scores, events, ordinary, recall):
    """The ordinary days that score as high as it takes to catch this share of the events."""
    ranked = np.sort(np.nan_to_num(scores[events], nan=-np.inf))[::-1]
    return int((scores[ordinary] >= ranked[int(np.ceil(recall * len(ranked))) - 1]).sum())


def compare(name, ours, theirs, events, ordinary, recall):
    mine, peer = (others_at_recall(rule, events, ordinary, recall) for rule in (ours, theirs))
    print(
        f"{name}: at {recall:.0%} of {events.sum()} events, {mine} other alerts against "
        f"episomer's {peer} ({peer / max(mine, 1):.1f}x fewer)"
    )


def hedonometer(data, parts=("whole", "first half", "second half")):
    table = pd.read_csv(data / "series/hedonometer_2008_2013.csv", parse_dates=["day"])
    table = table.set_index("day").asfreq("D")
    values, listed = table["value"].to_numpy(), table["event"].notna().to_numpy()
    ours = np.abs(score_days(table.index[0].date(), values[None], "level").score[0])
    theirs = episomer.scores(values, two_sided=True)
    events = listed & (table["holiday"] != 1).to_numpy()
    ordinary = ~(listed | np.roll(listed, 1) | np.roll(listed, -1))
    early = np.arange(len(values)) < len(values) // 2
    for name in parts:
        part = {"whole": True, "first half": early, "second half": ~early}[name]
        compare(f"Hedonometer, {name}", ours, theirs, events & part, ordinary & part, 0.7)


def nab(data):
    """Daily totals, with both rules looking upwards only.

    An event is a labelled window, caught if any of its days is.
    """
    folder = data / "series/nab_realtweets"
    windows = json.loads((folder / "combined_windows.json").read_text())
    rows = []
    for number, path in enumerate(sorted(folder.glob("*.csv"))):
        counts = pd.read_csv(path, index_col=0, parse_dates=True)["value"].resample("D").sum()[1:-1]
        values = counts.to_numpy(float)
        ours = score_days(counts.index[0].date(), values[None], "count").score[0]
        days = pd.DataFrame({"ours": ours, "theirs": episomer.scores(values, False)}, counts.index)
        days = days.dropna()
        outside = pd.Series(True, days.index)
        for start, end in windows[f"realTweets/{path.name}"]:
            within = slice(start[:10], end[:10])
            outside[within] = False
            if len(days[within]):
                rows.append((*days[within].max(), True, number % 2 == 0))
        rows += [(*day, False, number % 2 == 0) for day in days[outside].to_numpy()]
    ours, theirs, events, tuned = (np.array(column) for column in zip(*rows, strict=True))
    for name, part in {"whole": True, "odd series": tuned, "even series": ~tuned}.items():
        compare(f"NAB, {name}", ours, theirs, events & part, ~events & part, 0.7)


def london_events(data):
    """Two days on which the news is known: their alerts, and their rank among notable days."""
    topics = {"boris": "boris OR johnson", "nhs": "nhs"}
    with tempfile.TemporaryDirectory() as folder:
        config = mw.Config(data=folder, lang="en", topics=topics, timezone="Europe/London")
        alerts, notable = mw.run(london(data), config).alerts, mw.export_notable(config)
    for topic, day in (("boris", "2020-03-27"), ("nhs", "2020-03-26")):
        print(f"London, {topic} on {day}:")
        for table, shown in ((alerts, ["rule", "start"]), (notable, ["rank", "notability"])):
            rows = table[(table["topic"] == topic) & (table["day"] == day)]
            print(rows[[*shown, "measure", "observed", "expected", "score"]].to_string(index=False))


def simulated_counts(random, series, days, mean=300, trend=False):
    """Weekends at 0.7, a level that wanders (or grows) by 1% a day, and 10% extra noise."""
    steps = np.full((series, days), 0.01) if trend else random.normal(0, 0.01, (series, days))
    weekend = np.where(np.arange(days) % 7 >= 5, 0.7, 1)
    return mean * weekend * np.exp(steps.cumsum(1) + random.normal(0, 0.1, (series, days)))


def counts_with_events(random, series=200, days=730):
    for trend in (False, True):
        means = simulated_counts(random, series, days, trend=trend)
        outages, events = random.random((2, series, days)) < 0.02
        values = random.poisson(means * np.where(events, random.uniform(1.4, 2.5, means.shape), 1))
        values = np.where(outages, np.nan, values)
        ours = np.abs(score_days(MONDAY, values, "count").score)
        theirs = episomer.scores(values, two_sided=False)
        judged = ~outages & (np.arange(days) >= 28)
        name = f"Counts, {'growing' if trend else 'wandering'}"
        compare(name, ours, theirs, events & judged, ~events & judged, 0.8)


def false_alerts(random, series=300, days=1095):
    shape = series, days
    sizes = np.exp(random.uniform(np.log(20), np.log(3000), shape))
    errors = 70 / np.sqrt(sizes)
    wander = random.normal(0, 0.3, shape).cumsum(1) + 3 * (np.arange(days) % 7 >= 5)
    cases = {
        "counts": (random.poisson(simulated_counts(random, *shape)), "count", None),
        "counts of 8 a day": (random.poisson(simulated_counts(random, *shape, 8)), "count", None),
        "counts of 30 a day": (random.poisson(simulated_counts(random, *shape, 30)), "count", None),
        "random walk": (random.normal(size=shape).cumsum(1), "level", None),
        "steady counts": (random.poisson(80, shape), "count", None),
        "steady level": (random.normal(size=shape), "level", None),
        "mood, 20 to 3,000 posts": (
            wander + random.normal(0, np.hypot(2, errors)),
            "level",
            errors,
        ),
    }
    for name, (values, kind, given) in cases.items():
        scores = np.abs(score_days(MONDAY, values.astype(float), kind, given).score)
        years = np.isfinite(scores).sum() / 365.25
        rates = (f"{(scores > threshold(n)).sum() / years:.2f} for {n}" for n in (0.2, 1, 4, 12))
        print(f"False alerts a year, {name}: {', '.join(rates)}")


def speed(random):
    values = random.poisson(simulated_counts(random, 1000, 1095)).astype(float)
    started = time.process_time()
    score_days(MONDAY, values, "count")
    print(f"1,000 series of 3 years: {time.process_time() - started:.1f} CPU-s")


if __name__ == "__main__":
    folder = data_folder(__doc__)
    hedonometer(folder)
    nab(folder)
    london_events(folder)
    for simulation in (counts_with_events, false_alerts, speed):
        simulation(np.random.default_rng(SEED))
