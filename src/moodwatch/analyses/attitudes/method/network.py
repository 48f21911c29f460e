"""Who reposts and who mentions whom, and whether they keep to their own side."""

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from moodwatch.analyses.attitudes.method.corpus import Corpus

Numbers = NDArray[np.int32]

_FEWEST_LINKS = 10  # A correlation over fewer says nothing.
_SUMMARY = pl.Schema(
    {"network": pl.String}
    | dict.fromkeys(["nodes", "links", "core_nodes", "core_links"], pl.Int64)
    | dict.fromkeys(["assortativity_first", "assortativity_second"], pl.Float64)
)


def networks(corpus: Corpus, sides: NDArray[np.float64]) -> tuple[pl.DataFrame, pl.DataFrame]:
    """A summary of both networks, and their links. Nodes are the corpus's authors.

    The core is the largest strongly connected component. Assortativity is measured on it.
    """
    rows, tables = [], []
    for kind, find_links in (("repost", _reposts), ("mention", _mentions)):
        posts, targets = find_links(corpus)
        sources = corpus.writers[posts]
        is_link = (targets >= 0) & (targets != sources)
        cells = np.ones(is_link.sum(), np.int64), (sources[is_link], targets[is_link])
        graph = sparse.csr_array(cells, (len(corpus.authors),) * 2)
        links = graph.tocoo()
        in_core = largest_strong_component(graph)
        is_core = in_core[links.row] & in_core[links.col]
        alike = [assortativity(side, links.row[is_core], links.col[is_core]) for side in sides.T]
        nodes = len(np.union1d(links.row, links.col))
        rows.append((kind, nodes, links.nnz, int(in_core.sum()), int(is_core.sum()), *alike))
        columns = {
            "network": pl.repeat(kind, links.nnz, eager=True),
            "source": corpus.authors.gather(links.row),
            "target": corpus.authors.gather(links.col),
            "weight": links.data,
            "core": is_core,
        }
        tables.append(pl.DataFrame(columns))
    return pl.DataFrame(rows, _SUMMARY, orient="row"), pl.concat(tables)


def largest_strong_component(graph: sparse.csr_array) -> NDArray[np.bool_]:
    """Which nodes are in it; none, if the graph has no cycle."""
    components = connected_components(graph, connection="strong")[1]
    sizes = np.bincount(components)
    return np.asarray((components == sizes.argmax()) & (sizes.max() > 1))


def assortativity(values: NDArray[np.float64], sources: Numbers, targets: Numbers) -> float | None:
    """The correlation of a value between the two ends of each link (Newman 2003)."""
    ends = np.array([values[sources], values[targets]])
    if len(sources) < _FEWEST_LINKS or not np.ptp(ends, axis=1).all():
        return None
    return float(np.corrcoef(ends)[0, 1])


def _reposts(corpus: Corpus) -> tuple[NDArray[np.intp], Numbers]:
    return np.arange(corpus.posts.height), corpus.author_numbers(corpus.posts["repost_of"])


def _mentions(corpus: Corpus) -> tuple[NDArray[np.intp], Numbers]:
    """Each post with each author that it names or answers. A repost's mentions are not its own."""
    tokens, words = corpus.tokens, corpus.tokens.words
    handles = pl.select(pl.when(words.str.starts_with("@")).then(words.str.slice(1))).to_series()
    named = corpus.author_numbers(handles)
    places = np.flatnonzero((named >= 0).take(tokens.ids))
    answered = corpus.author_numbers(corpus.posts["reply_to"])
    replies = np.flatnonzero(answered >= 0)
    posts = np.r_[np.searchsorted(tokens.offsets, places, "right") - 1, replies]
    pairs = pl.DataFrame(
        {"post": posts, "target": np.r_[named[tokens.ids[places]], answered[replies]]}
    )
    own = pairs.filter(~corpus.posts["repost"].gather(posts)).unique()
    return own["post"].to_numpy(), own["target"].to_numpy()
