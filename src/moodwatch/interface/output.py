"""Tables go to standard output: aligned on a terminal, CSV anywhere else."""

import io
import sys
from collections.abc import Iterable

import click
import polars as pl

from moodwatch.interface.tables import write_csv

_ROWS = 50_000


def print_table(table: pl.DataFrame, *, header: bool = True) -> None:
    """Print a table, or with `header=False`, more rows of the one before."""
    if sys.stdout.isatty():
        show(table, header=header)
    else:
        # Polars would report a closed pipe as a plain OSError.
        for number, part in enumerate(table.iter_slices(_ROWS) if table.height else [table]):
            write_csv(part, data := io.BytesIO(), header=header and not number)
            sys.stdout.buffer.write(data.getbuffer())
        sys.stdout.flush()


def show(table: pl.DataFrame, *, header: bool = True, err: bool = False) -> None:
    """Print a table for people to read."""
    # Control characters in a post must not reach the terminal.
    shown = table.with_columns(pl.col(pl.String).str.replace_all(r"\p{Cc}", " "))
    shown = shown.with_columns(pl.col(pl.Float32, pl.Float64).cast(pl.Float64).round(3))
    shown = shown.with_columns(pl.selectors.datetime().dt.to_string("%Y-%m-%d %H:%M:%S%:z"))
    with pl.Config(
        tbl_rows=-1,
        tbl_cols=-1,
        tbl_width_chars=-1,
        fmt_str_lengths=100,
        tbl_formatting="NOTHING",
        tbl_hide_column_names=not header,
        tbl_hide_column_data_types=True,
        tbl_hide_dataframe_shape=True,
    ):
        click.echo(str(shown.cast(pl.String).fill_null("")), err=err)


def print_tables(parts: Iterable[pl.DataFrame]) -> None:
    """Print one table that comes in parts."""
    for number, part in enumerate(parts):
        if number == 0 or not part.is_empty():
            print_table(part, header=number == 0 or sys.stdout.isatty())
