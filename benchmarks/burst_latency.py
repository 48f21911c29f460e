"""How soon 150 complaints reach a webhook, and what bursts and stories cost `run` and a worker."""

import json
import sys
import tempfile
import time
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from threading import Thread

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import psutil
from common import data_folder, london, measure, median
from kafka import KafkaProducer
from stack.deployment import MOODWATCH, Deployment
from stack.servers import KafkaServer, Process, RedisServer, free_port, wait_for

# This folder has a `stories` too.
sys.path.insert(0, str(Path(__file__).parents[1] / "tests/stories"))
from chatter import DAY, event, ordinary

RATES, SECONDS = (1000, 5000), 45  # Of the worker's posts.
COMMAND = """
import sys
from moodwatch.services import cli
cli._tune_process()
from moodwatch.alerts.bursts.monitor import Monitor
{}
cli.main(sys.argv[1:])
"""
PROGRAMS = {"with": "", "without": "Monitor.update = lambda *_, **__: None"}


def program(name):
    return [sys.executable, "-c", COMMAND.format(PROGRAMS[name])]


@contextmanager
def webhook():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.titles.append((time.time(), message["title"]))
            self.send_response(200)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.titles, server.route = (
            [],
            f'\n[[alerts.routes]]\nurl = "json://127.0.0.1:{server.server_port}"\n',
        )
        Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def as_lines(posts):
    return b"".join(json.dumps(post).encode() + b"\n" for post in posts)


def complain(name, send, hook):
    """After 28 ordinary days at 30 posts an hour, a complaint every two seconds."""
    send(as_lines(ordinary(28 * DAY, start=datetime.now(UTC) - 28 * DAY)))
    time.sleep(60)
    early, began = len(hook.titles), time.time()
    for post in event(datetime.now(UTC)):
        time.sleep(max(0, datetime.fromisoformat(post["time"]).timestamp() - time.time()))
        send(as_lines([post]))
        if told := [pair for pair in hook.titles[early:] if "volume up" in pair[1]]:
            print(f"{name}: {told[0][0] - began:.0f} s after the first complaint: {told[0][1]}")
            break
    else:
        print(f"{name}: no alert")
    print(f"  {early} notifications before it")


def through_watch(folder):
    with webhook() as hook:
        (inbox := folder / "inbox").mkdir()
        (settings := folder / "watch.toml").write_text('data = "data"\nlang = "en"' + hook.route)

        def send(lines):
            (folder / "next").write_bytes(lines)
            (folder / "next").replace(inbox / f"{time.time_ns()}.jsonl")

        port = free_port()
        command = [*MOODWATCH, "watch", inbox, "--config", settings, "--port", port]
        with Process(folder / "watch", command, port, ready_path="/readyz"):
            complain("watch", send, hook)


@contextmanager
def cluster(folder, kafka, name="with", more=""):
    """A worker, and a function that sends it lines as a plain producer."""
    with (
        RedisServer(folder / "redis") as redis,
        Deployment(folder, kafka, redis, {"topics.all": "*"}) as deployment,
        closing(
            KafkaProducer(bootstrap_servers=kafka.address, max_request_size=8 << 20)
        ) as producer,
    ):
        deployment.file.write_text(deployment.file.read_text() + more)
        worker = deployment.start("worker", program=program(name)).ready()
        yield (
            deployment,
            worker,
            lambda lines: producer.send(deployment.prefix + "posts", lines).get(60),
        )


def through_kafka(folder, kafka):
    with webhook() as hook, cluster(folder, kafka, more=hook.route) as (_, _, send):
        complain("Kafka", send, hook)


def cost_to_worker(folder, kafka, texts, rate):
    seconds = {}
    for name in PROGRAMS:
        with cluster(folder / name, kafka, name) as (deployment, worker, send):
            process, began = psutil.Process(worker.child.pid), time.time()
            for tick in range(SECONDS + 15):
                if tick == 15:  # Start-up is over.
                    before = sum(process.cpu_times()[:2])
                now = datetime.now(UTC) - timedelta(seconds=1)
                numbers = range(tick * rate, (tick + 1) * rate)
                send(
                    as_lines(
                        {
                            "id": str(10**18 + n),
                            "time": now.isoformat(),
                            "author": f"a{n % 50_000}",
                            "text": texts[n % len(texts)],
                        }
                        for n in numbers
                    )
                )
                time.sleep(max(0, began + tick + 1 - time.time()))
            wait_for(lambda: deployment.account.kept == numbers.stop, "the worker", 300)  # noqa: B023
            seconds[name] = sum(process.cpu_times()[:2]) - before
    more = seconds["with"] / seconds["without"] - 1
    print(f"A worker at {rate} posts a second, CPU-s: {seconds}; {more:.0%} more")


def cost_to_run(folder, files):
    costs = {name: [] for name in PROGRAMS}
    for turn in range(3):
        for name, own in costs.items():
            flags = (
                "--lang",
                "en",
                "--timezone",
                "Europe/London",
                "--data",
                folder / f"{name}{turn}",
            )
            own.append(measure(*program(name), "run", *files, *flags))
    ours, plain = (median(own) for own in costs.values())
    print(f"run: {ours}; without: {plain}; {ours.cpu_s / plain.cpu_s - 1:.0%} more CPU")


if __name__ == "__main__":
    files = london(data_folder(__doc__))
    with tempfile.TemporaryDirectory() as scratch:
        cost_to_run(Path(scratch), files)
        through_watch(Path(scratch))
        with KafkaServer(Path(scratch) / "kafka") as broker:
            through_kafka(Path(scratch) / "cluster", broker)
            import polars as pl

            texts = pl.read_csv(files[0], columns=["text"])["text"].drop_nulls().to_list()
            for rate in RATES:
                cost_to_worker(Path(scratch) / f"cost-{rate}", broker, texts, rate)
