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
_LASTING = "erasure/lasting"  # Seen keys that stand for no archived post, and never expire.
_ANY = "erasure", "any"


def add(change: Change, erased: Erasures) -> Change:
    """Make erasures part of a change, after the keys of its posts."""
    if erased:
        marks = _marks("post", erased.posts), _marks("author", erased.authors)
        change.remember = np.concatenate([change.remember, *marks])
        change.put[_ANY] = b"1"
        keep_out(change, marks[1])
        digest = xxhash.xxh3_64_hexdigest(msgspec.json.encode(erased))
        _PENDING.put(change, f"{int(time.time())}-{digest}", erased)
    return change


def keep_out(change: Change, keys: Keys) -> Change:
    """Record seen keys that `rebuild` will not find in the archive, and must remember."""
    if len(keys):
        data = keys.astype(SUM_TYPE).tobytes()
        change.put[_LASTING, f"{int(time.time())}-{xxhash.xxh3_64_hexdigest(data)}"] = data
    return change


def recorded_keys(store: Store) -> Keys:
    """The seen keys that erasure needs: tombstones, and the keys of erased posts."""
    lasting, expiring = store.read(Range(_LASTING), Range(_EXPIRING))
    stored = np.frombuffer(b"".join([*lasting.values(), *expiring.values()]), SUM_TYPE)
    recent = Erasures.join(list(pending(store).values())).posts
    return np.concatenate([stored, _marks("post", recent)])


def exist(store: Store) -> bool:
    """Whether anything has ever been erased."""
    return get(store, _ANY) is not None


def condemns(erased: Erasures) -> pl.Expr:
    """True for the posts to erase. Reposts of an erased author go too: they hold those words."""
    wanted = {"id": erased.posts, "author": erased.authors, "repost_of": erased.authors}
    tests = [
        pl.col(column).is_in(pl.Series(names).implode())
        for column, names in wanted.items()
        if names
    ]
    return pl.any_horizontal(tests).fill_null(False) if tests else pl.lit(False)


def survives(store: Store, posts: pl.DataFrame, also: Erasures) -> NDArray[np.bool_]:
    """Which posts have no tombstone, and are not about to get one."""
    spared = np.ones(posts.height, np.bool_)
    if also:
        spared &= posts.select(~condemns(also)).to_series().to_numpy()
    if posts.height and exist(store):
        columns = ("post", "id"), ("author", "author"), ("author", "repost_of")
        marks = np.concatenate([_marks(kind, posts[column]) for kind, column in columns])
        spared &= np.all(~store.seen(marks).reshape(len(columns), -1), axis=0)
    return spared


def is_forgotten(store: Store, authors: pl.Series) -> NDArray[np.bool_]:
    """Which of these authors have been erased."""
    return store.seen(_marks("author", authors))


def is_deleted(store: Store, ids: pl.Series) -> NDArray[np.bool_]:
    """Which of these posts have a tombstone."""
    return store.seen(_marks("post", ids))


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
