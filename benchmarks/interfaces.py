"""What a user waits for, by command, from Python and over HTTP, on a small store and a large."""

import tempfile
import time
from datetime import date
from pathlib import Path

import httpx
from common import MOODWATCH, data_folder, london, measure

import moodwatch as mw
from moodwatch.config.web import Web

QUERY = "people OR world"
SIDES = {"one": ["people", "thanks"], "other": ["government", "trump"]}


def features(config, day, scratch):
    """Each feature's command, its Python call, and its route with any body."""
    sides = [f"--side={name}={','.join(seeds)}" for name, seeds in SIDES.items()]
    return {
        "The index": (["export", "index"], lambda: mw.export_index(config), "series?topic=all"),
        "The posts": (["export", "posts"], lambda: mw.export_posts(config), None),
        "The alerts": (["export", "alerts"], lambda: mw.export_alerts(config), "alerts"),
        "Replaying alerts": (["replay"], lambda: mw.replay_alerts(config), None),
        "Explaining a day": (
            ["explain", day],
            lambda: mw.explain(day, config),
            f"explanation?topic=all&day={day}",
        ),
        "Previewing a query": (
            ["topics", "--preview", f"all={QUERY}"],
            lambda: mw.preview_topic("all", QUERY, config),
            ("topics/preview", {"name": "all", "query": QUERY}),
        ),
        "A verdict": (
            ["review", day, "--accept", "--why", "timing"],
            lambda: mw.review(day, "accept", config, who="a", why="timing"),
            (
                "verdicts",
                {"topic": "all", "day": str(day), "action": "accept", "who": "a", "why": "b"},
            ),
        ),
        "A release": (
            ["release", "--out", scratch / "releases"],
            lambda: mw.release(config),
            ("releases", {}),
        ),
        "The report": (["report", "-"], lambda: mw.report(config), None),
        "Emotions": (
            ["export", "emotions"],
            lambda: mw.export_emotions(config),
            "emotions?topic=all",
        ),
        "Bots": (["bots"], lambda: mw.bots(None, config), None),
        "Superdiversity": (["superdiversity"], lambda: mw.superdiversity(None, config), None),
        "Fitting attitudes": (
            ["attitudes", *sides],
            lambda: mw.attitudes(None, config, sides=SIDES),
            None,
        ),
        "A backup": (
            ["backup", scratch / "copy"],
            lambda: mw.backup(tempfile.mktemp(dir=scratch), config),
            None,
        ),
    }


def warm_s(call):
    """The time of a second call: the first loads the libraries."""
    call()
    started = time.perf_counter()
    call()
    return time.perf_counter() - started


def time_store(files, day, scratch):
    config = mw.Config(data=str(scratch / "store"), lang="en", web=Web(port=0))
    measure(MOODWATCH, "run", *files, "--lang", "en", "--data", config.data)
    with mw.serve(config) as address, httpx.Client(trust_env=False, timeout=60) as client:

        def ask(route):
            path, body = (route, None) if isinstance(route, str) else route
            method = "GET" if body is None else "POST"
            client.request(method, f"{address}/api/{path}", json=body).raise_for_status()

        for name, (command, call, route) in features(config, day, scratch).items():
            typed = measure(MOODWATCH, *command, "--data", config.data).wall_s
            served = f"; HTTP {warm_s(lambda: ask(route)):.2f} s" if route else ""  # noqa: B023
            print(
                f"  {name}: command {typed:.2f} s; Python {warm_s(call):.2f} s{served}", flush=True
            )


def one_at_a_time():
    from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

    texts = [
        f"What a lovely day for a walk number {n}, shame about the trains" for n in range(1000)
    ]
    vader = SentimentIntensityAnalyzer()
    ours = warm_s(lambda: [mw.score(text, "en") for text in texts])
    theirs = warm_s(lambda: [vader.polarity_scores(text) for text in texts])
    together = warm_s(lambda: mw.score(texts, "en"))
    print(
        f"1,000 texts: a call each {ours:.3f} s, VADER {theirs:.3f} s; in one call {together:.3f} s"
    )


def main(data):
    stores = {
        "Climate": ([data / "archives/climate_2018_2019"], date(2019, 3, 15)),
        "London": (london(data), date(2020, 4, 6)),
    }
    for name, (files, day) in stores.items():
        print(name)
        with tempfile.TemporaryDirectory() as folder:
            time_store(files, day, Path(folder))
    one_at_a_time()


if __name__ == "__main__":
    main(data_folder(__doc__))
