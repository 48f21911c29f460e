"""A cluster on an in-memory broker, and one on Kafka, behind the same few methods."""

import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, nullcontext
from itertools import cycle
from threading import Event
from typing import NamedTuple

from stack.deployment import Deployment

from moodwatch.services import cluster as api
from moodwatch.sources.files import InputFile
from moodwatch.storage.workspace import open_workspace
from moodwatch.streaming.cluster import clocks, positions
from moodwatch.streaming.cluster.broker import POSTS, SCORED, TOPICS, Message, Topic
from moodwatch.streaming.cluster.context import prepare
from moodwatch.streaming.cluster.hops import Classifier, Tallier
from moodwatch.streaming.cluster.ingest import Ingest
from moodwatch.streaming.file_plan import plan


class Record(NamedTuple):
    topic: str
    partition: int
    offset: int
    timestamp: int
    value: bytes
    headers: list


class MemoryCluster(ExitStack):
    """The hops and `ingest` as they are, on lists for partitions and SQLite for Redis."""

    def __init__(self, config):
        super().__init__()
        self.config, self._partitions, self._turns = config, defaultdict(list), cycle(range(3))
        self.workspace = self.enter_context(open_workspace(config, collecting=True))
        self.topics = {name: Topic(name, name, 3) for name in TOPICS}
        self.context = prepare(self.workspace, self.topics)
        self._hops = {POSTS: Classifier(self.context, self), SCORED: Tallier(self.context, self)}

    def send(self, messages):
        offsets = []
        for topic, partition, value, headers, _ in messages:
            partition = next(self._turns) if partition is None else partition
            records, now = self._partitions[topic, partition], int(1000 * time.time())
            offsets.append(len(records))
            records.append(Record(topic, partition, len(records), now, value, list(headers)))
        return offsets

    def produce(self, values):
        self.send(Message(POSTS, None, value) for value in values)

    def ingest(self, files, on_progress=lambda *_: None, **settings):
        config = self.config.replace(**settings)
        with open_workspace(config) as workspace:
            tasks = plan(workspace, [InputFile(file) for file in files])
            sending = Ingest(prepare(workspace, self.topics), self, _Working(self))
            sending.files(tasks, nullcontext, on_progress)

    def drain(self):
        for _ in clocks.barrier(self.context, self):
            self.work()

    def work(self):
        for topic, hop in self._hops.items():
            reached = positions.offsets(self.workspace.store, self.topics[topic])
            starts = [(number, reached.get(number, 0)) for number in range(3)]
            left = [(*start, self._partitions[topic, start[0]][start[1] :]) for start in starts]
            hop([positions.Fetch(*each, size=0) for each in left if each[2]])


class _Working(Event):
    """A stop that never comes: while `ingest` waits on it, the hops work."""

    def __init__(self, cluster):
        super().__init__()
        self._cluster = cluster

    def wait(self, timeout=None):
        self._cluster.work()
        return False


class KafkaCluster(Deployment):
    """With a real worker, whose jobs the test runs for it."""

    def __init__(self, config, kafka, redis):
        settings = {"timezone": config.timezone, "min_posts": config.min_posts}
        settings |= {f"topics.{name}": query for name, query in config.topics.items()}
        super().__init__(config.data_path, kafka, redis, settings, partitions=3)
        stop, pool = Event(), self.enter_context(ThreadPoolExecutor(1))
        self.callback(pool.submit(api.work, self.config, stop=stop, jobs=[]).result)
        self.callback(stop.set)

    def ingest(self, files, on_progress=lambda *_: None, **settings):
        progress = lambda step, *done: on_progress(*done)  # noqa: E731
        api.ingest(files, self.config.replace(**settings), on_progress=progress)
