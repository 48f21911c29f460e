"""A network of authors as a file for Gephi."""

from pathlib import Path

import networkx as nx
import polars as pl


def write_gexf(authors: pl.DataFrame, links: pl.DataFrame, path: Path) -> None:
    """Write one network's links, and the linked authors with their attitudes."""

    def ends(table: pl.DataFrame) -> pl.Series:
        return pl.concat([table["source"], table["target"]]).implode()

    def legible(*names: str) -> pl.Expr:  # XML has no way to spell most control characters.
        return pl.col(names).str.replace_all(r"[\p{Cc}\x{FFFE}\x{FFFF}]", " ")

    nodes = authors.filter(pl.col("author").is_in(ends(links))).select(
        legible("author"),
        "posts",
        "tendency",
        "polarity",
        "first",
        "second",
        pl.col("side").fill_null(""),
        core=pl.col("author").is_in(ends(links.filter("core"))),
    )
    graph: nx.DiGraph[str] = nx.DiGraph()
    graph.add_nodes_from((row.pop("author"), row) for row in nodes.iter_rows(named=True))
    graph.add_weighted_edges_from(links.select(legible("source", "target"), "weight").iter_rows())
    nx.write_gexf(graph, path)
