"""London through `run`, a watched folder and `ingest`: their CPU on small files, and one answer."""

import io
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

import polars as pl
import psutil
from common import MOODWATCH, data_folder, london, measure
from run import rows_of, write_rows

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from stack.deployment import Deployment
from stack.servers import KafkaServer, RedisServer, wait_for

from moodwatch import Config, MoodwatchError
from moodwatch.storage import sources
from moodwatch.storage.workspace import open_workspace
from moodwatch.streaming.jobs import JOB_STATES

SMALL_FILES, SMALL_ROWS = 500, 100
TOPICS = {"all": "*", "nhs": "nhs", "johnson": "boris OR johnson"}
FLAGS = ["--lang=en", "--timezone=Europe/London", *(f"--topic={a}={b}" for a, b in TOPICS.items())]
SETTINGS = {"timezone": "Europe/London"} | {f"topics.{name}": it for name, it in TOPICS.items()}


def rows_read(config):
    with suppress(MoodwatchError), open_workspace(config) as workspace:
        return sum(source.account.read for source in sources.SOURCES.all(workspace.store).values())
    return 0


def wait_for_jobs(config):
    """Until the days have closed, and each job that judges them has run twice since."""
    with open_workspace(config) as workspace:
        store = workspace.store
        wait_for(lambda: sources.closed_until(store) is None, "the days to close", 300)
        for _ in range(2):
            before = JOB_STATES.all(store)
            for name in ("close-days", "stories", "detect", "outages"):
                wait_for(lambda: JOB_STATES.get(store, name) != before.get(name), name, 300)  # noqa: B023


def watch(folder, store, rows, *, judged):
    """The CPU-seconds until all is stored and settled."""
    command = [MOODWATCH, "watch", folder, "--no-dashboard", "--data", store, *FLAGS]
    before = sum(psutil.Process().cpu_times()[2:4])
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            wait_for(lambda: rows_read(Config(data=str(store))) == rows, "watch", 600)
            if judged:
                wait_for_jobs(Config(data=str(store)))
        finally:
            process.send_signal(signal.SIGTERM)
    return sum(psutil.Process().cpu_times()[2:4]) - before


def results(*place):
    def export(table):
        data = subprocess.check_output([MOODWATCH, "export", table, *place])
        return pl.read_csv(io.BytesIO(data), infer_schema=False)

    alerts = export("alerts").filter(pl.col("state") != "withdrawn")
    return {
        "index": export("index").drop("^.*clean.*$").rows(),
        "alerts": set(alerts.select("day", "topic", "measure", "rule", "start").rows()),
        "stories": set(export("stories").select("topic", "start", "raised", "words").rows()),
    }


def main(files, scratch, kafka, redis):
    (small := scratch / "small").mkdir()
    rows = chain.from_iterable(map(rows_of, files))
    parts = [
        write_rows(small / f"{number:03}.csv.gz", islice(rows, SMALL_ROWS))
        for number in range(SMALL_FILES)
    ]
    run_s = measure(MOODWATCH, "run", small, "--data", scratch / "a", *FLAGS).cpu_s
    watch_s = watch(small, scratch / "b", SMALL_FILES * SMALL_ROWS, judged=False)
    with Deployment(scratch / "c", kafka, redis, SETTINGS) as cluster:
        ingest_s = measure(MOODWATCH, "ingest", *parts, "--config", cluster.file).cpu_s
    print(f"{SMALL_FILES} files of {SMALL_ROWS} rows, in CPU-seconds: run {run_s:.1f}, ", end="")
    print(
        ", ".join(
            f"{n} {s:.1f} ({s / run_s:.1f}x)" for n, s in [("watch", watch_s), ("ingest", ingest_s)]
        )
    )

    measure(MOODWATCH, "run", *files, "--data", scratch / "d", *FLAGS)
    watch(files[0].parent, scratch / "e", rows_read(Config(data=str(scratch / "d"))), judged=True)
    expected, found = results("--data", scratch / "d"), {"watch": results("--data", scratch / "e")}
    with Deployment(scratch / "f", kafka, redis, SETTINGS) as cluster:
        cluster.start("worker").ready()
        measure(MOODWATCH, "ingest", *files, "--wait", "--config", cluster.file)
        wait_for_jobs(cluster.config)
        found["cluster"] = results("--config", cluster.file)
    for runner, tables in found.items():
        for name, table in tables.items():
            same, size = len(set(table) & set(expected[name])), len(expected[name])
            print(f"{runner}, {name}: {same} of run's {size} rows, and {len(table) - same} more")


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as folder,
        KafkaServer(Path(folder, "kafka")) as kafka,
        RedisServer(Path(folder, "redis")) as redis,
    ):
        main(london(data_folder(__doc__)), Path(folder), kafka, redis)
