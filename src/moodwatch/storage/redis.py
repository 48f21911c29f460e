"""The cluster's store: one Redis primary, version 7 or later.

A collection is a sorted set whose members are a key, a zero byte and a value, so that a range
costs only what it returns. Post keys are spread over small sets, which Redis packs as integers.
"""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.resources import files
from itertools import chain
from threading import Event, Thread
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from redis import AuthenticationError, Redis, RedisError
from redis.backoff import NoBackoff
from redis.lock import Lock
from redis.retry import Retry

from moodwatch.config.cluster import REDIS_PASSWORD_VARIABLE, Cluster, secret
from moodwatch.errors import MoodwatchError, check_version
from moodwatch.storage.store import STORE_VERSION, Address, Change, ConflictError, Keys, Range

_SET_BITS = 18
_BATCH_KEYS = 5000
_SCATTER = np.uint64(0x9E3779B97F4A7C15)
_ESCAPED = re.compile(r"\x01([\x01\x02])")
_APPLY = files(__package__).joinpath("redis.lua").read_text()
# Scripts, because a full server refuses even a transaction that only reads.
_READ = """#!lua flags=no-writes
local found = {}
for at = 1, #ARGV, 3 do
  found[#found + 1] = redis.call('ZRANGEBYLEX', ARGV[at], ARGV[at + 1], ARGV[at + 2])
end
return found
"""
_SEEN = """#!lua flags=no-writes
local found = {}
for set, post in string.gmatch(ARGV[2], '(%S+) (%S+)') do
  found[#found + 1] = redis.call('SISMEMBER', ARGV[1] .. set, post) == 1 and '\\1' or '\\0'
end
return table.concat(found)
"""
log = logging.getLogger(__name__)


class UnavailableError(MoodwatchError):
    """A server cannot be used now. A write that fails like this may still have been made."""


class RedisStore:
    """Each call is one script, and so is atomic."""

    def __init__(self, cluster: Cluster) -> None:
        self._url = str(cluster.redis)
        self._prefix = f"{cluster.prefix}moodwatch:"
        self._lease_s = cluster.session_timeout_s
        tls = {"ssl_ca_certs": cluster.ca_file, "ssl_certfile": cluster.cert_file}
        self._client: Any = Redis.from_url(
            self._url,
            password=secret(REDIS_PASSWORD_VARIABLE),
            socket_connect_timeout=5,
            socket_timeout=30,
            retry=Retry(NoBackoff(), 0),  # A sum that is sent twice is added twice.
            **(tls if self._url.startswith("rediss") else {}),
        )
        self._apply = self._client.register_script(_APPLY)
        self._read = self._client.register_script(_READ)
        self._seen = self._client.register_script(_SEEN)
        with self._explained():
            version = int(self._client.get(f"{self._prefix}version") or 0)
            check_version(f"the store in {self._url}", version, STORE_VERSION)
            if version < STORE_VERSION:
                self._client.set(f"{self._prefix}version", STORE_VERSION)

    def read(self, *ranges: Range) -> list[dict[str, bytes]]:
        arguments = [
            word
            for name, first, last in ranges
            for word in (self._name(name), b"[" + _escape(first), b"(" + _escape(last) + b"\1")
        ]
        with self._explained():
            return list(map(_to_entries, self._read(args=arguments)))

    def seen(self, keys: Keys) -> NDArray[np.bool_]:
        with self._explained():
            return np.frombuffer(self._seen(args=[f"{self._prefix}seen:", _in_sets(keys)]), bool)

    def apply(self, change: Change) -> None:
        lists = (
            [self._entry(address, value) for address, value in change.expect.items()],
            [self._entry(address, value) for address, value in change.put.items()],
            [(self._name(name), _escape(key), sums) for (name, key), sums in change.add.items()],
        )
        arguments: list[Any] = [
            word for rows in lists for word in (len(rows), *chain.from_iterable(rows))
        ]
        arguments += [f"{self._prefix}seen:", _in_sets(change.forget), _in_sets(change.remember)]
        arguments.append(f"{self._prefix}revision")
        with self._explained():
            if unmet := self._apply(args=arguments):
                raise ConflictError("/".join(list(change.expect)[unmet - 1]))

    def revision(self) -> int:
        with self._explained():
            return int(self._client.get(f"{self._prefix}revision") or 0)

    def collections(self) -> list[str]:
        return sorted(key.removeprefix(self._name("")) for key in self._keys("data:"))

    def remembered(self) -> Keys:
        with self._explained(), self._client.pipeline(transaction=False) as pipeline:
            found = [np.empty(0, np.int64)]
            for keys in _in_batches(self._keys("seen:")):
                for key in keys:
                    pipeline.smembers(key)
                found.append(np.fromiter(map(int, chain(*pipeline.execute())), np.int64))
        return np.concatenate(found)

    def clear(self, spared: str) -> None:
        unwanted = (self._keys("data:") | self._keys("seen:")) - {self._name(spared)}
        with self._explained():
            for keys in _in_batches(unwanted):
                self._client.unlink(*keys)

    def close(self) -> None:
        self._client.close()

    def server_facts(self) -> dict[str, Any]:
        """What the server says of itself."""
        with self._explained():
            return dict(self._client.info())

    @contextmanager
    def lease(self, name: str) -> Iterator[None]:
        """Wait to be the only holder of a name. It lapses when its holder dies or freezes."""
        key, done = f"{self._prefix}lease:{name}", Event()
        lock = self._client.lock(key, self._lease_s, sleep=0.02, thread_local=False)
        with self._explained():
            if not lock.acquire(blocking_timeout=2 * self._lease_s):
                log.info("Waiting for another process to finish its %s.", name)
                lock.acquire()
        Thread(target=self._renew, args=(lock, done), daemon=True).start()
        try:
            yield
        finally:
            done.set()
            with suppress(RedisError):
                lock.release()

    def _renew(self, lock: Lock, done: Event) -> None:
        while not done.wait(self._lease_s / 4):
            with suppress(RedisError):
                lock.reacquire()

    def _keys(self, kind: str) -> set[str]:
        pattern = f"{self._prefix}{kind}*"
        with self._explained():
            return {key.decode() for key in self._client.scan_iter(pattern, count=_BATCH_KEYS)}

    def _name(self, collection: str) -> str:
        return f"{self._prefix}data:{collection}"

    def _entry(self, address: Address, value: bytes | None) -> tuple[str, bytes, bytes]:
        key = _escape(address[1])
        return self._name(address[0]), key, b"" if value is None else key + b"\0" + value

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except AuthenticationError as error:
            raise UnavailableError(
                f"Redis at {self._url} refused the login: check {REDIS_PASSWORD_VARIABLE}"
            ) from error
        except RedisError as error:
            raise UnavailableError(f"cannot use Redis at {self._url}: {error}") from error


def _in_batches(keys: set[str]) -> Iterator[list[str]]:
    listed = list(keys)
    return (listed[start : start + _BATCH_KEYS] for start in range(0, len(listed), _BATCH_KEYS))


def _escape(key: str) -> bytes:
    """A key with no zero byte, in the same order among others."""
    return key.encode().replace(b"\1", b"\1\2").replace(b"\0", b"\1\1")


def _to_entries(members: list[bytes]) -> dict[str, bytes]:
    entries = {(cut := member.partition(b"\0"))[0].decode(): cut[2] for member in members}
    if "\1" not in "".join(entries):
        return entries
    return {_ESCAPED.sub(lambda pair: chr(ord(pair[1]) - 1), key): entries[key] for key in entries}


def _in_sets(keys: Keys) -> str:
    """Each key after the number of its set, as text: Lua's numbers would lose digits."""
    if not len(keys):
        return ""
    sets = (keys.astype(np.uint64) * _SCATTER >> np.uint64(64 - _SET_BITS)).astype(np.int64)
    return str(pl.Series(np.column_stack([sets, keys]).ravel()).cast(pl.String).str.join(" ")[0])
