"""Commands for bot scores and text features."""

from typing import TYPE_CHECKING, Any

import click

from moodwatch.interface import options

if TYPE_CHECKING:
    from moodwatch.analyses.bots.api import Per
    from moodwatch.config import Config

_files = click.argument("files", nargs=-1)
_model = click.option("--model", metavar="FILE", help="A bot model in place of the shipped one.")


def _with(config: "Config", **flags: Any) -> "Config":
    """Override the `[bots]` table with the flags that were given."""
    from msgspec.structs import replace

    given = {name: value for name, value in flags.items() if value is not None}
    return config.replace(bots=replace(config.bots, **given))


@click.command()
@_files
@_model
@click.option("--min-posts", type=int, help="Fewer get no score.  [default: 10]")
@click.option("--threshold", type=float, help="The score that is suspected.  [default: 0.95]")
@options.configured(options.reading)
def bots(config: "Config", files: tuple[str, ...], **flags: Any) -> None:
    """Score how automated or templated each author's posting looks.

    With no FILES it scores the store's authors, keeps the scores and revises mood_clean.
    News desks and shops score high too: a score is a suspicion, never a verdict.
    """
    from moodwatch.analyses.bots.api import bot_table
    from moodwatch.analyses.bots.job import summary
    from moodwatch.interface.output import print_table

    config = _with(config, **flags)
    table = bot_table(files or None, config)
    print_table(table)
    click.echo(summary(table, config.bots), err=True)


@click.command()
@_files
@click.option("--out", metavar="FILE", required=True, help="Where to write the model.")
@click.option("--labels", metavar="FILE", help="A table of author and label (bot or human).")
@options.configured(options.reading)
def train_bots(config: "Config", files: tuple[str, ...], out: str, labels: str | None) -> None:
    """Train a bot classifier on your own labels.

    FILES have author, text and, without --labels, label. With none, it uses the store's posts.
    """
    from moodwatch.analyses.bots import api as bots

    bots.train_bots(files or None, out, config, labels=labels)
    click.echo(f"Wrote {out}", err=True)


@click.command()
@_files
@click.option("--per", type=click.Choice(["post", "author"]), default="post", show_default=True)
@click.option("--prune", is_flag=True, help="Drop features by variance and correlation.")
@click.option("--min-variance", type=click.FloatRange(0, 1), default=0.01, show_default=True)
@click.option("--max-correlation", type=click.FloatRange(0, 1), default=0.9, show_default=True)
@_model
@options.configured(options.reading, options.emotions)
def features(
    config: "Config",
    files: tuple[str, ...],
    per: "Per",
    prune: bool,
    min_variance: float,
    max_correlation: float,
    **flags: Any,
) -> None:
    """Text features of each post or author, of FILES or of the store."""
    import polars as pl

    from moodwatch.analyses.bots.api import feature_tables
    from moodwatch.analyses.bots.method import features
    from moodwatch.interface.output import print_tables

    tables = feature_tables(files or None, _with(config, **flags), per)
    if prune:
        table = pl.concat(tables)
        dropped = features.prune(table, min_variance, max_correlation)
        for name, reason in dropped.items():
            click.echo(f"Dropped {name}: {reason}", err=True)
        tables = iter([table.drop(dropped)])
    print_tables(tables)


COMMANDS = [bots, train_bots, features]
