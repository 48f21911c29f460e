"""`release`: numbered vintages of the index, as files to publish."""

import io
from datetime import date, datetime
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
import polars as pl

from moodwatch.config import Config
from moodwatch.errors import MoodwatchError
from moodwatch.index.tally import ALL_REGIONS
from moodwatch.interface.tables import write_csv
from moodwatch.services.publishing.freeze import freeze, refuse, warn
from moodwatch.storage import releases as stored
from moodwatch.storage.releases import MANIFESTS, Manifest
from moodwatch.storage.store import Store
from moodwatch.storage.workspace import open_workspace

if TYPE_CHECKING:
    import pandas as pd

_SHEET_ROWS = 1_048_575
_LISTED = ("created", "first_day", "last_day", "revised_days", "note")


def release(
    config: Config | None = None,
    *,
    note: str = "",
    last: date | None = None,
    reviewed_only: bool = False,
) -> int:
    """Freeze every closed day, or those up to `last`, and return the release's number.

    Days with an alert and no verdict are published as provisional, with a warning. With
    `reviewed_only`, they stop the release.
    """
    with open_workspace(config or Config()) as workspace:
        return freeze(workspace, note, last, refuse if reviewed_only else warn)


def read_release(number: int, config: Config | None = None) -> dict[str, "pd.DataFrame"]:
    """A release's tables by name: `daily`, `monthly`, `revisions`, `peaks` and any `validation`."""
    with open_workspace(config or Config()) as workspace:
        names = stored.manifest(workspace.store, number).tables
        return {name: stored.table(workspace.store, number, name).to_pandas() for name in names}


def write_release(number: int, folder: str | Path, config: Config | None = None) -> Path:
    """Write a release's files into a folder of its own under `folder`, and return that."""
    with open_workspace(config or Config()) as workspace:
        names = file_names(stored.manifest(workspace.store, number))
        files = {name: release_file(workspace.store, number, name) for name in names}
    own = Path(folder, f"release-{number}").expanduser()
    manifest = own / "manifest.json"
    if manifest.exists() and manifest.read_bytes() != files["manifest.json"]:
        raise MoodwatchError(
            f"{own} holds another store's release: give --number {number} and another --out"
        )
    own.mkdir(parents=True, exist_ok=True)
    for name, data in files.items():
        (own / name).write_bytes(data)
    return own


def release_table(store: Store) -> pl.DataFrame:
    """A row for each release."""
    rows = [
        (number, *(getattr(manifest, name) for name in _LISTED))
        for number, manifest in MANIFESTS.read(store).items()
    ]
    return pl.DataFrame(rows, ["number", *_LISTED], orient="row")


def file_names(manifest: Manifest) -> list[str]:
    """The files of a release."""
    return [*(f"{name}.csv" for name in manifest.tables), "manifest.json", "release.xlsx"]


def release_file(store: Store, number: int, name: str) -> bytes:
    """One of a release's files."""
    manifest = stored.manifest(store, number)
    if name not in file_names(manifest):
        raise MoodwatchError(f"there is no {name} of release {number}")
    facts = {"number": number, **msgspec.to_builtins(manifest)}
    if name == "manifest.json":
        return msgspec.json.format(msgspec.json.encode(facts)) + b"\n"
    file = io.BytesIO()
    if name == "release.xlsx":
        sheets = {table: stored.table(store, number, table) for table in manifest.tables}
        rows = [
            (key, fact if isinstance(fact, str) else msgspec.json.encode(fact).decode())
            for key, fact in facts.items()
        ]
        _write_workbook(
            sheets | {"manifest": pl.DataFrame(rows, ["item", "value"], orient="row")},
            file,
            manifest.created,
        )
    else:
        write_csv(stored.table(store, number, name.removesuffix(".csv")), file)
    return file.getvalue()


def _write_workbook(sheets: dict[str, pl.DataFrame], file: io.BytesIO, created: datetime) -> None:
    """A table that is too long for a sheet has only its totals there."""
    from xlsxwriter import Workbook

    as_text = {"strings_to_formulas": False, "strings_to_urls": False}
    with Workbook(
        file, as_text | {"default_date_format": "yyyy-mm-dd", "constant_memory": True}
    ) as book:
        book.set_properties({"created": created})  # So that the file, too, never changes.
        for name, table in sheets.items():
            fits = table.height <= _SHEET_ROWS
            sheet = book.add_worksheet(name if fits else f"{name} (totals)")
            sheet.freeze_panes(1, 0)
            sheet.set_column(0, table.width, 14)
            sheet.write_row(0, 0, table.columns, book.add_format({"bold": True}))
            for row, cells in enumerate(
                (table if fits else table.filter(region=ALL_REGIONS)).iter_rows(), 1
            ):
                sheet.write_row(row, 0, cells)
