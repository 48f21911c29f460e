"""The `demo` command."""

from typing import TYPE_CHECKING

import click

from moodwatch.interface import options
from moodwatch.services.cli.serve import listening, wait_until_stopped

if TYPE_CHECKING:
    from moodwatch.config import Config


@click.command()
@options.configured()
@listening
def demo(config: "Config") -> None:
    """Show the dashboard on invented posts with planted events.

    The store is deleted at the end, unless --data names a new directory for it.
    """
    from moodwatch.services import demo as api

    with api.demo(config) as address:
        click.echo(f"Dashboard: {address}", err=True)
        click.echo(
            "Synthetic posts, real pipeline. Planted: breaking news, an outage, one viral text, "
            "and a lasting shift on housing. Ctrl-C stops it.",
            err=True,
        )
        wait_until_stopped()


COMMANDS = [demo]
