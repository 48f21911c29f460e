"""`export authors`: what the analyses say of each author, side by side."""

import polars as pl

from moodwatch.analyses.attitudes import stored as attitudes
from moodwatch.analyses.bots import stored as bots
from moodwatch.config import Config
from moodwatch.interface.results import returns_pandas
from moodwatch.storage.definitions import current_definitions
from moodwatch.storage.workspace import Workspace, open_workspace

_UNFITTED = pl.Schema(
    {"author": pl.String, "tendency": pl.Float64, "polarity": pl.Float64}
    | {"topic": pl.String, "side": pl.String, "topic_posts": pl.Int64}
)


@returns_pandas
def export_authors(config: Config | None = None, *, topic: str | None = None) -> pl.DataFrame:
    """Every author in the archive, with attitudes and a bot score where there are any.

    An author has a row for each fitted topic that they wrote in.
    """
    with open_workspace(config or Config()) as workspace:
        return _authors(workspace, topic)


def _authors(workspace: Workspace, topic: str | None) -> pl.DataFrame:
    store, topics = workspace.store, sorted(attitudes.FITS.all(workspace.store))
    if topic is not None:
        current_definitions(store).topic(topic)
        topics = [topic]
    fitted = [
        table.with_columns(topic=pl.lit(name), topic_posts="posts").select(_UNFITTED.names())
        for name in topics
        if (table := attitudes.read_table(store, name, "authors")) is not None
    ]
    counts = [
        part.read(["author"]).drop_nulls().group_by("author").agg(posts=pl.len().cast(pl.Int64))
        for part in workspace.archive.snapshot().parts()
    ]
    nobody = pl.DataFrame(schema={"author": pl.String, "posts": pl.Int64})
    leading = ("author", "posts", "tendency", "polarity", "bot_score")
    return (
        pl.concat([nobody, *counts])
        .group_by("author")
        .sum()
        .join(pl.concat([_UNFITTED.to_frame(), *fitted]), "author", how="left")
        .join(bots.scores(store).drop("posts"), "author", how="left")
        .select(*leading, pl.exclude(leading))
        .sort("author", "topic")
    )
