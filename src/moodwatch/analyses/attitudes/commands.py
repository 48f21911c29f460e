"""`attitudes`, and `export attitudes`."""

from typing import TYPE_CHECKING, Any

import click

import moodwatch
from moodwatch.interface import options
from moodwatch.interface.export_command import export

if TYPE_CHECKING:
    from moodwatch.analyses.attitudes.api import AttitudeReport
    from moodwatch.config import Config

_TABLES = "authors seeds terms suggestions distributions trend categories networks links"
_TERMS_SHOWN = 8

_topic = click.option("--topic", metavar="NAME", help="The topic, if there are several.")
_table = click.option(
    "--table", type=click.Choice(_TABLES.split()), default="authors", help="The table to print."
)
_out = click.option(
    "--out",
    type=click.Path(file_okay=False),
    metavar="DIR",
    help="Write every table here as CSV, and the networks as GEXF.",
)


@click.command()
@click.argument("files", nargs=-1, metavar="[FILE]...")
@options.pairs("--side", "sides", "NAME=TERM,TERM", "A side and its seed terms; give two.")
@click.option("--seeds", metavar="NAME", help="Example sides: immigration-en, -es or -it.")
@_topic
@click.option("--method", type=click.Choice(["default", "paper"]), help="`paper` is plain TS-NMF.")
@click.option("--categories", metavar="FILE", help="A LIWC .dic file, to profile the sides by.")
@_table
@_out
@click.option("--drop", is_flag=True, help="Delete the topic's fit, and stop refitting it.")
@options.configured(
    click.option("--keep", metavar="QUERY", help="Of files, fit only the posts that match."),
    click.option("--timezone", metavar="ZONE", help="For files, whose days to count."),
    options.reading,
)
def attitudes(
    config: "Config",
    files: tuple[str, ...],
    sides: dict[str, str],
    seeds: str | None,
    table: str,
    out: str | None,
    drop: bool,
    **choices: Any,
) -> None:
    """Place authors between two sides, given a few terms of each.

    Tendency is the first side minus the second. With no files, it fits a topic of the store, and
    from then on that topic's posts are scored as they arrive.
    """

    if sides and seeds:
        raise click.ClickException("give --side or --seeds, not both")
    if drop and (files or sides or seeds):
        raise click.ClickException("--drop takes no files or sides")
    if not files and any(click.get_current_context().params[flag] for flag in ("keep", "timezone")):
        raise click.ClickException("--keep and --timezone are for files: a store has its own")
    if drop:
        moodwatch.drop_attitudes(config, topic=choices["topic"])
        return
    given = {name: terms.split(",") for name, terms in sides.items()} or seeds
    _show(moodwatch.attitudes(files or None, config, sides=given, **choices), table, out)


@export.command("attitudes")
@_topic
@_table
@_out
@options.configured()
def export_attitudes(config: "Config", topic: str | None, table: str, out: str | None) -> None:
    """The tables of a topic's current attitude fit."""

    _show(moodwatch.export_attitudes(config, topic=topic), table, out)


def _show(report: "AttitudeReport", table: str, out: str | None) -> None:
    import polars as pl

    from moodwatch.analyses.attitudes.page import steadiness
    from moodwatch.interface.output import print_table

    if out:
        report.write(out)
    else:
        print_table(report.tables[table])
    authors = report.tables["authors"]
    name = f"Fit {report.fit.version} ({report.fit.id})" if report.fit else "Fit"
    click.echo(f"{name}: {authors['posts'].sum():,} posts by {authors.height:,} authors", err=True)
    is_disputed = pl.any_horizontal(pl.selectors.matches("on_its_side") < 0.5, False)
    for sign, side in zip("+-", report.sides, strict=True):
        leaning, labelled = ((authors[name] == side.name).sum() for name in ("side", "labelled"))
        click.echo(f"  {sign} {side.name}: {leaning:,} authors, {labelled:,} by seeds", err=True)
        seeds = report.tables["seeds"].filter(side=side.name)
        lists = {
            "top terms": report.tables["terms"].filter(side=side.name)["term"],
            "more seeds to consider": report.tables["suggestions"].filter(side=side.name)["term"],
            "seeds not found": seeds.filter(uses=0)["seed"],
            "seeds used more by the other side": seeds.filter(is_disputed)["seed"],
        }
        for title, terms in lists.items():
            if len(terms):
                click.echo(f"    {title}: {', '.join(terms.head(_TERMS_SHOWN))}", err=True)
    if found := steadiness(report.tables["seeds"]):
        click.echo(found[1], err=True)
    if report.tables["categories"].is_empty():
        click.echo("No profiles: no post is in a language with a model. See --lang.", err=True)


COMMANDS = [attitudes]
