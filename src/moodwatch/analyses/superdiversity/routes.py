"""The stored results of the Superdiversity Index."""

from contextlib import ExitStack
from datetime import date
from typing import Annotated, Any

import polars as pl
from msgspec import Struct
from msgspec.structs import replace
from pydantic import BaseModel

from moodwatch.analyses.superdiversity import stored
from moodwatch.analyses.superdiversity.settings import Period
from moodwatch.errors import MoodwatchError
from moodwatch.index.days import check_order
from moodwatch.index.tally import ALL_REGIONS
from moodwatch.interface.responses import Number, Routes, columns
from moodwatch.interface.site import Day, Name, SiteDep
from moodwatch.interface.tasks import Progress, Task, Upload

routes = Routes("Superdiversity")

_ORIGINS: tuple[stored.Origin, ...] = ("command", "job")

Results = Annotated[
    pl.DataFrame,
    columns(
        region=str,
        posts=int,
        si=Number,
        si_low=Number,
        si_high=Number,
        words=int | None,
        rate=Number,
        reason=str | None,
        last_day=date | None,
        lexicon=str,
    ),
]


class Superdiversity(Struct):
    """One period of the job's windows, or of the last study that was asked for.

    Each region has a figure or a `reason`. `agreement` correlates them with the outside rate.
    """

    origin: stored.Origin | None
    origins: list[stored.Origin]  # Those that have results.
    periods: Annotated[
        pl.DataFrame, columns(first_day=date | None, last_day=date | None, figures=int)
    ]
    last_day: date | None
    regions: Results
    agreement: Annotated[pl.DataFrame, columns(r=Number, r_low=Number, r_high=Number)]


class Community(Struct):
    """One region's figures by period, and the words behind one of them."""

    history: Results
    valences: Annotated[pl.DataFrame, columns(word=str, valence=float, standard=float, posts=int)]


class StudyForm(BaseModel):
    """The days to study, whole or by period, with any files in place of the configured ones."""

    period: Period | None = None
    first: Day | None = None
    last: Day | None = None
    lexicon: Upload | None = None
    rates: Upload | None = None
    rate_column: Name | None = None


@routes.get("/superdiversity")
def superdiversity(
    site: SiteDep, origin: stored.Origin | None = None, last_day: Day | None = None
) -> Superdiversity:
    """By default, the latest period with a figure, of whichever gave a figure last."""
    from moodwatch.analyses.superdiversity.method.checks import correlations  # Slow to import.

    tables = {name: stored.all_periods(site.workspace.store, name) for name in _ORIGINS}
    origins = [name for name, table in tables.items() if table.height]
    if origin is None and origins:
        origin = max(origins, key=lambda name: _last_figure(tables[name]))
    table = tables[origin or "job"]
    periods = table.group_by("first_day", "last_day", maintain_order=True).agg(
        figures=pl.count("si")
    )
    if last_day and last_day not in periods["last_day"]:
        raise MoodwatchError(f"no period of these results ends on {last_day}")
    if not last_day and periods.height:
        last_day = periods.sort(pl.col("figures") > 0, maintain_order=True)["last_day"][-1]
    regions = table.filter(pl.col("last_day").eq_missing(last_day))
    rated = regions.filter(pl.col("region") != ALL_REGIONS).drop_nulls(["si", "rate"])
    agreement = rated if rated.is_empty() else correlations(rated, ["si"])
    return Superdiversity(origin, origins, periods, last_day, regions, agreement)


@routes.get("/superdiversity/region")
def community(
    site: SiteDep, origin: stored.Origin, region: Name = ALL_REGIONS, last_day: Day | None = None
) -> Community:
    """One region over time, and its modelled valences in a period beside the standard ones."""
    store = site.workspace.store
    history = stored.all_periods(store, origin).filter(region=region).drop_nulls("si")
    return Community(history, stored.valences(store, origin, region, last_day))


@routes.post("/superdiversity/study")
def start_study(site: SiteDep, form: StudyForm) -> Task:
    """Measure the archive, and keep the result in place of the last study."""
    check_order(form.first, form.last)

    def work(progress: Progress) -> str:
        from moodwatch.analyses.superdiversity.api import Study  # Slow to import.
        from moodwatch.analyses.superdiversity.posts import Span, from_store

        config, uploads = site.workspace.config, {"lexicon": form.lexicon, "rates": form.rates}
        with ExitStack() as stack:
            given: dict[str, Any] = {
                name: str(stack.enter_context(file.as_file()))
                for name, file in uploads.items()
                if file
            }
            if form.rates or form.rate_column:
                given["rate_column"] = form.rate_column
            config = config.replace(superdiversity=replace(config.superdiversity, **given))
            progress("Sampling the archive", 0, 0)
            span = Span(form.first, form.last, form.period)
            study = Study(config, from_store(site.workspace, span), form.period)
        progress("Measuring each region", 0, 0)
        study.save(site.workspace.store)
        return study.summary()

    return site.tasks.start("superdiversity", work)


def _last_figure(results: pl.DataFrame) -> float:
    return max(results.drop_nulls("si")["computed"], default=0)
