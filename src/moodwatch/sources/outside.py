"""A user's daily series and policy dates, in the shapes that statistics offices publish."""

from dataclasses import replace
from itertools import chain
from pathlib import Path

import polars as pl

from moodwatch.config.outside import Outside
from moodwatch.errors import MoodwatchError
from moodwatch.sources.blocks import read_blocks
from moodwatch.sources.choice import Choice
from moodwatch.sources.columns import Roles
from moodwatch.sources.delimited import find_layout, read_delimited
from moodwatch.sources.files import InputFile, read_table, whole_table
from moodwatch.sources.times import DateOrder, evident_order, parse_times

MAX_BYTES = 200_000_000
_DAY = "day date date_of_interest specimen_date report_date fecha datum data giorno time timestamp"
_REGION = "region region_name area_name area borough county province state city country_name "
_REGION += "country location"
_ROLES = {"day": _DAY, "region": _REGION}
_EVENT_ROLES = Roles(_ROLES | {"label": "label event policy measure name title"}, ["day", "label"])
_BLANKS = ["", "-", ".", "..", ":", "na", "n/a", "#n/a", "nan", "null", "none"]


def read_series(
    file: InputFile, settings: Outside, zone: str | None = None, *, has_where: bool = False
) -> tuple[pl.DataFrame, set[str]]:
    """`day`, `region` (null if the file has none) and the numeric columns, a day at most once.

    `settings.where` picks rows by those of its columns that the file has, which are returned too.
    Given the `zone` of times that state none, a table with several times a day keeps them as `day`.
    `has_where` says that the command has `--where`, so that an error may advise it.
    """
    with file.blamed():
        roles, where = Roles(_ROLES, [], settings.columns), settings.where
        table, decimal = _read_cells(file, roles, settings.encoding)
        for name in where.keys() & table.columns:
            table = table.filter(table[name] == where[name])
            if table.is_empty():
                raise MoodwatchError(f"no row has {name}={where[name]}")
        names = table.columns[1:]
        found = {role: names[place] for role, place in roles.assign(names).items()}
        regions = table[found["region"]] if "region" in found else pl.lit(None, pl.String)
        cells = table.select(pl.nth(0).alias("line"), region=regions)
        if "day" in found:
            cells = cells.with_columns(day=table[found["day"]])
            reserved = {*found.values(), *where, "day", "region", "line"}
            cells = cells.hstack([table[name] for name in names if name not in reserved])
        else:
            cells = _from_wide(table, cells, Path(file.name).name.partition(".")[0], settings)
        table = _with_days(cells, settings.date_order)
        if zone and table["day"].n_unique() < cells["day"].n_unique():
            table = _with_days(cells, settings.date_order, zone)
        numbers = (
            _numbers(column, table["line"], decimal) for column in table.drop("line", *_ROLES)
        )
        table = table.select("line", *_ROLES).hstack(
            [column for column in numbers if column is not None]
        )
        if table.width == 3:
            raise MoodwatchError("no column holds numbers")
        repeats = table.filter(~pl.struct(*_ROLES).is_first_distinct())
        advice = "choose rows with --where COLUMN=VALUE" if has_where else "keep one of the two"
        for line, day in repeats.select("line", "day").head(1).rows():
            raise MoodwatchError(
                f"line {line}: {day} comes twice: {advice}, "
                "or name the regions with --columns region=NAME"
            )
    return table.drop("line"), where.keys() & names


def read_events(path: Path, date_order: DateOrder | None = None) -> pl.DataFrame:
    """Policy dates: `day`, `label` and `region`, which is null for everywhere."""
    table = read_table(path, _EVENT_ROLES)
    if "region" not in table:
        table = table.with_columns(region=pl.lit(None, pl.String))
    with InputFile(path).blamed():
        table = _with_days(table, date_order)
    region = pl.col("region").str.strip_chars().replace("", None)
    return table.select("day", pl.col("label").fill_null(""), region).sort("day", "label")


def _read_cells(file: InputFile, roles: Roles, encoding: str | None) -> tuple[pl.DataFrame, str]:
    """Each row's line and then every named column as text, and the likely decimal mark."""
    if file.size > MAX_BYTES:
        raise MoodwatchError(f"a file of daily series has at most {MAX_BYTES:,} bytes")
    blocks = read_blocks(file.path, encoding)
    if (first := next(blocks, None)) is None:
        raise MoodwatchError("the file is empty")
    layout = find_layout(first.data, roles)
    header = [name.strip() for name in layout.header]
    named = {
        place: name for place, name in enumerate(header) if name and not name.startswith("Unnamed:")
    }
    if len(set(named.values())) < len(named):
        raise MoodwatchError("two columns have the same name")
    layout = replace(layout, choice=Choice({f"c{place}": place for place in named}))
    table = whole_table(read_delimited(chain([first], blocks), layout))
    cells = (pl.col(f"c{place}").str.strip_chars().alias(name) for place, name in named.items())
    return table.select(pl.col("line").alias(""), *cells), "," if layout.separator == ";" else "."


def _from_wide(
    table: pl.DataFrame, cells: pl.DataFrame, name: str, settings: Outside
) -> pl.DataFrame:
    """One series, from a table that has a column for each day."""
    header = pl.Series(table.columns[1:], dtype=pl.String)
    days = header.filter(_days(header, settings.date_order).is_not_null()).to_list()
    if 2 * len(days) <= len(header):
        shown = ", ".join(repr(name[:30]) for name in header[:12])
        raise MoodwatchError(f"no day column among {shown}: name it with --columns day=NAME")
    wide = cells.hstack(table[days])
    return wide.unpivot(index=cells.columns, variable_name="day", value_name=name or "value")


def _days(written: pl.Series, order: DateOrder | None) -> pl.Series:
    """The date as it is written, whatever time and zone follow it."""
    dates = written.str.strip_chars().str.replace(r"[T ]\d\d?:\d\d.*", "")
    return _times(dates, order, "UTC").dt.date()


def _times(written: pl.Series, order: DateOrder | None, zone: str) -> pl.Series:
    return parse_times(written, zone, lambda: order or evident_order(written)).values


def _with_days(
    table: pl.DataFrame, order: DateOrder | None, zone: str | None = None
) -> pl.DataFrame:
    """With `day` as dates; or given their zone, as times."""
    days = _times(table["day"], order, zone) if zone else _days(table["day"], order)
    for line, day in table.filter(days.is_null()).select("line", "day").head(1).rows():
        raise MoodwatchError(
            f"line {line}: {(day or '')[:30]!r} is not a {'time' if zone else 'date'}"
        )
    return table.with_columns(day=days)


def _numbers(cells: pl.Series, lines: pl.Series, decimal: str) -> pl.Series | None:
    """A column as numbers; None if it is mostly text."""
    stated = ~cells.str.to_lowercase().is_in(_BLANKS).fill_null(True)
    # Google Trends writes <1.
    text = cells.replace({"<1": "0.5", "true": "1", "True": "1", "false": "0", "False": "0"})
    text = text.str.strip_suffix("%").str.replace_all(r"(\d)[ \x{A0}\x{202F}'](\d{3})", "$1$2")
    text = text.str.replace_all(r"^(-?\d{4,6})[ \x{A0}\x{202F}'](\d{3})", "$1$2")
    grouping = "," if decimal == "." else "."
    is_grouped = text.str.contains(rf"^-?[1-9]\d{{0,2}}(?:[{grouping}]\d{{3}})+(?:[.,]\d*)?$")
    if text.str.contains(r",|\.\d{3}\.").any():
        plain = text.str.replace_all(rf"[{grouping}](\d{{3}})", "$1")
        text = plain.zip_with(is_grouped.fill_null(False), text).str.replace(",", ".")
    elif is_grouped.any() and is_grouped.sum() == text.str.contains(r"\d\.\d").sum():
        place = is_grouped.arg_true()[0]
        raise MoodwatchError(
            f"line {lines[place]}: the point in {cells[place]!r} may mark thousands or decimals: "
            "save the numbers without thousands separators, and any decimals with a comma"
        )
    values = text.cast(pl.Float64, strict=False).fill_nan(None)
    if 2 * values.count() <= stated.sum():
        return None
    for place in (stated & ~values.is_finite().fill_null(False)).arg_true()[:1]:
        raise MoodwatchError(
            f"line {lines[place]}: {cells[place][:30]!r} in {cells.name[:30]!r} is not a number"
        )
    return values
