"""Freezing the closed days as a numbered release."""

import logging
from collections.abc import Callable, Iterator
from datetime import UTC, date, datetime
from importlib.metadata import version
from pathlib import Path
from typing import cast

import polars as pl
from msgspec import structs

from moodwatch.alerts.monitor import check
from moodwatch.errors import MoodwatchError
from moodwatch.index.days import DAY, start_of
from moodwatch.index.release import (
    as_published,
    daily_table,
    monthly_table,
    revisions,
    rounded,
    with_monthly_revisions,
)
from moodwatch.models.sentiment import model_fingerprint, model_paths
from moodwatch.services.publishing.methods import methods_paragraph
from moodwatch.services.publishing.months import monthly_intervals
from moodwatch.services.publishing.peaks import peak_table
from moodwatch.storage import releases, validations
from moodwatch.storage.definitions import Definitions, current_definitions
from moodwatch.storage.releases import MANIFESTS, Manifest
from moodwatch.storage.sources import SOURCES
from moodwatch.storage.store import Store
from moodwatch.storage.verdicts import in_force
from moodwatch.storage.workspace import Workspace
from moodwatch.streaming.figures import Figures
from moodwatch.streaming.pipeline import stored_pipeline
from moodwatch.streaming.settle import first_open_day, settle

log = logging.getLogger(__name__)
_NAMED_DAYS = 8


def warn(provisional: str) -> None:
    """Let provisional days be published, and say so."""
    log.warning("Warning: %s. They are published as provisional.", provisional)


def refuse(provisional: str) -> None:
    """Let no provisional day be published."""
    raise MoodwatchError(
        f"{provisional}. Review them first, or choose to publish them as provisional"
    )


def freeze(
    workspace: Workspace,
    note: str = "",
    last: date | None = None,
    on_provisional: Callable[[str], None] = warn,
) -> int:
    """Release every closed day, or those up to `last`, and give the release's number.

    If some days await a verdict, `on_provisional` is told which, and may raise to stop the release.
    """
    settle(workspace)
    check(workspace)
    store, figures = workspace.store, Figures(workspace.store)
    definitions = figures.definitions
    stored_pipeline(store, definitions).check_scorer()  # The manifest names the installed models.
    last = min(last or date.max, first_open_day(workspace, definitions.timezone) - DAY)
    days = [day for day in figures.days if day <= last]
    if not (days and definitions.topics):
        raise MoodwatchError("there is no closed day to release")
    daily = pl.concat(
        daily_table(figures.daily(name, last=last)) for name in sorted(definitions.topics)
    )
    provisional = daily.filter(review="provisional").select("day", "topic").unique().sort(pl.all())
    if provisional.height:
        on_provisional(_described(provisional))
    earlier = dict(reversed(MANIFESTS.read(store).items()))
    manifest = _manifest(workspace, definitions, note, days[0], days[-1])
    monthly = _monthly(workspace, daily, earlier, definitions.min_posts)
    daily = rounded(daily)
    tables = {
        "daily": daily,
        "monthly": rounded(monthly),
        "revisions": rounded(_revisions(store, daily, manifest, earlier)),
        "peaks": rounded(
            peak_table(workspace, figures, daily, _published(store, earlier, "peaks"))
        ),
    }
    checked = validations.saved(store, definitions).filter(pl.col("first_day") <= days[-1])
    tables |= {"validation": rounded(checked)} if checked.height else {}
    manifest = structs.replace(
        manifest,
        tables=tuple(tables),
        revised_days=tables["revisions"].height,
        provisional_days=provisional.height,
    )
    manifest = structs.replace(manifest, methods=methods_paragraph(manifest, daily, checked))
    return releases.add(store, manifest, tables, after=len(earlier))


def _described(provisional: pl.DataFrame) -> str:
    count = provisional.height
    named = [f"{day} ({topic})" for day, topic in provisional.head(_NAMED_DAYS).rows()]
    listed = ", ".join(named) + f" and {count - _NAMED_DAYS:,} more" * (count > _NAMED_DAYS)
    return f"{count:,} {'day has' if count == 1 else 'days have'} an alert and no verdict: {listed}"


def _published(store: Store, earlier: dict[int, Manifest], name: str) -> pl.DataFrame | None:
    """The rows with a mood that a table has in the releases that stand, oldest first."""
    numbers = [number for number in _standing(earlier) if name in earlier[number].tables]
    tables = [rounded(releases.table(store, number, name)) for number in reversed(numbers)]
    return pl.concat(tables, how="diagonal_relaxed").drop_nulls("mood") if tables else None


def _standing(earlier: dict[int, Manifest]) -> Iterator[int]:
    """The releases, newest first, that have days beyond the end of every later one."""
    reached = date.min
    for number, manifest in earlier.items():
        if manifest.last_day > reached:
            reached = manifest.last_day
            yield number


def _monthly(
    workspace: Workspace, daily: pl.DataFrame, earlier: dict[int, Manifest], min_posts: int
) -> pl.DataFrame:
    published = _published(workspace.store, earlier, "monthly")
    intervals = monthly_intervals(workspace, cast("date", daily["day"].max()))
    if published is not None and "change" in published:
        # A month whose posts have left the archive keeps the intervals that it was given.
        archived_from = current_definitions(workspace.store).archived_from
        month_before = pl.col("month").str.to_date("%Y-%m").dt.offset_by("-1mo")
        final = published.filter(month_before < archived_from).select(intervals.columns)
        intervals = pl.concat([intervals, final])
    return with_monthly_revisions(monthly_table(daily, intervals, min_posts), published)


def _revisions(
    store: Store, daily: pl.DataFrame, manifest: Manifest, earlier: dict[int, Manifest]
) -> pl.DataFrame:
    tables = (
        (number, _with_verdicts(rounded(releases.table(store, number, "daily")), earlier[number]))
        for number in _standing(earlier)
    )
    current, published = _with_verdicts(daily, manifest), as_published(tables)
    if published is None:
        published = current.clear().with_columns(release=pl.lit(0, pl.Int64))
    revised = revisions(published, current)
    if (later := published.filter(pl.col("day") > manifest.last_day)).height:
        log.warning(
            "Warning: this release ends on %s. The days to %s stand as release %d gave them.",
            manifest.last_day, later["day"].max(), later["release"][-1],
        )  # fmt: skip
    if (gone := revised.filter(cause="no longer published")).height:
        log.warning(
            "Warning: %d published rows, of %s, are not in this release.",
            gone.height, ", ".join(gone["topic"].unique().sort()),
        )  # fmt: skip
    return revised


def _with_verdicts(daily: pl.DataFrame, manifest: Manifest) -> pl.DataFrame:
    """Add the numbers of the `verdicts` that changed each day."""
    numbers: dict[str, str] = {}
    for verdict in manifest.verdicts:
        if verdict["action"] != "accept":
            day = f"{verdict['topic']}/{verdict['day']}"
            numbers[day] = f"{numbers.get(day, '')} {verdict['number']}"
    own = pl.format("{}/{}", "topic", "day")
    return daily.with_columns(
        verdicts=own.replace_strict(numbers, default=None, return_dtype=pl.String)
    )


def _distinct_posts(
    workspace: Workspace, definitions: Definitions, first: date, last: date
) -> int | None:
    if first < definitions.archived_from:
        return None
    end = start_of(last + DAY, definitions.timezone)
    parts = workspace.archive.snapshot().parts(end=end)
    return sum(part.read(["time"], pl.col("time") < end).height for part in parts)


def _manifest(
    workspace: Workspace, definitions: Definitions, note: str, first: date, last: date
) -> Manifest:
    store = workspace.store
    return Manifest(
        created=datetime.now(UTC),
        note=note,
        first_day=first,
        last_day=last,
        moodwatch_version=version("moodwatch"),
        timezone=definitions.timezone,
        reposts_in_mood=definitions.reposts_in_mood,
        min_posts=definitions.min_posts,
        topics={
            name: {
                "query": topic.query.text,
                "keep": [part.text for part in topic.within],
                "folding": topic.query.folding._asdict(),
                "definition": topic.series,
                "attitude_fit": topic.fit,
            }
            for name, topic in definitions.topics.items()
        },
        models={
            lang: model_fingerprint(path) for lang, path in model_paths(definitions.models).items()
        },
        lexicons={lang: Path(file).name for lang, file in definitions.lexicons.items()},
        sources=[
            {"name": Path(source.name).name, "key": key, **structs.asdict(source.account)}
            for key, source in SOURCES.all(store).items()
        ],
        # Only how many texts and authors: the log has which, under the same number.
        verdicts=[
            structs.asdict(verdict)
            | {"number": number, "texts": len(verdict.texts), "authors": len(verdict.authors)}
            for number, verdict in in_force(store).items()
            if verdict.day <= last
        ],
        revised_days=0,
        posts=_distinct_posts(workspace, definitions, first, last),
    )
