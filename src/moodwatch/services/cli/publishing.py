"""Commands for figures that are to be published."""

import sys
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

import click

from moodwatch.interface import options

if TYPE_CHECKING:
    from moodwatch.config import Config


_MONTHS = 3
_MONTHLY = ("month", "topic", "posts", "mood", "mood_low", "mood_high", "status", "change")


@click.command()
@click.option("--note", default="", help="Kept in the manifest.")
@options.day("--to", "last", summary="The last day to release.  [default: the last closed one]")
@click.option("--out", default="releases", show_default=True, metavar="DIR")
@click.option("--number", type=int, help="Write an earlier release's files again.")
@click.option("--list", "listing", is_flag=True, help="List the releases.")
@click.option("--yes", "-y", is_flag=True, help="Publish provisional days without asking.")
@click.option("--reviewed-only", is_flag=True, help="Stop if any day is provisional.")
@options.configured()
def release(
    config: "Config",
    note: str,
    last: date | None,
    out: str,
    number: int | None,
    listing: bool,
    yes: bool,
    reviewed_only: bool,
) -> None:
    """Freeze the index as a numbered release, and list its revisions."""
    from moodwatch.interface.output import print_table, show
    from moodwatch.services.publishing import freeze, releases
    from moodwatch.storage.releases import table
    from moodwatch.storage.workspace import open_workspace

    with open_workspace(config) as workspace:
        if listing:
            print_table(releases.release_table(workspace.store))
            return
        if number is None:
            Path(out).expanduser().mkdir(
                parents=True, exist_ok=True
            )  # Before what cannot be undone.
            unasked = freeze.warn if yes or not sys.stdin.isatty() else _ask
            number = freeze.freeze(
                workspace, note, last, freeze.refuse if reviewed_only else unasked
            )
        folder = releases.write_release(number, out, config)
        monthly, revised = (
            table(workspace.store, number, name) for name in ("monthly", "revisions")
        )
    # The trend's last days move with every release, and would bury the days that were revised.
    remeasured = revised.filter(~revised["cause"].str.ends_with("re-estimated"))
    latest = monthly.filter(region="all").group_by("topic", maintain_order=True).tail(_MONTHS)
    shown = [name for name in _MONTHLY if name in latest]
    show(latest.select(shown), err=True)
    if remeasured.height or not sys.stdout.isatty():
        print_table(remeasured)
    causes = revised["cause"].value_counts().sort("count", "cause", descending=True).rows()
    why = ", ".join(f"{cause}: {count:,}" for cause, count in causes)
    revises = f" It revises {revised.height:,} rows ({why})." if causes else ""
    click.echo(f"Release {number} is in {folder}.{revises}", err=True)


def _ask(provisional: str) -> None:
    question = f"{provisional}.\nA release cannot be undone. Publish them as provisional?"
    click.confirm(question, abort=True, err=True)


COMMANDS = [release]
