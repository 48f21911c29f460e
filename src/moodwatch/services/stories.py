"""`export stories`."""

from collections.abc import Sequence
from datetime import date

import polars as pl

from moodwatch.alerts.stories.tables import stories_of_days, story_table
from moodwatch.config import Config
from moodwatch.interface.results import returns_pandas
from moodwatch.storage.definitions import current_definitions
from moodwatch.storage.workspace import open_workspace


@returns_pandas
def export_stories(
    config: Config | None = None,
    *,
    topics: Sequence[str] = (),
    first: date | None = None,
    last: date | None = None,
) -> pl.DataFrame:
    """The stories of some topics, or of all, that touch the days from `first` to `last`."""
    with open_workspace(config or Config()) as workspace:
        stories = stories_of_days(workspace.store, topics, first, last)
        return story_table(stories, current_definitions(workspace.store).timezone)
