"""The one step that makes a batch count: its tallies, keys, posts and position, all at once."""

from collections.abc import Mapping
from datetime import date

import polars as pl
from msgspec import structs

from moodwatch.index.days import start_of
from moodwatch.index.tally import tally
from moodwatch.sources.counts import RowCounts
from moodwatch.sources.decode import REJECTED_SCHEMA, Batch, Erasures
from moodwatch.sources.owners import Owners
from moodwatch.storage import rejected_rows, sources, tallies, tombstones
from moodwatch.storage.definitions import Definitions, current_definitions
from moodwatch.storage.sources import SOURCES, Source
from moodwatch.storage.store import Change
from moodwatch.storage.workspace import Workspace
from moodwatch.streaming.pipeline import Pipeline

TOO_OLD = "the day is older than retention, and final"


def commit(
    workspace: Workspace,
    pipeline: Pipeline,
    batch: Batch,
    key: str,
    source: Source,
    change: Change | None = None,
) -> Source:
    """Store a classified batch from the source `key`, and return `source` with its new account.

    Only one writer may handle any given post: where there are several, `change` must expect the
    source's old position.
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
    """`commit` for several sources, by key, in one step. `alone` is as for `Archive.add`."""
    store, batches = workspace.store, [batch for _, batch in entries.values()]
    arrived = Owners([batch.posts.height for batch in batches])
    posts = pl.concat(batch.posts for batch in batches).with_columns(
        source=pl.Series(list(entries)).gather(arrived.numbers)
    )
    keys, erased = posts["key"], Erasures.join([batch.erased for batch in batches])
    is_new = keys.is_first_distinct().to_numpy() & ~store.seen(keys.to_numpy())
    # Retention forgets keys only after it has moved this limit, so it is read after the keys.
    start = _open_from(current_definitions(store))
    is_late = is_new & (posts["time"].dt.epoch("s").to_numpy() < start)
    is_kept = is_new & ~is_late
    is_kept[is_kept] = tombstones.survives(store, posts.filter(is_kept), erased)
    outcomes = {
        "kept": is_kept,
        "filtered": is_new & ~is_late & ~is_kept,
        "repeated": ~is_new,
        "rejected": is_late,
        "unscored": is_kept & posts["positive"].is_null().to_numpy(),
    }
    counts = {name: arrived.count(mask) for name, mask in outcomes.items()}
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
        covered = batch.covered.clip(start)
        sources.add_coverage(store, change, key, covered[covered[:, 1] > covered[:, 0]])
        rejected_rows.add(change, key, source.account.read, _with_late(batch, outcome.rejected))
        saved[key] = structs.replace(source, account=source.account + batch.account + outcome)
        SOURCES.put(change, key, saved[key])
    store.apply(change)
    return saved


def _open_from(definitions: Definitions) -> int:
    """Before this second, days are final, and a repeat can no longer be told."""
    if definitions.archived_from == date.min:
        return 0
    return int(start_of(definitions.archived_from, definitions.timezone).timestamp())


def _with_late(batch: Batch, late: int) -> pl.DataFrame:
    if not late:
        return batch.rejected
    rows = pl.DataFrame([(None, TOO_OLD, None)] * late, REJECTED_SCHEMA, orient="row")
    return pl.concat([batch.rejected, rows])
