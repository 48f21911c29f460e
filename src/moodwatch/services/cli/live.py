"""The `watch` and `forget` commands."""

import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event
from typing import TYPE_CHECKING

import click

from moodwatch.interface import options
from moodwatch.services.cli.serve import listening

if TYPE_CHECKING:
    from moodwatch.config import Config
    from moodwatch.sources.counts import RowCounts

_REPORT_S = 60


@contextmanager
def stopped_by_signal() -> Iterator[Event]:
    """An event that Ctrl-C or SIGTERM sets. A second signal does what it did before."""
    stop = Event()

    def restore() -> None:
        for number, handler in before.items():
            signal.signal(number, handler)

    def on_signal(*_: object) -> None:
        restore()
        stop.set()

    before = {it: signal.signal(it, on_signal) for it in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield stop
    finally:
        restore()


@click.command()
@click.argument("source")
@click.option("--url", help="The service's address; Mastodon needs one.")
@click.option("--dashboard/--no-dashboard", default=True, help="Serve the dashboard meanwhile.")
@options.configured(options.measuring, options.reading, options.since)
@listening
def watch(config: "Config", source: str, url: str | None, dashboard: bool) -> None:
    """Collect continuously, and show the dashboard.

    SOURCE is bluesky, mastodon, x, a folder, or - for standard input. Run it again to resume.
    """
    from msgspec.structs import replace

    from moodwatch.services import live as api

    context = click.get_current_context()
    file = context.params["config_file"] or context.find_root().params["config_file"]
    config = config.replace(live=replace(config.live, url=url or config.live.url))
    due = 0.0

    def report(account: "RowCounts") -> None:
        nonlocal due
        if account.read and time.monotonic() >= due:
            due = time.monotonic() + _REPORT_S
            click.echo(f"So far: {account}", err=True)

    with stopped_by_signal() as stop:
        account = api.watch(
            source, config, stop=stop, dashboard=dashboard, config_file=file, on_commit=report
        )
    click.echo(f"Rows: {account}", err=True)


@click.command()
@click.argument("authors", nargs=-1, required=True, metavar="AUTHOR...")
@options.configured()
def forget(config: "Config", authors: tuple[str, ...]) -> None:
    """Erase authors' posts, and never store theirs again. It cannot be undone.

    AUTHOR is a pseudonym, or the name at the source: a handle on X, name@server on Mastodon, a DID
    on Bluesky.
    """
    from moodwatch.services import live as api

    count = api.forget(authors, config)
    advice = "" if count else " If there should have been some, see --help on how to name authors."
    click.echo(f"Erased {count:,} posts; later ones will not be stored.{advice}", err=True)


COMMANDS = [watch, forget]
