"""`export emotions`: the daily share of posts with each emotion."""

import logging
from collections.abc import Sequence
from datetime import date

import polars as pl

from moodwatch.config import Config
from moodwatch.index.tally import ALL_REGIONS
from moodwatch.interface.results import returns_pandas
from moodwatch.storage.definitions import current_definitions
from moodwatch.storage.workspace import open_workspace
from moodwatch.streaming.emotions import blank_emotions, daily_emotions

log = logging.getLogger(__name__)


@returns_pandas
def export_emotions(
    config: Config | None = None,
    *,
    topics: Sequence[str] = (),
    region: str = ALL_REGIONS,
    first: date | None = None,
    last: date | None = None,
) -> pl.DataFrame:
    """For each topic and day, the share of posts with each emotion, and its 95% interval.

    `anger_posts` and its like count the posts that were judged for an emotion. One that the model
    does not read well enough in a language is left out for its posts, and a warning says why.
    """
    config = config or Config()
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
