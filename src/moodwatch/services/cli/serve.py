"""The `serve` and `report` commands, and the flags of every command that serves."""

import signal
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Any

import click

import moodwatch
from moodwatch.errors import MoodwatchError
from moodwatch.interface import options

if TYPE_CHECKING:
    from moodwatch.config import Config


def listening(command: Callable[..., Any]) -> Callable[..., Any]:
    """Give a command `--host` and `--port`. It goes below `options.configured`."""

    @click.option("--host", metavar="ADDRESS", help="Where to listen.  [default: 127.0.0.1]")
    @click.option(
        "--port",
        type=click.IntRange(0, 65535),
        help="The dashboard's port; 0 for any.  [default: 8000]",
    )
    @wraps(command)
    def with_address(config: "Config", host: str | None, port: int | None, **rest: Any) -> Any:
        from msgspec.structs import replace

        web = replace(config.web, **options.given({"host": host, "port": port}))
        web.required_token()
        return command(config.replace(web=web), **rest)

    return with_address


def wait_until_stopped() -> None:
    """Return on Ctrl-C or SIGTERM."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        while not Event().wait(1):  # On Windows, an endless wait cannot be interrupted.
            pass


@click.command()
@options.configured()
@listening
def serve(config: "Config") -> None:
    """Show a store on the dashboard, with the JSON API and /metrics."""

    with moodwatch.serve(config) as address:
        click.echo(f"Dashboard: {address}", err=True)
        wait_until_stopped()


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, allow_dash=True), default="report.html")
@options.topics
@options.days
@options.configured()
def report(config: "Config", file: str, **flags: Any) -> None:
    """Write the indices and their alerts as one HTML file, to send to others.

    FILE is report.html unless given, or - for standard output.
    """

    if file != "-":
        _check_report_path(Path(file))
    page = moodwatch.report(config, **flags)
    with click.open_file(file, "wb", atomic=file != "-") as output:
        output.write(page.encode())
    if file != "-":
        click.echo(f"Wrote {file}", err=True)


def _check_report_path(path: Path) -> None:
    if path.suffix.lower() not in (".html", ".htm"):
        raise MoodwatchError(
            f"the report is a web page, so its name must end in .html, unlike '{path.name}'. "
            "For a PDF, open it in a browser and print it"
        )
    if not path.parent.is_dir():
        raise MoodwatchError(f"there is no folder '{path.parent}' to write the report in")


COMMANDS = [serve, report]
