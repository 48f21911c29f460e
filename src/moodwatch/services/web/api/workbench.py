"""Emotions, and the sentiment models."""

from datetime import date
from typing import Annotated

import polars as pl
from msgspec import Struct

from moodwatch.index.tally import ALL_REGIONS
from moodwatch.interface.answers import Routes, columns
from moodwatch.interface.site import Day, Here, Name, period
from moodwatch.services.sentiment import models_in_use
from moodwatch.storage.definitions import current_definitions
from moodwatch.storage.evaluations import Evaluation, last_evaluation

routes = Routes("Workbench")

_EMOTION_DAYS = 92

Emotions = Annotated[pl.DataFrame, columns(day=date, posts=int | None, status=str)]


class Models(Struct):
    """The sentiment model of each language, and the last evaluation that was saved."""

    in_use: Annotated[pl.DataFrame, columns(lang=str, file=str, fingerprint=str, shipped=bool)]
    evaluation: Evaluation | None


@routes.get("/models")
def models(site: Here) -> Models:
    """What scores the posts, and how well."""
    store = site.workspace.store
    return Models(models_in_use(current_definitions(store).models), last_evaluation(store))


@routes.get("/emotions")
def emotions(
    site: Here, topic: Name, first: Day | None = None, last: Day | None = None
) -> Emotions:
    """The daily share of posts with each emotion, counted from up to 92 days of the archive."""
    from moodwatch.streaming.emotions import daily_emotions  # Slow to import.

    days = period(site.figures(), first, last, _EMOTION_DAYS)
    with site.heavy() as workspace:
        return daily_emotions(workspace, [topic], ALL_REGIONS, *days)
