"""What feeds from a service share: they connect again and again, and say why."""

import logging
import ssl
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from email.utils import parsedate_to_datetime
from threading import Event
from urllib.parse import SplitResult, urlsplit

from moodwatch.errors import MoodwatchError
from moodwatch.sources.blocks import TOO_LONG, Block
from moodwatch.sources.columns import post_roles
from moodwatch.sources.feed import Delivery
from moodwatch.sources.jsonlines import JsonLines
from moodwatch.sources.live.pump import pump
from moodwatch.sources.rows import Rows, unreadable

_LONGEST_ASKED_WAIT_S = 3600
log = logging.getLogger(__name__)


class Interrupted(Exception):
    """A connection failed or ended. `status` is that of the HTTP reply, if there was one."""

    def __init__(self, cause: str, status: int | None = None, wait_s: float = 0) -> None:
        super().__init__(cause)
        self.status = status
        self.wait_s = wait_s  # What the service asked for.
        self.is_untrusted = False  # Whether the server's certificate is at fault.

    @staticmethod
    def by_error(error: BaseException) -> "Interrupted":
        """The failure that a network library has raised."""
        failure, cause = Interrupted(str(error) or type(error).__name__), error
        while not isinstance(cause, ssl.SSLCertVerificationError) and cause.__context__:
            cause = cause.__context__
        failure.is_untrusted = isinstance(cause, ssl.SSLCertVerificationError)
        return failure

    @staticmethod
    def by_reply(status: int, headers: Mapping[str, str], body: bytes) -> "Interrupted":
        """The failure that an HTTP reply tells of."""
        detail = "".join(filter(str.isprintable, body[:200].decode(errors="replace")))
        wait_s = _asked_wait(headers) if status in (429, 503) else 0
        return Interrupted(f"HTTP {status} {detail}".strip(), status, wait_s)

    @property
    def is_refusal(self) -> bool:
        """Whether the same request would get the same answer."""
        return self.status is not None and self.status < 500 and self.status not in (408, 409, 429)


class NetworkFeed(ABC):
    """A feed that never gives up on a service that has once answered."""

    name: str
    is_prompt = False
    history_s = 0.0  # How much of the past it starts with, when it has no cursor.

    def __init__(self, carried: Sequence[str] = ()) -> None:
        self._objects = JsonLines(post_roles({}, carried))
        self._line = 1

    @abstractmethod
    def _resume(self, cursor: str) -> None:
        """Take up a position."""

    @abstractmethod
    def _session(self) -> Iterator[Delivery]:
        """Connect and deliver, until that ends or raises `Interrupted`."""

    def _pause(self, failure: Interrupted, earlier_failures: int) -> float:
        """The seconds to wait before connecting again."""
        least = 5 if failure.status == 429 else 0.25
        return float(min(least * 2 ** min(earlier_failures, 10), 60))

    def read(self, cursor: str, stop: Event) -> Iterator[Delivery]:
        self._resume(cursor)
        return pump(lambda over: self._sessions(cursor, over), cursor, stop, self.is_prompt)

    def _sessions(self, cursor: str, over: Event) -> Iterator[Delivery]:
        failures, has_worked = 0, False
        while not over.is_set():
            failure, began, was = Interrupted("the server hung up"), time.monotonic(), cursor
            try:
                for delivery in self._session():
                    if len(delivery.covered) or len(delivery.rows):
                        has_worked, cursor = True, delivery.cursor
                    yield delivery
            except Interrupted as interruption:
                failure = interruption
            if failure.is_untrusted and not has_worked:
                raise MoodwatchError(
                    f"the certificate of {self.name} is not trusted ({failure}): "
                    "check --url, or name your network's own authority in SSL_CERT_FILE"
                )
            if failure.is_refusal and not has_worked:
                advice = ": check --url" * (failure.status not in (401, 402, 403))
                raise MoodwatchError(f"{self.name} refused the request ({failure}){advice}")
            if cursor != was and (failure.status is None or time.monotonic() - began > 60):
                failures = 0
            wait_s = max(self._pause(failure, failures), failure.wait_s)
            log.warning("%s: %s; connecting again in %.3g s.", self.name, failure, wait_s)
            failures += 1
            over.wait(wait_s)

    def _rows(self, lines: list[bytes]) -> Rows:
        """The rows of some messages, numbered on from those before."""
        first, self._line = self._line, self._line + len(lines)
        return self._objects.parse_lines(lines, first)

    def _rows_of(self, block: Block) -> Rows:
        if block.too_long:
            self._line += 1
            return unreadable(self._line - 1, TOO_LONG, block.data)
        return self._rows(block.data.removesuffix(b"\n").split(b"\n"))


def unusable_proxy(error: Exception, package: str) -> MoodwatchError:
    """The error for a proxy in the environment that a network library cannot use."""
    if isinstance(error, ImportError):
        return MoodwatchError(f"the environment names a SOCKS proxy: pip install {package}")
    return MoodwatchError("the proxy in the environment must be http, https, socks5 or socks5h")


def address(url: str, *schemes: str) -> SplitResult:
    """A service's address, checked. Without a scheme it has the first."""
    with suppress(ValueError):
        parts = urlsplit(url if "://" in url else f"{schemes[0]}://{url}")
        if parts.scheme in schemes and parts.hostname and parts.port != 0 and not parts.username:
            return parts
    raise MoodwatchError(f"the address must look like {schemes[0]}://host/path, with no password")


def _asked_wait(headers: Mapping[str, str]) -> float:
    """From Retry-After, or the time at which X or Mastodon lifts its limit."""
    now, until = time.time(), 0.0
    with suppress(ValueError):
        if after := headers.get("retry-after"):
            until = (
                now + int(after) if after.isdigit() else parsedate_to_datetime(after).timestamp()
            )
        elif reset := headers.get("x-rate-limit-reset"):
            until = int(reset)
        elif reset := headers.get("x-ratelimit-reset"):
            until = datetime.fromisoformat(reset).timestamp()
    return min(max(0, until - now), _LONGEST_ASKED_WAIT_S)
