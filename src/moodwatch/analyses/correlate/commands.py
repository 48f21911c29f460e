"""`correlate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import moodwatch
from moodwatch.interface import options
from moodwatch.interface.results import polars_result

if TYPE_CHECKING:
    from moodwatch.config import Config


@click.command()
@click.argument("files", nargs=-1)
@click.option(
    "--index",
    "indices",
    multiple=True,
    default=["mood"],
    help="A column of `export index`, or an emotion; repeatable.  [default: mood]",
)
@click.option("--series", multiple=True, help="Only this column of the files; repeatable.")
@options.topics
@options.regions
@options.days
@click.option(
    "--method",
    type=click.Choice(["effective", "paper"]),
    default="effective",
    help="`paper` treats days as independent, so its p-values are too small.",
)
@click.option("--heat-map", type=click.Path(path_type=Path), help="Also draw it, in this SVG file.")
@options.configured(
    click.option(
        "--lags",
        "outside__lags",
        type=int,
        metavar="DAYS",
        help="Try lags of up to this, either way.",
    ),
    options.pairs("--where", "outside__where", "COLUMN=VALUE", "Only these rows of the files."),
    click.option(
        "--total",
        "outside__total",
        type=click.Choice(["sum", "mean"]),
        help="Combine a file's regions.",
    ),
    options.table_reading("outside__", "Name day and region."),
)
def correlate(
    config: "Config", files: tuple[str, ...], heat_map: Path | None, **flags: Any
) -> None:
    """Correlate an index with the columns of your own daily FILES."""
    from moodwatch.analyses.correlate.heat_map import to_svg
    from moodwatch.interface.output import print_table

    if heat_map and heat_map.suffix.lower() != ".svg":
        raise click.ClickException("--heat-map takes a file whose name ends in .svg")
    table = polars_result(moodwatch.correlate, files or None, config, **flags)
    if heat_map:
        heat_map.write_text(to_svg(table), "utf-8")
    print_table(table)


COMMANDS = [correlate]
