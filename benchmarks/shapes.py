"""`run` on inputs that it was not tuned on, each beside the pandas and VADER script's rate."""

import json
import shutil
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import polars as pl
from common import MOODWATCH, data_folder, london, measure, median

LATER = "2020-05-02"
SIDES = """
[attitudes.topics.all]
stay = ["#stayhome", "#staysafe"]
blame = ["#borisresign", "tories"]
"""


def prepare(data, scratch):
    """Write the inputs. It runs in a process of its own, whose memory no child inherits."""
    columns = {"tweet_id": "id", "date": "time", "username": "author", "text": "text"}
    tables = (pl.read_csv(it, columns=list(columns), infer_schema=False) for it in london(data))
    posts = pl.concat(tables).rename(columns)
    row = pl.int_range(pl.len())
    placed = posts.with_columns(region=pl.format("r{}", row * 7919 % 500))
    placed.write_csv(scratch / "regions.csv")
    boroughs = posts.with_columns(region=pl.format("r{}", row * 7919 % 33))
    boroughs.write_csv(scratch / "earlier.csv")
    # Just short of doubling the archive, which would call for another fit.
    boroughs.filter(pl.col("id") != pl.col("id").first()).with_columns(
        pl.col("id").cast(pl.Int64) + 10**17,
        pl.col("time").str.to_datetime(time_zone="UTC").dt.offset_by("9w"),
    ).write_csv(scratch / "later.csv")
    long = posts.group_by(row // 40).agg(pl.exclude("text").first(), pl.col("text").str.join(" "))
    long.select(columns.values()).write_csv(scratch / "long.csv")
    (scratch / "small").mkdir()
    for number, some in enumerate(posts.iter_slices(500)):
        named = some.rename({"id": "tweet_id", "time": "date"})
        named.write_csv(scratch / f"small/{number:03}.csv")
    # The same posts in the same order, over 15 years: about 44 a day.
    seconds = (pl.col("time").rank("min") / pl.len() * 5479 * 86_400).cast(pl.Int64)
    moment = pl.datetime(2008, 1, 1, time_zone="UTC") + pl.duration(seconds=seconds)
    posts.with_columns(time=moment).write_csv(scratch / "years.csv")
    posts.write_ndjson(scratch / "posts.jsonl")
    words = posts["text"].str.to_lowercase().str.extract_all(r"\b[a-z]{5,}\b").explode()
    common = words.value_counts(sort=True)["text"][100:1100].to_list()
    topics = {f"t{n}": " OR ".join(common[n::200]) for n in range(200)}
    lines = (f"{name} = {json.dumps(query)}" for name, query in topics.items())
    (scratch / "topics.toml").write_text("[topics]\n" + "\n".join(lines))
    (scratch / "keywords.toml").write_text(f"[topics]\none = {json.dumps(' OR '.join(common))}")
    (scratch / "sides.toml").write_text(SIDES)


def every_stage(scratch, plain):
    """Regions, attitudes and emotions. The fit is a periodic job, so it is made beforehand."""
    fitted, store = scratch / "fitted", scratch / "stages"
    flags = ["--lang", "en", "--config", scratch / "sides.toml", "--data"]
    measure(MOODWATCH, "run", scratch / "earlier.csv", *flags, fitted)
    rounds = []
    for _ in range(3):
        shutil.rmtree(store, ignore_errors=True)
        shutil.copytree(fitted, store)
        run = measure(MOODWATCH, "run", scratch / "later.csv", *flags, store)
        emotions = measure(MOODWATCH, "export", "emotions", "--from", LATER, "--data", store)
        rounds.append((measure(*plain), run, emotions))
    return map(median, zip(*rounds, strict=True))


def main(data, scratch):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        pool.submit(prepare, data, scratch).result()
    plain = sys.executable, Path(__file__).with_name("pandas_vader.py"), *london(data)
    script, run, emotions = every_stage(scratch, plain)
    print("pandas and VADER on London:", script)
    print(f"33 regions and attitudes: {run} ({script.cpu_s / run.cpu_s:.1f}x)")
    print(
        f"Then emotions: {emotions} ({script.cpu_s / (run.cpu_s + emotions.cpu_s):.1f}x for both)"
    )
    same_work = {
        "200 topics": ["--topics", scratch / "topics.toml"],
        "1,000 keywords": ["--topics", scratch / "keywords.toml"],
        "language detected": ["--detect"],
    }
    english, archives = ["--lang", "en"], data / "archives"
    of_london = {
        "200 topics": [*london(data), *english, "--config", scratch / "topics.toml"],
        "1,000 keywords": [*london(data), *english, "--config", scratch / "keywords.toml"],
        "500 regions": [scratch / "regions.csv", *english],
        "500 regions and a first attitude fit": [
            scratch / "regions.csv",
            *english,
            "--config",
            scratch / "sides.toml",
        ],
        "posts 40 times as long": [scratch / "long.csv", *english],
        "15 years of thin days": [scratch / "years.csv", *english],
        "556 small files": [scratch / "small", *english],
        "JSON Lines": [scratch / "posts.jsonl", *english],
        "language detected": london(data),
    }
    others = {
        "Italian parties, 39,610 rows": [archives / "italy_parties_2022", "--lang", "it"],
        "Geotagged, 57,256 rows": [archives / "geo_covid_2021"],
        "Climate, 5,776 rows over 484 days": [archives / "climate_2018_2019", *english],
    }
    for name, arguments in (of_london | others).items():
        shutil.rmtree(scratch / "store", ignore_errors=True)
        cost = measure(MOODWATCH, "run", *arguments, "--data", scratch / "store")
        export = measure(MOODWATCH, "export", "index", "--data", scratch / "store")
        ratio = f" ({script.cpu_s / cost.cpu_s:.1f}x)" if name in of_london else ""
        if name in same_work:
            rival = measure(*plain, *same_work[name])
            ratio += f" ({rival.cpu_s / cost.cpu_s:.1f}x the script with the same work)"
        print(f"{name}: {cost}{ratio}; export {export.wall_s:.1f} s", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(data_folder(__doc__), Path(folder))
