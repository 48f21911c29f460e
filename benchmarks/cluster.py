"""A cluster on the London archive: its cost beside two other apps, its latency, and a backlog."""

import argparse
import csv
import gzip
import json
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
from common import london
from redis import Redis

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from stack.deployment import MOODWATCH, Deployment
from stack.servers import PROGRAMS, KafkaServer, Process, RedisServer, wait_for

from moodwatch.sources.columns import post_roles
from moodwatch.sources.decode import Decoder
from moodwatch.sources.jsonlines import JsonLines
from moodwatch.storage.archive import FILE_POSTS
from moodwatch.streaming.cluster import wire
from moodwatch.streaming.cluster.broker import Sender

HERE = Path(__file__).parent
WARM_UP, RIVAL_POSTS, BACKLOG = 2000, 40_000, 5_000_000
RATE, SECONDS, TICK_S = 5000, 25, 0.01
SETTINGS = {"timezone": "Europe/London"}
# The rivals keep no archive and analyse nothing, so of the jobs, only writing the archive counts.
FLUSHING_WORKER = """
import sys
from moodwatch.services.cli import _tune_process, main
_tune_process()
from moodwatch.services import job_table as module
table = module.job_table
kept = ("flush", "checkpoint")
module.job_table = lambda config: [job for job in table(config) if job.name in kept]
main(sys.argv[1:])
"""


def read_posts(files):
    names = {"id": "tweet_id", "time": "date", "author": "username", "text": "text"}
    posts = {}
    for path in files:
        with gzip.open(path, "rt", newline="", encoding="utf-8") as file:
            for row in csv.DictReader(file):
                if row["text"]:
                    posts[row["tweet_id"]] = {role: row[name] for role, name in names.items()}
    return list(posts.values())


def as_lines(posts):
    return [json.dumps(post).encode() for post in posts]


def cpu_s(*processes):
    return sum(sum(psutil.Process(it.child.pid).cpu_times()[:2]) for it in processes)


def peak_mb(process):
    status = Path(f"/proc/{process.child.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


def while_paused(processes, fill):
    for process in processes:
        process.child.send_signal(signal.SIGSTOP)
    fill()
    for process in processes:
        process.child.send_signal(signal.SIGCONT)


class Bench:
    def __init__(self, files, scratch, kafka):
        self.files, self.scratch, self.kafka = files, scratch, kafka
        self.posts = read_posts(files)
        self.warm_up = as_lines(self.copy(self.posts[:WARM_UP], 40))

    @staticmethod
    def copy(posts, number):
        return [post | {"id": str(int(post["id"]) + number * 10**17)} for post in posts]

    def cluster(self):
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        redis = RedisServer(folder / "redis").start().ready()
        cluster = Deployment(folder, self.kafka, redis, SETTINGS, session_timeout_s=120)
        cluster.callback(redis.kill)
        return cluster

    def rival(self, *command, count=RIVAL_POSTS):
        with self.cluster() as cluster, Redis.from_url(cluster.redis.url) as store:
            name = cluster.prefix + "posts"
            settings = {"TOPIC": name, "KAFKA": self.kafka.address, "REDIS": cluster.redis.url}

            def reach(count):
                wait_for(lambda: sum(map(int, store.hvals(f"{name}:posts"))) >= count, "", 300)

            with Process(cluster.folder / "rival", command, env=settings) as app:
                cluster.produce(self.warm_up)
                reach(WARM_UP)
                while_paused([app], lambda: cluster.produce(as_lines(self.posts[:count])))
                before = cpu_s(app)
                reach(WARM_UP + count)
                return count / (cpu_s(app) - before)

    def ours(self, count, packed):
        """Posts a worker CPU-second, and a line about the rest."""
        with self.cluster() as cluster:
            program = [sys.executable, "-c", FLUSHING_WORKER]
            workers = [cluster.start("worker", program=program) for _ in range(count)]
            for worker in workers:
                worker.ready()
            cluster.produce(self.warm_up)
            cluster.drain()
            senders, servers = [], {"Kafka": self.kafka, "Redis": cluster.redis}

            def fill():
                if packed:
                    senders.append(psutil.Process().cpu_times().children_user)
                    assert cluster.run("ingest", *self.files).returncode == 0
                    senders.append(psutil.Process().cpu_times().children_user)
                else:
                    cluster.produce(as_lines(self.posts))

            others = {name: cpu_s(server) for name, server in servers.items()}
            while_paused(workers, fill)
            began, before = time.monotonic(), cpu_s(*workers)
            cluster.drain()
            wall_s = time.monotonic() - began
            wait_for(lambda: cluster.workspace.archive.waiting() < FILE_POSTS)
            posts = cluster.account.kept - WARM_UP
            assert posts == len(self.posts), cluster.account
            costs = {name: cpu_s(server) - others[name] for name, server in servers.items()}
            costs |= {"ingest": senders[1] - senders[0]} if packed else {}
            shares = ", ".join(f"{name} {1e6 * it / posts:.1f}" for name, it in costs.items())
            rest = f"{posts / wall_s:,.0f} posts/s; CPU µs a post: {shares}"
            return posts / (cpu_s(*workers) - before), rest

    def cost(self):
        faust = self.rival(sys.executable, HERE / "cluster_faust.py", "worker", "--without-web")
        quix = [quix_python(), HERE / "cluster_quix.py"]
        vader, alike = self.rival(*quix), self.rival(*quix, "lstm", count=len(self.posts))
        print(
            f"Posts a worker CPU-second. Textbook Faust: {faust:,.0f}. "
            f"Quix Streams: {vader:,.0f} with VADER, {alike:,.0f} with our scorer."
        )
        for packed in (True, False):
            for count in (1, 2):
                rate, rest = self.ours(count, packed)
                print(
                    f"{'packed' if packed else 'one post a record'}, {count} worker(s): {rate:,.0f}"
                    f" = {rate / faust:.1f}x Faust, {rate / vader:.1f}x Quix with VADER, "
                    f"{rate / alike:.1f}x with our scorer; {rest}"
                )

    def latency(self):
        """From a line written to `ingest -` until the commit that holds its tallies."""
        each = round(RATE * TICK_S)
        now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        posts = [post | {"time": now} for post in self.posts[: RATE * SECONDS]]
        lines, waiting, delays = as_lines(posts), {}, {}
        with self.cluster() as cluster, ThreadPoolExecutor(1) as pool:
            worker = cluster.start("worker").ready()
            command = [*MOODWATCH, "ingest", "-", "--config", cluster.file]
            ingest = subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL)
            cluster.callback(ingest.kill)
            ingest.stdin.write(b"\n".join([*self.warm_up, b""]))
            ingest.stdin.flush()
            wait_for(lambda: cluster.account.kept == WARM_UP)

            def write():
                began = time.monotonic()
                for start in range(0, len(lines), each):
                    due = began + start / RATE
                    time.sleep(max(0, due - time.monotonic()))
                    ingest.stdin.write(b"\n".join([*lines[start : start + each], b""]))
                    ingest.stdin.flush()
                    waiting[int(posts[start]["id"])] = due

            pids = {"worker": worker.child.pid, "ingest": ingest.pid, "Kafka": self.kafka.child.pid}
            meters = {name: psutil.Process(pid) for name, pid in pids.items()}
            for meter in meters.values():
                meter.cpu_percent()
            writing = pool.submit(write)
            while waiting or not writing.done():
                time.sleep(TICK_S)
                keys = np.array(list(waiting), np.int64)
                for key in keys[cluster.workspace.store.seen(keys)].tolist():
                    delays[key] = time.monotonic() - waiting.pop(key)
            writing.result()
            shares = ", ".join(f"{name} {it.cpu_percent():.0f}%" for name, it in meters.items())
        p50, p99, worst = np.percentile(list(delays.values()), [50, 99, 100])
        print(f"At {RATE:,} posts/s: p50 {p50:.2f} s, p99 {p99:.2f} s, at most {worst:.2f} s")
        print(f"  Of one core: {shares}. Load: {psutil.getloadavg()[0]:.1f}")

    def backlog(self):
        """Redis is down while the backlog builds up. The worker runs all of its jobs."""
        with self.cluster() as cluster, closing(Sender(cluster.config.cluster)) as sender:
            worker = cluster.start("worker").ready()
            cluster.produce(self.warm_up)
            cluster.drain()
            print(f"Worker at rest: {peak_mb(worker):.0f} MB")
            reader, decoder = JsonLines(post_roles({})), Decoder(cluster.context.pseudonyms, "en")
            batch = decoder.decode(reader.parse(b"\n".join(as_lines(self.posts))))
            note = wire.Note(wire.WIRE_VERSION, wire.Origin(wire.FILES), time.time())
            copies = -(-BACKLOG // len(self.posts))
            cluster.redis.kill()
            for number in range(copies):
                posts = batch.posts.with_columns(batch.posts["key"] + number * 10**17)
                partitions = cluster.context.topics["posts"].partitions
                sender.send(wire.pack("posts", replace(batch, posts=posts), note, partitions))
            total = copies * len(self.posts)
            print(f"With Redis down and {total:,} posts waiting: {peak_mb(worker):.0f} MB at most")
            cluster.redis.start().ready()
            began = time.monotonic()
            cluster.drain(1800)
            assert cluster.account.kept == total + WARM_UP, cluster.account
            print(
                f"Caught up in {time.monotonic() - began:.0f} s. At most: worker "
                f"{peak_mb(worker):.0f} MB, Redis {peak_mb(cluster.redis):.0f} MB"
            )
            cluster.workspace.archive.flush()
            sizes = {
                "Redis": cluster.workspace.archive.store.backend.server_facts()["used_memory"],
                "archive": size_of((cluster.config.data_path / "archive").iterdir()),
                "Kafka": size_of(self.kafka.folder.glob(f"data/{cluster.prefix}*/*.log")),
            }
            print(
                "Bytes a post:", ", ".join(f"{name} {it / total:.0f}" for name, it in sizes.items())
            )


def size_of(files):
    return sum(file.stat().st_size for file in files)


def quix_python():
    """Quix Streams has an environment of its own, as it holds some libraries back."""
    uv, folder = Path(sys.executable).with_name("uv"), PROGRAMS / "quix"
    subprocess.run([uv, "venv", "-q", "--allow-existing", folder], check=True)
    packages = ["quixstreams==3.28.1", "redis[hiredis]", "vaderSentiment==3.3.2", HERE.parent]
    subprocess.run([uv, "pip", "install", "-q", "--python", folder, *packages], check=True)
    return folder / "bin/python"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with archives/")
    parser.add_argument("parts", nargs="*", default=["cost", "latency", "backlog"])
    arguments = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.stdout.reconfigure(line_buffering=True)
    with tempfile.TemporaryDirectory() as folder, KafkaServer(Path(folder, "kafka")) as broker:
        bench = Bench(london(arguments.data), Path(folder), broker)
        for part in arguments.parts:
            getattr(bench, part)()
