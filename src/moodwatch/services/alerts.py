"""Alerts and what is done about them: `detect`, `explain`, `review` and their exports."""

from collections import Counter
from collections.abc import Sequence
from datetime import date, datetime, timedelta
from typing import Literal

import numpy as np
import polars as pl
from msgspec.structs import replace

from moodwatch.alerts import delivery, evidence
from moodwatch.alerts import review as verdicts
from moodwatch.alerts.bursts.backtest import backtest
from moodwatch.alerts.daily import DailyScores
from moodwatch.alerts.detector import Kind, score_days, threshold
from moodwatch.alerts.explanation import Explanation
from moodwatch.alerts.finding import closed_day_alerts
from moodwatch.alerts.measures import COLUMNS
from moodwatch.alerts.monitor import false_alert_rate
from moodwatch.alerts.tables import alert_table, history_table, notable_table, verdict_table
from moodwatch.config import Config
from moodwatch.config.alerts import FALSE_ALERTS_PER_YEAR
from moodwatch.config.outside import Outside
from moodwatch.errors import MoodwatchError
from moodwatch.index.tally import ALL_REGIONS
from moodwatch.interface.inputs import Input, open_inputs
from moodwatch.interface.results import returns_pandas
from moodwatch.sources.outside import read_series
from moodwatch.storage.alerts import Measure
from moodwatch.storage.definitions import current_definitions
from moodwatch.storage.verdicts import Verdict
from moodwatch.storage.workspace import Workspace, open_workspace
from moodwatch.streaming.figures import Figures
from moodwatch.streaming.settle import first_open_day

_LONGEST = timedelta(200 * 365)


@returns_pandas
def detect(series: Input, kind: Kind = "level", config: Config | None = None) -> pl.DataFrame:
    """Back-test the alert rule on a table of `day` and `value`, and optionally `error`.

    Given several times a day, it tests the rule for bursts.
    """
    config = config or Config()
    if kind not in ("level", "count"):
        raise MoodwatchError("the kind is level or count")
    table = _read_values(series, config)
    if kind == "count" and (table["value"] < 0).any():
        raise MoodwatchError("a count cannot be negative: use --kind level")
    if table.schema["day"] != pl.Date:
        budget, zone = config.alerts.false_bursts_per_month, config.timezone or "UTC"
        return backtest(table["day"], table["value"], budget, zone, of_counts=kind == "count")
    first = table["day"][0]
    places = (table["day"] - first).dt.total_days().to_numpy()
    values, errors = np.full((2, 1, places[-1] + 1), np.nan)
    values[0, places], errors[0, places] = table["value"], table["error"].fill_null(0)
    forecasts = score_days(first, values, kind, errors)
    limit = threshold(config.alerts.false_alerts_per_year or FALSE_ALERTS_PER_YEAR)
    return table.select(
        "day",
        pl.col("value").cast(pl.Int64) if _is_whole(table["value"]) else "value",
        expected=pl.Series(forecasts.expected[0, places]).fill_nan(None),
        score=pl.Series(forecasts.score[0, places]).fill_nan(None),
        alert=pl.Series(np.abs(forecasts.score[0, places]) > limit).cast(pl.Int8),
    )


def _read_values(series: Input, config: Config) -> pl.DataFrame:
    """`day`, `value` and `error`, in order of day."""
    named = dict(config.columns)
    wanted = named.pop("value", "value").casefold()
    settings = Outside(columns=named, encoding=config.encoding, date_order=config.date_order)
    zone = config.input_timezone or config.timezone or "UTC"
    with open_inputs(series) as files:
        if len(files) > 1:
            raise MoodwatchError("give the series as one table")
        table, _ = read_series(files[0], settings, zone)
    numbers = {name.casefold(): name for name in table.columns[2:]}
    error = numbers.pop("error", None)
    if wanted not in numbers and (len(numbers) != 1 or "value" in config.columns):
        raise MoodwatchError(f"name the values, among {', '.join(numbers)}: --columns value=NAME")
    if table["day"].is_duplicated().any():
        raise MoodwatchError("the table has several regions: give one series at a time")
    if table["day"].max() - table["day"].min() > _LONGEST:  # type: ignore[operator]
        raise MoodwatchError("the days span more than 200 years")
    value = numbers.get(wanted) or next(iter(numbers.values()))
    return table.sort("day").select("day", value=value, error=error or pl.lit(0.0))


def _is_whole(values: pl.Series) -> bool:
    return ((values % 1 == 0) & (values.abs() < 2**53)).all()


@returns_pandas
def replay_alerts(config: Config | None = None) -> pl.DataFrame:
    """How many alerts each month of the store's history gives at `false_alerts_per_year`."""
    with open_workspace(config or Config()) as workspace:
        figures = Figures(workspace.store)
        today = first_open_day(workspace, figures.definitions.timezone)
        watched = DailyScores(workspace, figures).closed(today)
        alerts = closed_day_alerts(watched, false_alert_rate(workspace))
    days = Counter(f"{day:%Y-%m}" for day in figures.days if day < today)
    counts = Counter((f"{alert.day:%Y-%m}", alert.measure) for alert in alerts)
    rows = [
        (month, size, *(counts[month, name] for name in COLUMNS)) for month, size in days.items()
    ]
    schema = {"month": pl.String} | dict.fromkeys(["days", *COLUMNS], pl.Int64)
    table = pl.DataFrame(rows, schema, orient="row")
    return table.insert_column(2, pl.sum_horizontal(*COLUMNS).alias("alerts"))


@returns_pandas
def export_alerts(config: Config | None = None, *, history: bool = False) -> pl.DataFrame:
    """Every alert with its reading and its review or, for their `history`, every change to one."""
    with open_workspace(config or Config()) as workspace:
        return (history_table if history else alert_table)(workspace.store)


@returns_pandas
def export_notable(config: Config | None = None) -> pl.DataFrame:
    """Each topic's ten most notable days, whether or not they raised an alert."""
    with open_workspace(config or Config()) as workspace:
        return notable_table(workspace.store)


@returns_pandas
def export_verdicts(config: Config | None = None) -> pl.DataFrame:
    """The log of verdicts."""
    with open_workspace(config or Config()) as workspace:
        return verdict_table(workspace.store)


def explain(
    day: date | datetime,
    config: Config | None = None,
    *,
    to: date | datetime | None = None,
    topic: str | None = None,
    region: str = ALL_REGIONS,
    measure: Measure | None = None,
) -> Explanation:
    """What moved a day, or the window from that day or time `to` another.

    A date stands for its whole day, and a time with no zone is in the store's. `topic` may be left
    out where the store has only one. With no `measure`, a day is explained by mood, unless its
    alerts are all on more unusual ones; and a window by the more unusual of mood and volume.
    """
    with open_workspace(config or Config()) as workspace:
        return evidence.explain(workspace, _the_topic(workspace, topic), day, to, region, measure)


def explain_alert(alert_id: str, config: Config) -> Explanation:
    """What moved the peak day of a daily alert, or the window of a burst."""
    with open_workspace(config) as workspace:
        alert, topic = verdicts.topic_alert(workspace, alert_id)
        start = alert.start or alert.peak
        return evidence.explain(workspace, topic, start, alert.end, alert.region, alert.measure)


@returns_pandas
def review(
    day: date,
    action: Literal["accept", "exclude", "impute"],
    config: Config | None = None,
    *,
    topic: str | None = None,
    texts: Sequence[str] = (),
    authors: Sequence[str] = (),
    measures: Sequence[Measure] = (),
    who: str = "",
    why: str = "",
    preview: bool = False,
) -> pl.DataFrame:
    """Record a verdict, or only `preview` it. Returns the day's total before and after.

    `texts` are texts, or their keys; `authors` are handles, or their pseudonyms. The `measures`
    to impute are by default those with an alert on the day, or else mood.
    """
    with open_workspace(config or Config()) as workspace:
        verdict = Verdict(
            topic=_the_topic(workspace, topic),
            day=day,
            action=action,
            texts=tuple(texts),
            authors=tuple(authors),
            measures=tuple(measures),
            who=who,
            why=why,
        )
        number = None if preview else verdicts.record(workspace, verdict)
        effect = (
            verdicts.effect(workspace, number) if number else verdicts.preview(workspace, verdict)
        )
        return effect.with_columns(verdict=pl.Series([None, number], dtype=pl.Int64))


def accept_alert(alert_id: str, config: Config | None = None, *, who: str, why: str) -> int:
    """Accept a burst alone, or all the days of a daily alert. Returns the verdict's number."""
    with open_workspace(config or Config()) as workspace:
        verdict = verdicts.acceptance_of(workspace, alert_id)
        return verdicts.record(workspace, replace(verdict, who=who, why=why))


def undo_verdict(number: int, config: Config | None = None, *, who: str, why: str) -> int:
    """Reverse a verdict, and return the number of the reversal."""
    with open_workspace(config or Config()) as workspace:
        return verdicts.undo(workspace, number, who, why)


def send_test_alert(config: Config) -> int:
    """Send a test notification along every route, and return how many there are."""
    settings = config.alerts
    if not settings.routes:
        raise MoodwatchError("there is no route: add [[alerts.routes]] to the --config file")
    failures = []
    for number, route in enumerate(settings.routes, 1):
        try:
            delivery.send(route, "moodwatch: test alert", "This route works. Nothing is wrong.")
        except MoodwatchError as error:
            failures.append(f"route {number}: {error}")
    if failures:
        raise MoodwatchError("; ".join(failures))
    return len(settings.routes)


def _the_topic(workspace: Workspace, topic: str | None) -> str:
    names = list(current_definitions(workspace.store).topics)
    if topic is None and len(names) != 1:
        raise MoodwatchError(f"name the topic with --topic: {', '.join(names)}")
    return topic or names[0]
