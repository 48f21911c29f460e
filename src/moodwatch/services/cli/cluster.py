"""The cluster's commands, and `doctor`."""

import logging
import sys
from typing import TYPE_CHECKING

import click

import moodwatch
from moodwatch.interface import options
from moodwatch.interface.progress import progress
from moodwatch.interface.results import polars_result
from moodwatch.services.cli.live import stopped_by_signal

if TYPE_CHECKING:
    from moodwatch.config import Config
    from moodwatch.config.web import Web

_host = click.option(
    "--host", default="127.0.0.1", metavar="ADDRESS", help="Where to listen.", show_default=True
)
_port = click.option("--port", type=int, help="Serve /metrics, /healthz and /readyz on this port.")


@click.command()
@click.argument("sources", nargs=-1, required=True, metavar="SOURCE")
@click.option("--url", help="The service's address; Mastodon needs one.")
@click.option("--wait", is_flag=True, help="Return only when the workers have stored it all.")
@_host
@_port
@options.configured(options.measuring, options.reading, options.since)
def ingest(
    config: "Config",
    sources: tuple[str, ...],
    url: str | None,
    wait: bool,
    host: str,
    port: int | None,
) -> None:
    """Send posts to a cluster: files, bluesky, mastodon, x, a folder to follow, or - for a pipe.

    Run it again to carry on from where it stopped.
    """
    from msgspec.structs import replace

    config = config.replace(live=replace(config.live, url=url or config.live.url))
    source, probes = sources[0] if len(sources) == 1 else sources, _probes(config, host, port)
    _quiet_clients()
    with stopped_by_signal() as stop, progress() as on_progress:
        from moodwatch.services import cluster

        report = cluster.ingest(
            source, config, wait=wait, stop=stop, probes=probes, on_progress=on_progress
        )
    sent, dropped = report.sent, report.dropped
    click.echo(
        f"Rows: {sent + dropped.read:,} read = {sent:,} sent + {dropped.rejected:,} rejected + "
        f"{dropped.not_a_post:,} not a post",
        err=True,
    )
    if report.total:
        click.echo(f"In the whole cluster: {report.total}", err=True)


@click.command()
@_host
@_port
@options.configured(options.measuring, options.reading)
def worker(config: "Config", host: str, port: int | None) -> None:
    """Filter, score and tally a cluster's posts, and run its jobs. Start as many as you need."""
    # The hops hand over the interpreter very often, and must get it back from a busy job quickly.
    sys.setswitchinterval(0.0005)
    _quiet_clients()
    with stopped_by_signal() as stop:
        from moodwatch.services import cluster

        cluster.work(config, stop=stop, probes=_probes(config, host, port))


@click.command()
@options.configured()
def doctor(config: "Config") -> None:
    """Check the settings and each connection, and say how to put right what is wrong."""
    from moodwatch.interface.output import print_table
    from moodwatch.services.doctor import FAILED

    _quiet_clients()
    findings = polars_result(moodwatch.doctor, config)
    print_table(findings)
    if FAILED in findings["status"]:
        sys.exit(1)


def _quiet_clients() -> None:
    """They would report each failed connection; moodwatch reports the outcome once."""
    for name in ("kafka", "aiokafka"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    for name in ("faust", "mode"):
        logging.getLogger(name).setLevel(logging.ERROR)


def _probes(config: "Config", host: str, port: int | None) -> "Web | None":
    from moodwatch.config.web import Web

    return None if port is None else Web(host, port, config.web.token)


COMMANDS = [ingest, worker, doctor]
