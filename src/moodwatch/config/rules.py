"""The `[[alerts.rules]]` tables: plain thresholds, which hold whatever is usual."""

from typing import Annotated

from msgspec import Meta

from moodwatch.section import Section

STORY_RULE = "a story with"  # How the wording of a rule for stories begins.
_Mood = Annotated[float, Meta(ge=-100, le=100)]


class Rule(Section, frozen=True):
    """One threshold. Give one of `posts_over`, `mood_below`, `mood_above` and `story_authors`."""

    # By default it holds for every topic.
    topic: str | None = None
    # The length of the window.
    minutes: Annotated[int, Meta(ge=1, le=1440)] = 15
    posts_over: Annotated[int, Meta(ge=0)] | None = None
    mood_below: _Mood | None = None
    mood_above: _Mood | None = None
    # A window with fewer scored posts has no mood.
    min_posts: Annotated[int, Meta(ge=1)] = 20
    # Alert on each story that reaches this many authors, burst or no burst.
    story_authors: Annotated[int, Meta(ge=1)] | None = None

    def __post_init__(self) -> None:
        limits = self.posts_over, self.mood_below, self.mood_above, self.story_authors
        if sum(limit is not None for limit in limits) != 1:
            raise ValueError(
                "a rule needs one of posts_over, mood_below, mood_above and story_authors"
            )

    @property
    def wording(self) -> str:
        """The rule as its alerts name it."""
        window = f"in {self.minutes} minute{'s' * (self.minutes > 1)}"
        if self.posts_over is not None:
            return f"over {self.posts_over} posts {window}"
        if self.story_authors is not None:
            return f"{STORY_RULE} {self.story_authors} authors"
        is_low = self.mood_below is not None
        limit = f"below {self.mood_below:g}" if is_low else f"above {self.mood_above:g}"
        return f"mood {limit} {window}, from {self.min_posts} posts or more"
