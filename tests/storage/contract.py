"""What every store must do. A back end's test module subclasses this and provides `store`."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from moodwatch.storage.store import Change, ConflictError, Range, from_vector, get, to_vector


def keys(*values):
    return np.array(values, np.int64)


class StoreContract:
    def test_it_can_be_listed_and_cleared(self, store):
        keys = np.array([-(2**63), 5, 2**63 - 1])
        store.apply(Change(put={("b/c", "k"): b"1", ("a", ""): b"2"}, remember=keys))
        assert store.collections() == ["a", "b/c"]
        assert sorted(store.remembered()) == sorted(keys)
        store.clear(spared="a")
        assert (store.collections(), len(store.remembered())) == (["a"], 0)

    def test_ranges_are_sorted_and_inclusive(self, store):
        store.apply(Change(put={("a", key): key.encode() for key in ["é", "c", "a", "b", "😀"]}))
        store.apply(Change(put={("a/b", "a"): b"\x00\xff", ("a", "c"): None}))
        everything, some, other, nothing = store.read(
            Range("a"), Range("a", "b", "é"), Range("a/b"), Range("none")
        )
        assert list(everything) == ["a", "b", "é", "😀"]
        assert some == {"b": b"b", "é": "é".encode()}
        assert (other, nothing) == ({"a": b"\x00\xff"}, {})

    def test_sums_add_grow_and_vanish_at_zero(self, store):
        def add(*amounts):
            store.apply(Change(add={("sums", "x"): to_vector(amounts)}))
            stored = get(store, ("sums", "x"))
            return stored and from_vector(stored)

        assert add(1, -2) == [1, -2]
        assert add(2**62, 0, 7) == [2**62 + 1, -2, 7]
        assert add(-(2**62) - 1) == [0, -2, 7]
        assert add(0, 2, -7) is None

    def test_keys_are_exact_to_the_last_digit(self, store):
        big = 1712345678901234567
        store.apply(Change(remember=keys(big, -(2**63), 0, 5)))
        store.apply(Change(forget=keys(5)))
        asked = keys(big + 1, big, -(2**63), 5, 0, big)
        assert store.seen(asked).tolist() == [False, True, True, False, True, True]
        assert store.seen(keys()).tolist() == []

    @pytest.mark.parametrize("expected", [None, b"other"])
    def test_a_conflict_writes_nothing(self, store, expected):
        store.apply(Change(put={("position", "p"): b"1"}))
        change = Change(
            expect={("position", "p"): expected},
            put={("position", "p"): b"2"},
            add={("sums", "x"): to_vector([1])},
            remember=keys(1),
        )
        with pytest.raises(ConflictError):
            store.apply(change)
        assert store.read(Range("position"), Range("sums")) == [{"p": b"1"}, {}]
        assert not store.seen(keys(1)).any()

    def test_a_large_change(self, store):
        many = np.arange(30_000, dtype=np.int64) * 7919
        sums = {("sums", f"{number:05}"): to_vector([1]) for number in range(10_000)}
        store.apply(Change(put={("blob", "b"): bytes(5 << 20)}, add=sums, remember=many))
        assert store.seen(many).all()
        assert len(store.read(Range("sums"))[0]) == 10_000
        assert get(store, ("blob", "b")) == bytes(5 << 20)

    def test_readers_never_see_half_of_a_change(self, store):
        def write_and_read(_):
            store.apply(Change(add={(name, "n"): to_vector([1]) for name in "ab"}))
            first, second = store.read(Range("a"), Range("b"))
            return first == second

        with ThreadPoolExecutor(4) as pool:
            assert all(pool.map(write_and_read, range(100)))
        assert from_vector(get(store, ("a", "n"))) == [100]
