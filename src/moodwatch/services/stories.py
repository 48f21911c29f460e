"""`export stories`."""

from collections.abc import Sequence
from datetime import date
from typing import TYPE_CHECKING

import polars as pl

from moodwatch.alerts.stories.tables import stories_of_days, story_table
from moodwatch.config import Config
from moodwatch.storage.definitions import current_definitions
from moodwatch.storage.workspace import open_workspace

if TYPE_CHECKING:
    import pandas as pd


def export_stories(
    config: Config | None = None,
    *,
    topics: Sequence[str] = (),
    first: date | None = None,
    last: date | None = None,
) -> "pd.DataFrame":
    """The stories of some topics, or of all, that touch the days from `first` to `last`."""
    return stories_table(config or Config(), topics, first, last).to_pandas()


def stories_table(
    config: Config, topics: Sequence[str], first: date | None, last: date | None
) -> pl.DataFrame:
    """`export_stories`, for the command line."""
    with open_workspace(config) as workspace:
        stories = stories_of_days(workspace.store, topics, first, last)
        return story_table(stories, current_definitions(workspace.store).timezone)
