"""What the dashboard and the command show of a fit's tables."""

import polars as pl

from moodwatch.analyses.attitudes.settings import Sides

_FEWEST_POSTS = 20  # A cell of the heat map with fewer stays blank.
_UNSTEADY = 0.15


def steadiness(seeds: pl.DataFrame) -> tuple[bool, str] | None:
    """Whether a fit is steady, and in a sentence, how far it hangs on any one seed.

    None if the fit did not try, as with the paper's method.
    """
    if not seeds.get_column("change_without", default=pl.Series()).count():
        return None
    seed, share = seeds.top_k(1, by="change_without").select("seed", "change_without").row(0)
    effect = f"{max(share, 0.01):.0%} of the clearly placed authors change side"
    if share > _UNSTEADY:
        advice = f"The result hangs on the seed '{seed}': without it, {effect}. Add more seeds."
        return False, advice
    return True, f"No one seed decides the result: without any one of them, at most {effect}."


def heat_map(categories: pl.DataFrame, sides: Sides, most: int = 20) -> pl.DataFrame:
    """The rows of the categories that part the sides most, from first side to second."""
    sign = pl.when(side=sides[0].name).then(1).otherwise(-1)
    gaps = categories.filter(month="all").group_by("category").agg(gap=(sign * pl.col("z")).sum())
    widest = gaps.filter(pl.col("gap") != 0).top_k(most, by=[pl.col("gap").abs(), "category"])
    table = categories.with_columns(z=pl.when(pl.col("posts") >= _FEWEST_POSTS).then("z"))
    return table.join(widest, "category").sort(
        "gap", "month", "side", descending=[True, False, False]
    )


def network_view(
    authors: pl.DataFrame, links: pl.DataFrame, most: int = 200
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The best-linked authors of a network, those of its core first, and their heaviest links."""
    ends = pl.concat(links.select("core", author=end) for end in ("source", "target"))
    degrees = ends.group_by("author").agg(core=pl.col("core").any(), links=pl.len())
    nodes = degrees.top_k(most, by=["core", "links", "author"]).join(authors, "author")
    among = pl.all_horizontal(pl.col("source", "target").is_in(nodes["author"].implode()))
    heaviest = links.filter(among).top_k(10 * most, by=["weight", "source", "target"])
    return nodes.sort("tendency", "author"), heaviest.sort("source", "target")
