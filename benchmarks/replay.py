"""How fast a new `watch bluesky` store takes in 36 hours of history from a local Jetstream."""

import argparse
import signal
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread

import psutil
from common import MOODWATCH
from soak import Jetstream, london_texts

from moodwatch import Config, export_posts
from moodwatch.storage.sources import watermark
from moodwatch.storage.workspace import open_workspace

HISTORY_S = 36 * 3600 - 60


class History(Jetstream):
    """Every event is in the past, and is sent as fast as it is read."""

    def __init__(self, texts, rate):
        super().__init__(texts, rate, HISTORY_S)
        self.start_us = int((time.time() - HISTORY_S) * 1e6)
        self.frames = b"".join(map(self.frame, range(self.total)))

    def play(self, client, number):
        client.sendall(self.frames)
        client.recv(1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with archives/")
    parser.add_argument("--rate", type=int, default=8, help="events in each second of history")
    options = parser.parse_args()
    server = History(london_texts(options.data), options.rate)
    Thread(target=server.serve, daemon=True).start()
    url, end = (
        f"ws://127.0.0.1:{server.listener.getsockname()[1]}",
        server.time_us(server.total - 1),
    )
    samples = []  # The clock, the CPU time and the events stored.
    with TemporaryDirectory() as data:
        command = [MOODWATCH, "watch", "bluesky", "--url", url, "--data", data, "--port", "0"]
        with subprocess.Popen([*command, "--topic", "airships=zeppelin"]) as process:
            watched, config, reached = psutil.Process(process.pid), Config(data=data), 0
            while not Path(data, "store.sqlite").exists():
                time.sleep(1)
            with open_workspace(config) as workspace:
                while reached < end / 1e6 and process.poll() is None:
                    time.sleep(0.1)
                    if reached < (reached := watermark(workspace.store) or 0):
                        events = (reached - server.start_us / 1e6) * options.rate
                        samples.append((time.time(), sum(watched.cpu_times()[:2]), events))
            process.send_signal(signal.SIGTERM)
        stored = {int(id[-11:]) for id in export_posts(config).id}
    wall, cpu, events = (last - first for first, last in zip(samples[0], samples[-1], strict=True))
    print(f"{events / wall:,.0f} events a second, and {events / cpu:,.0f} a CPU-second")
    print(f"{server.total:,} events; {len(stored ^ server.surviving())} posts lost or not erased")


if __name__ == "__main__":
    main()
