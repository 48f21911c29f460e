"""A day of three million posts in three topics: settling, deletions and `rebuild`.

Also a small run with an attitude refit, as the archive grows.
"""

import sys
import tempfile
import time
from datetime import UTC, date, datetime
from pathlib import Path

from common import MOODWATCH, data_folder, london, measure

POSTS, DELETIONS, DELETING_S, JOB_EVERY_S = 3_000_000, 1000, 600, 10
DAY = date(2020, 3, 23)
TOPICS = ("all=*", "virus=covid* OR corona* OR #covid* OR #corona*", "others=NOT lockdown")

REFITTING = """
data = "refitted"
lang = "en"
[attitudes]
max_posts = 20000
refit_hours = 1e-6
topics.all = { careful = ["stay home", "#stayhomesavelives"], tired = ["bored", "end lockdown"] }
"""


def write_day(data, path, count):
    """London's texts, each made distinct by a number, from an author for every four posts."""
    import numpy as np
    import polars as pl

    count, random = int(count), np.random.default_rng(0)
    tables = (pl.read_csv(file, columns=["text"]) for file in london(Path(data)))
    texts = pl.concat(tables)["text"].drop_nulls()
    start = int(datetime(*DAY.timetuple()[:3], tzinfo=UTC).timestamp())
    pl.DataFrame(
        {
            "id": 1712345678901234567 + np.arange(count) * 1009,
            "time": start + np.arange(count) * 86_400 // count,
            "author": (count / 4 * random.random(count) ** 2).astype(int),
            "region": random.integers(20, size=count),
            "text": texts.gather(random.integers(len(texts), size=count)),
        }
    ).with_columns(
        author=pl.format("person{}", "author"),
        region=pl.format("Region {}", "region"),
        text=pl.format("{} {}", "text", pl.int_range(pl.len())),
    ).write_csv(path)


def opened(store):
    from moodwatch.services.cli import main

    main.callback(None, None)  # The settings that every command gives its process.
    from moodwatch import Config
    from moodwatch.storage.workspace import open_workspace

    return open_workspace(Config(data=store), collecting=True)


def settle_day(store):
    with opened(store) as workspace:
        from moodwatch.storage import tallies
        from moodwatch.storage.store import Change
        from moodwatch.streaming.settle import settle

        tallies.mark_unsettled(change := Change(), [DAY])
        workspace.store.apply(change)
        settle(workspace)


def delete_posts(store):
    """Run the jobs as `watch` would until the posts are gone, with the clock skipping each wait.

    Work takes as long as its CPU time, so a busy machine does not get away with fewer passes.
    """
    with opened(store) as workspace:
        import polars as pl

        from moodwatch import analyses
        from moodwatch.sources.decode import Erasures
        from moodwatch.storage import tombstones
        from moodwatch.storage.store import Change
        from moodwatch.streaming import erasure
        from moodwatch.streaming.settle import settle

        def count():
            return sum(part.posts for part in workspace.archive.contents())

        ids = (
            1712345678901234567 + pl.int_range(count(), eager=True).sample(DELETIONS, seed=0) * 1009
        )
        left, sent, waited = count() - DELETIONS, 0, 0
        began = time.time() - time.process_time()
        time.time = lambda: began + time.process_time() + waited
        while count() > left:
            waited += JOB_EVERY_S
            arrived = min(DELETIONS, int(DELETIONS * (time.time() - began) / DELETING_S))
            notices = Erasures(posts=tuple(ids[sent:arrived].cast(pl.String)))
            workspace.store.apply(tombstones.add(Change(), notices))
            sent = arrived
            erasure.erase_when_due(workspace, analyses.forget)
            settle(workspace)
            workspace.archive.checkpoint()
        Path(store, "took").write_text(f"{time.time() - began - DELETING_S:.0f}")


def write_parts(data, folder):
    """London in five parts by time, and two small files of later posts."""
    import polars as pl

    columns = {"tweet_id": "id", "date": "time", "username": "author", "text": "text"}
    files = london(Path(data))
    tables = (pl.read_csv(file, columns=list(columns), infer_schema=False) for file in files)
    posts = pl.concat(tables).rename(columns).unique("id").sort("time")
    for number, part in enumerate(posts.head(-1000).iter_slices(posts.height // 5 + 1)):
        part.write_csv(Path(folder, f"part-{number}.csv"))
    for number, part in enumerate(posts.tail(1000).iter_slices(500)):
        part.write_csv(Path(folder, f"small-{number}.csv"))


def small_runs(data, folder):
    """The cost of a small run with its attitude refit, before and after the archive grows."""
    measure(sys.executable, __file__, "write_parts", data, folder)
    (settings := folder / "refit.toml").write_text(REFITTING)
    for number, parts in enumerate([[4], [0, 1, 2, 3]]):
        files = (folder / f"part-{part}.csv" for part in parts)
        measure(MOODWATCH, "run", *files, "--config", settings)
        cost = measure(MOODWATCH, "run", folder / f"small-{number}.csv", "--config", settings)
        print(f"500 posts and a refit, with {1 + 4 * number} of 5 parts stored: {cost}")


def main():
    data, settled = data_folder(__doc__), []
    with tempfile.TemporaryDirectory() as scratch:
        small_runs(data, Path(scratch))
        for count in (POSTS // 10, POSTS):
            file, store = Path(scratch, f"{count}.csv"), Path(scratch, str(count))
            measure(sys.executable, __file__, "write_day", data, file, count)
            topics = [f"--topic={topic}" for topic in TOPICS]
            ran = measure(MOODWATCH, "run", file, "--data", store, "--lang", "en", *topics)
            settled.append(measure(sys.executable, __file__, "settle_day", store))
            (store / "store.sqlite").unlink()
            rebuilt = measure(MOODWATCH, "rebuild", "--data", store)
            print(f"{count:,} posts. run: {ran}. Settling: {settled[-1]}. rebuild: {rebuilt}")
            print(f"  rebuild takes {rebuilt.cpu_s / ran.cpu_s:.2f} of run's CPU", flush=True)
        print(
            f"Settling ten times the posts takes {settled[1].cpu_s / settled[0].cpu_s:.1f}x the CPU"
        )
        deleted = measure(sys.executable, __file__, "delete_posts", store)
        print(f"{DELETIONS:,} deletions: {deleted}")
        print(f"  With settling a closed day again: {deleted.cpu_s + settled[1].cpu_s:.1f} CPU-s")
        print(f"  The last post went {(store / 'took').read_text()} s after its notice")


if __name__ == "__main__":
    steps = {step.__name__: step for step in (write_day, write_parts, settle_day, delete_posts)}
    if sys.argv[1:] and sys.argv[1] in steps:
        steps[sys.argv[1]](*sys.argv[2:])
    else:
        main()
