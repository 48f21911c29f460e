"""The `[bots]` table."""

from pathlib import Path
from typing import Self

from msgspec.structs import replace

from moodwatch.errors import MoodwatchError
from moodwatch.section import Section, beside

FEWEST_POSTS = 5  # Models are neither trained nor calibrated on fewer.


class Bots(Section, frozen=True):
    """Scores of automated or templated posting."""

    model: str | None = None  # From `train-bots`, in place of the shipped one.
    min_posts: int = 10  # An author with fewer gets no score.
    threshold: float = 0.95  # From this score on, an author is suspected.
    every_hours: float = 24  # How often `watch` and `worker` score authors; 0 for never.

    def __post_init__(self) -> None:
        if self.min_posts < FEWEST_POSTS:
            raise MoodwatchError(f"a bot score needs min_posts of {FEWEST_POSTS} or more")
        if not 0 < self.threshold <= 1:
            raise MoodwatchError("the bot threshold must be above 0 and at most 1")
        if not self.every_hours >= 0:
            raise MoodwatchError("every_hours must be 0 or more")

    def located(self, folder: Path) -> Self:
        return replace(self, model=self.model and beside(folder, self.model))
