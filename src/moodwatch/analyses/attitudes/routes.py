"""The current attitude fit of a topic."""

from datetime import UTC, date, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Literal, TypeVar

import polars as pl
from fastapi import Response
from msgspec import Struct

from moodwatch.analyses.attitudes import stored
from moodwatch.analyses.attitudes.page import heat_map, network_view
from moodwatch.analyses.attitudes.settings import Side
from moodwatch.errors import MoodwatchError
from moodwatch.interface.answers import Number, Routes, attachment, columns
from moodwatch.interface.site import Here, Name

routes = Routes("Attitudes")

Found = TypeVar("Found")
Kind = Literal["repost", "mention"]
_TABLES = ("trend", "distributions", "terms", "suggestions", "seeds", "networks")


class AttitudeTopic(Struct):
    """A topic with sides, and why its last fit failed, if it did."""

    topic: str
    fitted: bool
    problem: str | None


class AttitudeFit(Struct):
    """Tendency is the first side minus the second; polarity is their sum."""

    version: int
    fitted: datetime
    posts: int
    authors: int
    sides: list[Side]
    trend: Annotated[pl.DataFrame, columns(day=date, tendency=Number, polarity=Number)]
    distributions: Annotated[pl.DataFrame, columns(measure=str, low=float, high=float, authors=int)]
    terms: Annotated[pl.DataFrame, columns(side=str, term=str, tendency=float, authors=int)]
    suggestions: Annotated[pl.DataFrame, columns(side=str, term=str)]
    seeds: Annotated[pl.DataFrame, columns(side=str, seed=str, uses=int, labelled=int)]
    networks: Annotated[pl.DataFrame, columns(network=str, nodes=int, links=int)]
    categories: Annotated[pl.DataFrame, columns(month=str, side=str, category=str, z=Number)]


class AuthorNetwork(Struct):
    """The best linked authors, by pseudonym."""

    nodes: Annotated[pl.DataFrame, columns(author=str, links=int, tendency=Number)]
    links: Annotated[pl.DataFrame, columns(source=str, target=str, weight=float)]


@routes.get("/attitudes/topics")
def attitude_topics(site: Here) -> list[AttitudeTopic]:
    """The topics that have been given two sides."""
    store = site.workspace.store
    fits = stored.FITS.all(store)
    return [
        AttitudeTopic(name, name in fits, it.problem)
        for name, it in stored.ATTEMPTS.all(store).items()
    ]


@routes.get("/attitudes")
def attitude_fit(site: Here, topic: Name) -> AttitudeFit:
    """The trend, the distributions, the terms and the lexical categories."""
    store = site.workspace.store
    fit = _fitted(stored.FITS.all(store).get(topic), topic)
    return AttitudeFit(
        fit.version,
        datetime.fromtimestamp(int(fit.fitted), UTC),
        fit.posts,
        fit.authors,
        list(fit.recipe.sides),
        categories=_fitted(heat_map(store, topic), topic),
        **stored.read_tables(store, topic, _TABLES),
    )


@routes.get("/attitudes/network")
def attitude_network(site: Here, topic: Name, kind: Kind = "repost") -> AuthorNetwork:
    """Up to 200 authors of the repost or mention network."""
    return AuthorNetwork(*_fitted(network_view(site.workspace.store, topic, kind), topic))


@routes.file("/attitudes/network.gexf")
def attitude_network_file(site: Here, topic: Name, kind: Kind = "repost") -> Response:
    """The whole network, for Gephi."""
    from moodwatch.analyses.attitudes.method.gexf import write_gexf  # Slow to import.

    with site.heavy() as workspace, TemporaryDirectory(prefix="moodwatch-") as folder:
        tables = stored.read_tables(workspace.store, topic, ["authors", "links"])
        _fitted(tables or None, topic)
        path = Path(folder, f"{kind}-network.gexf")
        write_gexf(tables["authors"], tables["links"].filter(network=kind), path)
        return attachment(path.name, path.read_bytes())


def _fitted(found: Found | None, topic: str) -> Found:
    if found is None:
        raise MoodwatchError(f"the topic '{topic}' has no attitude fit")
    return found
