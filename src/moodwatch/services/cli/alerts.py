"""Commands for alerts and verdicts."""

import getpass
from datetime import datetime
from typing import TYPE_CHECKING, Any

import click

from moodwatch.interface import options
from moodwatch.interface.export_command import export

if TYPE_CHECKING:
    import polars as pl

    from moodwatch.alerts.attribution import Group
    from moodwatch.config import Config

_DAY = click.DateTime(["%Y-%m-%d"])
_topic = click.option("--topic", help="Needed where the store has several.")


@click.command()
@click.argument("file")
@click.option("--kind", type=click.Choice(["level", "count"]), default="level", show_default=True)
@options.configured(options.sensitivity, options.tables)
def detect(config: "Config", file: str, kind: Any) -> None:
    """Back-test the alert rule on a table of day,value.

    A day that is left out or blank was not observed; a 0 was.
    """
    from moodwatch.interface.output import print_table
    from moodwatch.services.alerts import detect_table

    print_table(detect_table(file, kind, config))


@click.command()
@options.configured(options.sensitivity)
def replay(config: "Config") -> None:
    """Count the alerts that each month of history gives at a setting. Nothing is changed."""
    from moodwatch.interface.output import print_table
    from moodwatch.services.alerts import replay_table

    print_table(replay_table(config))


@click.command()
@click.argument("day", type=_DAY, metavar="DAY")
@_topic
@click.option("--region", default="all", show_default=True)
@click.option("--measure", type=click.Choice(["mood", "volume", "tendency"]), default="mood")
@options.configured()
def explain(config: "Config", day: datetime, **which: Any) -> None:
    """Say what moved a day: words, texts and authors."""
    from moodwatch.interface.output import show
    from moodwatch.services import alerts as surveillance

    found = surveillance.explain(day.date(), config, **which)

    def effect(name: str, group: "Group") -> str:
        without = "nothing" if group.without is None else f"{group.without:,.2f}"
        return (
            f"{name}: {group.posts:,} posts, {group.share:.0%} of the shift; {without} without them"
            f" ({' '.join(group.members[:10])})"
        )

    score = "" if found.score is None else f", score {found.score:+.1f}"
    click.echo(
        f"{found.topic} in {found.region} on {found.day} ({found.status}, {found.posts:,} posts)\n"
        f"{found.measure}: {found.observed:,.2f} against {found.expected:,.2f} expected{score}\n"
        f"Reading: {found.reading}"
    )
    groups = {
        "Top copied text": found.top_text,
        "Top authors": found.top_authors,
        "Suspected bots": found.suspected_bots,
    }
    for name, group in groups.items():
        if group.posts:
            click.echo(effect(name, group))
    for table in (found.words, found.hashtags, found.links, found.examples.drop("id", "time")):
        if table.height:
            click.echo()
            show(table)


@click.command()
@click.argument("day", type=_DAY, metavar="[DAY]", required=False)
@_topic
@click.option("--accept", is_flag=True, help="The day is as it seems.")
@click.option("--exclude-text", "texts", multiple=True, metavar="TEXT|KEY", help="And its copies.")
@click.option("--exclude-author", "authors", multiple=True, metavar="NAME")
@click.option("--impute", is_flag=True, help="Use the mean of the week before.")
@click.option("--undo", type=int, metavar="NUMBER", help="Reverse an earlier verdict.")
@click.option("--who", default=getpass.getuser, help="[default: your login]")
@click.option("--why", default="", help="The reason, for the log.")
@click.option("--preview", is_flag=True, help="Show the effect, and record nothing.")
@options.configured()
def review(
    config: "Config",
    day: datetime | None,
    accept: bool,
    impute: bool,
    undo: int | None,
    **details: Any,
) -> None:
    """Record a verdict on a day. With none, list the alerts that wait for one."""
    import polars as pl

    from moodwatch.interface.output import print_table
    from moodwatch.services import alerts as surveillance

    chosen = {"accept": accept, "impute": impute, "exclude": details["texts"] or details["authors"]}
    actions: list[Any] = [action for action, given in chosen.items() if given]
    if day and len(actions) == 1 and undo is None:
        effect = pl.from_pandas(surveillance.review(day.date(), actions[0], config, **details))
        print_table(effect.with_columns(pl.col("verdict").cast(pl.Int64)))
    elif day or actions or (undo and details["preview"]):
        raise click.ClickException(
            "give a DAY with one of --accept, --exclude-text, --exclude-author and --impute, "
            "or --undo alone"
        )
    elif undo is not None:
        number = surveillance.undo_verdict(undo, config, who=details["who"], why=details["why"])
        click.echo(f"Verdict {number} reverses verdict {undo}.", err=True)
    else:
        alerts = _alerts(config).filter(pl.col("topic").is_not_null())
        print_table(alerts.filter(pl.col("review").is_null(), pl.col("state") != "withdrawn"))
        if verdicts := alerts["review"].drop_nulls().to_list():
            accepted = verdicts.count("accepted")
            click.echo(f"Accepted as real: {accepted} of {len(verdicts)} reviewed", err=True)


@click.command("test-alert")
@options.configured()
def test_alert(config: "Config") -> None:
    """Send a test notification along every route."""
    from moodwatch.services.alerts import send_test_alert

    click.echo(f"Sent along {send_test_alert(config)} route(s).", err=True)


@export.command()
@options.configured()
def alerts(config: "Config") -> None:
    """Every alert, with its reading and its verdict."""
    from moodwatch.interface.output import print_table

    print_table(_alerts(config))


@export.command()
@options.configured()
def verdicts(config: "Config") -> None:
    """The log of verdicts."""
    from moodwatch.alerts.tables import verdict_table
    from moodwatch.interface.output import print_table
    from moodwatch.storage.workspace import open_workspace

    with open_workspace(config) as workspace:
        print_table(verdict_table(workspace.store))


def _alerts(config: "Config") -> "pl.DataFrame":
    from moodwatch.alerts.tables import alert_table
    from moodwatch.storage.workspace import open_workspace

    with open_workspace(config) as workspace:
        return alert_table(workspace.store)


COMMANDS = [detect, replay, explain, review, test_alert]
