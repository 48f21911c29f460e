"""The `export` command, to which each part adds its tables."""

import click

only_topics = click.option("--topic", "names", multiple=True, help="Only this topic; repeatable.")


@click.group()
def export() -> None:
    """Write what the store holds as a table."""
