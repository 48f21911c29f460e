"""Commands for figures that are to be published."""

from datetime import date
from typing import TYPE_CHECKING

import click

from moodwatch.interface import options

if TYPE_CHECKING:
    from moodwatch.config import Config


@click.command()
@click.option("--note", default="", help="Kept in the manifest.")
@options.day("--to", "last", summary="The last day to release.  [default: the last closed one]")
@click.option("--out", default="releases", show_default=True, metavar="DIR")
@click.option("--number", type=int, help="Write an earlier release's files again.")
@click.option("--list", "listing", is_flag=True, help="List the releases.")
@options.configured()
def release(
    config: "Config", note: str, last: date | None, out: str, number: int | None, listing: bool
) -> None:
    """Freeze the index as a numbered release, and list its revisions."""
    from moodwatch.interface.output import print_table
    from moodwatch.services.publishing import releases
    from moodwatch.storage.releases import table
    from moodwatch.storage.workspace import open_workspace

    with open_workspace(config) as workspace:
        if listing:
            print_table(releases.release_table(workspace.store))
            return
        if number is None:
            number = releases.release(config, note=note, last=last)
        folder = releases.write_release(number, out, config)
        revised = table(workspace.store, number, "revisions")
    print_table(revised)
    click.echo(f"Release {number} is in {folder}. It revises {revised.height:,} rows.", err=True)


COMMANDS = [release]
