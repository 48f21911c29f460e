"""`estimate`, `validate` and `plot`."""

import csv
import sys
from typing import TYPE_CHECKING, Any

import click

import moodwatch
from moodwatch.interface import options
from moodwatch.interface.results import polars_result, print_result

if TYPE_CHECKING:
    import polars as pl

    from moodwatch.config import Config


def _values(text: str) -> list[str]:
    """Values between commas. One that has a comma of its own is in double quotes."""

    return [value.strip() for value in next(csv.reader([text], skipinitialspace=True), [])]


_estimating = options.combined(
    options.comma_list(
        "--by",
        metavar="COLUMN,...",
        summary="Group by region, lang, file or a column that was carried.",
    ),
    click.option(
        "--period",
        type=click.Choice(["hour", "day", "week", "month", "all"]),
        help="A row for each.  [default: all]",
    ),
    options.topics,
    click.option("--query", metavar="QUERY", help="Only the posts that match."),
    options.pairs("--where", "where", "COLUMN=VALUE,...", "Only posts with one of these values."),
    options.days,
    click.option(
        "--between",
        metavar="COLUMN[=A,B]",
        help="Test the difference A less B; with no values, that of every pair.",
    ),
    options.day("--change-at", summary="Test the days from this one on against those before."),
    options.comma_list(
        "--measure",
        "measures",
        metavar="NAME,...",
        summary="Such as mood, class_negative, anger, tendency or volume.",
    ),
    click.option(
        "--weight",
        type=click.Choice(["posts", "reach"]),
        default="posts",
        help="With reach, a post counts once more for each like and repost.",
    ),
    options.configured(),
)


def _table(
    config: "Config", between: str | None, where: dict[str, str], **flags: Any
) -> "pl.DataFrame":
    """The estimate or the differences that the flags ask for."""
    flags = options.given(flags) | {"where": {name: _values(text) for name, text in where.items()}}
    if between is not None:
        if "change_at" in flags:
            raise click.ClickException("give --between or --change-at, not both")
        column, _, groups = between.partition("=")
        flags |= {"between": column.strip(), "groups": _values(groups)}
    if flags.keys() & {"between", "change_at"}:
        return polars_result(moodwatch.difference, config, **flags)
    return polars_result(moodwatch.estimate, config, **flags)


@click.command()
@_estimating
def estimate(config: "Config", **flags: Any) -> None:
    """Figures for any period and group, and tests of differences."""
    from moodwatch.interface.output import print_table

    table = _table(config, **flags)
    if not sys.stdout.isatty():
        print_table(table)
        return
    shown = _for_reading(table, flags["measures"] or [])
    print_table(shown)
    click.echo(f"A pipe or a file gets {table.width - shown.width} more columns.", err=True)


def _for_reading(table: "pl.DataFrame", measures: list[str]) -> "pl.DataFrame":
    """What fits on a terminal: the leading columns, and the measures that were named."""
    import polars as pl

    if "p_value" in table:
        rounded = pl.col("p_value").round(3).cast(pl.String)
        p_value = pl.when(pl.col("p_value") < 0.001).then(pl.lit("<0.001")).otherwise(rounded)
        return table.with_columns(p_value=p_value)[:, : table.columns.index("baseline") + 1]
    named = ["posts" if name == "volume" else name for name in measures]
    wanted = [name + end for name in named for end in ("", "_low", "_high")]
    return table.select(
        *dict.fromkeys([*table.columns[: table.columns.index("authors") + 1], *wanted])
    )


@click.command()
@click.argument("file")
@options.topics
@options.days
@click.option(
    "--margin",
    type=float,
    default=5,
    show_default=True,
    help="Say how many more labels this margin needs, in points.",
)
@click.option("--save", is_flag=True, help="Show it beside the index, and put it in releases.")
@options.configured(options.tables)
def validate(config: "Config", file: str, **flags: Any) -> None:
    """Correct each topic's level from a labelled sample.

    FILE is the output of `export posts --sample N` with a column `label` added: negative, neutral
    or positive. Give the --topic, --from and --to that it was drawn with.
    """
    print_result(moodwatch.validate, file, config, **flags)


@click.command()
@click.argument("file", type=click.Path(dir_okay=False))
@click.option("--title", default="", help="Shown above the figure.")
@_estimating
def plot(config: "Config", file: str, title: str, **flags: Any) -> None:
    """Draw the index, an estimate or a difference.

    FILE ends in .svg, .pdf or .png. The other options are those of `estimate`; with none, the
    figure is of the daily index.
    """
    from moodwatch.services.publishing.plot import check_file
    from moodwatch.services.publishing.selection import Selection

    check_file(file)
    measure, *others = flags["measures"] or [None]
    if others:
        raise click.ClickException("a figure shows one measure")
    selection = Selection(query=flags["query"], where=flags["where"], weight=flags["weight"])
    if any(flags[name] for name in ("period", "by", "between", "change_at")):
        table = _table(config, **flags)
    elif selection.is_of_index and measure in (None, "mood"):
        regions = _values(flags["where"].get("region", "all"))
        chosen = {name: flags[name] for name in ("topics", "first", "last")}
        table = polars_result(moodwatch.export_index, config, regions=regions, **chosen)
    else:
        flags["period"] = "day"
        table = _table(config, **flags)
    moodwatch.plot(table.to_pandas(), file, measure=measure, title=title)
    click.echo(f"The figure is in {file}.", err=True)


COMMANDS = [estimate, validate, plot]
