"""What particular tools do to the tables that they write."""

import re
from collections.abc import Sequence
from datetime import timedelta

import polars as pl

from moodwatch.sources.evidence import Column
from moodwatch.sources.names import simplify
from moodwatch.sources.platforms.twitter_v2 import SNOWFLAKE_DIGITS, SNOWFLAKE_EPOCH_MS
from moodwatch.sources.time_column import holds_times
from moodwatch.sources.times import Times

_QUARTER_HOUR_MS = 900_000
_NUMERIC_ID = pl.col("id").str.strip_prefix("x").cast(pl.Int64, strict=False)  # rtweet adds an x.
_MS_IN_ID = _NUMERIC_ID // (1 << 22) + SNOWFLAKE_EPOCH_MS
_SENTIMENT140_HEADER = ["label", "id", "time", "query", "author", "text"]
_SENTIMENT140_ROW = re.compile(r"[024],\d+,\w{3} \w{3} \d\d [\d:]{8} [A-Z]{3} \d{4}")


def names_for_row(row: Sequence[str], *, is_first: bool) -> list[str]:
    """Names for the columns, if the row is a post: of Sentiment140, or a first row with a date."""
    if len(row) == len(_SENTIMENT140_HEADER) and _SENTIMENT140_ROW.fullmatch(",".join(row[:3])):
        return _SENTIMENT140_HEADER
    dates = sum(holds_times(Column("", [cell].copy)) for cell in row[:100]) if is_first else 0
    return [f"column{place + 1}" for place in range(len(row))] if 0 < dates < 4 else []


def mend(table: pl.DataFrame, header: Sequence[str]) -> pl.DataFrame:
    """The rows of a table with this header, as their platform had them."""
    names = set(map(simplify, header))
    if "twarcversion" in names and "text" in table:
        return table.with_columns(pl.col("text").str.replace_all("\\n", "\n", literal=True))
    if "userrtid" in names and {"id", "time", "reply_to"} <= {*table.columns}:
        return _mend_twint(table)
    return table


def in_zones_of_ids(times: Times, table: pl.DataFrame) -> Times:
    """A tweet's id holds its time, and so shows the zone of a clock that states none."""
    lag = _MS_IN_ID - pl.col("read").dt.epoch("ms") + 2000  # A clock may be a second ahead.
    offset = lag // _QUARTER_HOUR_MS * _QUARTER_HOUR_MS
    is_shown = (lag - offset < 63_000) & (offset.abs() <= 104 * _QUARTER_HOUR_MS)
    is_shown = (is_shown & pl.col("zoneless") & pl.col("time").str.contains(":")).fill_null(False)
    found = (
        table.with_columns(read=times.values, zoneless=times.zoneless)
        .lazy()
        .select(
            pl.col("read") + pl.duration(milliseconds=offset * is_shown).fill_null(timedelta()),
            pl.col("zoneless") & ~is_shown,
        )
    )
    return Times(*found.collect())


def _mend_twint(table: pl.DataFrame) -> pl.DataFrame:
    """Its times name the collector's zone in the collector's language; an id holds the true one."""
    id, time = pl.col("id"), pl.col("time")
    use_id = time.str.contains(":") & id.str.len_bytes().is_in(list(SNOWFLAKE_DIGITS))
    listed = pl.col("reply_to").str
    return table.with_columns(
        time=pl.coalesce(pl.when(use_id).then((_MS_IN_ID // 1000).cast(pl.String)), time),
        # Older versions list the author first.
        reply_to=pl.coalesce(
            listed.extract(r"'screen_name': '(\w+)'"),
            listed.extract(r"\}, \{[^}]*'username': '(\w+)'"),
        ),
    )
