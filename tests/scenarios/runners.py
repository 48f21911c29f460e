"""Every way of getting posts into a store, behind one interface."""

import io
import json
import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from itertools import count
from threading import Event

import polars as pl
from stack.servers import wait_for

import moodwatch as mw
from moodwatch.alerts.tables import alert_table
from moodwatch.services.job_table import job_table
from moodwatch.sources.counts import RowCounts
from moodwatch.sources.live import open_feed
from moodwatch.sources.live.pipe import PipeFeed
from moodwatch.sources.posts import reading_of
from moodwatch.storage import rejected_rows, sources
from moodwatch.storage.workspace import open_workspace
from moodwatch.streaming.figures import Figures
from moodwatch.streaming.watch import watch


def as_lines(posts):
    return [json.dumps(post).encode() for post in posts]


class Runner:
    """`collecting(posts)` yields once they are stored and judged, with the source still on."""

    def __init__(self, config, folder):
        self.config, self.folder, self._numbers = config, folder, count()
        folder.mkdir()

    def send(self, posts, **settings):
        with self.collecting(posts, **settings):
            return self.outcome()

    def file_of(self, posts):
        file = self.folder / f"{next(self._numbers)}.jsonl"
        file.write_bytes(b"\n".join(as_lines(posts)))
        return file

    def run_jobs(self, *names):
        with open_workspace(self.config) as workspace:
            jobs = {job.name: job for job in job_table(self.config)}
            for name in names or ("close-days", "detect", "outages"):
                jobs[name].run(workspace, "")

    def outcome(self):
        with open_workspace(self.config) as workspace:
            return Outcome(workspace.store)


class Outcome:
    def __init__(self, store):
        self.index = Figures(store).totals(["all"]).drop("^.*clean.*$")
        self.statuses = dict(self.index.select("day", "status").rows())
        daily = alert_table(store).filter(pl.col("state") != "withdrawn", pl.col("rule") != "burst")
        self.alerts = sorted(daily.select("day", "measure", "state").rows())
        counts = (source.account for source in sources.SOURCES.all(store).values())
        self.counts = sum(counts, RowCounts())
        self.reasons = sorted(rejected_rows.table(store)["reason"])


class Run(Runner):
    @contextmanager
    def collecting(self, posts, **settings):
        mw.run(self.file_of(posts), self.config.replace(**settings))
        yield


class Watch(Runner):
    @contextmanager
    def collecting(self, posts):
        stop, read = Event(), []
        with ExitStack() as stack:
            workspace = stack.enter_context(open_workspace(self.config, collecting=True))
            pool = stack.enter_context(ThreadPoolExecutor(2))
            feed, fill = stack.enter_context(self.feed(posts))
            running = pool.submit(watch, workspace, feed, stop, jobs=[], on_commit=read.append)
            stack.callback(running.result)
            stack.callback(stop.set)
            pool.submit(fill)

            def is_idle():
                is_read = running.done() or (read and read[-1].read == len(posts))
                pending = (clock.pending_from for clock in sources.clocks(workspace.store))
                return is_read and not any(pending)

            wait_for(is_idle, "watch")
            self.run_jobs()
            yield


class Folder(Watch):
    @contextmanager
    def feed(self, posts):
        for start in range(0, len(posts), 500):
            self.file_of(posts[start : start + 500])
        yield open_feed(str(self.folder), self.config), lambda: None


class Pipe(Watch):
    @contextmanager
    def feed(self, posts):
        out, into = os.pipe()
        with io.FileIO(out) as reading, open(into, "wb") as writing:  # noqa: PTH123

            def fill():
                writing.write(b"\n".join([*as_lines(posts), b""]))
                writing.flush()

            yield PipeFeed(reading, reading_of(self.config)), fill


class OnCluster(Runner):
    def __init__(self, cluster, folder):
        super().__init__(cluster.config, folder)
        self.cluster = cluster


class Ingest(OnCluster):
    @contextmanager
    def collecting(self, posts, **settings):
        self.cluster.ingest([self.file_of(posts)], **settings)
        self.cluster.drain()
        self.run_jobs()
        yield


class Producer(OnCluster):
    @contextmanager
    def collecting(self, posts):
        self.cluster.produce(as_lines(posts))
        for _ in range(2):  # The first stores the rows, and the second finds that they have ended.
            self.cluster.drain()
            time.sleep(0.01)
        self.run_jobs()
        yield
