"""HTTP with a bearer token."""

import ipaddress
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from importlib.metadata import version
from typing import Any, TypeVar

import httpx
import msgspec

from moodwatch.errors import MoodwatchError
from moodwatch.sources.blocks import MAX_LINE_BYTES
from moodwatch.sources.live.network import Interrupted, address, unusable_proxy

Reply = TypeVar("Reply")


class Service:
    """Any failure is `Interrupted`, but a refused token, which no retry would mend."""

    def __init__(self, url: str, token_variable: str, needs: str, stall_s: float) -> None:
        self.url = safe_for_token(url)
        self._advice = f"put {needs} in {token_variable}"
        token = os.environ.get(token_variable, "").strip()
        if not re.fullmatch(r"[!-~]+", token):
            raise MoodwatchError(f"there is no usable token: {self._advice}")
        self._stall_s = stall_s
        agent = f"moodwatch/{version('moodwatch')}"
        try:
            self._client = httpx.Client(
                headers={"Authorization": f"Bearer {token}", "User-Agent": agent},
                timeout=stall_s,
                limits=httpx.Limits(max_keepalive_connections=0),
            )
        except (ImportError, ValueError) as error:
            raise unusable_proxy(error, "socksio") from error

    @contextmanager
    def stream(
        self, url: str, query: Mapping[str, str], body: Any = None
    ) -> Iterator[Iterator[bytes]]:
        """The bytes of a successful reply, as they come. With a body, the request is a POST."""
        method = "GET" if body is None else "POST"
        try:
            with self._client.stream(method, url, params=query, json=body) as reply:
                if reply.status_code == 401:
                    raise MoodwatchError(f"{reply.url.host} refused the token: {self._advice}")
                if not reply.is_success:
                    detail = next(reply.iter_bytes(), b"")
                    raise Interrupted.by_reply(reply.status_code, reply.headers, detail)
                yield reply.iter_bytes()
        except httpx.TimeoutException as error:
            raise Interrupted(f"nothing came for {self._stall_s:g} s") from error
        except httpx.HTTPError as error:
            raise Interrupted.by_error(error) from error

    def fetch(
        self, path: str, query: Mapping[str, str], kind: type[Reply], body: Any = None
    ) -> tuple[Reply, bytes]:
        """A whole JSON reply, decoded and as it came."""
        data = bytearray()
        with self.stream(self.url + path, query, body) as chunks:
            for chunk in chunks:
                data += chunk
                if len(data) > MAX_LINE_BYTES:
                    raise Interrupted(f"the reply to {path} is over {MAX_LINE_BYTES >> 20} MB")
        try:
            return msgspec.json.decode(data, type=kind), bytes(data)
        except (ValueError, msgspec.DecodeError, RecursionError) as error:
            raise Interrupted(f"the reply to {path} is not as documented ({error})") from error

    @contextmanager
    def needing_access(self) -> Iterator[None]:
        """Where a token that may not do this leaves nothing to collect."""
        try:
            yield
        except Interrupted as failure:
            if failure.status == 403:
                raise MoodwatchError(
                    f"the token lacks access ({failure}): {self._advice}"
                ) from None
            raise


def safe_for_token(url: str) -> str:
    """An address without a final slash, to which a token may be sent."""
    parts = address(url, "https", "http")
    is_private = parts.scheme == "https" or parts.hostname == "localhost"
    with suppress(ValueError):
        is_private = is_private or ipaddress.ip_address(parts.hostname or "").is_loopback
    if not is_private:
        raise MoodwatchError(f"{url} would get the token unencrypted: use https")
    return parts.geturl().rstrip("/")
