"""What it costs to turn files into posts. To compare a release, put its `src` on PYTHONPATH."""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
from common import data_folder, london

from moodwatch.sources.files import InputFile
from moodwatch.sources.posts import PostFile, Reading
from moodwatch.text.pseudonyms import Pseudonyms

REPEATS = 5


def write_inputs(data, folder):
    """70,000 London posts with times that end in Z, the first 100 of them, and Jetstream's."""
    table = pl.read_csv(london(data)[0], infer_schema=False, n_rows=70_000)
    time = pl.col("date").str.replace(" ", "T").str.replace("+00:00", "Z", literal=True)
    table = table.select("username", "tweet_id", "text", "favorites", "retweets", time)
    table.write_csv(folder / "posts.csv")
    table.write_parquet(folder / "posts.parquet")
    table.write_ndjson(folder / "posts.jsonl")
    table.head(100).write_csv(folder / "small.csv")
    events = (data / "formats/bluesky/expected_v1.jsonl").read_bytes().splitlines(keepends=True)
    posts = [line for line in events if b'"collection":"app.bsky.feed.post"' in line]
    (folder / "jetstream.jsonl").write_bytes(b"".join(posts) * (50_000 // len(posts)))
    return sorted(folder.iterdir())


def cost_ms(path, key):
    began = time.process_time()
    file = PostFile(InputFile(path), Reading("en"), Pseudonyms(key))
    for rows in file.rows():
        file.decoder.decode(rows)
    return 1000 * (time.process_time() - began)


if __name__ == "__main__":
    data = data_folder(__doc__)
    with TemporaryDirectory() as scratch:
        for path in [london(data)[0], *write_inputs(data, Path(scratch))]:
            plain, hidden = (
                min(cost_ms(path, key) for _ in range(REPEATS)) for key in (None, b"k")
            )
            print(f"{path.name}: {plain:.1f} ms with handles kept, {hidden:.1f} ms pseudonymised")
