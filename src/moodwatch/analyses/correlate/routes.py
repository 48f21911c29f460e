"""An index against outside series."""

from typing import Annotated, Literal

import polars as pl
from msgspec import Struct
from pydantic import BaseModel, Field

from moodwatch.analyses.correlate.stored import SERIES
from moodwatch.config.outside import MAX_LAG, Outside
from moodwatch.errors import MoodwatchError
from moodwatch.index.tally import ALL_REGIONS
from moodwatch.interface.responses import Number, Routes, columns
from moodwatch.interface.site import Day, Name, SiteDep, check_region, period
from moodwatch.interface.tasks import Progress, Task, Upload

routes = Routes("Outside series")

Correlations = Annotated[
    pl.DataFrame,
    columns(series=str, lag=int, days=int, rho=Number, p_value=Number, q_value=Number),
]


class SeriesFile(BaseModel):
    """A table of days. `where` picks its rows, and `total` combines its regions."""

    file: Upload
    where: dict[Name, Name] = {}
    total: Literal["sum", "mean"] | None = None


class FileName(BaseModel):
    """A file that was added."""

    name: Name


class OutsideFiles(Struct):
    """The files that were added here, how many more are configured, and the configured lags."""

    added: list[str]
    configured: int
    lags: int


@routes.get("/outside")
def outside_files(site: SiteDep) -> OutsideFiles:
    """Where the outside series come from."""
    settings = site.workspace.config.outside
    return OutsideFiles(list(SERIES.all(site.workspace.store)), len(settings.series), settings.lags)


@routes.post("/outside")
def add_outside_file(site: SiteDep, form: SeriesFile) -> Task:
    """Keep a file's series in the store, in place of any from a file of the same name."""

    def work(progress: Progress) -> str:
        from moodwatch.analyses.correlate import api  # Slow to import.

        with form.file.as_file() as path:
            (table,) = api.read_tables(path, Outside(where=form.where, total=form.total))
        regions = table["region"].drop_nulls().str.to_lowercase().unique()
        figures = site.figures()
        known = {
            name.lower() for topic in figures.definitions.topics for name in figures.regions(topic)
        }
        if len(regions) > 1 and known.isdisjoint(regions):
            raise MoodwatchError(
                f"the index has none of the file's {len(regions):,} regions: "
                "combine them, or pick the rows of one"
            )
        SERIES.save(site.workspace.store, form.file.name, table)
        days = table["day"].sort()
        return f"Added {table.width - 2:,} series, from {days[0]} to {days[-1]}."

    return site.tasks.start("outside", work)


@routes.post("/outside/remove")
def remove_outside_file(site: SiteDep, file: FileName) -> OutsideFiles:
    """Remove the series of a file that was added."""
    SERIES.save(site.workspace.store, file.name, None)
    return outside_files(site)


@routes.get("/correlations")
def outside_correlations(
    site: SiteDep,
    topic: Name,
    region: Name = ALL_REGIONS,
    index: Literal["mood", "mood_clean", "lexicon_mood", "positive_share", "posts"] = "mood",
    first: Day | None = None,
    last: Day | None = None,
    lags: Annotated[int, Field(ge=0, le=MAX_LAG)] | None = None,
) -> Correlations:
    """An index against the outside series, by lag; empty if there are none."""
    from moodwatch.analyses.correlate import api  # Slow to import.

    figures = site.figures()
    check_region(figures, topic, region)
    with site.heavy() as workspace:
        if not (theirs := api.outside_tables(workspace)):
            return pl.DataFrame()
        ours = api.daily_indices(
            workspace, [index], [topic], [region], *period(figures, first, last)
        )
        return api.correlations(
            ours, theirs, workspace.config.outside.lags if lags is None else lags
        )
