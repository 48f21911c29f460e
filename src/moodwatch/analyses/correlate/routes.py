"""An index against outside series."""

from typing import Annotated, Literal

import polars as pl

from moodwatch.index.tally import ALL_REGIONS
from moodwatch.interface.answers import Number, Routes, columns
from moodwatch.interface.site import Day, Here, Name, check_region, period

routes = Routes("Outside series")

Correlations = Annotated[
    pl.DataFrame,
    columns(series=str, lag=int, days=int, rho=Number, p_value=Number, q_value=Number),
]


@routes.get("/correlations")
def outside_correlations(
    site: Here,
    topic: Name,
    region: Name = ALL_REGIONS,
    index: Literal["mood", "mood_clean", "lexicon_mood", "positive_share", "posts"] = "mood",
    first: Day | None = None,
    last: Day | None = None,
) -> Correlations:
    """An index against the files under `[outside] series`, by lag; empty if there are none."""
    from moodwatch.analyses.correlate.api import correlations, daily_indices  # Slow to import.

    figures = site.figures()
    check_region(figures, topic, region)
    if not site.workspace.config.outside.series:
        return pl.DataFrame()
    with site.heavy() as workspace:
        table = daily_indices(workspace, [index], [topic], [region], *period(figures, first, last))
        return correlations(table, None, workspace.config)
