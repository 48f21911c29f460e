"""`export` and its tables."""

from datetime import date
from typing import TYPE_CHECKING

import click

from moodwatch.interface import options
from moodwatch.interface.export_command import export, only_topics

if TYPE_CHECKING:
    from moodwatch.config import Config


@export.command()
@only_topics
@click.option("--region", "regions", multiple=True, help="Only this region; `all` is the total.")
@options.days
@options.configured()
def index(
    config: "Config",
    names: tuple[str, ...],
    regions: tuple[str, ...],
    first: date | None,
    last: date | None,
) -> None:
    """The daily index, by topic and region."""
    from moodwatch.interface.exports import index_tables
    from moodwatch.interface.output import print_tables
    from moodwatch.storage.workspace import open_workspace

    with open_workspace(config) as workspace:
        print_tables(index_tables(workspace, names, regions, first, last))


@export.command()
@only_topics
@options.days
@click.option("--sample", type=click.IntRange(1), metavar="N", help="Only this many, at random.")
@options.configured()
def posts(
    config: "Config",
    names: tuple[str, ...],
    first: date | None,
    last: date | None,
    sample: int | None,
) -> None:
    """The kept posts, with their topics and scores."""
    from moodwatch.interface.exports import post_tables
    from moodwatch.interface.output import print_tables
    from moodwatch.storage.workspace import open_workspace

    with open_workspace(config) as workspace:
        print_tables(post_tables(workspace, names, first, last, sample))


@export.command()
@options.configured()
def rejected(config: "Config") -> None:
    """The rejected rows, with their place and reason."""
    from moodwatch.interface.output import print_table
    from moodwatch.storage import rejected_rows
    from moodwatch.storage.workspace import open_workspace

    with open_workspace(config) as workspace:
        print_table(rejected_rows.table(workspace.store))


COMMANDS = [export]
