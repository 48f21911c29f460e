"""Attitudes: the cost of a fit and of live scoring, then accuracy against known parties."""

import argparse
import shutil
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from common import MOODWATCH, london, measure, median

HERE = Path(__file__).parent
LONDON_SIDES = {
    "rallying": ["#stayhomesavelives", "#protectthenhs", "#clapforcarers", "thank you nhs"],
    "critical": ["herd immunity", "#borisresign", "tories", "incompetence"],
}
SIDE_FLAGS = [f"--side={name}={','.join(seeds)}" for name, seeds in LONDON_SIDES.items()]


def cost(data, scratch):
    """Whole processes, from the compressed files to the table of authors."""
    fit = MOODWATCH, "attitudes", *london(data), *SIDE_FLAGS
    ours = median([measure(*fit) for _ in range(3)])
    print(f"London, moodwatch attitudes: {ours}", flush=True)
    theirs = measure(sys.executable, HERE / "sklearn_nmf.py", *london(data))
    print(f"London, scikit-learn: {theirs}; {theirs.cpu_s / ours.cpu_s:.1f}x the CPU time")


def scale(data, scratch):
    costs = []
    for copies in (1, 10):
        folder = scratch / f"copies-{copies}"
        with ProcessPoolExecutor(1) as pool:  # This process must stay small: see `measure`.
            posts = pool.submit(write_copies, data, folder, copies).result()
        costs.append(measure(MOODWATCH, "attitudes", folder, *SIDE_FLAGS))
        print(f"{posts:,} posts: {costs[-1]}", flush=True)
    print(f"Ten times the posts take {costs[1].cpu_s / costs[0].cpu_s:.1f}x the CPU time")


def write_copies(data, folder, copies):
    """Each copy has its own authors, and its own spelling of a fifth of the words."""
    import polars as pl

    posts = pl.concat(pl.read_csv(it, infer_schema=False) for it in london(data))
    posts = posts.unique("tweet_id", maintain_order=True).drop_nulls("text")
    folder.mkdir()
    for copy in range(copies):
        posts.select(
            "date",
            id=pl.col("tweet_id") + f"-{copy}",
            author=pl.col("username") + f"_{copy}",
            text=pl.col("text").str.replace_all(r"( [a-f][a-z]+)", f"${{1}}{copy or ''}"),
        ).write_csv(folder / f"{copy}.csv")
    return copies * posts.height


def live(data, scratch):
    """`run` over April, into a store of March that has a fit, and into one that has none."""
    march, april = london(data)
    plain, fitted, work = (scratch / name for name in ("plain", "fitted", "work"))
    measure(MOODWATCH, "run", march, "--lang=en", "--data", plain)
    shutil.copytree(plain, fitted)
    print(f"Fit on the store: {measure(MOODWATCH, 'attitudes', *SIDE_FLAGS, '--data', fitted)}")
    runs = {plain: [], fitted: []}
    for store in [plain, fitted] * 3:
        shutil.rmtree(work, ignore_errors=True)
        shutil.copytree(store, work)
        runs[store].append(measure(MOODWATCH, "run", april, "--lang=en", "--data", work))
    without, scored = (median(costs).cpu_s for costs in runs.values())
    print(f"run: {without:.2f} CPU-s, and {scored:.2f} with a fit: {scored / without - 1:+.0%}")


def refit(data, scratch):
    """A run of 200 posts that refits 20,000, into stores of the latest fifth and of all London."""
    config = scratch / "refit.toml"
    config.write_text("[attitudes]\nmax_posts = 20_000\nrefit_hours = 1e-9\n")
    with ProcessPoolExecutor(1) as pool:
        *archives, small = pool.submit(write_parts, data, scratch).result()
    costs = []
    for archive in archives:
        store, work = archive.with_suffix(".store"), scratch / "work"
        measure(MOODWATCH, "run", archive, "--lang=en", "--data", store)
        measure(MOODWATCH, "attitudes", *SIDE_FLAGS, "--config", config, "--data", store)
        runs = []
        for _ in range(3):
            shutil.rmtree(work, ignore_errors=True)
            shutil.copytree(store, work)
            runs.append(
                measure(MOODWATCH, "run", small, "--lang=en", "--config", config, "--data", work)
            )
        costs.append(median(runs))
        print(f"A small run with its refit, into {archive.stem}: {costs[-1]}", flush=True)
    print(f"Five times the archive takes {costs[1].cpu_s / costs[0].cpu_s:.2f}x the CPU time")


def write_parts(data, folder):
    import polars as pl

    posts = pl.concat(pl.read_csv(file, infer_schema=False) for file in london(data))
    posts = posts.unique("tweet_id").sort("date")
    earlier = posts.head(-200)
    parts = {"fifth": earlier.tail(earlier.height // 5), "whole": earlier, "new": posts.tail(200)}
    for name, part in parts.items():
        part.write_csv(folder / f"{name}.csv")
    return [folder / f"{name}.csv" for name in parts]


def accuracy(data, scratch):
    import attitude_accuracy  # Only now, since it is large: see `measure`.

    attitude_accuracy.against_parties(data)
    attitude_accuracy.across_a_refit(london(data), LONDON_SIDES)


PARTS = {it.__name__: it for it in (cost, scale, live, refit, accuracy)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with archives/ and stance/")
    parser.add_argument("--only", choices=PARTS, action="append", help="run only this part")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for part in arguments.only or PARTS:
            PARTS[part](arguments.data, Path(scratch))
