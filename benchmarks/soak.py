"""`watch` on one core, against a local Jetstream that keeps cutting the connection. Linux only."""

import argparse
import csv
import gzip
import json
import os
import signal
import socket
import struct
import subprocess
import time
from contextlib import suppress
from itertools import islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from threading import Thread
from urllib.parse import parse_qs, urlsplit

import psutil
from common import MOODWATCH, london
from websockets.server import ServerProtocol

from moodwatch import Config, export_index, export_posts
from moodwatch.storage.sources import watermark
from moodwatch.storage.workspace import open_workspace

DISCONNECTS = 20
# Every event is a post or a deletion. One in 50 is on the topic, and a tenth of those are deleted.
KEPT_EVERY, DELETION_EVERY, KEPT_DELETED_EVERY, DELETION_LAG = 50, 25, 500, 10_001
EVENT = (
    '{"did":"did:plc:%024d","time_us":%d,"kind":"commit","commit":{"rev":"3mptbypluud2a",'
    '"operation":"%s","collection":"app.bsky.feed.post","rkey":"3m%011d"%s}}'
)
RECORD = (
    ',"record":{"$type":"app.bsky.feed.post","createdAt":"%s",'
    '"langs":["en"],"text":"%s%s"},"cid":"bafyreiguce4jh7kcbmof3pmcvasifqtw24b6isakj5ve5ga2b4z4a"'
)


class Jetstream:
    """Event `n` happens `n / rate` seconds after the first connection, read or not."""

    def __init__(self, texts, rate, seconds):
        self.texts, self.rate, self.total = texts, rate, rate * seconds
        self.start_us, self.disconnects = None, 0
        self.listener = socket.create_server(("127.0.0.1", 0))

    def time_us(self, number):
        return self.start_us + number * 10**6 // self.rate

    def deleted_by(self, number):
        """The post that an event deletes, if it is a deletion."""
        if number % DELETION_EVERY != 1 or number < DELETION_LAG:
            return None
        post = number - DELETION_LAG
        return post if post % KEPT_DELETED_EVERY == 0 else post + 2

    def frame(self, number):
        if (post := self.deleted_by(number)) is None:
            topic = " zeppelin" * (number % KEPT_EVERY == 0)
            created = time.strftime("%FT%TZ", time.gmtime(self.time_us(number) // 10**6))
            record = RECORD % (created, self.texts[number % len(self.texts)], topic)
            post, operation = number, "create"
        else:
            operation, record = "delete", ""
        event = (EVENT % (post % 999_983, self.time_us(number), operation, post, record)).encode()
        return struct.pack("!BBH", 0x81, 126, len(event)) + event

    def serve(self):
        while True:
            with self.listener.accept()[0] as client, suppress(OSError):
                protocol = ServerProtocol()
                protocol.receive_data(client.recv(65536))
                (request,) = protocol.events_received()
                protocol.send_response(protocol.accept(request))
                client.sendall(b"".join(protocol.data_to_send()))
                self.start_us = self.start_us or int(time.time() * 1e6)
                (cursor,) = parse_qs(urlsplit(request.path).query).get("cursor", [self.start_us])
                self.play(client, max(0, int(cursor) - self.start_us) * self.rate // 10**6)

    def play(self, client, number):
        cut_at = self.total * (self.disconnects + 1) // (DISCONNECTS + 1)
        while number < self.total:
            time.sleep(0.01)
            due = int((time.time() - self.start_us / 1e6) * self.rate)
            batch = range(number, max(number, min(due, self.total, number + 5000)))
            client.sendall(b"".join(map(self.frame, batch)))
            number = batch.stop
            if number >= cut_at and self.disconnects < DISCONNECTS:
                # Half a frame, then a reset that drops whatever is still unsent.
                client.sendall(self.frame(number)[:50])
                client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
                self.disconnects += 1
                return
        client.recv(1)

    def surviving(self):
        deleted = set(map(self.deleted_by, range(1, self.total, DELETION_EVERY)))
        return set(range(0, self.total, KEPT_EVERY)) - deleted


def follow(process, server, config):
    """The lag, memory and CPU time of each second, until the last event is stored."""
    samples, watched = [], psutil.Process(process.pid)
    while not server.start_us:
        assert process.poll() is None, "watch has failed"
        time.sleep(0.1)
    with open_workspace(config) as workspace:
        while (reached := watermark(workspace.store) or 0) < server.time_us(server.total - 1) / 1e6:
            assert process.poll() is None, "watch has failed"
            lag = time.time() - max(reached, server.start_us / 1e6)
            samples.append((lag, watched.memory_info().rss / 2**20, sum(watched.cpu_times()[:2])))
            time.sleep(1)
    return zip(*samples, strict=True)


def london_texts(data):
    """Real texts, as they stand inside a JSON string."""
    with gzip.open(london(data)[0], "rt", encoding="utf-8", newline="") as file:
        texts = [row["text"] for row in islice(csv.DictReader(file), 50_021)]
    return [
        json.dumps(text, ensure_ascii=False)[1:-1]
        for text in texts
        if "zeppelin" not in text.lower()
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with archives/")
    parser.add_argument("--seconds", type=int, default=600, help="how long to go on")
    parser.add_argument("--rate", type=int, default=10_000, help="events a second")
    options = parser.parse_args()
    server = Jetstream(london_texts(options.data), options.rate, options.seconds)
    Thread(target=server.serve, daemon=True).start()
    with TemporaryDirectory() as data:
        url, config = f"ws://127.0.0.1:{server.listener.getsockname()[1]}", Config(data=data)
        command = [
            "taskset",
            "-c",
            str(max(os.sched_getaffinity(0))),
            MOODWATCH,
            "watch",
            "bluesky",
        ]
        command += ["--url", url, "--data", data, "--topic", "airships=zeppelin", "--port", "0"]
        with subprocess.Popen(command) as process:
            try:
                lags, memory, cpu = follow(process, server, config)
            finally:
                process.send_signal(signal.SIGTERM)
        stored = [int(id[-11:]) for id in export_posts(config).id]
        index = export_index(config)
    expected, tenth = server.surviving(), len(memory) // 10
    print(f"{server.total:,} events at {options.rate:,} a second; {server.disconnects} disconnects")
    print(f"CPU: {(cpu[-1] - cpu[0]) / server.total * 1e6:.0f} µs an event")
    print(f"Lag: median {median(lags):.1f} s, most {max(lags):.1f} s, last {lags[-1]:.1f} s")
    tenths = (median(memory[part * tenth : (part + 1) * tenth]) for part in range(10))
    print("Memory in each tenth:", ", ".join(f"{it:.0f}" for it in tenths), "MB")
    print(
        f"Posts: {len(expected):,} expected, {index.posts[index.region == 'all'].sum():,} counted, "
        f"{len(expected - set(stored))} lost, {len(stored) - len(set(stored))} twice, "
        f"{len(set(stored) - expected)} not erased"
    )


if __name__ == "__main__":
    main()
