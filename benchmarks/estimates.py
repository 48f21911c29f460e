"""`estimate` by month and one column on 2.4 million posts, against pandas and statsmodels.

python benchmarks/estimates.py DATA [--keep FOLDER]

The posts are London's texts, ten times over, spread across a year and 200,000 authors. The rival
starts from `export posts`, reads only the columns that it needs, and clusters by author alone.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from common import MOODWATCH, london, measure, median

POSTS, AUTHORS, RUNS = 2_400_000, 200_000, 3
EMOTIONS = ["anger", "disgust", "fear", "joy", "sadness"]


def write_posts(data, file):
    import numpy as np
    import pandas as pd
    import polars as pl

    tables = (pd.read_csv(path, dtype=str) for path in london(Path(data)))
    texts = pl.from_pandas(
        pd.concat(table.filter(regex="(?i)^(full_)?text$|^tweet$").iloc[:, 0] for table in tables)
    )
    rng = np.random.default_rng(0)
    authors = (AUTHORS * rng.random(POSTS) ** 2).astype(int)
    posts = pl.DataFrame(
        {"author": authors, "text": texts.drop_nulls().sample(POSTS, with_replacement=True, seed=0)}
    )
    seconds = np.sort(rng.integers(1_672_531_200, 1_704_067_200, POSTS))
    posts.with_columns(
        pl.format("member{}", "author"),
        text=pl.format("{} {}", "text", pl.int_range(POSTS)),
        id=10**15 + pl.int_range(POSTS),
        time=pl.from_epoch(pl.Series(seconds)),
        party=pl.format("party {}", pl.col("author") % 5),
    ).write_csv(file)


def rival(file, everything):
    import numpy as np
    import pandas as pd
    import statsmodels.api as sm

    classes, emotions = ["negative", "neutral", "positive"], EMOTIONS * (everything == "all")
    posts = pd.read_csv(
        file,
        engine="pyarrow",
        usecols=["day", "author", "party", *classes, *emotions],
        parse_dates=["day"],
    )
    posts["weight"] = np.hypot(posts["positive"], posts["negative"])
    posts["author"] = pd.factorize(posts["author"])[0]
    values = {"mood": 100 * (1 - 4 * np.arctan2(posts["negative"], posts["positive"]) / np.pi)}
    if emotions:
        likeliest = posts[classes].to_numpy().argmax(axis=1)
        values |= {f"class_{name}": likeliest == n for n, name in enumerate(classes)}
        values |= {name: posts[name] >= 0.5 for name in emotions}
        values["positive_share"] = posts["positive"] > posts["negative"]
    posts = posts.assign(**values)
    for key, own in posts.groupby(["party", posts["day"].dt.to_period("M")]):
        for name in values:
            weights = own["weight"].to_numpy() if name == "mood" else 1.0
            model = sm.WLS(own[name].to_numpy(float), np.ones(len(own)), weights)
            fit = model.fit(cov_type="cluster", cov_kwds={"groups": own["author"].to_numpy()})
            print(*key, name, fit.params[0], *fit.conf_int()[0])


def compare(data, folder):
    store, exported = folder / "store", folder / "exported.csv"
    if not exported.exists():
        measure(sys.executable, __file__, "write_posts", data, folder / "posts.csv")
        measure(
            MOODWATCH,
            "run",
            folder / "posts.csv",
            "--data",
            store,
            "--lang",
            "en",
            "--carry",
            "party",
        )
        with exported.open("wb") as file:
            subprocess.run([MOODWATCH, "export", "posts", "--data", store], stdout=file, check=True)
    command = MOODWATCH, "estimate", "--data", store, "--by", "party", "--period", "month"
    for name, flags in {"mood": ["--measure", "mood"], "all": []}.items():
        runs = [
            (measure(*command, *flags), measure(sys.executable, __file__, "rival", exported, name))
            for _ in range(RUNS)
        ]
        ours, theirs = (median(costs) for costs in zip(*runs, strict=True))
        print(f"{name}: estimate {ours}; pandas {theirs}; {theirs.cpu_s / ours.cpu_s:.1f} times")


if __name__ == "__main__":
    if step := {"write_posts": write_posts, "rival": rival}.get("".join(sys.argv[1:2])):
        sys.exit(step(*sys.argv[2:]))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with archives/")
    parser.add_argument("--keep", type=Path, help="keep the store here, to measure it again")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        compare(arguments.data, arguments.keep or Path(scratch))
