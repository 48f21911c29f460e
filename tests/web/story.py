"""A small store with something on every page, and markup wherever a user's text can go."""

from datetime import date, timedelta

import numpy as np
import polars as pl
from samples import START, make_posts, write_posts

import moodwatch
from moodwatch.analyses.attitudes import job as attitudes
from moodwatch.analyses.attitudes.settings import Attitudes
from moodwatch.analyses.bots import job as bots
from moodwatch.analyses.words import stored as words
from moodwatch.analyses.words.method.vectors import Vectors
from moodwatch.config.outside import Outside
from moodwatch.config.places import Places
from moodwatch.config.web import Web
from moodwatch.services.publishing.freeze import freeze
from moodwatch.storage.evaluations import Evaluation, save_evaluation
from moodwatch.storage.workspace import open_workspace
from moodwatch.streaming.settle import settle

DAYS = 50
COPIES = 150
MISSING_DAY = date(2024, 3, 12)
VIRAL_DAY = date(2024, 4, 15)
MARKUP = '<video src=x onerror="alert(1)"></script><script>alert(2)</script>'
VIRAL_TEXT = f"I hate the awful, terrible rent {MARKUP}"
ODD_REGION = f"=1+1 {MARKUP}"


def build(folder):
    posts = [it for it in make_posts(12_000, DAYS) if not it["time"].startswith(str(MISSING_DAY))]
    for post in posts[::7]:
        post["region"] = ODD_REGION
    posts += [
        {"id": n, "time": f"{VIRAL_DAY}T12:00Z", "text": VIRAL_TEXT, "author": f"crowd{n}"}
        for n in range(1, COPIES + 1)
    ]
    days = [(START + timedelta(n)).date() for n in range(DAYS)]
    series, events = folder / "series.csv", folder / "events.csv"
    pl.DataFrame({"day": days, MARKUP: np.random.default_rng(0).random(DAYS)}).write_csv(series)
    pl.DataFrame({"day": days[20:21], "label": [MARKUP]}).write_csv(events)
    config = moodwatch.Config(
        data=str(folder / "data"),
        lang="en",
        topics={"housing": "rent", "green": "green"},
        web=Web(port=0),
        places=Places(boxes={"North": (0, 51, 2, 52), "South": (0, 50, 2, 51)}),
        outside=Outside(series=(str(series),), lags=2, events=str(events)),
        attitudes=Attitudes(topics={"green": {"pass": ["green pass"], "power": ["green energy"]}}),
    )
    moodwatch.run(write_posts(folder / "posts.csv", posts), config)
    with open_workspace(config) as workspace:
        attitudes.refit_due(workspace)
        bots.update(workspace, config.bots)
        settle(workspace)
        freeze(workspace, MARKUP)
        scores = {"lang": "en", "method": MARKUP, "posts": 9, "classes": 3, "macro_recall": 50.0}
        save_evaluation(workspace.store, Evaluation(START, "labelled.csv", [scores]))
        known = pl.Series(["rent", "trains", "weather", "green", "energy", "love", "hate"])
        words.save(workspace.store, Vectors(known, np.random.default_rng(0).normal(size=(7, 4))))
    return config
