"""The `export` command, to which each part adds its tables."""

import click


@click.group()
def export() -> None:
    """Write what the store holds as a table."""
