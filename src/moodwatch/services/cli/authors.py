"""`export authors`."""

from typing import TYPE_CHECKING

import click

from moodwatch.interface import options
from moodwatch.interface.export_command import export

if TYPE_CHECKING:
    from moodwatch.config import Config


@export.command()
@click.option("--topic", metavar="NAME", help="Only this topic's attitudes.")
@options.configured()
def authors(config: "Config", topic: str | None) -> None:
    """The authors, with their attitudes and bot scores."""
    from moodwatch.interface.output import print_table
    from moodwatch.services.authors import author_table
    from moodwatch.storage.workspace import open_workspace

    with open_workspace(config) as workspace:
        print_table(author_table(workspace, topic))
