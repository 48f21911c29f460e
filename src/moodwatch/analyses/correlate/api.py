"""`correlate`: the indices against a user's own daily series."""

from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from typing import TYPE_CHECKING, Any, get_args

import polars as pl
from msgspec.structs import replace

from moodwatch.analyses.correlate.heat_map import to_svg
from moodwatch.analyses.correlate.method import (
    MIN_DAYS,
    Correlation,
    Method,
    false_discovery_rates,
    lagged,
)
from moodwatch.analyses.correlate.stored import SERIES
from moodwatch.arguments import check_keywords
from moodwatch.config import Config
from moodwatch.config.outside import Outside
from moodwatch.errors import MoodwatchError
from moodwatch.index.tally import ALL_REGIONS
from moodwatch.interface.exports import index_tables
from moodwatch.interface.inputs import Inputs, open_inputs
from moodwatch.interface.results import returns_pandas
from moodwatch.sources.outside import read_series
from moodwatch.storage.workspace import Workspace, open_workspace
from moodwatch.streaming.emotions import daily_emotions
from moodwatch.text.emotions import EMOTIONS

if TYPE_CHECKING:
    import pandas as pd

MAX_TESTS = 200_000
_KEYS = ("topic", "region", "day")
_SCHEMA = {
    "topic": str,
    "region": str,
    "index": str,
    "series": str,
    "lag": int,
} | Correlation.__annotations__


@returns_pandas
def correlate(
    outside: "Inputs | None" = None,
    config: Config | None = None,
    *,
    indices: Sequence[str] = ("mood",),
    series: Sequence[str] = (),
    topics: Sequence[str] = (),
    regions: Sequence[str] = (),
    first: date | None = None,
    last: date | None = None,
    method: Method = "effective",
    **settings: Any,
) -> pl.DataFrame:
    """Spearman correlations of `indices` with `series`, by default every column of `outside`.

    `settings` override those of `[outside]`, such as `lags`, `where` and `total`. At a positive
    lag the outside series comes first.
    """
    config = config or Config()

    check_keywords(settings, Outside.__struct_fields__)
    config = config.replace(outside=replace(config.outside, **settings))
    with open_workspace(config) as workspace:
        table = daily_indices(workspace, indices, topics, regions, first, last)
        theirs = outside_tables(workspace, outside)
    return correlations(table, theirs, config.outside.lags, series, method)


def heat_map(table: "pd.DataFrame") -> str:
    """What `correlate` returned, as an SVG picture."""
    return to_svg(pl.from_pandas(table))


def daily_indices(
    workspace: Workspace,
    indices: Sequence[str] = ("mood",),
    topics: Sequence[str] = (),
    regions: Sequence[str] = (),
    first: date | None = None,
    last: date | None = None,
) -> pl.DataFrame:
    """Columns of `export index` or `export emotions`, on the days when they can be trusted."""
    indices = list(dict.fromkeys(indices))
    table = pl.concat(index_tables(workspace, topics, regions, first, last))
    known = [*table.select(pl.selectors.numeric()).columns, *EMOTIONS]
    if unknown := [name for name in indices if name not in known]:
        raise MoodwatchError(f"there is no index '{unknown[0]}': use one of {', '.join(known)}")
    is_ok = pl.col("status") == "ok"
    if table.height and (emotions := [name for name in indices if name in EMOTIONS]):
        shares = pl.concat(
            daily_emotions(workspace, topics, region, first, last)
            for region in regions or [ALL_REGIONS]
        )
        table = table.join(
            shares.filter(is_ok).select(*_KEYS, *emotions), _KEYS, how="left", maintain_order="left"
        )
    # A thin day's mood is noise, but its count is still right.
    is_whole = pl.col("status").is_in(["ok", "thin"])
    return table.unique(_KEYS, maintain_order=True).select(
        *_KEYS,
        *(
            pl.when(is_whole if name in ("posts", "reposts", "authors") else is_ok).then(name)
            for name in indices
            if name in table
        ),
    )


def correlations(
    indices: pl.DataFrame,
    outside: Sequence[pl.DataFrame],
    most_lag: int = 0,
    series: Sequence[str] = (),
    method: Method = "effective",
) -> pl.DataFrame:
    """Correlate each column of daily `indices` with each `outside` series, at every lag."""
    if method not in get_args(Method):
        raise MoodwatchError(f"the method is 'effective' or 'paper', not {method!r}")
    if not outside:
        raise MoodwatchError("give a file of daily series, or list some under [outside] series")
    if indices.is_empty():
        raise MoodwatchError("the index has none of those days")
    columns = _columns(outside)
    if unknown := [name for name in series if name not in columns]:
        shown = ", ".join(list(columns)[:25])
        raise MoodwatchError(f"there is no numeric column '{unknown[0]}' (found {shown})")
    columns = {name: columns[name] for name in series or columns}
    lags = range(-most_lag, most_lag + 1)
    tests = indices.select("topic", "region").n_unique() * (indices.width - len(_KEYS))
    if tests * len(columns) * len(lags) > MAX_TESTS:
        raise MoodwatchError(f"that is over {MAX_TESTS:,} correlations: narrow it with --series")
    rows = [
        row
        for name, values in columns.items()
        for row in _rows(indices, name, _by_region(name, values, indices), lags, method)
    ]
    table = pl.DataFrame(rows, _SCHEMA, orient="row").fill_nan(None)
    if not (table["days"] >= MIN_DAYS).any():
        raise MoodwatchError(
            f"the index and the outside series have under {MIN_DAYS} days in common, "
            "leaving out thin, partial and missing ones"
        )
    table = table.with_columns(q_value=false_discovery_rates(table["p_value"]))
    is_part = pl.col("region") != ALL_REGIONS
    return table.sort("topic", is_part, "region", "index", maintain_order=True)


def outside_tables(workspace: Workspace, files: "Inputs | None" = None) -> list[pl.DataFrame]:
    """The series in some files; or else those configured, and those added on the dashboard."""
    settings = workspace.config.outside
    if files is not None:
        return read_tables(files, settings)
    configured = read_tables(settings.series, settings) if settings.series else []
    return [*configured, *SERIES.all(workspace.store).values()]


def read_tables(files: Inputs, settings: Outside) -> list[pl.DataFrame]:
    """Each file's `day`, `region` and numeric columns, with the total of its regions if asked."""
    with open_inputs(files) as opened:
        read = [read_series(file, settings, has_where=True) for file in opened]
    if unused := set(settings.where).difference(*(used for _, used in read)):
        raise MoodwatchError(f"no file has the column '{min(unused)}' that --where names")
    return [_with_total(table, settings.total) for table, _ in read]


def _with_total(table: pl.DataFrame, how: str | None) -> pl.DataFrame:
    regions = table["region"].drop_nulls().str.to_lowercase().unique()
    if not how or len(regions) < 2 or ALL_REGIONS in regions:
        return table
    values = pl.exclude("day", "region")
    # A total of only some of the regions would look like a fall.
    whole = pl.when(values.count() == len(regions)).then(
        values.mean() if how == "mean" else values.sum()
    )
    totals = table.group_by("day").agg(whole).with_columns(region=pl.lit(ALL_REGIONS))
    return pl.concat([table, totals], how="diagonal")


def _columns(tables: Sequence[pl.DataFrame]) -> dict[str, pl.DataFrame]:
    """Each series as `day`, `region` and `value`."""
    columns: dict[str, pl.DataFrame] = {}
    for number, table in enumerate(tables, 1):
        for values in table.drop("day", "region"):
            name = f"{values.name} ({number})" if values.name in columns else values.name
            columns[name] = table.select("day", "region", value=values)
    return columns


def _by_region(name: str, values: pl.DataFrame, indices: pl.DataFrame) -> dict[str, pl.DataFrame]:
    """The outside values that go with each region of the index."""
    regions = indices["region"].unique().to_list()
    if values["region"].null_count() == values.height:
        return dict.fromkeys(regions, values)
    parts = {str(region).casefold(): part for (region,), part in values.group_by("region")}
    if len(parts) == 1 and not any(region.casefold() in parts for region in regions):
        parts[ALL_REGIONS] = values
    matched = {region: parts[region.casefold()] for region in regions if region.casefold() in parts}
    if not matched:
        raise MoodwatchError(
            f"'{name}' is given for {len(parts)} regions, none of which the index has: combine "
            "them with --total sum or --total mean, or pick one with --where COLUMN=VALUE"
        )
    return matched


def _rows(
    indices: pl.DataFrame, name: str, outside: dict[str, pl.DataFrame], lags: range, method: Method
) -> Iterator[tuple[object, ...]]:
    spare = timedelta(days=lags[-1])
    for (topic, region), table in indices.group_by("topic", "region", maintain_order=True):
        if region in outside:
            first, last = table["day"][0], table["day"][-1]
            theirs = _on_days(outside[region], first - spare, last + spare)["value"].to_numpy()
            for ours in _on_days(table, first, last).drop(_KEYS).cast(pl.Float64):
                found = lagged(ours.to_numpy(), theirs, lags, method)
                for lag, result in zip(lags, found, strict=True):
                    yield topic, region, ours.name, name, lag, *result


def _on_days(table: pl.DataFrame, first: date, last: date) -> pl.DataFrame:
    days = pl.date_range(first, last, eager=True).to_frame("day")
    return days.join(table, "day", how="left", maintain_order="left")
