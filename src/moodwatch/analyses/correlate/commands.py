"""`correlate`."""

from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from moodwatch.interface import options
from moodwatch.interface.export_command import only_topics

if TYPE_CHECKING:
    from moodwatch.analyses.correlate.method import Method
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
@only_topics
@click.option("--region", "regions", multiple=True, help="Only this region; `all` is the total.")
@options.days
@click.option("--lags", type=int, metavar="DAYS", help="Try lags of up to this, either way.")
@options.pairs("--where", "where", "COLUMN=VALUE", "Only these rows of the files.")
@click.option("--total", type=click.Choice(["sum", "mean"]), help="Combine a file's regions.")
@click.option(
    "--method",
    type=click.Choice(["effective", "paper"]),
    default="effective",
    help="`paper` treats days as independent, so its p-values are too small.",
)
@click.option("--heat-map", type=click.Path(path_type=Path), help="Also draw it, in this SVG file.")
@options.pairs("--columns", "columns", "ROLE=NAME,...", "Name day and region.", commas=True)
@click.option("--encoding", metavar="NAME", help="The files' encoding, if not Unicode.")
@click.option("--date-order", type=click.Choice(["dmy", "mdy"]), help="How to read 03/04/2024.")
@options.configured()
def correlate(
    config: "Config",
    files: tuple[str, ...],
    indices: tuple[str, ...],
    series: tuple[str, ...],
    names: tuple[str, ...],
    regions: tuple[str, ...],
    first: date | None,
    last: date | None,
    method: "Method",
    heat_map: Path | None,
    **flags: Any,
) -> None:
    """Correlate an index with the columns of your own daily FILES."""
    from msgspec.structs import replace

    from moodwatch.analyses.correlate.api import correlations, daily_indices, outside_tables
    from moodwatch.analyses.correlate.heat_map import to_svg
    from moodwatch.interface.output import print_table
    from moodwatch.storage.workspace import open_workspace

    if heat_map and heat_map.suffix.lower() != ".svg":
        raise click.ClickException("--heat-map takes a file whose name ends in .svg")
    flags |= {name: getattr(config.outside, name) | flags[name] for name in ("where", "columns")}
    given = {name: value for name, value in flags.items() if value is not None}
    config = config.replace(outside=replace(config.outside, **given))
    with open_workspace(config) as workspace:
        ours = daily_indices(workspace, indices, names, regions, first, last)
        theirs = outside_tables(workspace, files or None)
    table = correlations(ours, theirs, config.outside.lags, series, method)
    if heat_map:
        heat_map.write_text(to_svg(table), "utf-8")
    print_table(table)


COMMANDS = [correlate]
