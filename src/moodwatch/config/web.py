"""The `[web]` table."""

import os
from ipaddress import ip_address

from moodwatch.errors import MoodwatchError
from moodwatch.section import Section

TOKEN_VARIABLE = "MOODWATCH_TOKEN"
_MIN_TOKEN_LENGTH = 16


class Web(Section, frozen=True):
    """The dashboard and API."""

    host: str = "127.0.0.1"
    port: int = 8000  # 0 takes any free port.
    token: str | None = None
    # The names that a proxy or the network reaches it by.
    allowed_hosts: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not 0 <= self.port <= 65535:
            raise MoodwatchError(f"the port must be from 0 to 65535, not {self.port}")

    def required_token(self) -> str | None:
        """The token that requests must carry. Only a server kept to this machine may have none."""
        token = os.environ.get(TOKEN_VARIABLE, "").strip() or self.token
        if token and (len(token) < _MIN_TOKEN_LENGTH or not token.isascii()):
            raise MoodwatchError(f"the token needs {_MIN_TOKEN_LENGTH} ASCII characters or more")
        outside = [name for name in (self.host, *self.allowed_hosts) if not is_loopback(name)]
        if outside and not token:
            raise MoodwatchError(
                f"serving as '{outside[0]}' would show the data to other machines: "
                f"set {TOKEN_VARIABLE} to a long random secret first"
            )
        return token or None


def is_loopback(host: str) -> bool:
    """Whether a name or an address can only mean this machine."""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
