"""Commands for bot scores and text features."""

from typing import TYPE_CHECKING

import click

import moodwatch
from moodwatch.interface import options
from moodwatch.interface.results import polars_result, print_result

if TYPE_CHECKING:
    from moodwatch.analyses.bots.api import Per
    from moodwatch.config import Config

_files = click.argument("files", nargs=-1)
_model = click.option(
    "--model", "bots__model", metavar="FILE", help="A bot model in place of the shipped one."
)


@click.command()
@_files
@options.configured(
    _model,
    click.option(
        "--min-posts", "bots__min_posts", type=int, help="Fewer get no score.  [default: 10]"
    ),
    click.option(
        "--threshold",
        "bots__threshold",
        type=float,
        help="The score that is suspected.  [default: 0.95]",
    ),
    options.reading,
)
def bots(config: "Config", files: tuple[str, ...]) -> None:
    """Score how automated or templated each author's posting looks.

    With no FILES it scores the store's authors, keeps the scores and revises mood_clean.
    News desks and shops score high too: a score is a suspicion, never a verdict.
    """

    from moodwatch.analyses.bots.job import summary
    from moodwatch.interface.output import print_table

    table = polars_result(moodwatch.bots, files or None, config)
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

    moodwatch.train_bots(files or None, out, config, labels=labels)
    click.echo(f"Wrote {out}", err=True)


@click.command()
@_files
@click.option("--per", type=click.Choice(["post", "author"]), default="post", show_default=True)
@click.option("--prune", is_flag=True, help="Drop features by variance and correlation.")
@click.option("--min-variance", type=click.FloatRange(0, 1), default=0.01, show_default=True)
@click.option("--max-correlation", type=click.FloatRange(0, 1), default=0.9, show_default=True)
@options.configured(_model, options.reading, options.emotions)
def features(
    config: "Config", files: tuple[str, ...], per: "Per", prune: bool, **limits: float
) -> None:
    """Text features of each post or author, of FILES or of the store."""
    from moodwatch.analyses.bots.method import features
    from moodwatch.interface.output import print_table

    if not prune:
        print_result(moodwatch.features, files or None, config, per=per)
        return
    table = polars_result(moodwatch.features, files or None, config, per=per)
    dropped = features.prune(table, **limits)
    for name, reason in dropped.items():
        click.echo(f"Dropped {name}: {reason}", err=True)
    print_table(table.drop(dropped))


COMMANDS = [bots, train_bots, features]
