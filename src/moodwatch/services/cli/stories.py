"""`export stories`."""

from datetime import date
from typing import TYPE_CHECKING

from moodwatch.interface import options
from moodwatch.interface.export_command import export, only_topics

if TYPE_CHECKING:
    from moodwatch.config import Config


@export.command()
@only_topics
@options.days
@options.configured()
def stories(
    config: "Config", names: tuple[str, ...], first: date | None, last: date | None
) -> None:
    """What people suddenly talked about: words, times, size and mood."""
    from moodwatch.interface.output import print_table
    from moodwatch.services.stories import stories_table

    print_table(stories_table(config, names, first, last))
