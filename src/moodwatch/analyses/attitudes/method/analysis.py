"""Everything that a fit says about its corpus, as tables."""

import numpy as np
import polars as pl

from moodwatch.analyses.attitudes.method.categories import category_scores
from moodwatch.analyses.attitudes.method.corpus import Corpus
from moodwatch.analyses.attitudes.method.model import Model
from moodwatch.analyses.attitudes.method.network import networks
from moodwatch.analyses.attitudes.method.terms import suggested_seeds, top_terms
from moodwatch.analyses.attitudes.method.trend import MEASURES, daily_trend
from moodwatch.analyses.attitudes.settings import Sides
from moodwatch.models.term_weights import SIDE_LIMIT

_BINS = 40


def analyse(
    corpus: Corpus,
    model: Model,
    lexicon: pl.DataFrame | None,
    zone: str = "UTC",
    *,
    reposts: bool = False,
) -> dict[str, pl.DataFrame]:
    """The tables, by name. `reposts` lets reposts count in the trend and the categories."""
    day = pl.col("time").dt.convert_time_zone(zone).dt.date()
    first, second = np.minimum(model.posts, SIDE_LIMIT).T
    scores = pl.DataFrame({"tendency": first - second, "polarity": first + second})
    posts = corpus.posts.select(day=day, counts=~pl.col("repost") | reposts).hstack(scores)
    grouped = posts.select(
        month=pl.col("day").dt.truncate("1mo"),
        side=pl.when("counts").then(_side(model.seeds.sides)),
    )
    authors = _authors(corpus, model)
    summary, links = networks(corpus, model.authors)
    return {
        "authors": authors,
        "distributions": pl.concat(
            _histogram(authors.drop_nulls("side")[name]) for name in MEASURES
        ),
        "seeds": model.seed_report,
        "terms": top_terms(model, corpus.tokens.words),
        "suggestions": suggested_seeds(model, corpus.tokens.words),
        "trend": daily_trend(posts.filter("counts")),
        "categories": category_scores(corpus, grouped, lexicon),
        "networks": summary,
        "links": links,
    }


def _side(sides: Sides) -> pl.Expr:
    """The side by the sign of the tendency; none at zero."""
    first, second = (pl.lit(side.name) for side in sides)
    return pl.when(pl.col("tendency") > 0).then(first).when(pl.col("tendency") < 0).then(second)


def _authors(corpus: Corpus, model: Model) -> pl.DataFrame:
    first, second = model.authors.T
    names = pl.Series([*(side.name for side in model.seeds.sides), None])
    table = pl.DataFrame(
        {
            "author": corpus.authors,
            "posts": np.bincount(corpus.writers),
            "tendency": first - second,
            "polarity": first + second,
        }
    )
    return table.with_columns(
        side=_side(model.seeds.sides),
        labelled=names.gather(model.labels),
        first=first,
        second=second,
    )


def _histogram(values: pl.Series) -> pl.DataFrame:
    """Of the authors who have a side. Tendency's bins meet at zero, so none holds both sides."""
    reach = float(np.abs(values.to_numpy()).max(initial=0)) or 1
    span = (-reach if values.name == "tendency" else 0, reach)
    authors, edges = np.histogram(values.to_numpy(), _BINS, span)
    bins = pl.DataFrame({"low": edges[:-1], "high": edges[1:], "authors": authors})
    return bins.select(pl.lit(values.name).alias("measure"), pl.all())
