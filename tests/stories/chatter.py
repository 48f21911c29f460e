"""Invented talk: ordinary days, and events to plant in them."""

import csv
from datetime import UTC, datetime, timedelta
from itertools import count

import numpy as np

START = datetime(2024, 3, 1, tzinfo=UTC)
MINUTE, HOUR, DAY = timedelta(minutes=1), timedelta(hours=1), timedelta(days=1)
OUTAGE = (
    "awful blackout in Eastgate, furious",
    "Eastgate blackout again, I hate this",
    "terrible, the blackout ruined everything in Eastgate",
)
_SYLLABLES = [first + second for first in "bdklmnpt" for second in "aiou"]
_WORDS = [a + b + c for a in _SYLLABLES for b in _SYLLABLES for c in "nr"]
_CHANCES = 1 / np.arange(5, len(_WORDS) + 5)
_FEELINGS = ("I love it", "so happy", "I hate it", "a note", "good news", "just saying")
_numbers = count(1712345678901234567)


def _posts(random, times, leads, authors):
    words = random.choice(len(_WORDS), (len(times), 6), p=_CHANCES / _CHANCES.sum()).tolist()
    return [
        {
            "id": str(next(_numbers)),
            "time": time.isoformat(timespec="seconds"),
            "author": author,
            "text": " ".join([lead, *(_WORDS[word] for word in own)]),
        }
        for time, lead, author, own in zip(times, leads, authors, words, strict=True)
    ]


def ordinary(length, per_hour=30, start=START, seed=0):
    """Posts with a daily cycle: the afternoon has four times as many as the night."""
    random, seconds = np.random.default_rng(seed), length.total_seconds()
    offsets = np.sort(random.uniform(0, seconds, random.poisson(1.6 * per_hour * seconds / 3600)))
    hours = (start.timestamp() + offsets) / 3600
    offsets = offsets[
        random.random(len(hours)) < (1 - 0.6 * np.cos((hours - 3) * np.pi / 12)) / 1.6
    ]
    times = [start + timedelta(seconds=offset) for offset in offsets.tolist()]
    authors = [f"person{number}" for number in random.integers(3000, size=len(times))]
    return _posts(random, times, random.choice(_FEELINGS, len(times)), authors)


def event(start, posts=150, length=5 * MINUTE, leads=OUTAGE, accounts=None, seed=1):
    """Posts that each begin with one of the `leads`, by so many `accounts` in turn."""
    random = np.random.default_rng(seed)
    times = [start + length * number / posts for number in range(posts)]
    authors = [f"witness{seed}x{number % (accounts or posts)}" for number in range(posts)]
    return _posts(random, times, random.choice(leads, posts), authors)


def in_order(*lists):
    return sorted((post for posts in lists for post in posts), key=lambda post: post["time"])


def save(path, *lists):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, ["id", "time", "author", "text"])
        writer.writeheader()
        writer.writerows(in_order(*lists))
    return path
