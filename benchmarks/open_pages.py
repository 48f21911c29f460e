"""With 50 pages open: how soon a post shows, what it costs `watch`, and how soon a loss shows."""

import asyncio
import json
import signal
import subprocess
import sys
import time
from contextlib import closing, contextmanager, nullcontext
from datetime import UTC, datetime
from itertools import count, cycle
from math import inf
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from threading import Event, Thread

import polars as pl
import psutil
from common import MOODWATCH, data_folder, london

from moodwatch import Config
from moodwatch.storage.sources import SOURCES
from moodwatch.storage.workspace import open_workspace

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

PAGES = 50
TOPICS = {"all": "*", "nhs": "nhs OR nurse*", "economy": "econom* OR jobs", "lockdown": "lockdown"}
VIEWS = ["", *(f"topic?topic={name}" for name in TOPICS)]
FEED_POSTS_A_SECOND = 100
PHASE_S = 10
ROUNDS = 6
_FLOOD_BATCH = 5000
_NOTE_CHANGES = """() => {
  window.shown = [];
  const posts = () => [...document.querySelectorAll("dt")]
    .find((term) => term.textContent === "Posts").nextSibling.textContent.replaceAll(",", "");
  new MutationObserver(() => shown.push([Date.now() / 1000, Number(posts())]))
    .observe(document.querySelector("main"), { childList: true, subtree: true });
}"""


def fill(data, scratch):
    """The London archive, moved so that it ends now. Returns its texts."""
    files = (pl.read_csv(file, infer_schema=False) for file in london(data))
    posts = pl.concat(files).select(
        "text",
        id="tweet_id",
        author="username",
        time=pl.col("date").str.to_datetime(time_zone="UTC"),
    )
    shift = datetime.now(UTC) - posts["time"].max()
    posts.with_columns(pl.col("time") + shift).write_parquet(file := scratch / "london.parquet")
    topics = [f"--topic={name}={query}" for name, query in TOPICS.items()]
    command = [MOODWATCH, "run", file, *topics, "--lang=en", "--data", scratch / "data"]
    subprocess.run(command, check=True, capture_output=True)
    return posts.select("text", "author")


@contextmanager
def in_background(work):
    stop = Event()
    thread = Thread(target=work, args=[stop])
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


class Watch:
    """`moodwatch watch -`, and the time of each of its commits."""

    def __init__(self, process, store, texts):
        self.process, self._store, self._texts = process, store, texts
        greeting = next(line for line in process.stderr if b"Dashboard" in line)
        self.address = greeting.decode().split()[-1]
        self._batches = count()
        self.commits = []

    def kept(self):
        return sum(source.account.kept for source in SOURCES.all(self._store).values())

    def cpu_s(self):
        return sum(psutil.Process(self.process.pid).cpu_times()[:2])

    def note_commits(self, stop):
        seen, self.commits = self.kept(), []
        while not stop.wait(0.02):
            if (kept := self.kept()) != seen:
                self.commits.append((time.time(), seen := kept))

    def feeding(self, size, pause_s):
        def feed(stop):
            while not stop.wait(pause_s):
                batch = next(self._batches)
                posts = self._texts.slice(batch * size % (self._texts.height - size), size)
                ids = pl.format("{}-{}", pl.lit(batch), pl.int_range(pl.len()))
                posts = posts.with_columns(id=ids, time=pl.lit(datetime.now(UTC).isoformat()))
                self.process.stdin.write(posts.write_ndjson().encode())
                self.process.stdin.flush()

        return in_background(feed)


def requests_of(page, address, view):
    """What Chromium asks for to refresh a view."""
    asked = {}

    def note(request):
        if "moodwatch-revision" in request.headers:
            asked[request.url.removeprefix(address)] = None

    page.goto("about:blank")
    page.goto(f"{address}/#/{view}")
    page.wait_for_selector("canvas, .spark")
    page.on("request", note)
    page.wait_for_timeout(5000)
    page.remove_listener("request", note)
    return list(asked)


async def scripted_page(port, paths, refreshes):
    """As a page does: after each new event, ask for its cards. Notes when it had how many posts."""
    latest, is_behind = {}, asyncio.Event()

    async def listen():
        events, writer = await asyncio.open_connection("127.0.0.1", port, limit=1 << 20)
        writer.write(b"GET /api/events HTTP/1.1\r\nHost: localhost\r\n\r\n")
        with closing(writer):
            async for line in events:
                if line.startswith(b"data: ") and (news := json.loads(line[6:])) != latest:
                    latest.update(news)
                    is_behind.set()

    async def ask(path, revision, answers, writer):
        head = f"Host: localhost\r\nAccept-Encoding: gzip\r\nMoodwatch-Revision: {revision}"
        writer.write(f"GET {path} HTTP/1.1\r\n{head}\r\n\r\n".encode())
        head = await answers.readuntil(b"\r\n\r\n")
        assert head.startswith(b"HTTP/1.1 200"), (path, head)
        await answers.readexactly(int(head.partition(b"content-length: ")[2].split()[0]))

    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(listen())
        while await is_behind.wait():
            is_behind.clear()
            revision, sources = latest["revision"], latest["status"]["sources"]
            answers, writer = await asyncio.open_connection("127.0.0.1", port)
            with closing(writer):
                for path in paths:
                    await ask(path, revision, answers, writer)
            refreshes.append((time.time(), sum(each["account"]["kept"] for each in sources)))


@contextmanager
def open_pages(watch, views, pages):
    """Yields each page's list of refreshes."""
    port, refreshes = int(watch.address.rpartition(":")[2]), [[] for _ in range(pages)]

    async def run(stop):
        async with asyncio.TaskGroup() as group:
            pairs = zip(cycle(views), refreshes, strict=False)
            tasks = [group.create_task(scripted_page(port, *pair)) for pair in pairs]
            await asyncio.to_thread(stop.wait)
            for task in tasks:
                task.cancel()

    with in_background(lambda stop: asyncio.run(run(stop))):
        yield refreshes


def delays(commits, pages):
    """For each commit, the seconds until the last of the pages had its posts."""
    waits = sorted(
        max(next((when for when, has in page if has >= kept), inf) for page in pages) - committed
        for committed, kept in commits
    )
    return f"median {median(waits):.2f} s, longest {waits[-1]:.2f} s, over {len(waits)} commits"


def freshness(watch, views, page):
    page.goto(f"{watch.address}/#/topic?topic=all")
    page.wait_for_selector("canvas")
    page.evaluate(_NOTE_CHANGES)
    with open_pages(watch, views, PAGES - 1) as refreshes:
        with in_background(watch.note_commits), watch.feeding(1, 0.7):
            page.wait_for_timeout(3000 * PHASE_S)
        page.wait_for_timeout(1000 * PHASE_S)
    print(f"a post shows on {PAGES - 1} scripted pages: {delays(watch.commits, refreshes)}")
    print(f"  and in Chromium beside them: {delays(watch.commits, [page.evaluate('shown')])}")
    page.goto("about:blank")


def phases(watch, views):
    """Posts a second and CPU-seconds a second, alone and with pages, for each round."""
    rates = {False: [], True: []}
    # In this order, the slowing of a growing store falls on both sides alike.
    for is_viewed in [False, True, True, False] * (ROUNDS // 2):
        with open_pages(watch, views, PAGES) if is_viewed else nullcontext():
            time.sleep(2)
            before = watch.kept(), watch.cpu_s()
            time.sleep(PHASE_S)
            after = watch.kept(), watch.cpu_s()
        rates[is_viewed].append([(b - a) / PHASE_S for a, b in zip(before, after, strict=True)])
    return list(zip(rates[False], rates[True], strict=True))


def cost(watch, views):
    with watch.feeding(FEED_POSTS_A_SECOND // 10, 0.1):
        rounds = phases(watch, views)
    for label, side in (("alone", 0), (f"with {PAGES} pages", 1)):
        posts, cores = (median(pair[side][n] for pair in rounds) for n in (0, 1))
        print(f"a steady feed, {label}: {posts:.0f} posts a second, {cores:.0%} of a core")
    with watch.feeding(_FLOOD_BATCH, 0):
        rounds = phases(watch, views)
    for unit, rate in (("second", lambda side: side[0]), ("CPU-second", lambda s: s[0] / s[1])):
        losses = [1 - rate(viewed) / rate(alone) for alone, viewed in rounds]
        usual = median(rate(alone) for alone, _ in rounds)
        print(
            f"at full speed, posts a {unit}: {usual:,.0f} alone; "
            f"with {PAGES} pages {median(losses):.1%} fewer "
            f"(rounds: {', '.join(f'{loss:.0%}' for loss in losses)})"
        )


def loss(watch, page):
    page.goto(watch.address)
    pulse = page.locator("#pulse")
    for label, how in (("hung", signal.SIGSTOP), ("killed", signal.SIGKILL)):
        pulse.get_by_text("Live").wait_for()
        watch.process.send_signal(how)
        started = time.monotonic()
        page.wait_for_function("() => document.querySelector('#pulse').textContent === 'Offline'")
        print(f"a {label} server is shown after {time.monotonic() - started:.1f} s")
        watch.process.send_signal(signal.SIGCONT)


def main():
    from web import chromium

    data = data_folder(__doc__)
    with TemporaryDirectory() as folder, chromium.launched() as browser:
        texts, store = fill(data, Path(folder)), f"{folder}/data"
        command = [MOODWATCH, "watch", "-", "--lang=en", "--port=0", "--data", store]
        with (
            subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process,
            open_workspace(Config(data=store)) as workspace,
        ):
            try:
                watch, page = Watch(process, workspace.store, texts), browser.new_page()
                page.set_default_timeout(120_000)
                with watch.feeding(1, 0.5):
                    views = [requests_of(page, watch.address, view) for view in VIEWS]
                print(f"requests in a refresh of each view: {[len(paths) for paths in views]}")
                freshness(watch, views, page)
                cost(watch, views)
                loss(watch, page)
            finally:
                process.kill()


if __name__ == "__main__":
    main()
