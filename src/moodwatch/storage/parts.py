"""The archive's format: a part is some posts in Parquet, sorted by time."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from pathlib import Path

import polars as pl
from msgspec import Struct

from moodwatch.errors import MoodwatchError, check_version
from moodwatch.text.emotions import EMOTIONS

ARCHIVE_VERSION = 2
_VERSION_KEY = "moodwatch_archive_version"

# Columns may be added: in older parts they read as null.
SCHEMA = pl.Schema(
    {
        "key": pl.Int64(),
        "id": pl.String(),
        "time": pl.Datetime("us", "UTC"),
        "author": pl.String(),
        "text": pl.String(),
        "text_key": pl.Int64(),
        "lang": pl.String(),
        "repost": pl.Boolean(),
        "repost_of": pl.String(),
        "reply_to": pl.String(),
        "regions": pl.List(pl.String),
        "located_by": pl.String(),
        "file": pl.String(),
        "row": pl.Int64(),
        "like_count": pl.Int64(),
        "repost_count": pl.Int64(),
        "carried": pl.String(),  # The user's own columns, as a JSON object of texts.
        "negative": pl.Float32(),
        "neutral": pl.Float32(),
        "positive": pl.Float32(),
        **dict.fromkeys(EMOTIONS, pl.Float32()),
        "lexicon_positive": pl.Float32(),
        "lexicon_negative": pl.Float32(),
        "scorer": pl.String(),
        "source": pl.String(),
    }
)


class Contents(Struct, frozen=True):
    """What a part holds, so that most questions need not open it."""

    days: dict[date, int]  # Posts on each day in UTC.
    sources: list[str]
    scorers: list[str]

    @property
    def posts(self) -> int:
        return sum(self.days.values())

    def overlaps(self, start: datetime | None, end: datetime | None) -> bool:
        """Whether it may have posts from `start` to `end`."""
        first = start.astimezone(UTC).date() if start else date.min
        last = end.astimezone(UTC).date() if end else date.max
        return any(first <= day <= last for day in self.days)


def describe(posts: pl.DataFrame) -> Contents:
    """The contents of a part with these posts."""
    return Contents(
        days=dict(posts["time"].dt.date().value_counts().sort("time").rows()),
        sources=posts["source"].unique().sort().to_list(),
        scorers=posts["scorer"].unique().sort().to_list(),
    )


def encode(posts: pl.DataFrame) -> bytes:
    """Posts as Parquet, in row groups small enough to read a few days alone.

    A column of `SCHEMA` that they lack is stored as nulls.
    """
    file = io.BytesIO()
    absent = [pl.lit(None, kind).alias(name) for name, kind in SCHEMA.items() if name not in posts]
    posts.with_columns(absent).select(SCHEMA.names()).sort("time", "key").write_parquet(
        file,
        compression_level=1,
        row_group_size=16_384,
        metadata={_VERSION_KEY: str(ARCHIVE_VERSION)},
    )
    return file.getvalue()


@dataclass(frozen=True)
class Part:
    """A file of the archive, or posts that still wait in the store."""

    name: str
    contents: Contents
    data: Path | bytes

    def read(
        self, columns: Sequence[str] = SCHEMA.names(), where: pl.Expr | None = None
    ) -> pl.DataFrame:
        """Some columns of some posts."""
        try:
            metadata = pl.read_parquet_metadata(self._source())
            version = int(metadata.get(_VERSION_KEY, 0))
            check_version(f"the archive's {self.name}", version, ARCHIVE_VERSION)
            posts = pl.scan_parquet(
                self._source(), schema=SCHEMA, missing_columns="insert", glob=False
            )
            return (posts if where is None else posts.filter(where)).select(columns).collect()
        except (OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            cause = str(error).partition("\n")[0]
            raise MoodwatchError(
                f"the archive's {self.name} is missing or damaged ({cause}): "
                "restore it from a backup"
            ) from error

    def _source(self) -> Path | io.BytesIO:
        return io.BytesIO(self.data) if isinstance(self.data, bytes) else self.data
