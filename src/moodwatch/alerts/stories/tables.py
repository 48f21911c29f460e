"""Stories as a table, and their example posts."""

from collections.abc import Sequence
from datetime import date, timedelta

import polars as pl
from msgspec import structs

from moodwatch.alerts.stories.stored import Story, stories_during
from moodwatch.index.days import DAY, start_of
from moodwatch.storage.definitions import current_definitions
from moodwatch.storage.store import Store
from moodwatch.storage.workspace import Workspace

_TIME = pl.Datetime("us", "UTC")
_SCHEMA = pl.Schema(
    {
        "topic": pl.String(),
        "start": _TIME,
        "raised": _TIME,
        "end": _TIME,
        "words": pl.String(),
        "posts": pl.Int64(),
        "authors": pl.Int64(),
        "mood": pl.Float64(),
        "mood_low": pl.Float64(),
        "mood_high": pl.Float64(),
        "emotions": pl.String(),
        "nature": pl.String(),
        "copied_share": pl.Float64(),
        "top_authors_share": pl.Float64(),
        "score": pl.Float64(),
        "sampled": pl.Boolean(),
        "examples": pl.String(),
        "id": pl.String(),
    }
)


def stories_of_days(
    store: Store, topics: Sequence[str] = (), first: date | None = None, last: date | None = None
) -> list[Story]:
    """The stories of some topics, or of all, that touch some local days, in the order raised."""
    definitions = current_definitions(store)
    start = start_of(first, definitions.timezone) if first else None
    end = start_of(last + DAY, definitions.timezone) if last else None
    stories = []
    for name in dict.fromkeys(topics or definitions.topics):
        definitions.topic(name)  # Refuses an unknown one.
        stories += stories_during(store, name, start, end)
    return sorted(stories, key=lambda story: (story.raised, story.topic, story.id))


def story_table(stories: Sequence[Story], zone: str) -> pl.DataFrame:
    """A row for each story, with its times in a zone. Lists are joined with spaces."""
    rows = [
        structs.asdict(story)
        | {
            name: " ".join(getattr(story, name)) or None
            for name in ("words", "emotions", "examples")
        }
        for story in stories
    ]
    table = pl.DataFrame([[row[name] for name in _SCHEMA] for row in rows], _SCHEMA, orient="row")
    return table.with_columns(pl.col(_TIME).dt.convert_time_zone(zone))


def example_posts(workspace: Workspace, story: Story) -> pl.DataFrame:
    """The `time` and `text` of a story's examples, as far as the archive still has them."""
    keys, end = list(story.example_keys), story.end + timedelta(seconds=1)
    wanted = pl.col("time").is_between(story.start, end) & pl.col("key").is_in(keys)
    parts = workspace.archive.snapshot().parts(story.start, end)
    empty = pl.DataFrame(schema={"key": pl.Int64, "time": _TIME, "text": pl.String})
    posts = pl.concat([empty, *(part.read(empty.columns, wanted) for part in parts)])
    order = pl.DataFrame({"key": keys}, {"key": pl.Int64})
    return order.join(posts, "key", maintain_order="left").drop("key")
