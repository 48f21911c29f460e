"""`export` and its tables."""

from typing import TYPE_CHECKING, Any

import click

import moodwatch
from moodwatch.interface import options
from moodwatch.interface.export_command import export
from moodwatch.interface.results import print_result

if TYPE_CHECKING:
    from moodwatch.config import Config


@export.command()
@options.topics
@options.regions
@options.days
@options.configured()
def index(config: "Config", **flags: Any) -> None:
    """The daily index, by topic and region."""
    print_result(moodwatch.export_index, config, **flags)


@export.command()
@options.topics
@options.days
@click.option("--sample", type=click.IntRange(1), metavar="N", help="Only this many, at random.")
@options.configured()
def posts(config: "Config", **flags: Any) -> None:
    """The kept posts, with their topics and scores."""
    print_result(moodwatch.export_posts, config, **flags)


@export.command()
@options.configured()
def rejected(config: "Config") -> None:
    """The rejected rows, with their place and reason."""
    print_result(moodwatch.export_rejected, config)


@export.command()
@click.option("--topic", metavar="NAME", help="Only this topic's attitudes.")
@options.configured()
def authors(config: "Config", **flags: Any) -> None:
    """The authors, with their attitudes and bot scores."""
    print_result(moodwatch.export_authors, config, **flags)


@export.command()
@options.topics
@click.option("--region", default="all", help="Only this region's posts.")
@options.days
@options.configured(options.emotions)
def emotions(config: "Config", **flags: Any) -> None:
    """The daily share of posts with each emotion, by topic."""
    print_result(moodwatch.export_emotions, config, **flags)


@export.command()
@options.topics
@options.days
@options.configured()
def stories(config: "Config", **flags: Any) -> None:
    """What people suddenly talked about: words, times, size and mood."""
    print_result(moodwatch.export_stories, config, **flags)


COMMANDS = [export]
