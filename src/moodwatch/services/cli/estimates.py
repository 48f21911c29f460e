"""`estimate`, `validate` and `plot`."""

import sys
from collections.abc import Callable
from datetime import date
from functools import wraps
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from moodwatch.interface import options
from moodwatch.interface.export_command import only_topics

if TYPE_CHECKING:
    import polars as pl

    from moodwatch.config import Config
    from moodwatch.index.periods import Period
    from moodwatch.services.publishing.selection import Selection, Weight


def _listed(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> list[str]:
    return [part.strip() for value in values for part in value.split(",") if part.strip()]


def _values(text: str) -> list[str]:
    """Values between commas. One that has a comma of its own is in double quotes."""
    import csv

    return [value.strip() for value in next(csv.reader([text], skipinitialspace=True), [])]


_QUESTION = (
    click.option(
        "--by",
        multiple=True,
        callback=_listed,
        metavar="COLUMN,...",
        help="Group by region, lang, file or a column that was carried.",
    ),
    click.option(
        "--period",
        type=click.Choice(["hour", "day", "week", "month", "all"]),
        help="A row for each.  [default: all]",
    ),
    only_topics,
    click.option("--query", metavar="QUERY", help="Only the posts that match."),
    options.pairs("--where", "where", "COLUMN=VALUE,...", "Only posts with one of these values."),
    options.days,
    click.option(
        "--between",
        metavar="COLUMN[=A,B]",
        help="Test the difference A less B; with no values, that of every pair.",
    ),
    options.day("--change-at", summary="Test the days from this one on against those before."),
    click.option(
        "--measure",
        "measures",
        multiple=True,
        callback=_listed,
        metavar="NAME,...",
        help="Such as mood, class_negative, anger, tendency or volume.",
    ),
    click.option(
        "--weight",
        type=click.Choice(["posts", "reach"]),
        default="posts",
        help="With reach, a post counts once more for each like and repost.",
    ),
)


class _Question(NamedTuple):
    """What `estimate` is asked, which `plot` is asked too."""

    selection: "Selection"
    by: list[str]
    period: "Period | None"
    between: str | None
    change_at: date | None
    measures: list[str]

    def answer(self, config: "Config") -> "pl.DataFrame":
        from moodwatch.services.publishing.estimate import estimate_table
        from moodwatch.storage.workspace import open_workspace

        rest = self.by, self.period or "all", self.measures
        with open_workspace(config) as workspace:
            if self.between is None and self.change_at is None:
                return estimate_table(workspace, self.selection, *rest)
            from moodwatch.services.publishing.difference import between_table, change_table

            if self.change_at is not None:
                return change_table(workspace, self.selection, self.change_at, *rest)
            column, _, values = (self.between or "").partition("=")
            return between_table(workspace, self.selection, column.strip(), _values(values), *rest)


def _asked(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the flags of a question, as one argument after the configuration."""

    @wraps(command)
    def with_question(
        config: "Config",
        names: tuple[str, ...],
        query: str | None,
        where: dict[str, str],
        first: date | None,
        last: date | None,
        weight: "Weight",
        **arguments: Any,
    ) -> None:
        from moodwatch.services.publishing.selection import Selection

        if arguments["between"] is not None and arguments["change_at"] is not None:
            raise click.ClickException("give --between or --change-at, not both")
        wanted = {column: _values(text) for column, text in where.items()}
        selection = Selection(names, query, wanted, first, last, weight)
        question = _Question(selection, *(arguments.pop(name) for name in _Question._fields[1:]))
        command(config, question, **arguments)

    decorated: Callable[..., None] = options.configured()(with_question)
    for flag in reversed(_QUESTION):
        decorated = flag(decorated)
    return decorated


@click.command()
@_asked
def estimate(config: "Config", question: _Question) -> None:
    """Figures for any period and group, and tests of differences."""
    from moodwatch.interface.output import print_table

    table = question.answer(config)
    if not sys.stdout.isatty():
        print_table(table)
        return
    shown = _for_reading(table, question.measures)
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
@only_topics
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
def validate(
    config: "Config",
    file: str,
    names: tuple[str, ...],
    first: date | None,
    last: date | None,
    margin: float,
    save: bool,
) -> None:
    """Correct each topic's level from a labelled sample.

    FILE is the output of `export posts --sample N` with a column `label` added: negative, neutral
    or positive. Give the --topic, --from and --to that it was drawn with.
    """
    from moodwatch.interface.output import print_table
    from moodwatch.services.publishing.selection import Selection
    from moodwatch.services.publishing.validate import validation_table
    from moodwatch.storage.workspace import open_workspace

    selection = Selection(names, first=first, last=last)
    with open_workspace(config) as workspace:
        print_table(validation_table(workspace, file, selection, margin, save=save))


@click.command()
@click.argument("file", type=click.Path(dir_okay=False))
@click.option("--title", default="", help="Shown above the figure.")
@_asked
def plot(config: "Config", question: _Question, file: str, title: str) -> None:
    """Draw the index, an estimate or a difference.

    FILE ends in .svg, .pdf or .png. The other options are those of `estimate`; with none, the
    figure is of the daily index.
    """
    from moodwatch.services.publishing import plot as drawing

    drawing.check_file(file)
    if len(question.measures) > 1:
        raise click.ClickException("a figure shows one measure")
    if question.period or question.by or question.between or question.change_at:
        table = question.answer(config)
    elif question.selection.is_of_index and question.measures in ([], ["mood"]):
        table = drawing.index_table(config, question.selection)
    else:
        table = question._replace(period="day").answer(config)
    drawing.plot(table.to_pandas(), file, measure=next(iter(question.measures), None), title=title)
    click.echo(f"The figure is in {file}.", err=True)


COMMANDS = [estimate, validate, plot]
