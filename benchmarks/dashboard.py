"""The demo's first chart, and the API's latency on a large store."""

import os
import random
import subprocess
import sys
import time
from datetime import UTC, date, datetime, timedelta
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event
from urllib.parse import urlencode

from common import MOODWATCH, data_folder

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

TOPICS = [f"topic{number}" for number in range(20)]
REGIONS = [f"region{number}" for number in range(100)]
DAYS = [date(2023, 1, 1) + timedelta(number) for number in range(3 * 365 + 1)]
ALERT_COUNT = 300
REQUESTS = 40


def first_chart_s(browser, env=None):
    """From starting the command to a chart on screen, in a browser that is already open."""
    started = time.perf_counter()
    command = [MOODWATCH, "demo", "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=env) as demo:
        try:
            with browser.new_page() as page:
                page.goto(demo.stderr.readline().split()[-1])
                page.wait_for_selector(".spark .trace[d^=M]", timeout=120_000)
                return time.perf_counter() - started
        finally:
            demo.terminate()


def demo_figures(scratch):
    from web import chromium

    with chromium.launched() as browser:
        env = os.environ | {"NUMBA_CACHE_DIR": str(scratch / "compiled")}
        cold, warm = (first_chart_s(browser, env) for _ in range(2))
    print(f"demo to first chart: {warm:.1f} s; the first time ever, with compiling: {cold:.1f} s")


def fill(config):
    """A day goes through the pipeline; then every day and region gets one of its tallies."""
    import numpy as np
    import polars as pl

    from moodwatch.storage import tallies
    from moodwatch.storage.alerts import ALERTS, Alert
    from moodwatch.storage.definitions import current_definitions
    from moodwatch.storage.store import Change
    from moodwatch.storage.workspace import open_workspace
    from moodwatch.streaming.watch import watch

    rng = np.random.default_rng(0)
    with open_workspace(config, collecting=True) as workspace:
        stop = Event()
        watch(workspace, Flood(), stop, jobs=[], on_commit=lambda _: stop.set())
        store = workspace.store
        series = list(current_definitions(store).series)
        ranges = [tallies.day_range(series[0], it) for it in tallies.regions(store, series[0])]
        pool = tallies.read(store, ranges).drop(tallies.CELL)
        grid = pl.DataFrame({"region": ["all", *REGIONS]}).join(
            pl.DataFrame({"day": DAYS}), how="cross"
        )
        cells = grid.hstack(pool[rng.integers(pool.height, size=grid.height)])
        tallies.add(template := Change(), cells.with_columns(series=pl.lit("?"), hour=None))
        for name in series:
            entries = (template.add | template.put).items()
            put = [((collection.replace("?", name), key), it) for (collection, key), it in entries]
            for start in range(0, len(put), 20_000):
                store.apply(Change(put=dict(put[start : start + 20_000])))
        change = Change()
        for number in range(ALERT_COUNT):
            day, topic = DAYS[3 * number], TOPICS[number % len(TOPICS)]
            alert = Alert(topic=topic, region="all", measure="mood", days=(day,), peak=day)
            ALERTS.put(change, f"{day}-{number}", alert)
        store.apply(change)


def views(rng):
    """What each page asks for, on a random topic and region."""
    topic, region = rng.choice(TOPICS), rng.choice(REGIONS)
    chosen = {"topic": topic, "region": region}
    return {
        "overview page": [("overview", {}), ("alerts", {})],
        "topic page": [
            ("series", chosen),
            ("alerts", {"topic": topic}),
            ("hours", {"topic": topic, "day": DAYS[-1]}),
        ],
        "compare page": [
            ("compare", {"topic": rng.sample(TOPICS, rng.randint(2, 8)), "region": region})
        ],
        "once": [
            ("status", {}),
            ("regions", {"topic": topic}),
            ("region-names", {}),
            ("topics", {}),
        ],
    }


def ask(port, route, query=None):
    connection = HTTPConnection("127.0.0.1", port)
    path = f"/api/{route}?{urlencode(query or {}, doseq=True)}"
    connection.request(
        "GET", path, headers={"Accept-Encoding": "gzip" if query is not None else ""}
    )
    answer = connection.getresponse()
    body = answer.read()
    connection.close()
    assert answer.status == 200, body
    return body


def latency(label, config):
    from moodwatch.services.web.server import serve

    rng, times = random.Random(0), {}
    with serve(config) as address:
        port = int(address.rpartition(":")[2])
        for _ in range(REQUESTS):
            for route, query in (it for view in views(rng).values() for it in view):
                started = time.perf_counter()
                ask(port, route, query)
                times.setdefault(route, []).append(1000 * (time.perf_counter() - started))
    times["all"] = [it for route in times.values() for it in route]
    p95 = (f"{route} {sorted(it)[int(0.95 * len(it))]:.0f}" for route, it in times.items())
    print(f"{label}, p95 in ms: {', '.join(p95)}")


class Flood:
    """A feed that has covered all the days, and delivers new posts as fast as they are taken."""

    name = "flood"

    def read(self, cursor, stop):
        import numpy as np
        import polars as pl

        from moodwatch.sources.feed import Delivery
        from moodwatch.sources.rows import Rows
        from moodwatch.sources.synthetic import Scenario

        end = int(datetime.combine(DAYS[-1], datetime.max.time(), UTC).timestamp())
        posts = Scenario(DAYS[-1]).posts(end - 86_000, end).with_row_index("line")
        posts = posts.with_columns(pl.col("line").cast(pl.Int64), problem=pl.lit(None, pl.String))
        covered, number = np.array([[end + 1 - 86_400 * len(DAYS), end]]), int(cursor or 0)
        while not stop.is_set():
            fresh = posts.with_columns(pl.col("id") + f"-{(number := number + 1)}")
            yield Delivery(Rows(fresh, lambda _: b""), covered, end, str(number))


def main():
    data_folder(__doc__)  # All its posts are generated.
    with TemporaryDirectory() as folder:
        scratch = Path(folder)
        demo_figures(scratch)

        from stack.servers import RedisServer

        from moodwatch import Config
        from moodwatch.config.cluster import Cluster
        from moodwatch.config.web import Web
        from moodwatch.sources.synthetic import TOPICS as QUERIES

        queries = dict(zip(TOPICS, 4 * list(QUERIES.values()), strict=False))
        config = Config(data=str(scratch / "sqlite"), topics=queries, keep="*", web=Web(port=0))
        fill(config)
        latency("SQLite", config)
        with RedisServer(scratch / "server") as redis:
            cluster = Cluster(kafka="127.0.0.1:1", redis=redis.url)  # Kafka is not contacted.
            config = config.replace(data=str(scratch / "redis"), cluster=cluster)
            fill(config)
            latency("Redis", config)


if __name__ == "__main__":
    main()
