"""Some days of the archive, held in memory in the form that bursts and stories need.

It follows the archive part by part, so each pass reads only what has been added or rewritten.
"""

from collections.abc import Iterable, Iterator
from datetime import date
from functools import cache
from itertools import count

import numpy as np
import polars as pl

from moodwatch.alerts.bursts.series import HOUR, MINUTE
from moodwatch.alerts.stories.spikes import Stream
from moodwatch.alerts.stories.words import coded
from moodwatch.index.tally import EMOTIONS, UNIT, weigh
from moodwatch.native import join_spans, running_total
from moodwatch.storage.archive import Snapshot
from moodwatch.storage.parts import SCHEMA, Part
from moodwatch.streaming.parallel import map_in_order
from moodwatch.streaming.pipeline import Pipeline
from moodwatch.text.tokens import tokenise

SAMPLE_STEP = 5 * MINUTE
# Stories are sought among at most this many of a topic's posts in each step. After a busy hour
# it is fewer, which bounds time and memory however fast posts come.
_STEP_POSTS, _BUSY_STEP_POSTS, _BUSY_HOUR_POSTS = 2000, 200, 2400
_BATCH_POSTS = 45_000
_FELT = [name for name in EMOTIONS if name in SCHEMA]
_KEPT = ["key", "id", "time", "author", "text", "text_key", *_FELT]
_READ = [*_KEPT, "lang", "repost", "negative", "neutral", "positive"]
_Piece = tuple[str, date, int]  # A part's name, a day in UTC, and the part's posts on that day.


class RecentPosts:
    """Each topic's sums by the minute, and its posts or, if it is busy, a sample of them."""

    def __init__(self, pipeline: Pipeline) -> None:
        self.pipeline = pipeline
        self._pieces: dict[_Piece, int] = {}
        self._numbers = count()
        self._thinned = 0  # The posts that were left after the last thinning.
        self._is_current = cache(pipeline.counts_scores_of)
        empty = pl.DataFrame(schema=SCHEMA).select(_READ)
        self._series = pl.Enum(list(pipeline.definitions.series))
        self._minutes, self._posts = self._digest(empty.with_columns(piece=pl.lit(0, pl.Int64)))

    def follow(self, snapshot: Snapshot, first: date, last: date) -> None:
        """Hold the posts of these days in UTC, as the snapshot has them, and no others."""
        pieces = {
            (name, day, posts): -1
            for name, contents in snapshot.contents.items()
            for day, posts in contents.days.items()
            if first <= day <= last
        }
        held = {piece: number for piece, number in self._pieces.items() if piece in pieces}
        if len(held) < len(self._pieces):
            is_held = pl.col("piece").is_in(list(held.values()))
            self._minutes, self._posts = self._minutes.filter(is_held), self._posts.filter(is_held)
            self._pieces = held
        new = {piece: next(self._numbers) for piece in pieces if piece not in held}
        try:
            for digest in map_in_order(self._digest, _batches(self._read(snapshot, new))):
                self._add(*digest)
        finally:  # After a failure, the next call drops what was read of the new pieces.
            self._pieces = held | {("", date.min, number): number for number in new.values()}
        self._pieces = held | new

    def by_series(self) -> "HeldPosts":
        """What is held now, in the form from which each topic's share is quickly taken."""
        self._posts = self._posts.rechunk()
        return HeldPosts(self._minutes, self._posts)

    def _add(self, minutes: pl.DataFrame, posts: pl.DataFrame) -> None:
        """Hold more. After each quarter more, the posts that are in no sample are let go."""
        self._minutes, self._posts = (
            pl.concat([self._minutes, minutes]),
            pl.concat([self._posts, posts]),
        )
        self._thinned = min(self._thinned, self._posts.height)
        if self._posts.height < 1.25 * self._thinned + 2 * _BATCH_POSTS:
            return
        totals = self._minutes.group_by("series", "minute").agg(pl.sum("posts"))
        if (steps := _thinned_steps(totals)).height:
            cells = self._posts.select("key", "second", "series").explode("series")
            kept = self._posts.join(_sample(cells, steps, ["series"]), "key", how="semi")
            self._posts = kept.with_columns(pl.col(pl.String) + "")  # A copy frees the rest's text.
        self._thinned = self._posts.height

    def _read(self, snapshot: Snapshot, pieces: dict[_Piece, int]) -> Iterator[pl.DataFrame]:
        by_part: dict[str, dict[date, int]] = {}
        for (name, day, _), number in pieces.items():
            by_part.setdefault(name, {})[day] = number
        wanted = {name: snapshot.contents[name] for name in by_part}
        for part in Snapshot(snapshot.files, wanted, snapshot.chunk_data).parts():
            posts = _with_pieces(part, by_part[part.name])
            if not all(map(self._is_current, part.contents.scorers)):
                posts = self.pipeline.score(posts, tokenise(posts["text"])).select(posts.columns)
            yield posts

    def _digest(self, posts: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
        tokens = tokenise(posts["text"])
        posts = weigh(posts, reposts_in_mood=self.pipeline.definitions.reposts_in_mood).select(
            *_KEPT,
            "piece",
            "weight",
            "signed",
            second=pl.col("time").dt.epoch("s"),
            series=self.pipeline.membership(tokens, attitudes=False)["series"].cast(
                pl.List(self._series)
            ),
            words=coded(tokens, posts["lang"]),
        )
        posts = posts.filter(pl.col("series").list.len() > 0)
        cells = posts.select("piece", "second", "weight", "signed", "series")
        cells = cells.explode("series").drop_nulls("series")
        minutes = cells.group_by("piece", "series", minute=pl.col("second") // MINUTE * MINUTE).agg(
            pl.max("second").alias("last"),
            pl.len().cast(pl.Int64).alias("posts"),
            pl.count("weight").cast(pl.Int64).alias("scored"),
            (pl.col("weight", "signed") * UNIT).round().cast(pl.Int64).sum(),
        )
        return minutes, posts


class HeldPosts:
    """The minutes and the posts of `RecentPosts`, sorted once for all topics."""

    def __init__(self, minutes: pl.DataFrame, posts: pl.DataFrame) -> None:
        sums = pl.exclude("piece", "last").sum()
        minutes = minutes.group_by("series", "minute").agg(pl.max("last"), sums).sort("minute")
        order = posts.select(pl.arg_sort_by("time", "key")).to_series()
        cells = posts.select("series").with_row_index("row")[order].explode("series")
        self._minutes, self._rows = _Split(minutes), _Split(cells)
        self._steps = _Split(_thinned_steps(minutes))
        self._codes = posts["words"].explode().drop_nulls().to_numpy()
        self._bounds = running_total(posts["words"].list.len().to_numpy())
        self._posts = posts.drop("series", "words", "piece", "time").with_columns(stands_for=1.0)

    def minutes(self, series: str) -> pl.DataFrame:
        """A topic's minutes that have a post, in order."""
        return self._minutes[series]

    def posts(self, series: str) -> tuple[pl.DataFrame, Stream]:
        """A topic's posts in order of time, each with how many it `stands_for`."""
        chosen = self._rows[series]
        if (steps := self._steps[series]).height:
            keyed = chosen.hstack(self._posts.select("key", "second")[chosen["row"]])
            each = (pl.col("step_posts") / pl.len().over("step")).fill_null(1)
            chosen = _sample(keyed, steps, []).select("row", stands_for=each)
        rows = chosen["row"].to_numpy()
        posts = self._posts[rows].with_columns(chosen) if steps.height else self._posts[rows]
        # A post with no author has one of its own.
        authors = np.where(
            posts["author"].is_null().to_numpy(),
            posts["key"].to_numpy(),
            posts["author"].hash().to_numpy().view(np.int64),
        )
        return posts, Stream(
            posts["second"].to_numpy(writable=True),
            np.unique(authors, return_inverse=True)[1],
            posts["text_key"].fill_null(posts["key"]).to_numpy(),
            *join_spans(self._codes, self._bounds[rows], self._bounds[rows + 1]),
        )


class _Split:
    """A table's rows by `series`, in their order and without that column."""

    def __init__(self, table: pl.DataFrame) -> None:
        self._parts = table.partition_by("series", include_key=False, as_dict=True)
        self._empty = table.clear().drop("series")

    def __getitem__(self, series: str) -> pl.DataFrame:
        return self._parts.get((series,), self._empty)


def _with_pieces(part: Part, numbers: dict[date, int]) -> pl.DataFrame:
    """A part's posts of some days, each with the number of its day's `piece`."""
    if len(part.contents.days) == 1:  # As nearly all of a live source's many small parts.
        posts = part.read(_READ)
        return posts.hstack([pl.Series("piece", np.full(posts.height, max(numbers.values())))])
    day = pl.col("time").dt.date()
    posts = part.read(_READ, day.is_in(list(numbers)))
    return posts.with_columns(piece=day.replace_strict(numbers, return_dtype=pl.Int64))


def _batches(tables: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Small tables joined, since each batch has a fixed cost."""
    waiting: list[pl.DataFrame] = []
    for table in tables:
        waiting.append(table)
        if sum(map(len, waiting)) >= _BATCH_POSTS // 2:
            yield from pl.concat(waiting).iter_slices(2 * _BATCH_POSTS)
            waiting = []
    if waiting:
        yield pl.concat(waiting)


def _thinned_steps(minutes: pl.DataFrame) -> pl.DataFrame:
    """The steps of each `series` that have more `step_posts` than the `most` that are sampled."""
    if minutes.select(pl.col("posts").max().fill_null(0)).item() * 5 <= _BUSY_STEP_POSTS:
        return minutes.clear()
    minute = pl.col("minute")
    steps = minutes.group_by("series", step=minute // SAMPLE_STEP).agg(step_posts=pl.sum("posts"))
    hours = minutes.group_by("series", hour=minute // HOUR + 1).agg(hour_before=pl.sum("posts"))
    is_busy = pl.col("hour_before") > _BUSY_HOUR_POSTS
    return (
        steps.with_columns(hour=pl.col("step") * SAMPLE_STEP // HOUR)
        .join(hours, ["series", "hour"], how="left")
        .select(
            "series",
            "step",
            "step_posts",
            most=pl.when(is_busy).then(_BUSY_STEP_POSTS).otherwise(_STEP_POSTS),
        )
        .filter(pl.col("step_posts") > pl.col("most"))
    )


def _sample(posts: pl.DataFrame, steps: pl.DataFrame, by: list[str]) -> pl.DataFrame:
    """The posts of each step whose keys hash lowest, so that their order makes no difference."""
    rank = pl.col("key").hash().rank("ordinal").over(*by, "step")
    posts = posts.with_columns(step=pl.col("second") // SAMPLE_STEP)
    return posts.join(steps, [*by, "step"], how="left", maintain_order="left").filter(
        (rank <= pl.col("most")).fill_null(True)
    )
