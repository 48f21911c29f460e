"""What every route is given, and the bounds on what it may be asked."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import date
from functools import cached_property, partial
from pathlib import Path
from threading import BoundedSemaphore
from typing import Annotated, Any

import polars as pl
from fastapi import Depends, HTTPException, Request
from pydantic import Field

from moodwatch.errors import MoodwatchError
from moodwatch.index.days import DAY, check_order
from moodwatch.interface.tasks import Tasks
from moodwatch.sources.outside import read_events
from moodwatch.sources.places import shapes
from moodwatch.storage.workspace import Workspace, try_checkpoint
from moodwatch.streaming.figures import Figures

MAX_DAYS = 3660
_HEAVY_AT_ONCE = 2
_HEAVY_WAIT_S = 20

Day = Annotated[date, Field(ge=date(1970, 1, 1), le=date(2199, 12, 31))]
Name = Annotated[str, Field(min_length=1, max_length=1000)]


class Site:
    """One served workspace, with what its requests share."""

    def __init__(self, workspace: Workspace, clock: Callable[[], float] = time.time) -> None:
        self.workspace, self.clock = workspace, clock
        self.tasks = Tasks(save=partial(try_checkpoint, workspace))
        # By topic, days and state of the store: each region's interval, less its mood.
        self.region_margins: dict[tuple[object, ...], pl.DataFrame] = {}
        self._heavy = BoundedSemaphore(_HEAVY_AT_ONCE)
        config = workspace.config
        file, order = config.outside.events, config.outside.date_order or config.date_order
        self.events = read_events(Path(file).expanduser(), order) if file else pl.DataFrame()

    @cached_property
    def shapes(self) -> dict[str, Any]:
        return shapes(self.workspace.config.places)

    def figures(self) -> Figures:
        return Figures(self.workspace.store)

    @contextmanager
    def heavy(self) -> Iterator[Workspace]:
        """Wait for a place among the requests that read posts, which need time and memory."""
        if not self._heavy.acquire(timeout=_HEAVY_WAIT_S):
            raise HTTPException(429, "the server is busy reading the archive: try again shortly")
        try:
            yield self.workspace
        finally:
            self._heavy.release()


async def _site(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


SiteDep = Annotated[Site, Depends(_site)]


def period(
    figures: Figures, first: date | None, last: date | None, most: int = MAX_DAYS
) -> tuple[date, date]:
    """The days asked for; by default, as many of the latest as are allowed."""
    last = last or max(figures.days[-1] if figures.days else date(1970, 1, 1), first or date.min)
    first = first or last - DAY * (most - 1)
    check_order(first, last)
    if (last - first).days >= most:
        raise MoodwatchError(f"ask for at most {most:,} days at a time")
    return first, last


def check_region(figures: Figures, topic: str, region: str) -> list[str]:
    """The topic's regions, which must include this one."""
    known = figures.regions(topic)
    if region not in known:
        raise MoodwatchError(f"the topic '{topic}' has no posts in the region '{region}'")
    return known
