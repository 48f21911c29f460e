"""`export emotions`: the daily share of posts with each emotion."""

import logging
from collections.abc import Sequence
from datetime import date
from typing import TYPE_CHECKING

import polars as pl

from moodwatch.config import Config
from moodwatch.index.tally import ALL_REGIONS
from moodwatch.storage.definitions import current_definitions
from moodwatch.storage.workspace import open_workspace
from moodwatch.streaming.emotions import blank_emotions, daily_emotions

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)


def export_emotions(
    config: Config | None = None,
    *,
    topics: Sequence[str] = (),
    region: str = ALL_REGIONS,
    first: date | None = None,
    last: date | None = None,
) -> "pd.DataFrame":
    """For each topic and day, the share of posts with each emotion, and its 95% interval.

    `anger_posts` and its like count the posts that were judged for an emotion. One that the model
    does not read well enough in a language is left out for its posts, and a warning says why.
    """
    return emotion_table(config or Config(), topics, region, first, last).to_pandas()


def emotion_table(
    config: Config, topics: Sequence[str], region: str, first: date | None, last: date | None
) -> pl.DataFrame:
    """`export_emotions`, as a polars table."""
    with open_workspace(config) as workspace:
        table = daily_emotions(workspace, topics, region, first, last)
        parts = workspace.archive.snapshot().parts(None, None)
        languages = {lang for part in parts for lang in part.read(["lang"])["lang"].unique()}
        blank = blank_emotions(current_definitions(workspace.store), config.emotions)
    reasons = blank.group_by("lang", "reason", maintain_order=True).agg("emotion")
    for lang, reason, names in reasons.rows():
        if lang in languages:
            log.warning("Posts in %s are not judged for %s: %s.", lang, ", ".join(names), reason)
    return table
