"""Commands that fill the store from files, and that change what it measures."""

import os
from datetime import date
from typing import TYPE_CHECKING

import click

from moodwatch.interface import options
from moodwatch.interface.progress import progress
from moodwatch.interface.results import print_result

if TYPE_CHECKING:
    from moodwatch.config import Config
    from moodwatch.services.run import RunReport

_SHOWN = ("day", "topic", "posts", "mood", "mood_low", "mood_high", "mood_7d", "status")
_MOST_REASONS = 5


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@click.option("--preview", is_flag=True, help="Show each file's first rows. Stores nothing.")
@options.configured(options.measuring, options.reading, options.sensitivity)
def run(config: "Config", files: tuple[str, ...], preview: bool) -> None:
    """Turn archives of posts into daily indices.

    Run it again to resume, to add files, or to add a topic.
    """
    # Batches already fill the cores, and handing them to as many threads again only costs time.
    os.environ.setdefault("POLARS_MAX_THREADS", str(max(1, (os.cpu_count() or 1) // 2)))
    if preview:
        from moodwatch.interface.output import print_table
        from moodwatch.services.first_look import first_rows

        print_table(first_rows(files, config))
        return
    from moodwatch.services import run as api

    with progress() as on_progress:
        report = api.run(files, config, on_progress=on_progress)
    print_report(report)
    click.echo("`moodwatch serve` shows the charts; `export index` gives every column.", err=True)


def print_report(report: "RunReport") -> None:
    """The table of days, then the row account with anything worth knowing about it."""
    import polars as pl

    from moodwatch.interface.output import print_table
    from moodwatch.services.cli.alerts import print_findings

    print_table(report.table.select(_SHOWN).with_columns(pl.col(pl.Float64).round(1)))
    account = report.account
    reasons = list(report.rejections.items())[:_MOST_REASONS]
    notes = [
        *((count, f"rejected: {reason}") for reason, count in reasons),
        (
            account.unscored,
            "kept but not scored: no model for the language, or it could not be told (--lang)",
        ),
        (
            account.ruined_ids,
            "with ids that a spreadsheet has rounded: told apart by their content",
        ),
        (account.zoneless, "with no zone in the time: read as local time (see --input-timezone)"),
    ]
    click.echo(f"Rows: {account}", err=True)
    for count, note in notes:
        if count:
            click.echo(f"  {count:,} {note}", err=True)
    if account.rejected:
        click.echo("  `moodwatch export rejected` lists the rejected rows.", err=True)
    print_findings(report.alert_table, report.notable_table, report.tested_table)


@click.command()
@click.option("--drop", multiple=True, metavar="NAME", help="A topic to stop measuring.")
@click.option("--history", is_flag=True, help="List every query that the topics have had.")
@click.option("--restore", type=int, metavar="NUMBER", help="Go back to a query of the history.")
@options.pairs(
    "--preview", "trial", "NAME=QUERY", "Compare a query with the topic's own, and change nothing."
)
@options.days
@options.configured(options.measuring)
def topics(
    config: "Config",
    drop: tuple[str, ...],
    history: bool,
    restore: int | None,
    trial: dict[str, str],
    first: date | None,
    last: date | None,
) -> None:
    """List the topics, or change them and rebuild their series from the archive."""
    from moodwatch.interface.output import print_table, show
    from moodwatch.services import topics as api
    from moodwatch.services.preview import preview_topic

    if len(trial) > 1 or (drop if trial else first or last):
        raise click.ClickException("--preview takes one topic, with --from and --to but not --drop")
    if history:
        print_result(api.topic_history, config)
        return
    if trial:
        found = preview_topic(*trial.popitem(), config, first=first, last=last)
        print_table(found.day_table)
        click.echo(
            f"Posts: {found.kept:,} stay, {found.gained:,} gained, {found.lost:,} lost", err=True
        )
        if found.example_table.height:
            show(found.example_table, err=True)
        return
    with progress() as on_progress:
        print_result(api.topics, config, drop=drop, restore=restore, on_progress=on_progress)


COMMANDS = [run, topics]
