"""What the dashboard shows of a topic's attitudes, read from the store with no fitting."""

import polars as pl

from moodwatch.analyses.attitudes import stored
from moodwatch.storage.store import Store

_FEWEST_POSTS = 20  # A cell of the heat map with fewer stays blank.


def heat_map(store: Store, topic: str, most: int = 20) -> pl.DataFrame | None:
    """The rows of `categories` for those that part the sides most, from first side to second."""
    table, fit = stored.read_table(store, topic, "categories"), stored.FITS.get(store, topic)
    if table is None or fit is None:
        return None
    sign = pl.when(side=fit.recipe.sides[0].name).then(1).otherwise(-1)
    gaps = table.filter(month="all").group_by("category").agg(gap=(sign * pl.col("z")).sum())
    widest = gaps.filter(pl.col("gap") != 0).top_k(most, by=[pl.col("gap").abs(), "category"])
    table = table.with_columns(z=pl.when(pl.col("posts") >= _FEWEST_POSTS).then("z"))
    return table.join(widest, "category").sort(
        "gap", "month", "side", descending=[True, False, False]
    )


def network_view(
    store: Store, topic: str, kind: str, most: int = 200
) -> tuple[pl.DataFrame, pl.DataFrame] | None:
    """The best-linked authors of a network, those of its core first, and their heaviest links."""
    tables = stored.read_tables(store, topic, ["authors", "links"])
    if not tables:
        return None
    links = tables["links"].filter(network=kind)
    ends = pl.concat(links.select("core", author=end) for end in ("source", "target"))
    degrees = ends.group_by("author").agg(core=pl.col("core").any(), links=pl.len())
    nodes = degrees.top_k(most, by=["core", "links", "author"]).join(tables["authors"], "author")
    among = pl.all_horizontal(pl.col("source", "target").is_in(nodes["author"].implode()))
    heaviest = links.filter(among).top_k(10 * most, by=["weight", "source", "target"])
    return nodes.sort("tendency", "author"), heaviest.sort("source", "target")
