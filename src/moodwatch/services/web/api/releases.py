"""Frozen releases and their files."""

from datetime import date, datetime
from typing import Annotated

import polars as pl
from fastapi import Path, Response
from msgspec import Struct
from pydantic import BaseModel, Field

from moodwatch.index.tally import ALL_REGIONS
from moodwatch.interface.responses import Number, Routes, attachment, columns
from moodwatch.interface.site import Day, Name, SiteDep
from moodwatch.services.publishing.freeze import freeze, refuse, warn
from moodwatch.services.publishing.releases import file_names, release_file, release_table
from moodwatch.storage import releases as stored

routes = Routes("Releases")

_MOST_REVISIONS = 500

ReleaseNumber = Annotated[int, Path(ge=1, le=2**31)]
Releases = Annotated[
    pl.DataFrame,
    columns(
        number=int, created=datetime, first_day=date, last_day=date, revised_days=int, note=str
    ),
]


class Release(Struct):
    """One topic's totals in a release, and the latest 500 revisions to the release before."""

    files: list[str]
    daily: Annotated[pl.DataFrame, columns(day=date, mood=Number, trend=Number, adjusted=Number)]
    monthly: Annotated[pl.DataFrame, columns(month=str, mood=Number, mood_margin=Number, days=int)]
    revisions: Annotated[pl.DataFrame, columns(day=date, region=str, change=Number, cause=str)]
    peaks: Annotated[pl.DataFrame, columns(day=date, peak=str, mood=Number, story=str | None)]
    validation: Annotated[pl.DataFrame, columns(mood=Number, corrected=Number, labels=int)]


class ReleaseForm(BaseModel):
    """A release of every closed day, or of those up to `last`."""

    note: Annotated[str, Field(max_length=2000)] = ""
    last: Day | None = None
    reviewed_only: bool = False  # Refuse if any day is provisional.


@routes.get("/releases")
def releases(site: SiteDep) -> Releases:
    """The releases, newest first."""
    return release_table(site.workspace.store).reverse()


@routes.post("/releases")
def freeze_release(site: SiteDep, form: ReleaseForm) -> Releases:
    """Freeze a new release. It can never be changed or removed."""
    with site.heavy() as workspace:
        freeze(workspace, form.note, form.last, refuse if form.reviewed_only else warn)
    return releases(site)


@routes.get("/releases/{number}")
def release(site: SiteDep, number: ReleaseNumber, topic: Name) -> Release:
    """What a release says of a topic."""
    with site.heavy() as workspace:
        manifest = stored.manifest(workspace.store, number)
        tables = {
            name: stored.table(workspace.store, number, name).filter(topic=pl.lit(topic))
            for name in manifest.tables
        }
    is_total = pl.col("region") == ALL_REGIONS
    latest = tables["revisions"].sort("day", is_total, descending=True, maintain_order=True)
    return Release(
        file_names(manifest),
        tables["daily"].filter(is_total),
        tables["monthly"].filter(is_total),
        latest.head(_MOST_REVISIONS),
        tables.get("peaks", pl.DataFrame()),
        tables.get("validation", pl.DataFrame()),
    )


@routes.file("/releases/{number}/{name}")
def release_download(
    site: SiteDep,
    number: ReleaseNumber,
    name: Annotated[str, Path(json_schema_extra={"examples": ["daily.csv", "manifest.json"]})],
) -> Response:
    """One of a release's files."""
    with site.heavy() as workspace:
        return attachment(f"release-{number}-{name}", release_file(workspace.store, number, name))
