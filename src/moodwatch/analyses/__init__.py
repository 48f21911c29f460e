"""What is worked out from the archive, on demand or by a job.

Each analysis is a folder whose `__init__.py` registers it as `ANALYSIS`. The command line, the job
table, the web app, the metrics and erasure reach every analysis through the functions here.
"""

import pkgutil
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    import click

    from moodwatch.config import Config
    from moodwatch.interface.responses import Routes
    from moodwatch.storage.store import Change, Store
    from moodwatch.storage.workspace import Workspace
    from moodwatch.streaming.jobs import Job

# A gauge's name, its help text, the name of its one label, and its value for each label.
Gauge = tuple[str, str, str, Mapping[str, float | None]]


class Analysis(NamedTuple):
    """An analysis's hooks for the functions below, each given as `module:name` in its folder.

    A module is imported when its hook is first needed, which keeps `--help` instant.
    """

    forget: str | None  # Required: say None only if nothing that it stores names an author.
    commands: str = "commands:COMMANDS"
    routes: str = "routes:routes"
    jobs: str | None = None
    after_run: str | None = None
    gauges: str | None = None


def forget(store: "Store", change: "Change", authors: list[str]) -> None:
    """Add to a change the removal of all that is stored about these authors."""
    for remove in _parts("forget"):
        remove(store, change, authors)


def commands() -> list["click.Command"]:
    """The analyses' commands."""
    return [command for listed in _parts("commands") for command in listed]


def routes() -> list["Routes"]:
    """The analyses' groups of routes."""
    return list(_parts("routes"))


def jobs(config: "Config") -> list["Job"]:
    """The periodic jobs under these settings."""
    return [job for make_jobs in _parts("jobs") for job in make_jobs(config)]


def after_run(workspace: "Workspace") -> None:
    """Do what is due once `run` has read its files, before their days are settled."""
    for catch_up in _parts("after_run"):
        catch_up(workspace)


def gauges(store: "Store") -> list[Gauge]:
    """The analyses' figures for `/metrics`."""
    return [gauge for read in _parts("gauges") for gauge in read(store)]


def _parts(field: str) -> Iterator[Any]:
    for folder in pkgutil.iter_modules(__path__, f"{__name__}."):
        if name := getattr(pkgutil.resolve_name(f"{folder.name}:ANALYSIS"), field):
            yield pkgutil.resolve_name(f"{folder.name}.{name}")
