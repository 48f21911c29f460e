"""Recording and previewing verdicts."""

import re
from datetime import UTC, datetime

import polars as pl
from msgspec.structs import replace

from moodwatch.alerts.monitor import check
from moodwatch.errors import MoodwatchError
from moodwatch.index.days import DAY
from moodwatch.index.review import IMPUTED_FROM_DAYS
from moodwatch.index.series import figures as figures_of
from moodwatch.index.tally import ALL_REGIONS
from moodwatch.storage import bots, tallies
from moodwatch.storage.store import Change
from moodwatch.storage.verdicts import VERDICTS, Verdict, in_force
from moodwatch.storage.workspace import Workspace
from moodwatch.streaming.define import stored_pipeline
from moodwatch.streaming.figures import Figures
from moodwatch.streaming.history import read_posts
from moodwatch.streaming.settle import RECOUNT_COLUMNS, counted_cells, recount, settle
from moodwatch.text.copies import text_keys
from moodwatch.text.tokens import tokenise

_TEXT_KEY = re.compile(r"-?[0-9]{1,19}")
_SHOWN = ("posts", "mood", "mood_low", "mood_high")


def preview(workspace: Workspace, verdict: Verdict) -> pl.DataFrame:
    """The day's total `now` and `after` a verdict, in the column `version`. Nothing is stored."""
    figures = Figures(workspace.store)
    verdict = _checked(workspace, figures, verdict)
    week = figures.daily(
        verdict.topic, [ALL_REGIONS], verdict.day - DAY * IMPUTED_FROM_DAYS, verdict.day
    )
    now = after = week.tail(1).select(_SHOWN)
    if verdict.action == "impute":
        genuine = week.head(-1).filter(pl.col("status") != "imputed")["mood"]
        if not genuine.count():
            raise MoodwatchError(
                f"there is no mood in the week before {verdict.day} to impute from"
            )
        after = now.select("posts", mood=pl.lit(genuine.mean()))
    elif verdict.action == "exclude":
        after = _without(workspace, figures, verdict)
        if after["posts"][0] == now["posts"][0]:
            raise MoodwatchError(
                f"no post that counts in '{verdict.topic}' on {verdict.day} has that text or author"
            )
    versions = pl.Series("version", ["now", "after"])
    return pl.concat([now, after], how="diagonal_relaxed").insert_column(0, versions)


def record(workspace: Workspace, verdict: Verdict) -> int:
    """Add a verdict to the log, recompute its day, and give its number."""
    if not (verdict.who.strip() and verdict.why.strip()):
        raise MoodwatchError("a verdict needs a name and a reason: give --who and --why")
    store, change = workspace.store, Change()
    verdict = _checked(workspace, Figures(store), verdict)
    if verdict.action != "undo":
        preview(workspace, verdict)
    number = VERDICTS.append(store, change, replace(verdict, time=datetime.now(UTC)))
    if verdict.action in ("exclude", "undo"):
        tallies.mark_unsettled(change, [verdict.day])
    store.apply(change)
    settle(workspace, verdict.day + DAY)
    check(workspace)
    return number


def undo(workspace: Workspace, number: int, who: str, why: str) -> int:
    """Reverse a verdict with another one. The log keeps both."""
    undone = in_force(workspace.store).get(number)
    if undone is None:
        raise MoodwatchError(f"there is no verdict {number} in force")
    if undone.action == "exclude":
        _check_archived(Figures(workspace.store), undone)
    reversal = Verdict(topic=undone.topic, day=undone.day, action="undo", undoes=number)
    return record(workspace, replace(reversal, who=who, why=why))


def _checked(workspace: Workspace, figures: Figures, verdict: Verdict) -> Verdict:
    """The verdict with its texts as keys and its authors as they are stored."""
    figures.definitions.topic(verdict.topic)
    if verdict.day not in figures.days:
        raise MoodwatchError(f"{verdict.day} is outside the days collected")
    if (verdict.action == "exclude") != bool(verdict.texts or verdict.authors):
        raise MoodwatchError("an exclusion, and only that, names texts or authors")
    if verdict.action != "exclude":
        return verdict
    _check_archived(figures, verdict)
    keys = text_keys(tokenise(pl.Series(verdict.texts, dtype=pl.String)))
    texts = (
        text if _TEXT_KEY.fullmatch(text) and abs(int(text)) < 2**63 else str(key)
        for text, key in zip(verdict.texts, keys, strict=True)
    )
    authors = workspace.pseudonyms().of_names(pl.Series(verdict.authors, dtype=pl.String))
    return replace(verdict, texts=tuple(texts), authors=tuple(authors))


def _check_archived(figures: Figures, verdict: Verdict) -> None:
    if verdict.day < figures.definitions.archived_from:
        raise MoodwatchError(
            f"the posts of {verdict.day} are past retention: it cannot be recounted"
        )


def _without(workspace: Workspace, figures: Figures, verdict: Verdict) -> pl.DataFrame:
    store, series = workspace.store, figures.definitions.topics[verdict.topic].series
    pipeline, snapshot = stored_pipeline(store, figures.definitions), workspace.archive.snapshot()
    posts = pl.concat(read_posts(snapshot, pipeline, RECOUNT_COLUMNS, verdict.day, verdict.day))
    cells = counted_cells(posts, pipeline, [*in_force(store).values(), verdict]).filter(
        series=series
    )
    counted = recount(cells, bots.suspected(store))
    total = figures_of(counted.filter(pl.col("hour").is_null(), region=ALL_REGIONS))
    return total.select(_SHOWN) if total.height else pl.DataFrame({"posts": [0]})
