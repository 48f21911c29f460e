"""`export emotions`."""

from datetime import date
from typing import TYPE_CHECKING

import click

from moodwatch.interface import options
from moodwatch.interface.export_command import export, only_topics

if TYPE_CHECKING:
    from moodwatch.config import Config


@export.command()
@only_topics
@click.option("--region", default="all", help="Only this region's posts.")
@options.days
@options.configured(options.emotions)
def emotions(
    config: "Config", names: tuple[str, ...], region: str, first: date | None, last: date | None
) -> None:
    """The daily share of posts with each emotion, by topic."""
    from moodwatch.interface.output import print_table
    from moodwatch.services.emotions import emotion_table

    print_table(emotion_table(config, names, region, first, last))
