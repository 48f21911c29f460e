"""The intervals of a release's months, and of the change on the month, from the archive."""

from datetime import date

import polars as pl

from moodwatch.index.differences import differences
from moodwatch.index.estimates import levels
from moodwatch.index.periods import period_of
from moodwatch.index.release import CHANGE, MONTH
from moodwatch.services.publishing.selection import Reader, Selection
from moodwatch.storage.workspace import Workspace

_BY = ["topic", "region"]
_TESTED = ("difference", "difference_low", "difference_high", "p_value")


def monthly_intervals(workspace: Workspace, last: date) -> pl.DataFrame:
    """The `mood` of each `MONTH` up to a day, with its bounds and its `CHANGE`, as `estimate` has
    them. Only two months' posts are held at a time.
    """
    reader = Reader(workspace, Selection(last=last), ["region"])
    days = pl.DataFrame({"day": reader.days}).with_columns(period_of("month"))
    series = {name: topic.series for name, topic in reader.topics.items()}
    tables, before = [], None
    for (month,), own in days.group_by("month", maintain_order=True):
        cells = reader.cells(own["day"][0], own["day"][-1])
        cells = cells.select(*_BY, "key", "author", "text_key", "day", "weight", "signed")
        before = cells.clear() if before is None else before
        both = pl.concat([cells.with_columns(side=0), before.with_columns(side=1)])
        changes = differences(both, _BY, ["mood"], over_time=True)
        changes = changes.select(*_BY, **dict(zip(CHANGE, _TESTED, strict=True)))
        tables.append(levels(cells, _BY).join(changes, _BY).with_columns(month=pl.lit(month)))
        before = cells
    table = pl.concat(tables).cast({pl.Categorical: pl.String})
    definition = pl.col("topic").replace(series)
    return table.with_columns(definition=definition).select(*MONTH, "^mood.*$", *CHANGE)
