"""`plot`: the index, an estimate or differences, as a figure for a paper."""

import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from moodwatch.errors import MissingExtraError, MoodwatchError

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_LINES = 8
MOST_POINTS = 60
FEWEST_DRAWN = 5  # A figure from fewer posts would only stretch the axis.
_WIDEST_MEAN = 50  # Likewise a 7-day mean with a wider margin.
_MOST_BANDS = 3
_LEGEND_LETTERS = 90
_FORMATS = (".svg", ".pdf", ".png")
_PERIODS = ("hour", "day", "week", "month")
# Okabe and Ito's colours, which most colour-blind readers can tell apart, and shapes for print.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#777777")
_MARKERS = "os^Dv<>p"
_LOOKS: dict[str, dict[str, Any]] = {
    "thin": {"markerfacecolor": "white"},
    "partial": {"fillstyle": "left", "markerfacecoloralt": "white"},
    "imputed": {"marker": "x"},
}
_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e6e6e6",
    "legend.frameon": False,
    "text.parse_math": False,  # A group may be called $AAPL.
    "svg.fonttype": "none",
    "svg.hashsalt": "moodwatch",
    "pdf.fonttype": 42,
}


def plot(
    table: "pd.DataFrame",
    file: str | Path | None = None,
    *,
    measure: str | None = None,
    title: str = "",
) -> "Figure":
    """Draw a table from `export_index`, `estimate` or `difference`, or some of its rows.

    `file` ends in .svg, .pdf or .png. The matplotlib figure is returned, to show or to adjust.
    Thin figures are hollow and off the line, and a missing period is a gap in it.
    """
    check_file(file)
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    points, label = _points(table, measure)
    with rc_context(_STYLE):
        height = 3.6 if "when" in points else 1.3 + 0.28 * points.height
        figure = Figure(figsize=(6.5, height), layout="constrained")
        axes = figure.subplots()
        axes.set_title(title, loc="left")
        (_over_time if "when" in points else _by_group)(axes, points, label)
        figure.supxlabel(_note(points), fontsize=7, color="#555555", x=0.01, ha="left")
        if file is not None:
            # Without its date, the same table gives the same bytes.
            dated = {".svg": "Date", ".pdf": "CreationDate"}.get(Path(file).suffix.lower())
            figure.savefig(
                Path(file).expanduser(), dpi=300, metadata={dated: None} if dated else None
            )
    return figure


def check_file(file: str | Path | None) -> None:
    """Refuse, before any work, a figure that could not be written."""
    try:
        import matplotlib  # noqa: F401
    except ModuleNotFoundError as error:
        raise MissingExtraError("plot") from error
    if file is not None and Path(file).suffix.lower() not in _FORMATS:
        raise MoodwatchError(f"{file}: a figure's name ends in .svg, .pdf or .png")
    if file is not None and not Path(file).expanduser().parent.is_dir():
        raise MoodwatchError(f"there is no folder {Path(file).parent}")


def _points(frame: "pd.DataFrame", measure: str | None) -> tuple[pl.DataFrame, str]:
    """Each row's `line`, `when`, `value`, bounds and kind, and the name of the axis."""
    table = pl.from_pandas(frame)
    ends = [name for name in table.columns if name in ("posts", "measure")]
    if not ends or "status" not in table or table.is_empty():
        raise MoodwatchError("plot takes rows of `export_index`, `estimate` or `difference`")
    named = [*table.columns[: table.columns.index(ends[0])], *{"topic"} & {*table.columns}]
    period = _period(table)
    lines = [name for name in dict.fromkeys(named) if name != period and table[name].n_unique() > 1]
    if "difference" in table:
        measure = measure or table["measure"][0]
        table, column = table.filter(measure=pl.lit(measure)), "difference"
        pair = pl.format("{} less {}", "group", "against")
        pairs = table.select(pair).to_series().unique()
        table, lines = table.with_columns(pair=pair), lines + ["pair"] * (len(pairs) > 1)
        axis = f"Difference in {_spoken(measure).lower()}{' a day' * (measure == 'volume')}"
        axis += f"\n({pairs[0]})" if len(pairs) == 1 else ""
        sample = pl.min_horizontal("scored", "baseline_scored")
    else:
        measure = measure or "mood"
        column, axis = "posts" if measure == "volume" else measure, _spoken(measure)
        sample = pl.col(
            next(name for name in (f"{measure}_posts", "scored", "posts") if name in table)
        )
    if column not in table or not table[column].count():
        raise MoodwatchError(f"these rows have no figures for '{measure}'")
    is_count = pl.lit(measure in ("volume", "posts"))
    value = pl.col(column).cast(pl.Float64)
    mean = pl.when(pl.col("mood_7d_margin") < _WIDEST_MEAN).then("mood_7d")
    points = table.select(
        *_when(table, period),
        line=pl.concat_str([_names(table[name]) for name in lines] or [pl.lit("")], separator=", "),
        value=value,
        low=f"{column}_low" if f"{column}_low" in table else value,
        high=f"{column}_high" if f"{column}_high" in table else value,
        mean=mean if column == "mood" and "mood_7d" in table else pl.lit(None, pl.Float64),
        kind=pl.when(value.is_null())
        .then(None)
        .when(~is_count, sample < FEWEST_DRAWN)
        .then(pl.lit("hidden"))
        .when(pl.col("status").is_in(["partial", "imputed"]))
        .then("status")
        .when(~is_count, pl.col("status") == "thin")
        .then(pl.lit("thin"))
        .otherwise(pl.lit("ok")),
    )
    if not points["kind"].is_in(["ok", "thin", "partial", "imputed"]).any():
        raise MoodwatchError(f"no row has {FEWEST_DRAWN} scored posts: take longer periods")
    return points, axis


def _period(table: pl.DataFrame) -> str | None:
    """The column of periods. A carried one may have the same name, and then holds other texts."""
    for name in (name for name in _PERIODS if name in table):
        if table[name].cast(pl.String).str.contains(r"^\d{4}-\d\d").all():
            return name
    return None


def _when(table: pl.DataFrame, period: str | None) -> list[pl.Expr]:
    if period is None:
        return []
    when = pl.col(period)
    if table[period].dtype == pl.String:
        when = (when + "-01" * (period == "month")).str.to_datetime()
    elif period == "hour":
        when = when.dt.replace_time_zone(None)
    return [when.cast(pl.Datetime).alias("when"), pl.lit(period).alias("period")]


def _names(column: pl.Series) -> pl.Expr:
    """A column as labels. Files go by their own names, unless two share one."""
    texts = column.cast(pl.String).fill_null(f"no {column.name}")
    short = texts.str.replace(r"^.*[/\\]", "")
    return pl.lit(
        short if column.name == "file" and short.n_unique() == texts.n_unique() else texts
    )


def _spoken(measure: str) -> str:
    names = {"mood": "Mood", "volume": "Posts", "posts": "Posts", "tendency": "Tendency"}
    names |= {"polarity": "Polarity", "positive_share": "Share of posts that lean positive"}
    if measure.startswith("class_"):
        return f"Share of {measure.removeprefix('class_')} posts"
    return names.get(measure, f"Share of posts with {measure}" if measure.isalpha() else measure)


def _over_time(axes: "Axes", points: pl.DataFrame, label: str) -> None:
    from matplotlib import dates

    lines, banded = points.partition_by("line"), not _is_crowded(points)
    if len(lines) > MOST_LINES:
        raise MoodwatchError(
            f"that is {len(lines):,} lines, and a figure holds {MOST_LINES}: "
            "choose some with --topic or --where"
        )
    for line, colour, marker in zip(lines, _COLOURS, _MARKERS, strict=False):
        _draw_line(axes, line.sort("when"), colour, marker, banded=banded)
    ticks = dates.AutoDateLocator(minticks=3)  # type: ignore[no-untyped-call]
    if points["period"][0] == "month" and points["when"].n_unique() <= 18:
        ticks = dates.MonthLocator()  # type: ignore[assignment, no-untyped-call]
    axes.xaxis.set_major_locator(ticks)
    labels = dates.ConciseDateFormatter(ticks, show_offset=False)  # type: ignore[no-untyped-call]
    axes.xaxis.set_major_formatter(labels)
    ends = points["when"].sort()[[0, -1]]
    spelling = "%B %Y" if points["period"][0] == "month" else "%-d %B %Y"
    span = " to ".join(ends.dt.to_string(spelling).unique(maintain_order=True))
    axes.set_xlabel(f"Weeks that begin {span}" if points["period"][0] == "week" else span)
    axes.set_ylabel(label)
    axes.grid(axis="y")
    bottom, top = axes.get_ylim()
    if bottom < 0 < top or label.startswith("Difference"):
        axes.axhline(0, color="#888888", linewidth=0.6, zorder=1)
    if len(lines) > 1:  # Named outright, since matplotlib drops a label that begins with _.
        handles = [artist for artist in axes.lines if artist.get_gid() == "line"]
        names = [line["line"][0] for line in lines]
        across = max(_LEGEND_LETTERS // (max(map(len, names)) + 8), 1)
        axes.figure.legend(handles, names, loc="outside upper right", ncols=across)


def _draw_line(axes: "Axes", line: pl.DataFrame, colour: str, marker: str, *, banded: bool) -> None:
    when, is_dense = line["when"].to_numpy(), line.height > MOST_POINTS
    on_line = pl.col("kind").is_in(["ok", "partial"])
    value, low, high = (
        line.select(pl.when(on_line).then(pl.col("value", "low", "high"))).to_numpy().T
    )
    has_mean = is_dense and line["mean"].count() > 0
    style: dict[str, Any] = {"color": colour, "marker": marker, "markersize": 2 if is_dense else 4}
    axes.plot(
        when, value, color=colour, linewidth=0.5 if has_mean else 1.3, alpha=0.6 if has_mean else 1
    )
    axes.plot([], [], gid="line", **style)
    if has_mean:
        axes.plot(when, line["mean"].to_numpy(), color=colour, linewidth=1.6)
    if banded:
        axes.fill_between(when, low, high, color=colour, alpha=0.15, linewidth=0)
    known = np.pad(~np.isnan(value), 1)
    is_alone = known[1:-1] & ~known[:-2] & ~known[2:]
    dots = (line["kind"] == "ok").fill_null(False).to_numpy() & (is_alone | (not is_dense))
    axes.plot(when[dots], value[dots], linestyle="none", **style)
    if banded and not is_dense:  # A band needs neighbours.
        barred = line.filter((pl.col("kind") == "thin") | is_alone)
        axes.vlines(
            barred["when"], barred["low"], barred["high"], color=colour, linewidth=0.6, alpha=0.5
        )
    for kind, look in _LOOKS.items():
        own = line.filter(kind=pl.lit(kind))
        axes.plot(own["when"], own["value"], linestyle="none", markeredgewidth=0.6, **style | look)


def _by_group(axes: "Axes", points: pl.DataFrame, label: str) -> None:
    if points.height > MOST_POINTS:
        raise MoodwatchError(
            f"that is {points.height:,} groups, and a figure holds {MOST_POINTS}: "
            "choose some with --where"
        )
    style: dict[str, Any] = {"color": _COLOURS[0], "marker": "o", "linestyle": "none"}
    drawn = points.with_row_index().filter(pl.col("kind") != "hidden")
    axes.hlines(drawn["index"], drawn["low"], drawn["high"], color=_COLOURS[0], linewidth=1.2)
    for kind, look in {"ok": {}, **_LOOKS}.items():
        own = drawn.filter(kind=pl.lit(kind))
        axes.plot(own["value"], own["index"], **style | look)
    axes.set_yticks(range(points.height), points["line"])
    axes.set_ylim(points.height - 0.5, -0.5)
    axes.set_xlabel(label)
    axes.grid(axis="x")
    left, right = axes.get_xlim()
    if left < 0 < right or label.startswith("Difference"):
        axes.axvline(0, color="#888888", linewidth=0.6, zorder=1)


def _is_crowded(points: pl.DataFrame) -> bool:
    """Whether bands would hide each other. A group that is always thin has none."""
    return points.filter(pl.col("kind").is_in(["ok", "partial"]))["line"].n_unique() > _MOST_BANDS


def _note(points: pl.DataFrame) -> str:
    kinds = set(points["kind"])
    is_crowded = "when" in points and _is_crowded(points)
    has_mean = points["mean"].count() and points["line"].value_counts()["count"][0] > MOST_POINTS
    notes = {
        "Bands and bars: 95% intervals.": not is_crowded and (points["low"] < points["high"]).any(),
        f"Intervals are drawn for up to {_MOST_BANDS} lines.": is_crowded,
        "Heavy line: 7-day mean.": has_mean,
        "Hollow: thin sample.": "thin" in kinds,
        "Half filled: partly collected.": "partial" in kinds,
        "Cross: imputed.": "imputed" in kinds,
        f"Under {FEWEST_DRAWN} posts: not drawn.": "hidden" in kinds,
    }
    return textwrap.fill(" ".join(note for note, applies in notes.items() if applies), 125)
