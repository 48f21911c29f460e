"""The one step that makes a batch count: its tallies, keys, posts and position, all at once."""

import time
from collections import Counter
from collections.abc import Mapping
from datetime import date

import numpy as np
import polars as pl
from msgspec import structs
from numpy.typing import NDArray

from moodwatch.index.coverage import DAY_S, Spans, rows_by_day
from moodwatch.index.days import start_of
from moodwatch.index.silences import LONE_DAYS, lone_days
from moodwatch.index.tally import tally
from moodwatch.sources.counts import RowCounts
from moodwatch.sources.decode import REJECTED_SCHEMA, Batch, Erasures
from moodwatch.sources.owners import Owners
from moodwatch.storage import rejected_rows, sources, tallies, tombstones
from moodwatch.storage.definitions import current_definitions
from moodwatch.storage.sources import SOURCES, Source
from moodwatch.storage.store import Change, Store
from moodwatch.storage.workspace import Workspace
from moodwatch.streaming.pipeline import Pipeline

TOO_OLD = "the day is older than retention, and final"
LONE_TIME = "the time is over a year from that of all the other posts"


def commit(
    workspace: Workspace,
    pipeline: Pipeline,
    batch: Batch,
    key: str,
    source: Source,
    change: Change | None = None,
) -> Source:
    """Store a classified batch from the source `key`, and return `source` with its new counts.

    Only one writer may handle any given post: where there are several, `change` must expect the
    source's old position, and `ConflictError` is raised if it has moved.
    """
    return commit_each(workspace, pipeline, {key: (source, batch)}, change or Change())[key]


def commit_each(
    workspace: Workspace,
    pipeline: Pipeline,
    entries: Mapping[str, tuple[Source, Batch]],
    change: Change,
    *,
    alone: bool = False,
) -> dict[str, Source]:
    """`commit` for several sources, by key, in one step.

    Posts may name their own `source` for the archive. Those marked `resent` have been through
    here before, and are not counted again. A caller that is `alone` in writing to the archive has
    a large batch put straight into a file.
    """
    store, batches = workspace.store, [batch for _, batch in entries.values()]
    arrived = Owners([batch.posts.height for batch in batches])
    posts = pl.concat(batch.posts for batch in batches)
    own = pl.Series("source", list(entries)).gather(arrived.numbers)
    posts = posts.with_columns(posts["source"].fill_null(own) if "source" in posts else own)
    keys, erased = posts["key"], Erasures.join([batch.erased for batch in batches])
    is_new = keys.is_first_distinct().to_numpy() & ~store.seen(keys.to_numpy())
    # Retention forgets keys only after it has moved this limit, so it is read after the keys.
    start = open_from(store)
    is_late = posts["time"].dt.epoch("s").to_numpy() < start
    is_misdated = is_new & (is_late | _is_lone(store, posts["time"]))
    is_kept = is_new & ~is_misdated
    is_kept[is_kept] = tombstones.survives(store, posts.filter(is_kept), erased)
    is_counted = ~posts["resent"].to_numpy() if "resent" in posts else np.ones(len(keys), np.bool_)
    outcomes = {
        "kept": is_kept,
        "filtered": is_counted & is_new & ~is_misdated & ~is_kept,
        "repeated": is_counted & ~is_new,
        "rejected": is_counted & is_misdated,
        "unscored": is_kept & posts["positive"].is_null().to_numpy(),
    }
    counts = {name: arrived.count(mask) for name, mask in outcomes.items()}
    misdated = arrived.where(outcomes["rejected"]).split(
        _set_aside(posts, is_late, outcomes["rejected"])
    )
    posts = posts.filter(is_kept)
    change.remember = posts["key"].to_numpy()
    tombstones.add(change, erased)
    workspace.archive.add(change, posts, alone=alone)
    weighed = pipeline.weigh(posts)
    tallies.add(change, tally(weighed))
    tallies.mark_unsettled(change, weighed["day"].unique())
    saved = {}
    for number, (key, (source, batch)) in enumerate(entries.items()):
        outcome = RowCounts(**{name: each[number] for name, each in counts.items()})
        cover(store, change, key, batch.covered, start)
        rejected = (
            pl.concat([batch.rejected, misdated[number]]) if outcome.rejected else batch.rejected
        )
        rejected_rows.add(change, key, source.account.read, rejected)
        saved[key] = structs.replace(source, account=source.account + batch.account + outcome)
        SOURCES.put(change, key, saved[key])
    store.apply(change)
    return saved


def open_from(store: Store) -> int:
    """Before this second, days are final, and a repeat can no longer be told."""
    definitions = current_definitions(store)
    if definitions.archived_from == date.min:
        return 0
    return int(start_of(definitions.archived_from, definitions.timezone).timestamp())


def cover(store: Store, change: Change, key: str, spans: Spans, start: int) -> None:
    """Add to a source's coverage, which the days that are final by `open_from` do not gain."""
    spans = spans.clip(start)
    sources.add_coverage(store, change, key, spans[spans[:, 1] > spans[:, 0]])


def _is_lone(store: Store, times: pl.Series) -> NDArray[np.bool_]:
    days, today = times.dt.epoch("d").to_numpy(), time.time() // DAY_S
    if days.min(initial=int(today)) >= today - LONE_DAYS:
        return np.zeros(len(days), np.bool_)
    known = Counter(sources.rows_by_day(store)) | rows_by_day(times)
    return np.isin(days, list(lone_days(known, today)))


def _set_aside(
    posts: pl.DataFrame, is_late: NDArray[np.bool_], is_misdated: NDArray[np.bool_]
) -> pl.DataFrame:
    """Rejected rows for posts whose time is at fault. Those past retention keep no text."""
    if not is_misdated.any():
        return REJECTED_SCHEMA.to_frame()
    late, shown = pl.lit(pl.Series(is_late[is_misdated])), pl.struct("id", "time", "author", "text")
    return posts.filter(is_misdated).select(
        line=pl.col("row"),
        reason=pl.when(late).then(pl.lit(TOO_OLD)).otherwise(pl.lit(LONE_TIME)),
        raw=pl.when(~late).then(shown.struct.json_encode()),
    )
