"""The stored bot scores."""

from typing import Annotated

import polars as pl
from msgspec import Struct

from moodwatch.analyses.bots import stored
from moodwatch.interface.answers import Routes, columns
from moodwatch.interface.site import Here

routes = Routes("Bots")

_MOST_AUTHORS = 100
_BINS = 20


class BotScores(Struct):
    """The authors who had enough posts for a score. A score is a suspicion, never a verdict."""

    scored: int
    suspected: int
    suspected_posts: int
    histogram: Annotated[pl.DataFrame, columns(low=float, high=float, count=int)]
    highest: Annotated[
        pl.DataFrame,
        columns(author=str, posts=int, bot_score=float, suspected=bool, reasons=str | None),
    ]


@routes.get("/bots")
def bot_scores(site: Here) -> BotScores:
    """How the scores are spread, and the hundred highest with their reasons."""
    scores = stored.scores(site.workspace.store)
    suspected = scores.filter("suspected")
    counts = scores["bot_score"].hist([step / _BINS for step in range(_BINS + 1)])
    histogram = counts.select(
        low=pl.col("breakpoint") - 1 / _BINS, high="breakpoint", count="count"
    )
    return BotScores(
        scores.height,
        suspected.height,
        int(suspected["posts"].sum()),
        histogram,
        scores.head(_MOST_AUTHORS),
    )
