"""The whole tallies of some days from their posts, in memory that a large day does not fill.

Sums are made batch by batch. For the other measures, a few columns of each post are set aside,
on disk if there are many, and come back a few series and one ratio at a time.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from moodwatch.index.clusters import settled_measures
from moodwatch.index.tally import (
    ALL_REGIONS,
    EMOTIONS,
    TALLY,
    ratio_sums,
    sums,
    tally_cells,
    with_clean,
)
from moodwatch.storage.tallies import CELL

_IN_MEMORY = 300_000  # Rows, each a post in one series.
_PILES = 8
_DAY = ["series", "region", "day"]
_CLUSTERS = ["series", "day", "key", "author", "text_key"]
_MEASURED = pl.selectors.matches("(weight|signed)$|^(" + "|".join(EMOTIONS) + ")$")


def recount(counted: pl.DataFrame | Iterable[pl.DataFrame], suspects: pl.Series) -> pl.DataFrame:
    """The tally of each series, region, day and hour, from all the `counted_cells` of its day.

    They come whole, or in at least one batch.
    """
    parts = []
    with TemporaryDirectory(prefix="moodwatch-") as scratch:
        aside = _Aside(Path(scratch))
        for cells in [counted] if isinstance(counted, pl.DataFrame) else counted:
            parts.append(tally_cells(cells))
            author = pl.when(pl.col("author").is_not_null()).then(pl.col("author").hash())
            aside.add(cells.select(*_CLUSTERS, "regions", _MEASURED).with_columns(author))
        for table in aside.tables():
            parts += _whole_day_measures(table, suspects.hash())
    whole = pl.concat(parts, how="diagonal").group_by(CELL).sum()
    return whole.with_columns(
        pl.lit(0, pl.Int64).alias(name) for name in TALLY if name not in whole
    )


class _Aside:
    """Rows in memory while they are few, and after that in piles of files, by series."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._held: list[pl.DataFrame] = []
        self._files = defaultdict[int, list[Path]](list)
        self._piles: dict[str, int] = {}

    def add(self, cells: pl.DataFrame) -> None:
        self._held.append(cells)
        if self._files or sum(map(len, self._held)) > _IN_MEMORY:
            while self._held:
                self._write(self._held.pop())

    def _write(self, cells: pl.DataFrame) -> None:
        for series in cells["series"].unique().sort():
            self._piles.setdefault(series, len(self._piles) % _PILES)
        piles = cells["series"].replace_strict(self._piles, return_dtype=pl.UInt8)
        cells = cells.with_columns(pl.col("series").cast(pl.Categorical), pile=piles)
        for (pile,), own in cells.partition_by("pile", include_key=False, as_dict=True).items():
            paths = self._files[pile]
            paths.append(self._folder / f"{pile}-{len(paths)}")
            own.write_ipc(paths[-1])

    def tables(self) -> Iterator[pl.LazyFrame]:
        """Tables that each have all the rows of some series."""
        if any(map(len, self._held)):
            yield pl.concat(self._held, how="diagonal").lazy()
        for paths in self._files.values():
            yield pl.concat((pl.scan_ipc(path, glob=False) for path in paths), how="diagonal")


def _whole_day_measures(cells: pl.LazyFrame, suspects: pl.Series) -> Iterator[pl.DataFrame]:
    """Clean mood, distinct counts and clustered errors, for the total and then for the regions."""
    identities = cells.select(_CLUSTERS).collect().rechunk()
    clean = with_clean(identities.hstack(cells.select("weight", "signed").collect()), suspects)
    clean = clean.select("^clean_.*$")
    ratios = defaultdict[str, list[str]](list)
    for name in cells.select(_MEASURED).collect_schema():
        ratios[re.sub("(weight|signed)$", "", name)].append(name)

    def measure(rows: pl.Series | None, region: pl.Expr | pl.Series) -> Iterator[pl.DataFrame]:
        def picked(table: pl.DataFrame) -> pl.DataFrame:
            return table if rows is None else table[rows]

        def measured() -> Iterator[pl.DataFrame]:
            yield picked(clean)
            yield from (picked(cells.select(names).collect()) for names in ratios.values())

        own = picked(identities).with_columns(region=region)
        totals = {name: sums(clean.columns)[name] for name in ratio_sums("clean_")}
        for table in (
            own.hstack(picked(clean))
            .lazy()
            .group_by(_DAY)
            .agg(**totals)
            .collect(engine="streaming"),
            settled_measures(own, _DAY, measured()),
        ):
            yield table.with_columns(pl.col("series", "region").cast(pl.String))

    yield from measure(None, pl.lit(ALL_REGIONS, pl.Enum([ALL_REGIONS])))
    regional = (
        cells.select(region=pl.col("regions").cast(pl.List(pl.Categorical)))
        .with_row_index()
        .explode("region")
        .drop_nulls()
        .collect(engine="streaming")
    )
    # A post may be in several regions. Those that go together have no more rows than the total.
    sizes = regional["region"].value_counts()
    turn = (pl.col("count").cum_sum() - 1) // max(_IN_MEMORY, identities.height // 2)
    for some in sizes.with_columns(turn=turn).partition_by("turn"):
        rows, regions = regional.filter(pl.col("region").is_in(some["region"].implode()))
        yield from measure(rows, regions)
