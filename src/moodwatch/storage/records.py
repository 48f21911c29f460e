"""Typed values in the store: records, kept as JSON, and tables, kept as Parquet."""

import io
from collections.abc import Callable, Iterable
from typing import Generic, TypeVar, get_type_hints

import msgspec
import polars as pl

from moodwatch.storage.store import Change, Range, Store, get

Record = TypeVar("Record")


class Records(Generic[Record]):
    """One collection, all of one type."""

    def __init__(self, collection: str, kind: type[Record]) -> None:
        self.collection = collection
        self._decode: Callable[[bytes], Record] = msgspec.json.Decoder(kind).decode
        self._encode: Callable[[Record], bytes] = msgspec.json.encode

    def get(self, store: Store, key: str, *, unchanged_in: Change | None = None) -> Record | None:
        """One record. The change `unchanged_in` will only apply while the record stays so."""
        value = get(store, (self.collection, key))
        if unchanged_in is not None:
            unchanged_in.expect[self.collection, key] = value
        return None if value is None else self._decode(value)

    def all(self, store: Store, *bounds: str) -> dict[str, Record]:
        """The records by key, optionally from a first key to a last."""
        return self.decode(store.read(Range(self.collection, *bounds))[0])

    def decode(self, entries: dict[str, bytes]) -> dict[str, Record]:
        """Records from entries that were read as part of a snapshot."""
        return {key: self._decode(value) for key, value in entries.items()}

    def put(self, change: Change, key: str, record: Record | None) -> Change:
        """Add the writing of a record to a change; None deletes it."""
        change.put[self.collection, key] = None if record is None else self._encode(record)
        return change

    def save(self, store: Store, key: str, record: Record | None) -> None:
        """Write or delete one record, in a change of its own."""
        store.apply(self.put(Change(), key, record))


class Tables(Records[pl.DataFrame]):
    """One collection of tables."""

    def __init__(self, collection: str) -> None:
        self.collection, self._decode, self._encode = collection, pl.read_parquet, to_parquet


class Log(Generic[Record]):
    """Records numbered from 1, to which one can only add."""

    def __init__(self, collection: str, kind: type[Record]) -> None:
        self._records = Records(collection, kind)
        self._length = Records(f"{collection}/length", int)

    def append(self, store: Store, change: Change, *records: Record) -> int:
        """Add records to a change, and give the last number.

        The change conflicts if the log has grown since the first call for it.
        """
        address = self._length.collection, ""
        number = int(change.expect.setdefault(address, get(store, address)) or 0)
        for record in records:
            number += 1
            self._records.put(change, f"{number:010}", record)
        self._length.put(change, "", number)
        return number

    def length(self, store: Store) -> int:
        """The last number."""
        return self._length.get(store, "") or 0

    def read(self, store: Store, after: int = 0) -> dict[int, Record]:
        """The records by number."""
        records = self._records.all(store, f"{after + 1:010}")
        return {int(key): record for key, record in records.items()}


def to_parquet(table: pl.DataFrame) -> bytes:
    """A table as a value for the store."""
    file = io.BytesIO()
    table.write_parquet(file)
    return file.getvalue()


def as_table(kind: type[msgspec.Struct], records: Iterable[msgspec.Struct]) -> pl.DataFrame:
    """Flat records as rows, with the column types that their class declares."""
    rows = list(map(msgspec.structs.astuple, records))
    return pl.DataFrame(rows, get_type_hints(kind), orient="row")
