"""The stored scores of automated or templated posting."""

from functools import partial
from typing import Annotated, Literal

import polars as pl
from fastapi import Response
from msgspec import Struct

from moodwatch.analyses.bots import stored
from moodwatch.interface.author_list import (
    AuthorPage,
    Offset,
    Search,
    download,
    page_of,
)
from moodwatch.interface.responses import Routes, columns
from moodwatch.interface.site import SiteDep
from moodwatch.interface.tasks import Progress, Task
from moodwatch.streaming.settle import settle

routes = Routes("Automated posting")

_BINS = 20


class BotScores(Struct):
    """The authors who had `min_posts` for a score. A score is a suspicion, never a verdict."""

    min_posts: int
    scored: int
    suspected: int
    suspected_posts: int
    histogram: Annotated[pl.DataFrame, columns(low=float, high=float, count=int)]


@routes.get("/bots")
def bot_scores(site: SiteDep) -> BotScores:
    """How the scores are spread."""
    scores = stored.scores(site.workspace.store)
    suspected = scores.filter("suspected")
    counts = scores["bot_score"].hist([step / _BINS for step in range(_BINS + 1)])
    return BotScores(
        site.workspace.config.bots.min_posts,
        scores.height,
        suspected.height,
        int(suspected["posts"].sum()),
        counts.select(low=pl.col("breakpoint") - 1 / _BINS, high="breakpoint", count="count"),
    )


@routes.post("/bots/score")
def start_bot_scoring(site: SiteDep) -> Task:
    """Score the archive's authors, and revise `mood_clean`."""

    def work(progress: Progress) -> str:
        from moodwatch.analyses.bots.job import summary, update  # Slow to import.

        progress("Scoring the authors", 0, 0)
        settings = site.workspace.config.bots
        table = update(site.workspace, settings)
        settle(site.workspace, on_progress=partial(progress, "Revising the days"))
        return summary(table, settings)

    return site.tasks.start("bots", work)


@routes.get("/bots/authors")
def bot_authors(
    site: SiteDep,
    order: Literal["posts", "score"] = "posts",
    search: Search = "",
    offset: Offset = 0,
) -> AuthorPage:
    """The scored authors: the suspected first and the busiest of them first, or by score."""
    scores = stored.scores(site.workspace.store)
    if order == "posts":
        scores = scores.sort("suspected", "posts", descending=True, maintain_order=True)
    return page_of(site.workspace, scores, search, offset)


@routes.file("/bots/authors.csv")
def bot_authors_file(site: SiteDep) -> Response:
    """Every scored author."""
    return download("automated-posting.csv", stored.scores(site.workspace.store))
