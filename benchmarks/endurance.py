"""Ten million distinct posts through `watch`, and through a cluster, with jobs and a dashboard."""

import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from datetime import timedelta
from pathlib import Path

import polars as pl
import psutil
from common import MOODWATCH, data_folder, london

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from stack.deployment import Deployment
from stack.servers import KafkaServer, Process, RedisServer, free_port, get, wait_for

import moodwatch as mw
from moodwatch.storage import tallies
from moodwatch.storage.sources import SOURCES
from moodwatch.storage.workspace import open_workspace
from moodwatch.streaming.jobs import JOB_STATES

COPIES = 42  # Of London's 240,649 posts, each with ids and texts of its own, 20 days later.


def write_copies(data, folder):
    columns = {"tweet_id": "id", "date": "time", "username": "author", "text": "text"}
    tables = (pl.read_csv(it, columns=list(columns), infer_schema=False) for it in london(data))
    posts = pl.concat(tables).rename(columns).unique("id")
    posts = posts.with_columns(pl.col("time").str.to_datetime(time_zone="UTC")).sort("time")
    for copy in range(COPIES):
        posts.with_columns(
            pl.col("id").cast(pl.Int64) + copy * 10**17,
            pl.col("time") + timedelta(20 * copy),
            pl.col("text") + f" copy{copy}",
        ).write_csv(folder / f"{copy:02}.csv")
    return COPIES * posts.height


def kept(config):
    with suppress(mw.MoodwatchError), open_workspace(config) as workspace:
        return sum(source.account.kept for source in SOURCES.all(workspace.store).values())
    return 0


def follow(config, total, dashboard, processes):
    """Keep the dashboard open until every post is in, and print each process's memory."""
    started, peaks = time.monotonic(), {name: [0] * 5 for name in processes}
    while (done := kept(config)) < total:
        assert time.monotonic() < started + 1800, f"stuck at {done:,} posts"
        for name, process in processes.items():
            used, fifth = psutil.Process(process.child.pid).memory_info().rss, 5 * done // total
            peaks[name][fifth] = max(peaks[name][fifth], used >> 20)
        assert get(dashboard.port, "/api/overview")[0] == 200
        time.sleep(2)
    print(f"  {done:,} posts in {time.monotonic() - started:.0f} s; MB in each fifth: {peaks}")


def account_for(config, total):
    """Print what was stored, once the jobs have caught up by themselves."""
    started = time.monotonic()
    with open_workspace(config) as workspace:
        wait_for(lambda: len(tallies.unsettled(workspace.store)) <= 1, "settling", 900)
        workspace.archive.flush()
        states = JOB_STATES.all(workspace.store)
    failures = {name: it.failures for name, it in states.items() if it.failures}
    print(f"  Settled {time.monotonic() - started:.0f} s later; failed jobs: {failures or 'none'}")
    files = list(config.data_path.glob("archive/*.parquet"))
    archived = pl.scan_parquet(files).select(pl.col("key").n_unique(), pl.len()).collect().row(0)
    indexed = mw.export_index(config, regions=["all"])["posts"].sum()
    print(f"  Written {total:,}; in the index {indexed:,.0f}; distinct and all in files {archived}")
    size = sum(path.stat().st_size for path in config.data_path.rglob("*") if path.is_file())
    print(f"  {len(files)} files; {size / total:.0f} bytes a post in the data directory")


def embedded(inbox, total, scratch):
    config, port = mw.Config(data=str(scratch / "store")), free_port()
    command = [MOODWATCH, "watch", inbox, "--lang", "en", "--data", config.data, "--port", port]
    with Process(scratch / "watch", command, port, ready_path="/healthz") as watch:
        follow(config, total, watch, {"watch": watch})
        account_for(config, total)


def cluster(inbox, total, scratch):
    with ExitStack() as stack:
        kafka = stack.enter_context(KafkaServer(scratch / "kafka"))
        redis = stack.enter_context(RedisServer(scratch / "redis"))
        place = Deployment(scratch / "cluster", kafka, redis, session_timeout_s=120)
        stack.enter_context(place)
        processes = {name: place.start(name).ready() for name in ("worker", "serve")}
        processes |= {"ingest": place.start("ingest", inbox), "Redis": redis}
        follow(place.config, total, processes["serve"], processes)
        account_for(place.config, total)
        in_redis = place.workspace.archive.store.backend.server_facts()["used_memory"]
        print(f"  {in_redis / total:.0f} bytes a post in Redis")


if __name__ == "__main__":
    sys.stdout.reconfigure(line_buffering=True)
    with tempfile.TemporaryDirectory() as folder:
        (inbox := Path(folder, "inbox")).mkdir()
        total = write_copies(data_folder(__doc__), inbox)
        for mode in (embedded, cluster):
            print(mode.__name__.capitalize())
            mode(inbox, total, Path(folder))
