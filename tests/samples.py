"""Invented posts for tests."""

import csv
import dataclasses
import random
from datetime import UTC, datetime, timedelta

from moodwatch.sources.decode import Batch
from moodwatch.sources.files import InputFile
from moodwatch.sources.posts import PostFile, Reading
from moodwatch.text.pseudonyms import Pseudonyms

START = datetime(2024, 3, 1, tzinfo=UTC)
FIRST_ID = 1712345678901234567
_FEELINGS = ["I love the", "so happy about the", "I hate the", "terrible news on the", "a note on"]
_SUBJECTS = ["rent", "trains", "weather", "#rent rise", "green pass", "green energy"]


def make_posts(count, days=5, seed=0):
    rng = random.Random(seed)
    return [
        {
            "id": str(FIRST_ID + seed * 10**9 + number),
            "time": (START + timedelta(seconds=rng.randrange(days * 86400))).isoformat(),
            "text": f"{rng.choice(_FEELINGS)} {rng.choice(_SUBJECTS)} {rng.randrange(10**6)}",
            "author": f"person{rng.randrange(count // 3 + 1)}",
            "region": rng.choice(["North", "South", ""]),
        }
        for number in range(count)
    ]


def write_posts(path, posts, encoding="utf-8", **dialect):
    with path.open("w", newline="", encoding=encoding) as file:
        writer = csv.DictWriter(file, list(posts[0]), **dialect)
        writer.writeheader()
        writer.writerows(posts)
    return path


def read_batch(path, zone="UTC", **options):
    """A whole file, decoded, with its handles kept, and without where each post was in it."""
    file = PostFile(InputFile(path), Reading(**options), Pseudonyms(None), zone)
    batch = Batch.join([file.decoder.decode(rows) for rows in file.rows()])
    return dataclasses.replace(batch, posts=batch.posts.drop("file", "row", strict=False))
