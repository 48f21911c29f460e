"""Reading archived posts as the current definitions see them."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from typing import NamedTuple

import numpy as np
import polars as pl

from moodwatch.index.days import DAY, start_of
from moodwatch.index.tally import MEMBERSHIP
from moodwatch.storage.archive import Snapshot
from moodwatch.storage.catalogue import local_days_with_posts as local_days_with_posts
from moodwatch.storage.parts import SCHEMA, Contents
from moodwatch.storage.workspace import Workspace
from moodwatch.streaming.pipeline import Pipeline, stored_pipeline
from moodwatch.streaming.scoring import SCORES
from moodwatch.text.tokens import Tokens, tokenise

_SLICE_POSTS = 45_000  # Most files whole: the work on distinct words is done once a slice.
_SPAN_POSTS = 250_000


def read_posts(
    snapshot: Snapshot,
    pipeline: Pipeline,
    columns: Sequence[str],
    first: date | None = None,
    last: date | None = None,
) -> Iterator[pl.DataFrame]:
    """Batches of the posts of some local days, in no order; always at least one batch.

    Besides the archive's columns, one may ask for those of `MEMBERSHIP`. Posts that were
    scored by other models or lexicons are scored again.
    """
    zone = pipeline.definitions.timezone
    start = start_of(first, zone) if first else None
    end = start_of(last + DAY, zone) if last else None
    time = pl.col("time")
    within = (time >= start if start else pl.lit(True)) & (time < end if end else pl.lit(True))
    nobody = pipeline.membership(_blanks(0), attitudes=False)
    yield pl.DataFrame(schema=SCHEMA).hstack(nobody).select(columns)
    for part in snapshot.parts(start, end):
        needs_text = _needs(pipeline, columns, part.contents.scorers).text
        needed = {*columns, "time", *(("text", "lang") if needs_text else ())} - {*MEMBERSHIP}
        stored = part.read(sorted(needed), within)
        for posts in stored.iter_slices(_SLICE_POSTS if needs_text else max(1, stored.height)):
            yield as_defined(posts, pipeline, columns, part.contents.scorers)


def archived_posts(
    workspace: Workspace,
    columns: Sequence[str],
    first: date | None = None,
    last: date | None = None,
) -> Iterator[pl.DataFrame]:
    """`read_posts` for the archive and the definitions as they are now."""
    pipeline = stored_pipeline(workspace.store)
    return read_posts(workspace.archive.snapshot(), pipeline, columns, first, last)


def as_defined(
    posts: pl.DataFrame, pipeline: Pipeline, columns: Sequence[str], scorers: Iterable[str]
) -> pl.DataFrame:
    """Some columns of archived posts, which these `scorers` scored, as `read_posts` gives them."""
    needs = _needs(pipeline, columns, scorers)
    tokens = tokenise(posts["text"]) if needs.text else _blanks(posts.height)
    if needs.scores:
        posts = pipeline.score(posts, tokens)
    if needs.matching:
        posts = posts.hstack(pipeline.membership(tokens, attitudes=needs.attitudes))
    return posts.select(columns)


class _Needs(NamedTuple):
    text: bool
    scores: bool
    matching: bool
    attitudes: bool


def _needs(pipeline: Pipeline, columns: Sequence[str], scorers: Iterable[str]) -> _Needs:
    attitudes = "tendency" in columns and pipeline.has_attitudes
    matching = not set(MEMBERSHIP).isdisjoint(columns)
    scores = not (set(SCORES).isdisjoint(columns) or all(map(pipeline.counts_scores_of, scorers)))
    text = scores or attitudes or (matching and pipeline.topics_read_text)
    return _Needs(text, scores, matching, attitudes)


def _blanks(count: int) -> Tokens:
    return Tokens(pl.Series(dtype=pl.String), np.empty(0, np.int32), np.zeros(count + 1, np.int64))


def posts_by_utc_day(parts: Iterable[Contents]) -> Counter[date]:
    """How many posts the archive has on each day in UTC."""
    return sum((Counter(part.days) for part in parts), Counter())


def spans_of(days: Iterable[date], parts: Iterable[Contents]) -> Iterator[list[date]]:
    """Group days into runs whose posts fit in memory together. A day is never split."""
    counts = posts_by_utc_day(parts)
    stored = sorted(counts)
    so_far = np.cumsum([0, *(counts[day] for day in stored)])
    span: list[date] = []
    for day in sorted(days):
        if (
            span
            and so_far[bisect_right(stored, day)] - so_far[bisect_left(stored, span[0])]
            > _SPAN_POSTS
        ):
            yield span
            span = []
        span.append(day)
    if span:
        yield span
