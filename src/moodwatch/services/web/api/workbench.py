"""Bots, emotions, outside series and the sentiment models."""

from datetime import date
from typing import Annotated, Literal

import polars as pl
from msgspec import Struct

from moodwatch.index.tally import ALL_REGIONS
from moodwatch.interface.answers import Number, Routes, columns
from moodwatch.interface.site import Day, Here, Name, check_region, period
from moodwatch.services.sentiment import models_in_use
from moodwatch.storage import bots
from moodwatch.storage.definitions import current_definitions
from moodwatch.storage.evaluations import Evaluation, last_evaluation

routes = Routes("Workbench")

_MOST_AUTHORS = 100
_BINS = 20
_EMOTION_DAYS = 92

Correlations = Annotated[
    pl.DataFrame,
    columns(series=str, lag=int, days=int, rho=Number, p_value=Number, q_value=Number),
]
Emotions = Annotated[pl.DataFrame, columns(day=date, posts=int | None, status=str)]


class BotScores(Struct):
    """The authors who had enough posts for a score. A score is a suspicion, never a verdict."""

    scored: int
    suspected: int
    suspected_posts: int
    histogram: Annotated[pl.DataFrame, columns(low=float, high=float, count=int)]
    highest: Annotated[
        pl.DataFrame,
        columns(author=str, posts=int, bot_score=float, suspected=bool, reasons=str | None),
    ]


class Models(Struct):
    """The sentiment model of each language, and the last evaluation that was saved."""

    in_use: Annotated[pl.DataFrame, columns(lang=str, file=str, fingerprint=str, shipped=bool)]
    evaluation: Evaluation | None


@routes.get("/models")
def models(site: Here) -> Models:
    """What scores the posts, and how well."""
    store = site.workspace.store
    return Models(models_in_use(current_definitions(store).models), last_evaluation(store))


@routes.get("/bots")
def bot_scores(site: Here) -> BotScores:
    """How the scores are spread, and the hundred highest with their reasons."""
    scores = bots.scores(site.workspace.store)
    suspected = scores.filter("suspected")
    counts = scores["bot_score"].hist([step / _BINS for step in range(_BINS + 1)])
    histogram = counts.select(
        low=pl.col("breakpoint") - 1 / _BINS, high="breakpoint", count="count"
    )
    return BotScores(
        scores.height,
        suspected.height,
        int(suspected["posts"].sum()),
        histogram,
        scores.head(_MOST_AUTHORS),
    )


@routes.get("/emotions")
def emotions(
    site: Here, topic: Name, first: Day | None = None, last: Day | None = None
) -> Emotions:
    """The daily share of posts with each emotion, counted from up to 92 days of the archive."""
    from moodwatch.streaming.emotions import daily_emotions  # Slow to import.

    days = period(site.figures(), first, last, _EMOTION_DAYS)
    with site.heavy() as workspace:
        return daily_emotions(workspace, [topic], ALL_REGIONS, *days)


@routes.get("/correlations")
def outside_correlations(
    site: Here,
    topic: Name,
    region: Name = ALL_REGIONS,
    index: Literal["mood", "mood_clean", "lexicon_mood", "positive_share", "posts"] = "mood",
    first: Day | None = None,
    last: Day | None = None,
) -> Correlations:
    """An index against the files under `[outside] series`, by lag; empty if there are none."""
    from moodwatch.analyses.correlate.api import correlations, daily_indices  # Slow to import.

    figures = site.figures()
    check_region(figures, topic, region)
    if not site.workspace.config.outside.series:
        return pl.DataFrame()
    with site.heavy() as workspace:
        table = daily_indices(workspace, [index], [topic], [region], *period(figures, first, last))
        return correlations(table, None, workspace.config)
