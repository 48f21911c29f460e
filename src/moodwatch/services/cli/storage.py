"""`rebuild` and `backup`."""

import signal
from typing import TYPE_CHECKING

import click

import moodwatch
from moodwatch.interface import options
from moodwatch.interface.progress import progress

if TYPE_CHECKING:
    from moodwatch.config import Config


@click.command()
@click.option(
    "--without-missing", is_flag=True, help="Go on without lost files. Their days become a gap."
)
@options.configured()
def rebuild(config: "Config", without_missing: bool) -> None:
    """Make a lost, older or damaged store again from the archive's folder.

    Workers may keep running: they wait, then replay what Kafka still has.
    """

    with progress() as on_progress:
        report = moodwatch.rebuild(config, without_missing=without_missing, on_progress=on_progress)
    click.echo(f"Rebuilt the store, with {report.posts:,} posts.", err=True)
    if not report.had_checkpoint:
        click.echo(
            "The archive had no checkpoint, so only its posts are back: "
            "give the topics, reviews and erasures again.",
            err=True,
        )


@click.command()
@click.argument("folder")
@options.configured()
def backup(config: "Config", folder: str) -> None:
    """Copy the store and its archive to a new folder, even while it is collecting."""

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that no half copy is left.
    moodwatch.backup(folder, config)
    restoring = f"use the copy: --data {folder}"
    if config.cluster.enabled:
        restoring = f"put {folder}/archive in the archive's place, empty Redis, and run `rebuild`"
    click.echo(f"Backed up. To restore, {restoring}", err=True)


COMMANDS = [rebuild, backup]
