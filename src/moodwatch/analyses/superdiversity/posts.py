"""The posts of a superdiversity study, from files or from the store."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeAlias

import polars as pl

from moodwatch.analyses.superdiversity.settings import Period
from moodwatch.analyses.superdiversity.study import GROUP, POST_COLUMNS, count_posts
from moodwatch.config import Config
from moodwatch.errors import MoodwatchError
from moodwatch.index.days import with_local_time
from moodwatch.interface.inputs import Inputs
from moodwatch.interface.loose_posts import passing_pseudonyms, read_loose_posts
from moodwatch.storage.workspace import Workspace
from moodwatch.streaming.figures import Figures
from moodwatch.streaming.history import read_posts
from moodwatch.streaming.pipeline import stored_pipeline

# A census, and then the posts that it counted.
Posts: TypeAlias = tuple[pl.DataFrame, Iterator[pl.DataFrame]]

_LENGTHS = {"day": "1d", "week": "1w", "month": "1mo", "quarter": "1q", "year": "1y"}
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Span:
    """The days to study, whole or cut into calendar periods."""

    first: date | None = None
    last: date | None = None
    period: Period | None = None

    def select(self, posts: pl.DataFrame, zone: str) -> pl.DataFrame:
        """The posts within it, each with its period's `first_day` and `last_day`."""
        first, last = pl.lit(self.first, pl.Date), pl.lit(self.last, pl.Date)
        if self != Span():
            day = pl.col("day")
            posts = with_local_time(posts.drop_nulls("time"), zone)
            posts = posts.filter(day.is_between(self.first or date.min, self.last or date.max))
            if self.period:
                start = day.dt.truncate(_LENGTHS[self.period])
                end = start.dt.offset_by(_LENGTHS[self.period]).dt.offset_by("-1d")
                first, last = pl.max_horizontal(first, start), pl.min_horizontal(last, end)
        return posts.with_columns(first_day=first, last_day=last)


def from_store(workspace: Workspace, span: Span) -> Posts:
    """The archive's posts."""
    figures, snapshot = Figures(workspace.store), workspace.archive.snapshot()
    pipeline = stored_pipeline(workspace.store, figures.definitions)
    if days := figures.days:
        span = Span(span.first or days[0], span.last or days[-1], span.period)

    def read(*columns: str) -> Iterator[pl.DataFrame]:
        for posts in read_posts(snapshot, pipeline, ("time", *columns), span.first, span.last):
            yield span.select(posts, figures.definitions.timezone)

    return count_posts(read("regions", "lang")), read(*POST_COLUMNS)


@contextmanager
def from_files(inputs: Inputs, config: Config, span: Span) -> Iterator[Posts]:
    """The files' posts, which wait on disk for the census. They need a time only for a span."""
    counts, untimed = [], 0
    with TemporaryDirectory(prefix="moodwatch-") as scratch:
        batches = read_loose_posts(inputs, config, passing_pseudonyms(config))
        for number, batch in enumerate(batches):
            untimed += batch["time"].null_count()
            posts = span.select(batch, config.timezone or "UTC").select(*POST_COLUMNS, *GROUP[1:])
            posts.write_ipc(Path(scratch, str(number)), compression="lz4")
            counts.append(posts.select("regions", "lang", *GROUP[1:]))
        if not any(posts.height for posts in counts):
            advice = ": --period, --from and --to need a time column" if untimed else ""
            raise MoodwatchError(f"there are no posts to study{advice}")
        if untimed and span != Span():
            log.warning("%d posts have no readable time, and are left out.", untimed)
        yield count_posts(counts), map(pl.read_ipc, Path(scratch).iterdir())
