"""Seeded runs that break a working cluster, and then compare it with an embedded run.

Each has two workers, `ingest` sending files, and another producer sending a post a record.
"""

import argparse
import json
import logging
import os
import random
import signal
import sys
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from kafka import KafkaProducer
from kafka.errors import KafkaTimeoutError
from msgspec.structs import replace
from samples import make_posts, write_posts

from moodwatch import MoodwatchError
from moodwatch.storage.sources import SOURCES
from stack.deployment import Deployment, assert_same_results
from stack.losses import LOSSES, Loss
from stack.servers import KafkaServer, RedisServer, wait_for

FILES, FILE_ROWS, SINGLE_ROWS = 40, 1000, 3000
SESSION_S = 4
SETTINGS = {
    "topics.all": "*",
    "topics.rent": "rent",
    "keep": "NOT trains",
    "timezone": "Asia/Tokyo",
}
POISON = [b"\xff\xfe\x00", b"{not json", b"[" * 100_000, b'{"text": "no time"}', b"7"]


class Trial:
    """One run. A fault is a method, called while posts are flowing."""

    def __init__(self, cluster, seed):
        self.cluster, self.random = cluster, random.Random(seed)
        self.workers = [cluster.start("worker") for _ in range(2)]
        posts = make_posts(FILES * FILE_ROWS + SINGLE_ROWS, seed=seed)
        posts += self.random.sample(posts, 500)
        posts += [post | {"time": "never"} for post in posts[:30]]
        self.random.shuffle(posts)
        self.singles = [json.dumps(post).encode() for post in posts[:SINGLE_ROWS]]
        self.files = [
            write_posts(cluster.folder / f"{number:02}.csv", posts[SINGLE_ROWS + number :: FILES])
            for number in range(FILES)
        ]
        self.ingest, self.trickled = None, False
        self.may_resend = False  # Whether a source may have sent some rows again.
        self.poisoned = 0

    def run(self, fault):
        cluster = self.cluster
        for worker in self.workers:
            worker.ready()
        self.ingest = cluster.start("ingest", *self.files)
        files_first = self.random.randrange(1, FILES // 2)
        wait_for(lambda: self._files_sent() >= files_first, "ingest")
        with ThreadPoolExecutor(1) as pool:
            trickle = pool.submit(self._trickle, random.Random(self.random.random()))
            time.sleep(self.random.uniform(0, 0.3))
            stored = cluster.account.kept
            getattr(self, fault)()
            trickle.result()
        assert self.ingest.child.wait(180) == 0, self.ingest.log
        if self._files_sent() < FILES:  # Redis has forgotten some.
            assert cluster.run("ingest", *self.files).returncode == 0
        cluster.finish()
        self._check(stored)

    def worker_killed(self):
        self.random.choice(self.workers).kill()

    def workers_killed_and_restarted(self):
        for worker in self.workers:
            worker.kill()
        self.workers[0].start()

    def worker_joins(self):
        """The rest is held back until the newcomer is about to join."""
        self.ingest.child.send_signal(signal.SIGSTOP)
        newcomer = self.cluster.start("worker")
        wait_for(lambda: "Metrics: " in newcomer.log, "the worker")
        self.ingest.child.send_signal(signal.SIGCONT)
        self.workers.append(newcomer.ready())

    def worker_frozen(self):
        frozen, other = self.random.sample(self.workers, 2)
        joins = other.log.count("Working on")
        frozen.child.send_signal(signal.SIGSTOP)
        wait_for(lambda: other.log.count("Working on") > joins, "the other worker to take over")
        time.sleep(self.random.uniform(0, 1.5))
        frozen.child.send_signal(signal.SIGCONT)
        time.sleep(1)

    def ingest_killed(self):
        self.may_resend = True
        self.ingest.kill()
        self.ingest.start()

    def redis_killed(self):
        self._restart(self.cluster.redis)

    def redis_loses_writes(self):
        """As after a power cut, when the end of its log never reached the disk."""
        self.may_resend = True
        log = max((self.cluster.redis.folder / "appendonlydir").glob("*.incr.aof"))
        size = log.stat().st_size
        time.sleep(self.random.uniform(0.5, 2))
        self.cluster.redis.kill()
        os.truncate(log, size)
        self._restart(self.cluster.redis)
        wait_for(self._matches_archive, "the workers to rebuild a store that is behind", 120)

    def broker_killed(self):
        self.may_resend = True
        self._restart(self.cluster.kafka)

    def every_record_twice(self):
        self.may_resend = True
        self.ingest.child.wait(120)
        wait_for(lambda: self.trickled, "the other producer")
        with closing(KafkaProducer(bootstrap_servers=self.cluster.kafka.address)) as producer:
            for topic in ("scored", "posts"):
                for it in self.cluster.records(topic):
                    producer.send(it.topic, it.value, it.key, it.headers, it.partition)
                producer.flush()

    def poison(self):
        ours = [("moodwatch", b'{"version":1,"origin":{"name":"files"}}')]
        for topic in ("posts", "scored"):
            for headers in ([], ours, [("moodwatch", b"\xff")]):
                self.cluster.produce(POISON, topic, headers=headers)
                self.poisoned += len(POISON)

    def _matches_archive(self):
        with suppress(MoodwatchError):
            self.cluster.workspace.archive.check()
            return True

    def _restart(self, server):
        server.kill()
        time.sleep(self.random.uniform(0, 2))
        server.start().ready()

    def _trickle(self, keys):
        for start in range(0, SINGLE_ROWS, 300):
            some = self.singles[start : start + 300]
            key = keys.randbytes(4)
            try:
                self.cluster.produce(some, key=key)
            except KafkaTimeoutError:  # A producer that loses its broker while connecting gives up.
                self.cluster.produce(some, key=key)
            time.sleep(0.2)
        self.trickled = True

    def _files_sent(self):
        sources = SOURCES.all(self.cluster.workspace.store)
        return sum(source.finished for source in sources.values() if source.sent_to)

    def _check(self, stored_at_fault):
        cluster = self.cluster
        singles = cluster.folder / "singles.jsonl"
        singles.write_bytes(b"\n".join(self.singles))
        embedded, expected = cluster.embedded([*self.files, singles])
        assert stored_at_fault < expected.kept, "the fault came too late to matter"
        assert_same_results(embedded, cluster.config)
        account = cluster.account
        if self.may_resend:
            sent = sum(len(it.value.splitlines()) for it in cluster.records("posts"))
            sources = SOURCES.all(cluster.workspace.store)
            unsent = sum(source.account.read for source in sources.values() if source.sent_to)
            assert (account.kept, account.read) == (expected.kept, sent + unsent), account
            assert account.repeated >= expected.repeated, account
        else:
            assert account == replace(expected, rejected=expected.rejected + self.poisoned), account
        for worker in self.workers:  # None has died but by our hand, and each can stop cleanly.
            killed = worker.child.poll() == -signal.SIGKILL
            assert killed or worker.ready().kill(signal.SIGTERM) == 0, worker.log


FAULTS = (
    "worker_killed",
    "ingest_killed",
    "redis_killed",
    "broker_killed",
    "worker_joins",
    "worker_frozen",
    "every_record_twice",
    "poison",
    "redis_loses_writes",
    "workers_killed_and_restarted",
)
# Each fault twice, since its moment is drawn at random, and then each loss.
SEEDED = (*FAULTS, *FAULTS, *LOSSES)


def run_trial(folder, kafka, fault, seed):
    with (
        RedisServer(folder / "redis", "--auto-aof-rewrite-percentage", 0) as redis,
        Deployment(
            folder, kafka, redis, SETTINGS, partitions=4, session_timeout_s=SESSION_S
        ) as cluster,
    ):
        try:
            (Loss if fault in LOSSES else Trial)(cluster, seed).run(fault)
        except Exception as failure:
            for process in cluster.processes:
                failure.add_note(f"--- {process.folder.name}\n{process.log[-3000:]}")
            raise


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seeds", nargs="*", type=int, default=range(len(SEEDED)))
    seeds, failed = parser.parse_args().seeds, 0
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    logging.getLogger("kafka").setLevel(logging.CRITICAL)
    with TemporaryDirectory() as scratch, KafkaServer(Path(scratch, "kafka")) as kafka:
        for number, seed in enumerate(seeds):
            fault, began, outcome = SEEDED[seed % len(SEEDED)], time.monotonic(), "passed"
            try:
                run_trial(Path(scratch, str(number)), kafka, fault, seed)
            except Exception:
                traceback.print_exc()
                failed, outcome = failed + 1, "FAILED"
            print(
                f"seed {seed}, {fault}: {outcome} in {time.monotonic() - began:.0f} s", flush=True
            )
    print(f"{len(seeds) - failed} passed, {failed} failed")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
