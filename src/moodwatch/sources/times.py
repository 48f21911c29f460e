"""Times as tools and people write them. Nothing ambiguous is guessed."""

import re
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import cache
from typing import Literal, NamedTuple
from zoneinfo import ZoneInfo

import polars as pl

from moodwatch.errors import MoodwatchError

DateOrder = Literal["dmy", "mdy"]
UTC_TIME = pl.Datetime("us", "UTC")

_MACHINE_FORMATS = ("%Y-%m-%dT%H:%M:%S%.f%#z", "%Y-%m-%d %H:%M:%S%.f%#z", "%a %b %d %H:%M:%S %z %Y")
_ISO_LAYOUT = re.compile(
    r"\d{4}-\d\d-\d\d(?:([T ])\d\d:\d\d(:\d\d(\.\d{3}|\.\d{6})?)?(Z|\+00:00| UTC)?)?"
)
_EPOCH = "whole seconds, milliseconds or microseconds"
ONLY_CLOCK = r"^[0-9][0-9]?[:.][0-9][0-9]([:.][0-9][0-9]([.,][0-9]+)?)?([\sA-Za-z+-]|$)"
_ZONE_NAMES = {  # By hours east of Greenwich.
    -10: "hst",
    -9: "akst",
    -8: "pst akdt",
    -7: "mst pdt",
    -6: "cst mdt",
    -5: "est cdt cot pet",
    -4: "edt ast clt vet",
    -3.5: "nst",
    -3: "brt art adt clst uyt",
    -2.5: "ndt",
    -2: "brst",
    0: "z utc gmt wet",
    1: "bst cet west wat mez",
    2: "cest eet sast cat mesz",
    3: "eest msk eat idt trt",
    5: "pkt",
    5.5: "ist",
    7: "wib ict",
    8: "hkt sgt awst pht myt",
    9: "jst kst",
    9.5: "acst",
    10: "aest",
    10.5: "acdt",
    11: "aedt",
    12: "nzst",
    13: "nzdt",
}
_NAMED_MINUTES = {
    name: round(hours * 60) for hours, names in _ZONE_NAMES.items() for name in names.split()
}
SHARED_ZONE_NAMES = {
    name: f"{name} is read as {usual} time, unless the input's zone uses that name: "
    f"for another, use a flag such as --input-timezone {other}"
    for name, usual, other in [
        ("CST", "US Central", "Asia/Shanghai"),
        ("IST", "India's", "Europe/Dublin"),
    ]
}
_MONTHS = (  # The starts of their names in the languages that have a model.
    "jan|gen|ene|jän",
    "feb|fev|fév",
    "mar|mär",
    "apr|abr|avr",
    "may|mag|mai",
    "jun|giu|juin",
    "jul|lug|juil",
    "aug|ago|aoû",
    "sep|set",
    "oct|ott|okt|out",
    "nov",
    "dec|dic|dez|déc",
)
_CLOCK = (
    r"(?:t|\b)(?<hour>\d{1,2}):(?<minute>\d\d)(?::(?<second>\d\d(?:[.,]\d+)?))?"
    r"(?:\s*(?<half>[ap])\.?m\b\.?)?(?:\s*(?<zone>" + "|".join(_NAMED_MINUTES) + r")\b)?"
    r"(?:\s*(?<sign>[+-])(?<hours>\d\d?):?(?<minutes>\d\d)?\b)?"
)
_DOTTED_CLOCK = r"^([^:]*\d[ ,tà]+\d\d?)[.h](\d\d)(?:\.(\d\d))?([ a-z+-][^:]*|[+-].*)?$"
_FILLER = (
    r"\(.*\)|\[.*\]|(\d)(?:st|nd|rd|th|er)\b|[,·年月日년월일]"
    r"|\b(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|at|of|del?|a las|às?|alle|ore|um|uhr)\b"
)
_DATE = (
    r"^\W*(?:[\p{L}-]+\W+)?"  # A weekday, in any language.
    r"(?<a>\d{1,4}|\p{L}+)(?<joint>\W+)(?<b>\d{1,2}|\p{L}+)\W+(?<c>\d{1,4})\W*$"
)
_JOINED_DATE = r"^(\d\d?)([a-z]{3})(\d+):?"  # As Stata and SAS write it: 13mar2024.


class Times(NamedTuple):
    """Parsed times, null where unreadable."""

    values: pl.Series
    zoneless: pl.Series  # Which stated no zone.


def parse_times(written: pl.Series, zone: str, date_order: Callable[[], DateOrder | None]) -> Times:
    """Read times; those that state no zone are in `zone`.

    `date_order` is only called if a date such as 03/04/2024 needs it.
    """
    times, zoneless = _as_the_first(written, zone)
    if times.null_count() == written.null_count():
        return Times(times, zoneless)
    left = (written.is_not_null() & times.is_null()).arg_true()
    for pattern in (*_MACHINE_FORMATS, _EPOCH):
        if left.len() and _by_pattern(written.gather(left[:5]), pattern).count():
            parsed = _by_pattern(written.gather(left), pattern)
            times.scatter(left, parsed)
            left = left.filter(parsed.is_null())
    if left.is_empty():
        return Times(times, zoneless)
    distinct = written.gather(left).unique()
    text = distinct.str.strip_chars().str.to_lowercase()
    table = _from_numbers(text).rechunk()
    wordy = table["wall"].is_null().arg_true()
    for column in _from_words(text.gather(wordy), zone, date_order):
        table = table.with_columns(table[column.name].scatter(wordy, column))
    wall, offset = pl.col("wall"), pl.col("offset")
    parsed = table.select(
        pl.coalesce(
            (wall - pl.duration(minutes=offset)).dt.replace_time_zone("UTC"),
            _localise(wall, zone),
            _localise(wall + timedelta(hours=1), zone),  # The hour that summer time skips.
        )
    ).to_series()
    times.scatter(left, written.gather(left).replace_strict(distinct, parsed))
    local = distinct.filter(table["wall"].is_not_null() & table["offset"].is_null())
    return Times(times, zoneless | written.is_in(local.implode()).fill_null(False))


def evident_order(written: pl.Series) -> DateOrder | None:
    """Day or month first, where more of the dates can only be read that way."""
    parts = written.str.extract_groups(
        r"(?:^|[^\d,]\s|:\d\d\s)(\d\d?)[/.-](\d\d?)[/.-]\d\d"
    ).struct.unnest()
    day_first, month_first = parts.select((pl.all().cast(pl.Int8, strict=False) > 12).sum()).row(0)
    return None if day_first == month_first else "dmy" if day_first > month_first else "mdy"


def _as_the_first(written: pl.Series, zone: str) -> Times:
    """The times that are spelt just as the first is. A fixed layout parses far faster."""
    first = written.first(ignore_nulls=True)
    if not (isinstance(first, str) and (layout := _ISO_LAYOUT.fullmatch(first))):
        times = pl.Series(dtype=UTC_TIME).clear(len(written))
        return Times(times, times.is_not_null())
    joint, seconds, fraction, utc = layout.groups("")
    clock = "%H:%M" + ":%S" * bool(seconds) + f"%.{len(fraction) - 1}f" * bool(fraction)
    times = _by_pattern(written, f"%Y-%m-%d{joint}{clock * bool(joint)}{utc}")
    if not utc:  # A short year is no year here, and may be a day.
        wall = pl.first().dt.replace_time_zone(None)
        local = pl.when(pl.first().dt.year() > 999).then(_localise(wall, zone))
        times = times.to_frame().select(local).to_series()
    return Times(times, times.is_not_null() & (not utc))


def _by_pattern(written: pl.Series, pattern: str) -> pl.Series:
    if pattern == _EPOCH:
        number = pl.first().cast(pl.Int64, strict=False)
        scaled = (
            pl.when(number.is_between(3 * 10**8 * unit, 5 * 10**9 * unit)).then(
                number * (10**6 // unit)
            )
            for unit in (1, 10**3, 10**6)
        )
        return written.to_frame().select(pl.coalesce(scaled).cast(UTC_TIME)).to_series()
    return written.str.to_datetime(pattern, time_unit="us", strict=False, cache=False).cast(
        UTC_TIME
    )


def _localise(wall: pl.Expr, zone: str) -> pl.Expr:
    local = wall.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null")
    return local.dt.convert_time_zone("UTC")


@cache
def _named_minutes(zone: str) -> dict[str, int]:
    """The offset that each name stands for. A zone's own names mean that zone."""
    moments = [datetime(2020, month, 1, tzinfo=ZoneInfo(zone)) for month in (1, 7)]
    offsets = {str(at.tzname()).lower(): at.utcoffset() or timedelta() for at in moments}
    return _NAMED_MINUTES | {
        name: round(offset.total_seconds() / 60) for name, offset in offsets.items()
    }


def _from_numbers(text: pl.Series) -> pl.DataFrame:
    """The `wall` time and its `offset` in minutes, for epochs, 20240403 and spreadsheet days."""
    written = pl.col("written")
    number = written.cast(pl.Float64, strict=False)
    microseconds = pl.coalesce(
        pl.when(number.is_between(3e8 * unit, 5e9 * unit)).then(number * (1e6 / unit))
        for unit in (1, 1e3, 1e6, 1e9)
    )
    # A spreadsheet shows a long epoch as 1.71E+12, which is no longer a time.
    epoch = pl.when(~written.str.contains(r"^\d\.?\d{0,7}e")).then(microseconds.round())
    spreadsheet = pl.when(number.is_between(29_221, 73_050)).then(
        ((number - 25_569) * 86_400).round() * 1e6
    )
    compact = (
        written.str.extract(r"^(\d{8}(?:t?\d{6})?)z?$").str.replace("t", "").str.pad_end(14, "0")
    )
    return text.to_frame("written").select(
        wall=pl.coalesce(
            pl.coalesce(epoch, spreadsheet).cast(pl.Int64).cast(pl.Datetime("us")),
            compact.str.to_datetime("%Y%m%d%H%M%S", time_unit="us", strict=False),
        ),
        offset=pl.when(epoch.is_not_null() | written.str.ends_with("z")).then(pl.lit(0, pl.Int64)),
    )


def _from_words(
    text: pl.Series, zone: str, date_order: Callable[[], DateOrder | None]
) -> pl.DataFrame:
    """The `wall` time and its `offset` in minutes, for a date with an optional clock."""

    def number(name: str) -> pl.Expr:
        return pl.col(name).str.replace(",", ".").cast(pl.Float64, strict=False).fill_null(0)

    text = text.str.replace(_JOINED_DATE, "${1} ${2} ${3} ")
    text = text.str.replace(_DOTTED_CLOCK, "${1}:${2}:${3}${4}").str.replace(
        r"(\d\d):(\D|$)", "${1}${2}"
    )
    clock = text.str.extract_groups(_CLOCK).struct.unnest()
    dates = text.str.replace(_CLOCK, " ")
    distinct = dates.unique()
    date = dates.replace_strict(distinct, _dates(distinct, date_order), return_dtype=pl.Date)
    half = pl.col("half")
    hour = (
        pl.when(half.is_null())
        .then(number("hour"))
        .otherwise(number("hour") % 12 + (half == "p") * 12)
    )
    seconds = hour * 3600 + number("minute") * 60 + number("second")
    is_clock = (number("hour") < 24) & (number("minute") < 60) & (number("second") < 61)
    stated = (number("hours") * 60 + number("minutes")) * (1 - 2 * (pl.col("sign") == "-"))
    named = pl.col("zone").replace_strict(_named_minutes(zone), default=None)
    return clock.with_columns(date=date).select(
        wall=pl.when(is_clock).then(
            pl.col("date").cast(pl.Datetime("us"))
            + pl.duration(microseconds=(seconds * 1e6).round().cast(pl.Int64))
        ),
        offset=pl.coalesce(stated, named).cast(pl.Int64),
    )


def _dates(text: pl.Series, date_order: Callable[[], DateOrder | None]) -> pl.Series:
    def month(name: str) -> pl.Expr:
        return pl.coalesce(
            pl.when(pl.col(name).str.contains(f"^(?:{starts})")).then(number)
            for number, starts in enumerate(_MONTHS, 1)
        )

    def date(year: pl.Expr, month: pl.Expr, day: pl.Expr) -> pl.Expr:
        full_year = pl.when(year < 100).then(year + 2000).otherwise(year)
        return pl.format("{}-{}-{}", full_year, month, day).str.to_date("%Y-%m-%d", strict=False)

    parts = text.str.replace_all(_FILLER, "${1} ").str.extract_groups(_DATE).struct.unnest()
    a, b, c = (pl.col(name).cast(pl.Int32, strict=False) for name in "abc")
    readings = parts.select(
        certain=pl.coalesce(
            pl.when(a > 999).then(date(a, pl.coalesce(b, month("b")), c)),
            date(c, month("a"), b),
            date(c, month("b"), a),
            pl.when(a == b).then(date(c, b, a)),
        ),
        is_dotted=pl.col("joint").str.starts_with("."),
        dmy=date(c, b, a),
        mdy=date(c, a, b),
    ).with_columns(text=text)
    either = readings.filter(pl.col("certain").is_null(), pl.coalesce("dmy", "mdy").is_not_null())
    if either.is_empty():
        return readings["certain"]
    if order := date_order():
        return readings["certain"].fill_null(readings[order])
    if either["is_dotted"].all() and not either["dmy"].has_nulls():  # As nearly everywhere.
        return readings["certain"].fill_null(readings["dmy"])
    raise MoodwatchError(
        f"the date {either['text'].sort()[0].strip()} may have the day or the month first: "
        "say which with --date-order dmy or --date-order mdy"
    )
