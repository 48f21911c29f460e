"""Tables as files that are safe to open in a spreadsheet."""

from typing import IO

import polars as pl

from moodwatch.text.cells import protect


def write_csv(table: pl.DataFrame, file: IO[bytes], *, header: bool = True) -> None:
    """Write CSV in which no text can be taken for a formula."""
    table.with_columns(protect(pl.col(pl.String))).write_csv(
        file, include_header=header, datetime_format="%Y-%m-%dT%H:%M:%S%.f%:z"
    )
