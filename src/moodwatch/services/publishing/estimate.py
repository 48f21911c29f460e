"""`estimate`: the index for any period and any group, from the archive."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date, timedelta

import polars as pl

from moodwatch.config import Config
from moodwatch.errors import MoodwatchError
from moodwatch.index.days import DAY, start_of
from moodwatch.index.estimates import MEASURES, VOLUME, levels
from moodwatch.index.interval import Z
from moodwatch.index.periods import Period, period_of, pooled_days
from moodwatch.index.series import first_of
from moodwatch.index.tally import ALL_REGIONS
from moodwatch.interface.results import returns_pandas
from moodwatch.services.publishing.selection import COLLECTED, Reader, Selection, Weight, column_of
from moodwatch.storage.workspace import Workspace, open_workspace
from moodwatch.streaming.history import posts_by_utc_day

MOST_ROWS = 2_000_000
_WIDEST_INTERVAL = 100  # In points: half of the scale.
_POSTS_AT_ONCE = 1_000_000
_LEADING = ("posts", "mood", "mood_low", "mood_high", "status", "scored", "authors")


@returns_pandas
def estimate(
    config: Config | None = None,
    *,
    by: Sequence[str] = (),
    period: Period = "all",
    topics: Sequence[str] = (),
    query: str | None = None,
    where: Mapping[str, str | Sequence[str]] | None = None,
    first: date | None = None,
    last: date | None = None,
    weight: Weight = "posts",
    measures: Sequence[str] = (),
) -> pl.DataFrame:
    """Mood, class shares, emotions, tendency and volume, each with a clustered 95% interval.

    There is a row for each `period` and each group of the columns in `by`: `region`, `lang`,
    `file`, or any that `run` was told to carry. `query` and `where` narrow the posts, as in
    `estimate(config, by=["party"], period="month", where={"chamber": "House"})`.
    """
    selection = Selection(topics, query, listed(where), first, last, weight)
    with open_workspace(config or Config()) as workspace:
        return estimate_table(workspace, selection, by, period, measures)


def listed(where: Mapping[str, str | Sequence[str]] | None) -> dict[str, Sequence[str]]:
    """Each column's wanted values, where a single one may stand alone."""
    pairs = (where or {}).items()
    return {name: [values] if isinstance(values, str) else values for name, values in pairs}


def estimate_table(
    workspace: Workspace,
    selection: Selection,
    by: Sequence[str] = (),
    period: Period = "all",
    measures: Sequence[str] = (),
) -> pl.DataFrame:
    """A row for each group and period, with the measures named, or all that the store has."""
    names = list(dict.fromkeys(["mood", *(measures or [*MEASURES, VOLUME])]))
    reader = Reader(workspace, selection, by, names)
    groups = list(dict.fromkeys(["topic", *map(column_of, by)]))
    when = [] if period == "all" else [period]
    found = pl.concat(
        levels(cells, [*groups, *when], names).cast({pl.Categorical: pl.String})
        for cells in cells_by_period(reader, period)
    )
    reader.check_found()
    if not measures:  # Leave out those that the store does not have.
        absent = [name for name in names[1:] if name != VOLUME and not found[name].count()]
        found = found.drop(f"^{name}(_low|_high|_posts)?$" for name in absent)
    table = _grid(reader, found, groups, period).join(
        found, [*groups, *when], how="left", nulls_equal=True
    )
    if selection.is_of_index and {*groups} <= {"topic", "region"} and period != "hour":
        table = _with_index(reader, table, groups, period)
    table = _with_status(table, period, reader.definitions.min_posts)
    return arranged(table, by, when, _LEADING, several=len(reader.topics) > 1)


def cells_by_period(reader: Reader, period: Period) -> Iterator[pl.DataFrame]:
    """The selected posts with their period, in whole periods, as many as fit in memory well."""
    labels = period_of("day" if period == "hour" else period)
    days = pl.DataFrame({"day": reader.days}).with_columns(labels)
    counts = posts_by_utc_day(reader.snapshot.contents.values())
    start, held = reader.days[0], 0
    for _, own in days.group_by(labels or pl.lit(0), maintain_order=True):
        end = own["day"][-1]
        held += sum(counts[day] for day in own["day"])
        if held < _POSTS_AT_ONCE and end < reader.days[-1]:
            continue
        cells = reader.cells(start, end, extra=["time"] * (period == "hour"))
        if period == "hour":
            local = pl.col("time").dt.convert_time_zone(reader.definitions.timezone)
            cells = cells.with_columns(hour=local.dt.truncate("1h"))
        elif period in ("week", "month"):
            names = days[period].cast(pl.Categorical) if period == "month" else days[period]
            cells = cells.with_columns(
                pl.col("day").replace_strict(days["day"], names).alias(period)
            )
        yield cells
        start, held = end + DAY, 0


def period_calendar(reader: Reader, period: Period) -> pl.DataFrame:
    """For each topic and period: its `length` in days, and how many days have each state."""
    days, when = reader.calendar.with_columns(period_of(period)), [period] * (period != "all")
    if period == "hour":
        zone = reader.definitions.timezone
        edges = start_of(reader.days[0], zone), start_of(reader.days[-1] + DAY, zone)
        hours = pl.datetime_range(*edges, timedelta(hours=1), closed="left", eager=True)
        local = hours.dt.convert_time_zone(zone)
        days = days.join(pl.DataFrame({"hour": local, "day": local.dt.date()}), "day")
    lengths = {"week": pl.lit(7), "month": pl.col("day").first().dt.days_in_month()}
    has_posts = COLLECTED & ~pl.col("expired")
    return days.group_by("topic", *when).agg(
        length=lengths.get(period, pl.len()),
        days=has_posts.sum(),
        whole_days=(has_posts & (pl.col("collection") == "full")).sum(),
        imputed_days=pl.any_horizontal("imputed", "posts_imputed").sum(),
        provisional_days=pl.col("provisional").sum(),
        expired_days=(COLLECTED & pl.col("expired")).sum(),
        whole_expired=((pl.col("collection") == "full") & pl.col("expired")).sum(),
    )


def _grid(reader: Reader, found: pl.DataFrame, groups: list[str], period: Period) -> pl.DataFrame:
    """Every period for every group, so that one without posts is not just left out."""
    lines = pl.DataFrame({"topic": list(reader.topics)})
    if groups == ["topic", "region"] and reader.selection.is_of_index:
        wanted = reader.selection.where.get("region")
        pairs = [
            (name, region)
            for name in reader.topics
            for region in wanted or reader.figures.regions(name)
        ]
        lines = pl.DataFrame(pairs, groups, orient="row")
    elif len(groups) > 1:
        lines = found.select(groups).unique()
    calendar = period_calendar(reader, period)
    if (rows := lines.height * calendar.height // len(reader.topics)) > MOST_ROWS:
        raise MoodwatchError(
            f"that would be {rows:,} rows, and the most is {MOST_ROWS:,}: "
            "take longer periods, fewer groups or fewer days"
        )
    return lines.join(calendar, "topic")


def _with_index(
    reader: Reader, table: pl.DataFrame, groups: list[str], period: Period
) -> pl.DataFrame:
    """Take from the daily index what the archive cannot give: imputed figures and expired days."""
    is_expired, is_imputed = pl.col("expired_days") > 0, pl.col("imputed_days") > 0
    regions = reader.selection.where.get("region", [ALL_REGIONS])
    if table.filter(is_expired | is_imputed).is_empty() or ("region" not in groups and regions[1:]):
        return table
    regions = table["region"].unique().to_list() if "region" in groups else regions
    daily = reader.figures.totals(list(reader.topics), reader.days[0], reader.days[-1], regions)
    keys, figures = [*groups, *[period] * (period != "all")], [*_LEADING[:4], "scored"]
    if period != "day":  # Two definitions are never mixed.
        current = pl.col("definition").is_in([topic.series for topic in reader.topics.values()])
        daily = pooled_days(daily.filter(current).with_columns(period_of(period)), keys)
    table = table.join(daily.select(*keys, *figures), keys, how="left", suffix="_of_index")
    is_gone = is_expired & pl.col("posts_of_index").is_not_null()
    is_taken = is_gone | (is_imputed & (period == "day"))
    measured = pl.selectors.float() - pl.selectors.ends_with("_of_index") | pl.selectors.by_name(
        "authors"
    )
    table = table.with_columns(pl.when(~is_gone).then(measured)).with_columns(
        pl.when(is_taken | (is_imputed & (name == "posts")))
        .then(f"{name}_of_index")
        .otherwise(name)
        .alias(name)
        for name in figures
    )
    table = table.with_columns(
        pl.when(~is_imputed).then(pl.col("^posts_(low|high)$")),
        days=pl.col("days") + is_gone * pl.col("expired_days"),
        whole_days=pl.col("whole_days") + is_gone * pl.col("whole_expired"),
    )
    return table.drop("^.*_of_index$")


def _with_status(table: pl.DataFrame, period: Period, min_posts: int) -> pl.DataFrame:
    """A collected period with no posts has none. One that was not collected has no figures."""
    days, is_whole = pl.col("days"), pl.col("whole_days") == pl.col("length")
    # A partial day does not say which of its silent hours were collected.
    is_known = (days > 0) & (is_whole | pl.col("posts").is_not_null() | (period != "hour"))
    table = table.with_columns(pl.when(is_known).then(pl.col("posts", "scored").fill_null(0)))
    # Many posts by two or three authors say as little as a few posts do.
    is_vague = (pl.col("mood_high") - pl.col("mood_low") > _WIDEST_INTERVAL).fill_null(False)
    is_thin = (pl.col("scored") < min_posts) | is_vague
    states = {
        "expired": (days == 0) & (pl.col("expired_days") > 0),
        "missing": ~is_known,
        "imputed": pl.col("imputed_days") == days,
        "partial": ~is_whole & (~is_thin | (pl.col("length") == 1)),
        "thin": is_thin,
    }
    table = table.with_columns(status=first_of(states, "ok"))
    if "posts_low" in table:
        nobody = pl.when(pl.col("posts") == 0)
        table = table.with_columns(
            posts_low=nobody.then(0.0).otherwise("posts_low"),
            posts_high=nobody.then(Z**2).otherwise("posts_high"),
        )
    counts = ["days", "imputed_days", "provisional_days"] * (period != "hour")
    rest = table.drop("length", "^.*days$", "whole_expired")
    return rest.hstack(table.select(pl.col(counts).cast(pl.Int64))) if counts else rest


def arranged(
    table: pl.DataFrame,
    by: Sequence[str],
    when: Sequence[str],
    leading: Sequence[str],
    *,
    several: bool,
) -> pl.DataFrame:
    """The columns that were named come first, and `topic` too if there are `several`."""
    named = list(dict.fromkeys([*map(column_of, by), *when, *["topic"] * several]))
    lines = [name for name in named if name not in when]
    is_part = [pl.col("region") != ALL_REGIONS] if "region" in table else []
    order = [key for name in lines for key in (*is_part * (name == "region"), pl.col(name))]
    table = table.sort(*order, *when, "topic", nulls_last=True, maintain_order=True)
    trailing = ["topic"] * ("topic" not in named)
    table = table.select(*named, *leading, pl.exclude(*named, *leading, "topic"), *trailing)
    return table.rename({column_of(name): name for name in by if name not in table.columns})
