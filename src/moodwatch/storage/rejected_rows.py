"""Rejected rows, by source.

A row's place and reason stay. Its raw text is not pseudonymised, so it is kept apart: it never
reaches the archive's folder, it expires, and erasure blanks it.
"""

import time
from collections.abc import Sequence
from datetime import timedelta

import polars as pl

from moodwatch.sources.decode import NO_ERASURES, REJECTED_SCHEMA, Erasures
from moodwatch.storage import tombstones
from moodwatch.storage.records import to_parquet
from moodwatch.storage.sources import SOURCES
from moodwatch.storage.store import Change, Range, Store, get
from moodwatch.text.pseudonyms import Pseudonyms, WithoutKey

RAW_ROW_LIFETIME = timedelta(days=7)

_REJECTED = "rejected"
_RAW = "rejected/raw"  # Under the same keys.
_EXPIRING = "rejected/raw/expiring"  # Those keys, each after the time of its writing.
_UNSCREENED = "rejected/raw/unscreened"  # Not yet compared with the tombstones.
# However a row is broken, a name or an id in it is a word, an address or a whole field.
_CANDIDATES = (r"\w+", r"\w[\w.:@-]*\w", r"""[^,;\t|"'\s](?:[^,;\t|"\n]{0,200}[^,;\t|"'\s])?""")


def add(change: Change, source: str, rows_before: int, rejected: pl.DataFrame) -> None:
    """Keep rejected rows under the place in the source where their batch began."""
    if not rejected.is_empty():
        _put(change, f"{source}/{rows_before:015}", rejected, int(time.time()))


def _put(change: Change, key: str, rejected: pl.DataFrame, written: int) -> None:
    change.put[_REJECTED, key] = to_parquet(rejected.drop("raw"))
    if rejected["raw"].count():
        change.put[_RAW, key] = to_parquet(rejected.select("raw"))
        change.put[_EXPIRING, f"{written}/{key}"] = change.put[_UNSCREENED, key] = b"1"


def table(store: Store, keys: Sequence[str] | None = None) -> pl.DataFrame:
    """The `source`, `line`, `reason` and, until it expires, the `raw` text of rejected rows."""
    bounds = [()] if keys is None else [_bounds(key) for key in keys]
    ranges = [Range(collection, *own) for own in bounds for collection in (_REJECTED, _RAW)]
    sources, *found = store.read(Range(SOURCES.collection), *ranges)
    names = {key: source.name for key, source in SOURCES.decode(sources).items()}
    tables = [
        pl.read_parquet(data).with_columns(
            source=pl.lit(names[key.rpartition("/")[0]]),
            raw=pl.read_parquet(raw[key])["raw"] if key in raw else pl.lit(None, pl.String),
        )
        for batches, raw in zip(found[::2], found[1::2], strict=True)
        for key, data in batches.items()
    ]
    empty = pl.DataFrame(schema={"source": pl.String, **REJECTED_SCHEMA})
    return pl.concat([empty, *tables], how="diagonal").sort("source", maintain_order=True)


def expire_raw_rows(store: Store, now: float) -> None:
    """Leave only the place and reason of rows that are older than `RAW_ROW_LIFETIME`."""
    cutoff = int(now - RAW_ROW_LIFETIME.total_seconds())
    if notes := store.read(Range(_EXPIRING, last=str(cutoff)))[0]:
        change = Change(put={(_EXPIRING, note): None for note in notes})
        for key in (note.partition("/")[2] for note in notes):
            change.put[_RAW, key] = change.put[_UNSCREENED, key] = None
        store.apply(change)


def has_unscreened(store: Store) -> bool:
    """Whether raw rows have come since the last `screen`, and anything has been erased."""
    return tombstones.exist(store) and bool(store.read(Range(_UNSCREENED))[0])


def screen(
    store: Store, pseudonyms: Pseudonyms, erased: Erasures = NO_ERASURES, names: Sequence[str] = ()
) -> None:
    """Blank the raw rows that name an erased author or post, or hold any of some `names`.

    New rows are compared with every tombstone; for newly `erased` ones, so are the old rows.
    Without the key there is no telling whose a row is, so they all go.
    """
    unscreened, notes = store.read(Range(_UNSCREENED), Range(_EXPIRING))
    for key in {note.partition("/")[2] for note in notes} if erased else unscreened:
        change = Change(put={(_UNSCREENED, key): None} if key in unscreened else {})
        if data := get(store, (_RAW, key)):
            raw = pl.read_parquet(data)["raw"]
            if (is_erased := _names_erased(store, pseudonyms, raw, erased, names)).any():
                change.put[_RAW, key] = to_parquet(raw.set(is_erased, None).to_frame())
        if change.put:
            store.apply(change)


def _names_erased(
    store: Store, pseudonyms: Pseudonyms, raw: pl.Series, erased: Erasures, names: Sequence[str]
) -> pl.Series:
    if isinstance(pseudonyms, WithoutKey):
        return raw.is_not_null()
    in_rows = pl.select(pl.concat_list(map(raw.str.extract_all, _CANDIDATES))).to_series()
    words = in_rows.explode().drop_nulls().unique()
    is_gone = tombstones.is_forgotten(store, pseudonyms.of_names(words))
    is_gone |= tombstones.is_deleted(store, pseudonyms.in_texts(words))
    # A row has the parts of an id such as Bluesky's in several fields. The last tells posts apart.
    ends = pl.Series([post.rpartition("/")[2] for post in erased.posts], dtype=pl.String)
    found = in_rows.list.eval(
        pl.element().is_in(words.filter(is_gone).append(ends).implode())
    ).list.any()
    if bare := [name.removeprefix("@") for name in names]:
        found |= raw.str.contains_any(bare, ascii_case_insensitive=True)
    return found.fill_null(False)


def drop(store: Store, change: Change, source: str) -> Change:
    """Add to a change the deletion of a source's rejected rows."""
    for key in store.read(Range(_REJECTED, *_bounds(source)))[0]:
        change.put[_REJECTED, key] = change.put[_RAW, key] = None
    return change


def set_raw_rows_apart(store: Store) -> None:
    """Upgrade from format 1, which kept the raw text with the place and reason."""
    batches, notes = store.read(Range(_REJECTED), Range("rejected/expiring"))
    written = {note.partition("/")[2]: int(note.partition("/")[0]) for note in notes}
    change = Change(put={("rejected/expiring", note): None for note in notes})
    for key, data in batches.items():
        if "raw" in (rejected := pl.read_parquet(data)):
            _put(change, key, rejected, written.get(key, int(time.time())))
    store.apply(change)


def _bounds(source: str) -> tuple[str, str]:
    return f"{source}/", f"{source}/:"
