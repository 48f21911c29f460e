"""Keyword vetting, from the store's word vectors."""

from functools import partial
from typing import Annotated

import polars as pl
from msgspec import Struct

from moodwatch.analyses.words import stored as words
from moodwatch.analyses.words.api import train_vectors, vet_topic
from moodwatch.errors import MoodwatchError
from moodwatch.interface.responses import Number, Routes, columns
from moodwatch.interface.site import Name, SiteDep
from moodwatch.interface.tasks import Progress, Task

routes = Routes("Keywords")

_NEIGHBOURS = 15


class Vetting(Struct):
    """Without word vectors there is no advice. A row's `query` is the whole proposed query."""

    has_vectors: bool
    advice: Annotated[
        pl.DataFrame,
        columns(
            word=str,
            advice=str,
            posts=int | None,
            authors=int | None,
            uses=str | None,
            on_topic=Number,
            query=str | None,
        ),
    ]


class Neighbourhood(Struct):
    """The words used most like one word, and the graph of their own neighbours."""

    neighbours: Annotated[pl.DataFrame, columns(word=str, similarity=float)]
    graph: Annotated[pl.DataFrame, columns(source=str, target=str, similarity=float, step=int)]


@routes.post("/words/train")
def start_training(site: SiteDep) -> Task:
    """Train word vectors on the archive, in place of the store's."""

    def work(progress: Progress) -> str:
        progress("Reading the archive", 0, 0)
        vectors = train_vectors(site.workspace, on_epoch=partial(progress, "Training"))
        words.save(site.workspace.store, vectors)
        return f"{len(vectors.words):,} words have vectors."

    return site.tasks.start("words", work)


@routes.get("/words/vetting")
def vetting(site: SiteDep, topic: Name) -> Vetting:
    """Advice on each of a topic's keywords, and words to add."""
    with site.heavy() as workspace:
        if vectors := words.load(workspace.store):
            return Vetting(True, vet_topic(workspace, topic, vectors))
    return Vetting(False, pl.DataFrame())


@routes.get("/words/neighbours")
def neighbours(site: SiteDep, word: Name) -> Neighbourhood:
    """A word's neighbours."""
    with site.heavy() as workspace:
        if vectors := words.load(workspace.store):
            return Neighbourhood(vectors.neighbours(word, _NEIGHBOURS), vectors.graph(word))
    raise MoodwatchError("there are no word vectors: train them first")
