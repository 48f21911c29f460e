"""When two rows are one post."""

from typing import Any

import numpy as np
import polars as pl
import xxhash

from moodwatch.sources.owners import Owners

_ID = pl.col("id")
# Spreadsheets and float columns leave 1.71235E+18 where the digits were.
_SCIENTIFIC = r"^[0-9]([.,][0-9]+)?[eE]\+?[0-9]{1,3}$"
# A spreadsheet also keeps only 15 digits. A few true ids end in zeros too, so count them.
_ZERO_TAIL = r"^[0-9]{15}0{2,}$"
_MIN_ID_LENGTH = 10  # Anything shorter could be a row number, which the next file uses again.


def is_ruined(ids: pl.Series, owners: Owners, *, by_share: bool) -> pl.Series:
    """Which ids have lost digits, judged within each owner's rows.

    A feed's batches are too small to tell `by_share`.
    """
    ruined = np.zeros(len(ids), bool)
    rows = ids.str.contains(r"00$|[eE]\+?[0-9]{1,3}$").arg_true().to_numpy()
    if rows.size and by_share:
        ruined[rows] = ids[rows].str.contains(_ZERO_TAIL).to_numpy()
        is_common = 5 * np.array(owners.count(ruined)) > owners.count(ids.is_not_null())
        ruined &= is_common[owners.numbers]
    if rows.size:
        ruined[rows] |= ids[rows].str.contains(_SCIENTIFIC).to_numpy()
    return pl.Series(ruined)


def is_often(cases: Any, rows: Any) -> Any:
    """Whether so many cases are a table's habit, rather than a stray few. Takes expressions too."""
    return cases > 1 + rows / 100


def is_shared(
    posts: pl.DataFrame, keys: pl.Series, owners: Owners, suspects: pl.Series
) -> pl.Series:
    """Which of the suspects have an id that is not theirs alone, as comments have their parent's.

    An edit changes only the text. So a row with an earlier one's id is another post if authors
    differ too. Where another author or time is common, no id counts in that part of the table.
    """
    rows = (keys.is_duplicated() & suspects if suspects.any() else suspects).arg_true()
    if len(rows):  # Most repeats are exact.
        repeats = keys[rows]
        versions = repeats.filter((repeats.hash() ^ posts["text"][rows].hash()).is_first_distinct())
        rows = rows.filter(repeats.is_in(versions.filter(versions.is_duplicated()).implode()))
    if rows.is_empty():
        return pl.Series(np.zeros(len(keys), bool))
    text, author, time = (
        (pl.col(name) != pl.col(name).first().over("part", "key")).fill_null(False)
        for name in ("text", "author", "time")
    )
    parts = pl.Series(owners.numbers)
    table = posts.select("text", "author", "time", key=keys, part=parts)[rows]
    table = table.with_columns(size=pl.Series(owners.sizes)[table["part"]])
    table = table.with_columns(is_edit=text, is_other=text & author, is_odd=text & (author | time))
    table = table.with_columns(pl.col("is_other").any().over("part", "key") & pl.col("is_edit"))
    habitual = table.filter(is_often(pl.col("is_odd").sum().over("part"), pl.col("size")))
    shared = parts.is_in(habitual["part"].unique().implode())
    return shared.scatter(rows.filter(table["is_other"]), True)


def stable_hash(texts: pl.Series) -> pl.Series:
    """63 bits for each text, the same on every machine and in every release."""
    values = texts.fill_null("").cast(pl.Binary).to_list()
    hashes = np.fromiter(map(xxhash.xxh3_64_intdigest, values), np.uint64, len(values))
    return pl.Series((hashes >> 1).astype(np.int64))


def post_keys(posts: pl.DataFrame, doubtful: pl.Series) -> pl.Series:
    """One number a post: from its platform's id, or else from its id, author, time and text.

    Numeric ids are their own keys, which keeps recent ones together in the store; hashed keys
    are negative. An id that is `doubtful` is only one part of the content.
    """
    content = pl.concat_str(
        _ID.fill_null(""),
        pl.col("author").fill_null(""),
        # In a table without times, one text in two regions is two posts.
        pl.coalesce(
            pl.col("time").dt.epoch("us").cast(pl.String),
            pl.col("regions").list.first(),
            pl.lit(""),
        ),
        "text",
        separator="\x1f",
    )
    trusted = (_ID.str.len_bytes() >= _MIN_ID_LENGTH) & ~pl.lit(doubtful)
    ids = posts.select("id", "author", "time", "text", "regions", trusted=trusted.fill_null(False))
    keys = ids.select(pl.when("trusted").then(_ID.cast(pl.Int64, strict=False))).to_series()
    others = (keys < 0).fill_null(True).arg_true()
    if others.is_empty():
        return keys
    names = ids[others].select(pl.when("trusted").then(_ID).otherwise(content)).to_series()
    return keys.scatter(others, -1 - stable_hash(names))
