"""The current attitude fit of a topic."""

from datetime import UTC, date, datetime
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Literal

import polars as pl
from fastapi import Response
from msgspec import Struct
from pydantic import BaseModel, Field

from moodwatch.analyses.attitudes import stored
from moodwatch.analyses.attitudes.job import refit
from moodwatch.analyses.attitudes.page import heat_map, network_view, steadiness
from moodwatch.analyses.attitudes.settings import Side, sides_of
from moodwatch.errors import MoodwatchError
from moodwatch.interface.author_list import (
    AuthorPage,
    Offset,
    Search,
    download,
    page_of,
)
from moodwatch.interface.responses import Number, Routes, attachment, columns
from moodwatch.interface.site import Name, SiteDep
from moodwatch.interface.tasks import Progress, Task
from moodwatch.storage.definitions import current_definitions
from moodwatch.streaming.settle import settle

routes = Routes("Attitudes")

Kind = Literal["repost", "mention"]
Order = Literal["first", "second", "posts"]
_TABLES = ("trend", "distributions", "terms", "suggestions", "seeds")


class AttitudeTopic(Struct):
    """A topic's fitted sides, if it has a fit, and why its last refit failed, if it did."""

    topic: str
    sides: list[Side] | None
    problem: str | None


class SideForm(BaseModel):
    """A side's name, and its seed terms with commas between them."""

    name: Name
    seeds: Annotated[str, Field(max_length=100_000)]


class FitForm(BaseModel):
    """Tendency will be the first side minus the second."""

    topic: Name
    sides: tuple[SideForm, SideForm]


class AttitudeFit(Struct):
    """Tendency is the first side minus the second; polarity is their sum."""

    id: str  # As `attitude_fit` names it in the series.
    version: int
    fitted: datetime
    posts: int
    authors: int
    sides: list[Side]
    leaning: list[int]  # The authors on each side. The rest are on neither.
    steady: bool | None
    steadiness: str | None  # How far the result hangs on any one seed.
    trend: Annotated[pl.DataFrame, columns(day=date, tendency=Number, polarity=Number)]
    distributions: Annotated[pl.DataFrame, columns(measure=str, low=float, high=float, authors=int)]
    terms: Annotated[pl.DataFrame, columns(side=str, term=str, tendency=float, authors=int)]
    suggestions: Annotated[pl.DataFrame, columns(side=str, term=str)]
    seeds: Annotated[pl.DataFrame, columns(side=str, seed=str, uses=int, labelled=int)]
    categories: Annotated[pl.DataFrame, columns(month=str, side=str, category=str, z=Number)]


class AuthorNetwork(Struct):
    """The best linked authors of a network, by pseudonym."""

    sides: list[str]
    summary: Annotated[pl.DataFrame, columns(network=str, nodes=int, links=int)]
    nodes: Annotated[pl.DataFrame, columns(author=str, links=int, tendency=Number)]
    links: Annotated[pl.DataFrame, columns(source=str, target=str, weight=float)]


@routes.get("/attitudes/topics")
def attitude_topics(site: SiteDep) -> list[AttitudeTopic]:
    """The topics that have been given two sides."""
    store = site.workspace.store
    sides = {name: list(fit.recipe.sides) for name, fit in stored.FITS.all(store).items()}
    return [
        AttitudeTopic(name, sides.get(name), attempt.problem)
        for name, attempt in stored.ATTEMPTS.all(store).items()
    ]


@routes.post("/attitudes/fit")
def start_attitude_fit(site: SiteDep, form: FitForm) -> Task:
    """Fit a topic to two sides, and rescore its history."""
    workspace, topic = site.workspace, form.topic
    current_definitions(workspace.store).topic(topic)
    if form.sides[0].name == form.sides[1].name:
        raise MoodwatchError("give the two sides different names")
    sides = sides_of({side.name: side.seeds for side in form.sides})

    def work(progress: Progress) -> str:
        progress("Fitting", 0, 0)
        fit = refit(workspace, topic, sides)
        settle(workspace, on_progress=partial(progress, "Rescoring the days"))
        return f"Fitted to {fit.posts:,} posts by {fit.authors:,} authors."

    return site.tasks.start(f"attitudes/{topic}", work)


@routes.get("/attitudes")
def attitude_fit(site: SiteDep, topic: Name) -> AttitudeFit:
    """The trend, the distributions, the terms and the profiles, all of one fit."""
    fit, tables = stored.read_fit(site.workspace.store, topic, [*_TABLES, "categories"])
    bins = tables["distributions"].filter(measure="tendency")
    is_first = pl.col("low") + pl.col("high") > 0
    is_steady, sentence = steadiness(tables["seeds"]) or (None, None)
    return AttitudeFit(
        fit.id,
        fit.version,
        datetime.fromtimestamp(int(fit.fitted), UTC),
        fit.posts,
        fit.authors,
        list(fit.recipe.sides),
        [int(bins.filter(side)["authors"].sum()) for side in (is_first, ~is_first)],
        is_steady,
        sentence,
        **tables | {"categories": heat_map(tables["categories"], fit.recipe.sides)},
    )


@routes.get("/attitudes/authors")
def attitude_authors(
    site: SiteDep, topic: Name, order: Order = "first", search: Search = "", offset: Offset = 0
) -> AuthorPage:
    """The fit's authors: those furthest to the first side, to the second, or with most posts."""
    authors = stored.read_fit(site.workspace.store, topic, ["authors"])[1]["authors"]
    by = {"first": -pl.col("tendency"), "second": pl.col("tendency"), "posts": -pl.col("posts")}
    return page_of(site.workspace, authors.sort(by[order], "author"), search, offset)


@routes.file("/attitudes/authors.csv")
def attitude_authors_file(site: SiteDep, topic: Name) -> Response:
    """Every author of the fit."""
    authors = stored.read_fit(site.workspace.store, topic, ["authors"])[1]["authors"]
    return download(f"{topic}-authors.csv", authors)


@routes.get("/attitudes/network")
def attitude_network(site: SiteDep, topic: Name, kind: Kind = "repost") -> AuthorNetwork:
    """Up to 200 authors of the repost or mention network."""
    fit, tables = stored.read_fit(site.workspace.store, topic, ["authors", "links", "networks"])
    return AuthorNetwork(
        [side.name for side in fit.recipe.sides],
        tables["networks"].filter(network=kind),
        *network_view(tables["authors"], tables["links"].filter(network=kind)),
    )


@routes.file("/attitudes/network.gexf")
def attitude_network_file(site: SiteDep, topic: Name, kind: Kind = "repost") -> Response:
    """The whole network, for Gephi."""
    from moodwatch.analyses.attitudes.method.gexf import write_gexf  # Slow to import.

    with site.heavy() as workspace, TemporaryDirectory(prefix="moodwatch-") as folder:
        _, tables = stored.read_fit(workspace.store, topic, ["authors", "links"])
        path = Path(folder, f"{kind}-network.gexf")
        write_gexf(tables["authors"], tables["links"].filter(network=kind), path)
        return attachment(path.name, path.read_bytes())
