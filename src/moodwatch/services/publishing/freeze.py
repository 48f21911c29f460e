"""Freezing the closed days as a numbered release."""

from datetime import UTC, date, datetime
from importlib.metadata import version
from pathlib import Path

import polars as pl
from msgspec import structs

from moodwatch.alerts.monitor import check
from moodwatch.errors import MoodwatchError
from moodwatch.index.days import DAY
from moodwatch.index.release import daily_table, monthly_table, revisions
from moodwatch.models.sentiment import model_fingerprint, model_paths
from moodwatch.services.publishing.methods import methods_paragraph
from moodwatch.storage import releases
from moodwatch.storage.releases import MANIFESTS, Manifest
from moodwatch.storage.sources import SOURCES
from moodwatch.storage.verdicts import in_force
from moodwatch.storage.workspace import Workspace
from moodwatch.streaming.define import stored_pipeline
from moodwatch.streaming.figures import Figures
from moodwatch.streaming.settle import first_open_day, settle


def freeze(workspace: Workspace, note: str = "", last: date | None = None) -> int:
    """Release every closed day, or those up to `last`, and give the release's number."""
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
        daily_table(figures.daily(it, last=last)) for it in sorted(definitions.topics)
    )
    previous = MANIFESTS.length(store)
    revised = revisions(releases.table(store, previous, "daily") if previous else daily, daily)
    manifest = Manifest(
        created=datetime.now(UTC),
        note=note,
        first_day=days[0],
        last_day=days[-1],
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
            it: model_fingerprint(path) for it, path in model_paths(definitions.models).items()
        },
        lexicons={lang: Path(file).name for lang, file in definitions.lexicons.items()},
        sources=[
            {"name": Path(source.name).name, "key": key, **structs.asdict(source.account)}
            for key, source in SOURCES.all(store).items()
        ],
        # Only how many texts and authors: the log has which, under the same number.
        verdicts=[
            structs.asdict(it)
            | {"number": number, "texts": len(it.texts), "authors": len(it.authors)}
            for number, it in in_force(store).items()
            if it.day <= last
        ],
        revised_days=revised.height,
    )
    manifest = structs.replace(manifest, methods=methods_paragraph(manifest))
    tables = {"daily": daily, "monthly": monthly_table(daily), "revisions": revised}
    return releases.add(store, manifest, tables, after=previous)
