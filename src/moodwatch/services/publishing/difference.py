"""`difference`: one group against another, or after a day against before it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date
from itertools import combinations

import polars as pl

from moodwatch.config import Config
from moodwatch.errors import MoodwatchError
from moodwatch.index.days import DAY
from moodwatch.index.differences import differences
from moodwatch.index.periods import Period, period_of
from moodwatch.index.tally import ALL_REGIONS
from moodwatch.interface.results import returns_pandas
from moodwatch.services.publishing.estimate import arranged, cells_by_period, listed
from moodwatch.services.publishing.selection import COLLECTED, Reader, Selection, Weight, column_of
from moodwatch.storage.workspace import Workspace, open_workspace

MOST_GROUPS = 12
MOST_TESTS = 20_000
_FEWEST_DAYS = 7  # On each side of a change. Fewer cannot show how much days differ by chance.
_NO_POSTS = "there are no posts to compare"
_LEADING = (
    *("measure", "group", "against", "difference", "difference_low", "difference_high"),
    *("p_value", "status", "value", "baseline"),
)


@returns_pandas
def difference(
    config: Config | None = None,
    *,
    between: str | None = None,
    groups: Sequence[str] = (),
    change_at: date | None = None,
    by: Sequence[str] = (),
    period: Period = "all",
    topics: Sequence[str] = (),
    query: str | None = None,
    where: Mapping[str, str | Sequence[str]] | None = None,
    first: date | None = None,
    last: date | None = None,
    weight: Weight = "posts",
    measures: Sequence[str] = ("mood",),
) -> pl.DataFrame:
    """Differences with their 95% interval and p-value. The other arguments are `estimate`'s.

    `between="party", groups=["D", "R"]` gives D less R; with more groups, or none named, every
    pair. `change_at=day` gives the days from that one on, less those before it. The test allows
    for authors and texts on both sides, and for days that resemble their neighbours.
    """
    if (between is None) == (change_at is None):
        raise MoodwatchError("give either `between`, a column, or `change_at`, a day")
    selection = Selection(topics, query, listed(where), first, last, weight)
    with open_workspace(config or Config()) as workspace:
        if change_at is not None:
            return change_table(workspace, selection, change_at, by, period, measures)
        return between_table(workspace, selection, between or "", groups, by, period, measures)


def between_table(
    workspace: Workspace,
    selection: Selection,
    column: str,
    values: Sequence[str] = (),
    by: Sequence[str] = (),
    period: Period = "all",
    measures: Sequence[str] = (),
) -> pl.DataFrame:
    """Each pair of a column's values, the earlier less the later, within each group and period."""
    values, by = list(dict.fromkeys(values)), [name for name in by if name != column]
    if period == "hour":
        raise MoodwatchError("groups are compared by day, week, month or all, not by hour")
    if values and column == "topic":
        selection = replace(selection, topics=values)
    elif values:
        selection = replace(selection, where={**selection.where, column: values})
    reader = Reader(workspace, selection, [*by, column], measures)
    cells = pl.concat(cells_by_period(reader, period))
    reader.check_found()
    if cells.is_empty():
        raise MoodwatchError(_NO_POSTS)
    sides = cells[column_of(column)]
    found = {*sides.drop_nulls().unique()} - ({ALL_REGIONS} if column == "region" else set())
    values = values or sorted(found)
    if not 2 <= len(values) <= MOST_GROUPS:
        raise MoodwatchError(
            f"'{column}' has {len(values):,} value{'s' * (len(values) != 1)} here: "
            f"name from 2 to {MOST_GROUPS} to compare, as in --between {column}=A,B"
        )
    when = [str(period)] * (period != "all")
    keys = list(dict.fromkeys([*map(column_of, by), *when]))
    tables = []
    for pair in combinations(values, 2):
        own = cells.with_columns(side=sides == pair[1]).filter(sides.is_in(pair))
        calendar = reader.calendar
        if column == "topic":
            own, calendar = _on_shared_days(own, calendar.filter(pl.col("topic").is_in(pair)))
        for part, whole in _parts(own, calendar, period):
            table = _tested(part, keys, measures, (whole, whole), over_time=False)
            tables.append(table.with_columns(group=pl.lit(pair[0]), against=pl.lit(pair[1])))
    return _finished(reader, tables, by, when, several=column != "topic")


def change_table(
    workspace: Workspace,
    selection: Selection,
    day: date,
    by: Sequence[str] = (),
    period: Period = "all",
    measures: Sequence[str] = (),
) -> pl.DataFrame:
    """The days from `day` on less those before it, for each group."""
    if period != "all":
        raise MoodwatchError("a change at a day takes no period: bound it with --from and --to")
    reader = Reader(workspace, selection, by, measures)
    first, last = reader.days[0], reader.days[-1]
    if not first < day <= last:
        raise MoodwatchError(f"a change needs days on both sides: these run from {first} to {last}")
    cells = reader.cells(first, last)
    reader.check_found()
    tables = []
    for part, whole in _parts(cells.with_columns(side=pl.col("day") < day), reader.calendar, "all"):
        number = (day - date(1970, 1, 1)).days
        sides = [n for n in whole if n >= number], [n for n in whole if n < number]
        table = _tested(part, list(map(column_of, by)), measures, sides, over_time=True)
        labels = {"group": f"{day} to {last}", "against": f"{first} to {day - DAY}"}
        tables.append(table.with_columns(**{name: pl.lit(text) for name, text in labels.items()}))
    table = _finished(reader, tables, by, [])
    is_brief = pl.min_horizontal("days", "baseline_days") < _FEWEST_DAYS
    return table.with_columns(status=pl.when(is_brief).then(pl.lit("thin")).otherwise("status"))


def _on_shared_days(cells: pl.DataFrame, days: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Two topics' posts and calendars as one, on the days on which both were collected."""
    shared = days.filter(COLLECTED.all().over("day")).group_by("day")
    days = shared.agg(
        pl.col("collection").max(), pl.col("expired", "posts_imputed").any(), topic=pl.lit("")
    )
    return cells.join(days, "day", how="semi").with_columns(topic=pl.lit("")), days


def _parts(
    cells: pl.DataFrame, calendar: pl.DataFrame, period: Period
) -> Iterator[tuple[pl.DataFrame, list[int]]]:
    """The posts of each topic and period, with its wholly collected days, numbered from 1970."""
    keys = ["topic", *[period] * (period != "all")]
    days = calendar.with_columns(period_of(period)).filter(
        ~pl.any_horizontal("expired", "posts_imputed"), collection="full"
    )
    whole = days.partition_by(keys, as_dict=True)
    for key, part in cells.partition_by(keys, as_dict=True).items():
        yield part, whole.get(key, days.clear())["day"].to_physical().to_list()


def _tested(
    cells: pl.DataFrame,
    keys: list[str],
    measures: Sequence[str],
    whole_days: tuple[list[int], list[int]],
    *,
    over_time: bool,
) -> pl.DataFrame:
    keys = list(dict.fromkeys(["topic", *keys]))
    if (count := cells.n_unique(keys)) > MOST_TESTS:
        raise MoodwatchError(f"that would be {count:,} tests, and the most is {MOST_TESTS:,}")
    names = list(dict.fromkeys(measures or ["mood"]))
    table = differences(cells, keys, names, whole_days, over_time=over_time)
    return table.with_columns(days=len(whole_days[0]), baseline_days=len(whole_days[1]))


def _finished(
    reader: Reader,
    tables: list[pl.DataFrame],
    by: Sequence[str],
    when: list[str],
    *,
    several: bool = True,
) -> pl.DataFrame:
    if not tables:
        raise MoodwatchError(_NO_POSTS)
    fewest = pl.min_horizontal("scored", "baseline_scored")
    status = pl.when(fewest < reader.definitions.min_posts).then(pl.lit("thin"))
    table = pl.concat(part.cast({pl.Categorical: pl.String}) for part in tables)
    table = table.with_columns(status=status.otherwise(pl.lit("ok")))
    table = arranged(table, by, when, _LEADING, several=several and len(reader.topics) > 1)
    return table if several else table.drop("topic")
