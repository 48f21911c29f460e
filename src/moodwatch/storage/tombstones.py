"""What must never be stored again, and what is still to be taken out of the archive.

A tombstone is a hash in the store's set of seen keys, so a batch is checked in one call however
many there are.
"""

import time
from datetime import timedelta

import msgspec
import numpy as np
import polars as pl
import xxhash
from numpy.typing import NDArray

from moodwatch.sources.decode import Erasures
from moodwatch.sources.identity import stable_hash
from moodwatch.storage.records import Records
from moodwatch.storage.store import SUM_TYPE, Change, Keys, Range, Store, get

# Feeds announce every deletion, kept or not, and replay for a week at most. A post that was
# stored stays out for good, since its own key stays seen. So does an author.
POST_TOMBSTONE_LIFETIME = timedelta(days=30)
# A commit that looked before a tombstone was there may land after it, within this time.
_IN_FLIGHT_S = 60

_PENDING = Records("erasure/pending", Erasures)
_EXPIRING = "erasure/expiring"
_ANY = "erasure", "any"


def add(change: Change, erased: Erasures) -> Change:
    """Make erasures part of a change, after the keys of its posts."""
    if erased:
        marks = _marks("post", erased.posts), _marks("author", erased.authors)
        change.remember = np.concatenate([change.remember, *marks])
        change.put[_ANY] = b"1"
        digest = xxhash.xxh3_64_hexdigest(msgspec.json.encode(erased))
        _PENDING.put(change, f"{int(time.time())}-{digest}", erased)
    return change


def condemns(erased: Erasures) -> pl.Expr:
    """Which posts these erasures take. A repost holds the words of the author it repeats."""
    posts, authors = (
        pl.Series(it, dtype=pl.String).implode() for it in (erased.posts, erased.authors)
    )
    return pl.any_horizontal(
        pl.col("id").is_in(posts), pl.col("author", "repost_of").is_in(authors)
    ).fill_null(False)


def survives(store: Store, posts: pl.DataFrame, also: Erasures) -> NDArray[np.bool_]:
    """Which posts have no tombstone, and are not about to get one."""
    spared = np.ones(posts.height, np.bool_)
    if also:
        spared &= posts.select(~condemns(also)).to_series().to_numpy()
    if posts.height and get(store, _ANY):
        columns = ("post", "id"), ("author", "author"), ("author", "repost_of")
        marks = np.concatenate([_marks(kind, posts[column]) for kind, column in columns])
        spared &= np.all(~store.seen(marks).reshape(len(columns), -1), axis=0)
    return spared


def is_forgotten(store: Store, authors: pl.Series) -> NDArray[np.bool_]:
    """Which of these authors have been erased."""
    return store.seen(_marks("author", authors))


def pending(store: Store) -> dict[str, Erasures]:
    """The erasures that the archive may not have had yet, by name."""
    return _PENDING.all(store)


def finish(store: Store, done: dict[str, Erasures], began: float) -> None:
    """Record a pass over the archive that `began` at some time, and drop expired tombstones."""
    change = Change()
    over = [name for name in done if name < str(int(began - _IN_FLIGHT_S))]
    for name in over:
        _PENDING.put(change, name, None)
    if posts := Erasures.join([done[name] for name in over]).posts:
        change.put[_EXPIRING, over[-1]] = _marks("post", posts).astype(SUM_TYPE).tobytes()
    cutoff = int(began - POST_TOMBSTONE_LIFETIME.total_seconds())
    expired = store.read(Range(_EXPIRING, last=str(cutoff)))[0]
    change.put.update({(_EXPIRING, name): None for name in expired})
    change.forget = np.frombuffer(b"".join(expired.values()), SUM_TYPE)
    if change.put:
        store.apply(change)


def _marks(kind: str, names: pl.Series | tuple[str, ...]) -> Keys:
    marks: Keys = -1 - stable_hash(f"erased {kind} " + pl.Series(names, dtype=pl.String)).to_numpy()
    return marks
