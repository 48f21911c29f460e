"""What the store holds, and how collection is going."""

from datetime import UTC, date, datetime
from itertools import groupby
from operator import attrgetter
from pathlib import PurePath
from typing import Annotated

import polars as pl
from msgspec import Struct

from moodwatch.index.days import day_of
from moodwatch.interface.responses import Routes, columns
from moodwatch.interface.site import Site, SiteDep
from moodwatch.interface.tasks import Task
from moodwatch.sources import synthetic
from moodwatch.sources.counts import RowCounts
from moodwatch.storage import rejected_rows
from moodwatch.storage.sources import SOURCES, Source, watermark
from moodwatch.streaming.jobs import JOB_STATES

routes = Routes("Status")

_MOST_REASONS = 50


class SourceHealth(Struct):
    """A file or a feed. `live` is true of a feed that has not ended."""

    name: str
    live: bool
    finished: bool
    account: RowCounts
    reached: datetime | None = None
    lag_s: float | None = None
    stalled: bool = False


class Status(Struct):
    """`today` is the day that is still being collected. `tasks` were started from pages."""

    synthetic: bool
    timezone: str
    min_posts: int
    topics: list[str]
    first: date | None
    last: date | None
    today: date | None
    sources: list[SourceHealth]
    failing_jobs: dict[str, str]
    events: Annotated[pl.DataFrame, columns(day=date, label=str, region=str | None)]
    tasks: dict[str, Task]
    has_token: bool


@routes.get("/status")
def status(site: SiteDep) -> Status:
    """The topics, the days collected, the row account of each source, and any failing job."""
    store, figures = site.workspace.store, site.figures()
    definitions, reached = figures.definitions, watermark(store)
    sources = sorted(SOURCES.all(store).values(), key=_name)
    return Status(
        any(source.name == synthetic.NAME for source in sources),
        definitions.timezone,
        definitions.min_posts,
        list(definitions.topics),
        min(figures.days, default=None),
        max(figures.days, default=None),
        day_of(reached, definitions.timezone) if reached else None,
        [_health(site, name, list(parts)) for name, parts in groupby(sources, _name)],
        {name: job.error for name, job in JOB_STATES.all(store).items() if job.error},
        site.events,
        site.tasks.latest,
        site.workspace.config.web.required_token() is not None,
    )


@routes.get("/rejections")
def rejections(site: SiteDep) -> Annotated[pl.DataFrame, columns(reason=str, rows=int)]:
    """Why rows and whole files were rejected: the latest reasons, with how often each was given."""
    reasons = rejected_rows.table(site.workspace.store).reverse()
    return reasons.group_by("reason", maintain_order=True).len("rows").head(_MOST_REASONS)


_name = attrgetter("name")


def _health(site: Site, name: str, parts: list[Source]) -> SourceHealth:
    """A live source has a clock, and a part for each filter that it has kept posts by."""
    account = sum((part.account for part in parts), RowCounts())
    running = [part.newest or part.watermark for part in parts if part.live and not part.finished]
    if not running or not (reached := min(running)):
        shown = name if running else PurePath(name).name  # The server's folders are its own affair.
        return SourceHealth(shown, bool(running), all(part.finished for part in parts), account)
    lag_s = max(0, site.clock() - reached)
    # A folder may be given old posts: it has stalled only when nothing arrives.
    heard = max(reached, *(part.arrived for part in parts))
    stalled = site.clock() - heard > 60 * site.workspace.config.alerts.outage_minutes
    moment = datetime.fromtimestamp(int(reached), UTC)
    return SourceHealth(name, True, False, account, moment, round(lag_s), stalled)
