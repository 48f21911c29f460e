"""Commands for alerts and verdicts."""

import getpass
import re
import sys
from contextlib import suppress
from datetime import date, datetime
from typing import TYPE_CHECKING, Any

import click

import moodwatch
from moodwatch.interface import options
from moodwatch.interface.export_command import export
from moodwatch.interface.results import polars_result, print_result

if TYPE_CHECKING:
    import polars as pl

    from moodwatch.alerts.explanation import Explanation
    from moodwatch.config import Config

_DAY = click.DateTime(["%Y-%m-%d"])
_MEASURE = click.Choice(["mood", "volume", "tendency"])
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_ALERT_SHOWN = (
    *("day", "start", "topic", "region", "measure"),
    *("observed", "expected", "minutes", "score", "reading", "words"),
)
_WORDS_SHOWN = r"^.{1,40}(?: |$)"  # As many whole ones as fit.
_MOST_ALERTS, _NOTABLE = 30, 2
_topic = click.option("--topic", help="Needed where the store has several.")


@click.command()
@click.argument("file")
@click.option("--kind", type=click.Choice(["level", "count"]), default="level", show_default=True)
@options.configured(options.sensitivity, options.tables)
def detect(config: "Config", file: str, kind: Any) -> None:
    """Back-test the alert rule on a table of day,value.

    A day that is left out or blank was not observed; a 0 was.
    """
    print_result(moodwatch.detect, file, kind, config)


@click.command()
@options.configured(options.sensitivity)
def replay(config: "Config") -> None:
    """Count the alerts that each month of history gives at a setting. Nothing is changed."""
    print_result(moodwatch.replay_alerts, config)


def _day_or_time(text: str) -> date:
    for kind in (date, datetime):
        with suppress(ValueError):
            return kind.fromisoformat(text)
    raise click.BadParameter(
        f"write '{text}' as 2024-03-27, '2024-03-27 11:30' or 2024-03-27T11:30+01:00"
    )


@click.command()
@click.argument("day", type=_DAY, metavar="[DAY]", required=False)
@click.option("--from", "start", type=_day_or_time, metavar="TIME", help="A local time, or a day.")
@click.option("--to", "end", type=_day_or_time, metavar="TIME", help="A day is included whole.")
@_topic
@click.option("--region", default="all", show_default=True)
@click.option("--measure", type=_MEASURE, help="[default: the alert's, or the more unusual]")
@click.option("--alert", metavar="ID", help="An alert's own topic, region, measure and time.")
@options.configured()
def explain(
    config: "Config",
    day: datetime | None,
    start: date | None,
    end: date | None,
    alert: str | None,
    **which: Any,
) -> None:
    """Say what moved a day, or any window of time: words, texts and authors."""
    from moodwatch.services import alerts as surveillance

    first = day.date() if day else start
    if sum(map(bool, (day, start, alert))) != 1 or bool(start) != bool(end):
        raise click.ClickException("give a DAY, or both --from and --to, or --alert")
    if first:
        _print_explanation(surveillance.explain(first, config, to=end, **which))
    elif alert:
        _print_explanation(surveillance.explain_alert(alert, config))


def _print_explanation(found: "Explanation") -> None:
    import polars as pl

    from moodwatch.alerts.wording import many
    from moodwatch.alerts.wording import show as show_value
    from moodwatch.interface.output import show

    def echo(text: str) -> None:
        click.echo(_CONTROL.sub(" ", text))  # A post must not steer the terminal.

    for line in found.summary.split("\n"):
        echo(line)
    groups = {
        "Top copied text": found.top_text,
        "Top authors": found.top_authors,
        "Authors who look automated": found.suspected_bots,
    }
    for name, group in groups.items():
        if found.reading and group.share >= 0.01:
            without = f"; {show_value(found.measure, group.without)} without them"
            echo(
                f"{name}: {many(group.posts, 'post')} (usually {group.usual_posts:,.0f}), "
                f"{group.share:.0%} of the difference{without * (group.posts > group.usual_posts)} "
                f"({' '.join(group.members[:10])})"
            )
    is_tendency = found.measure == "tendency"
    for table in (found.words, found.hashtags, found.links):
        if table.height > (table is found.words):
            click.echo()
            show(table.with_columns(pl.col(pl.Float64).round(3 if is_tendency else 1)))
    for post in found.examples.iter_rows(named=True):
        copies = f", {post['copies']:,} copies" if post["copies"] > 1 else ""
        time = post["time"].astimezone(found.start.tzinfo)
        click.echo(f"\n{time:%Y-%m-%d %H:%M}", nl=False)
        echo(f", {post['author'] or 'no author'}, text {post['text_key']}{copies}")
        echo(f"  {post['text']}")


@click.command()
@click.argument("day", type=_DAY, metavar="[DAY]", required=False)
@_topic
@click.option("--accept", is_flag=True, help="The day is as it seems, with its alert's other days.")
@click.option("--exclude-text", "texts", multiple=True, metavar="TEXT|KEY", help="And its copies.")
@click.option("--exclude-author", "authors", multiple=True, metavar="NAME")
@click.option("--impute", is_flag=True, help="Use the mean of the week before.")
@click.option(
    "--measure",
    "measures",
    type=_MEASURE,
    multiple=True,
    help="What to impute.  [default: what has an alert, or else mood]",
)
@click.option("--alert", metavar="ID", help="With --accept and no DAY: one alert, such as a burst.")
@click.option("--undo", type=int, metavar="NUMBER", help="Reverse an earlier verdict.")
@click.option("--who", default=getpass.getuser, help="[default: your login]")
@click.option("--why", default="", help="The reason, for the log.")
@click.option("--preview", is_flag=True, help="Show the effect, and record nothing.")
@options.configured()
def review(
    config: "Config", day: datetime | None, alert: str | None, undo: int | None, **details: Any
) -> None:
    """Record a verdict on a day or an alert. With none, list the alerts that wait for one."""
    import polars as pl

    from moodwatch.alerts.tables import alert_table
    from moodwatch.interface.output import print_table
    from moodwatch.services import alerts as surveillance
    from moodwatch.storage.workspace import open_workspace

    chosen = {name: details.pop(name) for name in ("accept", "impute")}
    chosen["exclude"] = details["texts"] or details["authors"]
    actions: list[Any] = [action for action, given in chosen.items() if given]
    signed = {"who": details["who"], "why": details["why"]}
    if day and len(actions) == 1 and undo is None and not alert:
        effect = polars_result(moodwatch.review, day.date(), actions[0], config, **details)
        print_table(effect.cast({"verdict": pl.Int64}).with_columns(pl.col(pl.Float64).round(3)))
    elif alert and actions == ["accept"] and not (day or undo or details["preview"]):
        number = surveillance.accept_alert(alert, config, **signed)
        click.echo(f"Verdict {number} accepts the alert.", err=True)
    elif day or actions or alert or (undo and details["preview"]):
        raise click.ClickException(
            "give a DAY with one of --accept, --exclude-text, --exclude-author and --impute; "
            "or --alert with --accept; or --undo alone"
        )
    elif undo is not None:
        number = surveillance.undo_verdict(undo, config, **signed)
        click.echo(f"Verdict {number} reverses verdict {undo}.", err=True)
    else:
        with open_workspace(config) as workspace:
            alerts = alert_table(workspace.store).filter(pl.col("topic").is_not_null())
        waiting = alerts.filter("open").drop("open", "reason", "^raised_.*$")
        print_table(_in_brief(waiting, "id") if sys.stdout.isatty() else waiting)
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
@click.option("--history", is_flag=True, help="Every change to an alert, with its reason.")
@options.configured()
def alerts(config: "Config", history: bool) -> None:
    """Every alert, with its reading and its verdict."""
    print_result(moodwatch.export_alerts, config, history=history)


@export.command()
@options.configured()
def notable(config: "Config") -> None:
    """Each topic's ten most notable days, with an alert or without."""
    print_result(moodwatch.export_notable, config)


@export.command()
@options.configured()
def verdicts(config: "Config") -> None:
    """The log of verdicts."""
    print_result(moodwatch.export_verdicts, config)


def print_findings(alerts: "pl.DataFrame", notable: "pl.DataFrame", tested: "pl.DataFrame") -> None:
    """The end of a run: its alerts, how many days were tested, and the notable days with none."""
    import polars as pl

    from moodwatch.interface.output import show

    days, fewest, most = tested.select(
        pl.max("days"), fewest=pl.min("tested"), most=pl.max("tested")
    ).row(0)
    if most:
        count = f"{most:,}" if fewest == most else f"{fewest:,} to {most:,}"
        click.echo(f"Alerts: {alerts.height or 'none'} ({count} of {days:,} days tested)", err=True)
    else:
        click.echo(
            f"Alerts: {f'{alerts.height}, but ' if alerts.height else ''}no day was tested. "
            "The daily rule starts after 7 whole days.",
            err=True,
        )
    if alerts.height:
        strongest = alerts.sort(
            pl.col("rule") == "burst", -pl.col("score").abs(), maintain_order=True
        )
        shown = strongest.head(_MOST_ALERTS).sort("day", "start", maintain_order=True)
        show(_in_brief(shown), err=True)
        some = f"These are the strongest {shown.height}. " * (shown.height < alerts.height)
        click.echo(f"  {some}`review` lists them, and `explain` has the evidence.", err=True)
    near = notable.filter(~pl.col("alert"), pl.col("notability") >= _NOTABLE)
    near = near.filter(pl.int_range(pl.len()).over("topic") < 3).top_k(10, by="notability")
    if near.height:
        click.echo("Notable days with no alert (`export notable` lists more):", err=True)
        show(_in_brief(near.sort("day", "topic")), err=True)


def _in_brief(table: "pl.DataFrame", *first: str) -> "pl.DataFrame":
    """The columns of alerts or notable days that fit a terminal, without those that say nothing."""
    import polars as pl

    if "start" in table:
        start = pl.col("start")
        table = table.with_columns(
            pl.col("words").str.extract(_WORDS_SHOWN, 0),
            day=start.dt.date().fill_null(pl.col("day")),
            start=start.dt.to_string("%H:%M"),
            region=pl.when((pl.col("region") != "all").any()).then("region"),
        )
    names = [name for name in (*first, *_ALERT_SHOWN) if name in table]
    filled = table.select(name for name in names if table[name].count() or table.is_empty())
    return filled.with_columns(pl.col(pl.Float64).round(1))


COMMANDS = [detect, replay, explain, review, test_alert]
