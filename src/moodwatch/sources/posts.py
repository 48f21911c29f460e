"""A file as batches of posts."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
from msgspec import Struct

from moodwatch.config import Config
from moodwatch.config.places import Places
from moodwatch.errors import MoodwatchError
from moodwatch.sources.blocks import NOT_UTF8
from moodwatch.sources.columns import post_roles
from moodwatch.sources.counts import RowCounts
from moodwatch.sources.decode import Batch, Decoder
from moodwatch.sources.files import InputFile
from moodwatch.sources.places import Locator
from moodwatch.sources.rows import Rows
from moodwatch.sources.tidy import tidy
from moodwatch.sources.times import DateOrder, evident_order
from moodwatch.text.languages import language_code
from moodwatch.text.pseudonyms import Pseudonyms

TRIED_FILES = 10  # Enough to show a wrong option. A fault in a later file stops the run there.
TRIAL_ROWS = 200


class Reading(Struct, frozen=True):
    """The options that a file is read with."""

    lang: str | None = None
    columns: dict[str, str] = {}
    encoding: str | None = None
    date_order: DateOrder | None = None
    input_timezone: str | None = None
    places: Places | None = None
    outlines: str | None = None  # A digest of the polygons' files: edited ones place posts anew.
    carry: tuple[str, ...] = ()

    def decoder(self, pseudonyms: Pseudonyms, zone: str) -> Decoder:
        """The decoder for these options, where days are counted in `zone`."""
        zone, locator = self.input_timezone or zone, Locator(self.places or Places())
        return Decoder(
            pseudonyms,
            self.lang,
            zone,
            lambda: self.date_order,
            bool(self.input_timezone),
            locator=locator,
        )


def reading_of(config: Config) -> Reading:
    """The options for reading files."""
    return Reading(
        config.lang and language_code(config.lang),
        config.columns,
        config.encoding,
        config.date_order,
        config.input_timezone,
        None if config.places == Places() else config.places,
        " ".join(InputFile(Path(polygons.file)).fingerprint for polygons in config.places.polygons)
        or None,
        tuple(config.carry),
    )


class PostFile:
    """A file and the way to understand it. Reading is in order; decoding may be on any thread."""

    def __init__(
        self,
        file: InputFile,
        reading: Reading,
        pseudonyms: Pseudonyms,
        zone: str = "UTC",
        *,
        timed: bool = True,
    ) -> None:
        self.file = file
        self.reading = reading
        self._roles = post_roles(reading.columns, reading.carry, timed=timed, report=file.report)
        self.decoder = replace(
            reading.decoder(pseudonyms, zone), date_order=cache(self._date_order), timed=timed
        )

    def rows(
        self, skip: int = 0, on_progress: Callable[[int], object] = lambda _: None
    ) -> Iterator[Rows]:
        """The rows after the first `skip`."""
        before = 0
        for rows in self.file.rows(self._roles, self.reading.encoding, on_progress):
            _check_encoding(rows)
            if not before:
                self._check_stated(rows.table)
            if before + len(rows) > skip:
                added = [pl.Series("file", [self.file.name]).new_from_index(0, len(rows))]
                if "row" not in rows.table:
                    added.append(pl.Series("row", np.arange(len(rows)) + before + 1))
                table = rows.table.hstack(added)
                yield replace(rows, table=table.slice(max(0, skip - before)))
            before += len(rows)

    def check(self) -> None:
        """Try the start of the file, so that a wrong option is refused before anything changes."""
        with self.file.blamed():
            for rows in self.rows():
                batch = self.decoder.decode(rows.head(TRIAL_ROWS))
                if len(rows) <= TRIAL_ROWS:
                    check_mostly_good(batch)
                elif 2 * batch.account.rejected > TRIAL_ROWS:
                    check_mostly_good(self.decoder.decode(rows))
                break

    def _check_stated(self, table: pl.DataFrame) -> None:
        """JSON has no header to show that a name is misspelt."""
        for role, name in self._roles.stated.items():
            if (
                name
                and not (role in table and table[role].count())
                and table["problem"].has_nulls()
            ):
                self.file.report(logging.WARNING, f"No value for {name!r} at the start of the file")

    def _date_order(self) -> DateOrder | None:
        if self.reading.date_order:
            return self.reading.date_order
        orders = (evident_order(tidy(rows.table)["time"]) for rows in self.rows())
        return next(filter(None, orders), None)


def check_mostly_good(batch: Batch, earlier: RowCounts = RowCounts()) -> None:  # noqa: B008
    """Refuse a file when most of what has been read of it is bad: it is being misread."""
    account = earlier + batch.account
    read = account.read + batch.posts.height
    if 2 * account.rejected > read and not batch.rejected.is_empty():
        commonest = batch.rejected.filter(pl.col("reason") == pl.col("reason").mode().min())
        line, reason, raw = commonest.row(0)
        raise MoodwatchError(
            f"{account.rejected:,} of {read:,} rows are unusable; "
            f"line {line}: {reason} ({raw[:100]!r})"
        )


def _check_encoding(rows: Rows) -> None:
    """A stray byte costs one row. Mostly broken accents mean that the file is not UTF-8."""
    if len(rows) - rows.table["problem"].null_count() < 2:
        return
    broken = rows.table.filter(problem=NOT_UTF8)
    if broken.height > 1 and "text" in rows.table:
        text = rows.table["text"]
        if broken.height > (text.str.len_bytes() != text.str.len_chars()).sum():
            raise MoodwatchError(f"line {broken['line'][0]} is {NOT_UTF8}")
