"""Runs in which a cluster loses its store or its records, and `rebuild` makes good what it can.

Six days are sent in four files. The first two are archived, reviewed and released, and an author
is forgotten. The third is in Kafka alone when the fault comes, and the fourth is sent after it.
"""

import shutil
import signal
import subprocess
from contextlib import closing, suppress
from datetime import date

import polars as pl
from kafka import KafkaAdminClient, KafkaConsumer, TopicPartition
from pandas.testing import assert_frame_equal
from redis import Redis
from samples import make_posts, write_posts

import moodwatch as mw
from moodwatch.storage.guard import IDENTITY, REBUILDING
from moodwatch.storage.store import get
from moodwatch.streaming.cluster.broker import find_topics
from stack.deployment import MOODWATCH, assert_same_results
from stack.servers import wait_for

POSTS, FORGOTTEN = 12_000, "person7"
LOSSES = (
    "redis_emptied",
    "redis_emptied_and_records_expired",
    "redis_from_older_copy",
    "redis_from_older_copy_and_records_expired",
    "topic_recreated",
    "rebuild_killed",
)


class Loss:
    """One run. A fault is a method."""

    def __init__(self, cluster, seed):
        self.cluster, self.config = cluster, cluster.config
        posts = sorted(make_posts(POSTS, days=6, seed=seed), key=lambda post: post["time"])
        posts[::100] = [post | {"author": FORGOTTEN} for post in posts[::100]]
        self.erased = {post["id"] for post in posts if post["author"] == FORGOTTEN}
        quarters = (posts[start : start + POSTS // 4] for start in range(0, POSTS, POSTS // 4))
        first, second, third, fourth = quarters
        # The last two have the same hours, so that losing one leaves no silence to tell by.
        parts = first, second, (third + fourth)[::2], (third + fourth)[1::2]
        self.files = [
            write_posts(cluster.folder / f"{number}.csv", some) for number, some in enumerate(parts)
        ]
        self.worker = cluster.start("worker").ready()
        self.older = cluster.folder / "older-redis"
        self.has_gap = False

    def run(self, fault):
        cluster, config = self.cluster, self.config
        self._send(0)
        cluster.finish()
        self._copy_redis()
        self._send(1)
        cluster.finish()
        assert mw.forget(FORGOTTEN, config)
        self._review(config)
        mw.release(config, last=date(2024, 3, 2))
        archived, decided = self._archived(), self._decided()

        getattr(self, fault)()
        self._send(3)
        cluster.finish()

        now = self._archived()
        assert len(now) == len(set(now)), "a post is archived twice"
        assert set(archived) <= set(now), "an archived post is lost"
        assert self.erased.isdisjoint(now), "an erased post is back"
        for found, expected in zip(self._decided(), decided, strict=True):
            assert_frame_equal(found, expected)
        self._compare_with_embedded()
        assert self.worker.ready().kill(signal.SIGTERM) == 0, self.worker.log

    def redis_emptied(self):
        """Under a running worker, which carries on afterwards."""
        self.worker.child.send_signal(signal.SIGSTOP)
        self._send(2)
        self._empty_redis()
        self.worker.child.send_signal(signal.SIGCONT)
        self._is_refused()
        self._rebuild()

    def redis_emptied_and_records_expired(self):
        self._with_worker_down(self._expire_records, self._empty_redis)

    def redis_from_older_copy(self):
        self._with_worker_down(self._restore_older_redis)

    def redis_from_older_copy_and_records_expired(self):
        self._with_worker_down(self._expire_records, self._restore_older_redis)

    def topic_recreated(self):
        """Under a running worker. Nothing was unread, so there is nothing to rebuild or to lose."""
        self._send(2)
        self.cluster.drain()
        name, _, partitions = self.cluster.context.topics["posts"]
        with closing(KafkaAdminClient(bootstrap_servers=self.cluster.kafka.address)) as admin:
            admin.delete_topics([name])
            wait_for(lambda: name not in admin.list_topics(), "the topic to go")
            admin.create_topics({name: {"num_partitions": partitions, "replication_factor": 1}})
            admin.wait_for_topics([name])
        self.cluster.context.topics["posts"] = find_topics(self.config.cluster)["posts"]

    def rebuild_killed(self):
        def kill_rebuild():
            command = [*MOODWATCH, "rebuild", "--config", self.cluster.file]
            backend = self.cluster.workspace.archive.store.backend
            with subprocess.Popen(command) as rebuild:
                while get(backend, IDENTITY) != REBUILDING or len(backend.collections()) < 5:
                    assert rebuild.poll() is None, "the rebuild ended too soon to be killed"
                rebuild.kill()

        self._with_worker_down(self._empty_redis, kill_rebuild)

    def _with_worker_down(self, *faults):
        self.worker.kill()
        self._send(2)
        for fault in faults:
            fault()
        self._is_refused()
        self._rebuild()
        self.worker.start().ready()

    def _send(self, number):
        sent = self.cluster.run("ingest", self.files[number])
        assert sent.returncode == 0, sent.stderr

    def _review(self, config):
        mw.review(date(2024, 3, 2), "impute", config, topic="rent", who="x", why="y")

    def _is_refused(self):
        for command in (["worker", "--port", "0"], ["doctor"], ["export", "index"]):
            refusal = self.cluster.run(*command)
            assert refusal.returncode == 1, command
            assert "moodwatch rebuild" in refusal.stdout + refusal.stderr, refusal

    def _rebuild(self):
        rebuilt = self.cluster.run("rebuild")
        assert rebuilt.returncode == 0, rebuilt.stderr

    def _empty_redis(self):
        with Redis.from_url(self.cluster.redis.url) as client:
            client.flushall()

    def _copy_redis(self):
        self.cluster.redis.child.send_signal(signal.SIGSTOP)
        shutil.copytree(self.cluster.redis.folder / "appendonlydir", self.older)
        self.cluster.redis.child.send_signal(signal.SIGCONT)

    def _restore_older_redis(self):
        redis = self.cluster.redis
        redis.kill()
        shutil.rmtree(redis.folder / "appendonlydir")
        shutil.copytree(self.older, redis.folder / "appendonlydir")
        redis.start().ready()
        with suppress(mw.MoodwatchError):  # The first use of the broken connection.
            self.cluster.workspace.store.read()

    def _expire_records(self):
        self.has_gap, address = True, self.cluster.kafka.address
        topics = (self.cluster.context.topics[name] for name in ("posts", "scored"))
        places = [TopicPartition(name, at) for name, _, count in topics for at in range(count)]
        with (
            closing(KafkaConsumer(bootstrap_servers=address)) as consumer,
            closing(KafkaAdminClient(bootstrap_servers=address)) as admin,
        ):
            admin.delete_records(consumer.end_offsets(places))

    def _archived(self):
        return pl.read_parquet(self.config.data_path / "archive/*.parquet")["id"].to_list()

    def _decided(self):
        return mw.export_verdicts(self.config), mw.read_release(1, self.config)["daily"]

    def _compare_with_embedded(self):
        embedded, _ = self.cluster.embedded(self.files)
        mw.forget(FORGOTTEN, embedded)
        self._review(embedded)
        if self.has_gap:
            whole, found = (
                mw.export_index(config).query("region == 'all'").set_index(["topic", "day"])
                for config in (embedded, self.config)
            )
            short = found[found.posts.ne(whole.posts).fillna(True)]
            assert len(short), "the fault lost nothing"
            assert short.status.isin(["partial", "missing"]).all(), short[["posts", "status"]]
            assert "ok" in set(found.status), "the gap has taken every day"
            self._send(2)  # Sending it again fills the gap.
            self.cluster.finish()
        assert_same_results(embedded, self.config)
