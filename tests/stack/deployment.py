"""One moodwatch cluster on running servers, and how it compares with an embedded run."""

import json
import secrets
import subprocess
import sys
from contextlib import ExitStack, closing
from datetime import date
from pathlib import Path

import polars as pl
from kafka import KafkaConsumer, KafkaProducer, TopicPartition
from polars.testing import assert_frame_equal

from moodwatch import Config
from moodwatch.config.cluster import Cluster
from moodwatch.services.run import run
from moodwatch.sources.counts import RowCounts
from moodwatch.storage.sources import SOURCES
from moodwatch.storage.workspace import open_workspace
from moodwatch.streaming.cluster import clocks
from moodwatch.streaming.cluster.broker import Sender, find_topics
from moodwatch.streaming.cluster.context import prepare
from moodwatch.streaming.figures import Figures
from moodwatch.streaming.settle import settle
from stack.servers import Process, free_port, wait_for

MOODWATCH = [sys.executable, "-m", "moodwatch"]


class Deployment(ExitStack):
    """Its processes end with the `with` block."""

    def __init__(self, folder, kafka, redis, settings=None, address=None, **cluster):
        super().__init__()
        self.folder, self.kafka, self.redis = Path(folder), kafka, redis
        self.folder.mkdir(parents=True, exist_ok=True)
        self.prefix = f"t{secrets.token_hex(4)}."
        cluster = {
            "kafka": address or kafka.address,
            "redis": redis.url,
            "prefix": self.prefix,
        } | cluster
        settings = {"data": "data", "lang": "en"} | (settings or {})
        settings |= {f"cluster.{name}": value for name, value in cluster.items()}
        self.file = self.folder / "moodwatch.toml"
        self.file.write_text("".join(f"{key} = {json.dumps(it)}\n" for key, it in settings.items()))
        self.config = Config.load(self.file)
        self.workspace = self.enter_context(open_workspace(self.config))
        self.context = prepare(self.workspace, find_topics(self.config.cluster, create=True))
        self.processes = []

    def start(self, *arguments, program=MOODWATCH):
        """A command in the background, with probes on its `port`."""
        port, folder = free_port(), self.folder / f"{arguments[0]}-{len(self.processes)}"
        command = [*program, *arguments, "--config", self.file, "--port", port]
        process = Process(folder, command, port, ready_path="/readyz").start()
        self.callback(process.kill)
        self.processes.append(process)
        return process

    def run(self, *arguments, **options):
        command = [*MOODWATCH, *map(str, arguments), "--config", self.file]
        return subprocess.run(command, capture_output=True, text=True, timeout=120, **options)

    def produce(self, values, topic="posts", **record):
        """Send records as any other program would."""
        with closing(KafkaProducer(bootstrap_servers=self.kafka.address, linger_ms=20)) as producer:
            sent = [producer.send(self.prefix + topic, value, **record) for value in values]
            for future in sent:
                future.get(60)

    def records(self, topic):
        """All that a topic has now."""
        with closing(KafkaConsumer(bootstrap_servers=self.kafka.address)) as consumer:
            name, _, count = self.context.topics[topic]
            partitions = [TopicPartition(name, number) for number in range(count)]
            consumer.assign(partitions)
            consumer.seek_to_beginning()
            ends, found = consumer.end_offsets(partitions), []
            while any(consumer.position(it) < ends[it] for it in partitions):
                found += [record for some in consumer.poll(200).values() for record in some]
        return found

    def drain(self, timeout_s=120):
        """Wait until all that Kafka has now is in the store."""
        with closing(Sender(self.config.cluster)) as sender:
            barrier = clocks.barrier(self.context, sender)
            wait_for(lambda: next(barrier, True), "the workers", timeout_s)

    def finish(self):
        """Do now what the jobs would do within minutes."""
        self.drain()
        self.settle()

    def settle(self):
        with open_workspace(self.config, collecting=True) as workspace:
            workspace.archive.flush()
            settle(workspace, date.max)

    @property
    def account(self):
        return sum((it.account for it in SOURCES.all(self.workspace.store).values()), RowCounts())

    def embedded(self, files):
        """The same posts through `run`, with the same key: its settings and its account."""
        config = self.config.replace(data=str(self.folder / "embedded"), cluster=Cluster())
        config.data_path.mkdir()
        for key in self.config.data_path.glob("*.key"):
            (config.data_path / key.name).write_bytes(key.read_bytes())
        return config, run(files, config).account


def assert_same_results(embedded, cluster):
    """The indices are equal to the last digit, and so are the files as other programs see them."""
    assert_frame_equal(_indices(cluster), _indices(embedded), check_exact=True)
    assert_frame_equal(_archive(cluster), _archive(embedded), check_exact=True)


def _indices(config):
    with open_workspace(config) as workspace:
        figures = Figures(workspace.store)
        table = pl.concat(figures.daily(topic) for topic in sorted(figures.definitions.topics))
    return table.drop("^.*clean.*$")  # These follow the bots job, which `run` does not have.


def _archive(config):
    return (
        pl.read_parquet(config.data_path / "archive/posts-*.parquet")
        .drop("source", "file", "row")
        .sort("key")
    )
