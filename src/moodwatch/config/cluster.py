"""The `[cluster]` table."""

import os
import re
from pathlib import Path
from typing import Literal, Self

from msgspec.structs import replace

from moodwatch.errors import MoodwatchError
from moodwatch.section import Section, beside

KAFKA_PASSWORD_VARIABLE = "MOODWATCH_KAFKA_PASSWORD"
REDIS_PASSWORD_VARIABLE = "MOODWATCH_REDIS_PASSWORD"
_HOST = r"([\w.-]+|\[[0-9a-fA-F:]+\])"
# A setting that fails its pattern is not shown, because it may hold a password.
_FORMS = {
    "kafka": (rf"{_HOST}:\d{{1,5}}(, *{_HOST}:\d{{1,5}})*", "HOST:PORT, or several with commas"),
    "redis": (
        rf"rediss?://([\w.-]+@)?{_HOST}(:\d{{1,5}})?(/\d*)?",
        f"redis://HOST:PORT/0, or rediss:// for TLS, with a password in {REDIS_PASSWORD_VARIABLE}",
    ),
    "archive": (r"s3://[\w.-]+(/.*)?|(?!\w+://).+", "a directory, or s3://BUCKET/FOLDER"),
    "s3_endpoint": (rf"https?://{_HOST}(:\d{{1,5}})?/?", "https://HOST:PORT"),
    "prefix": (r"[a-zA-Z0-9._-]{0,100}", "up to 100 letters, digits and ._-"),
}


class Cluster(Section, frozen=True):
    """Kafka, Redis and the shared archive. Secrets come from the environment."""

    kafka: str | None = None
    redis: str | None = None
    archive: str | None = None  # By default, `archive` in the data directory.
    s3_endpoint: str | None = None
    # Goes before the names of topics, the consumer group and keys, so that servers can be shared.
    prefix: str = ""

    # These three apply when the topics are created.
    partitions: int = 12
    replicas: int | None = None  # By default, the brokers' own setting.
    retention_hours: int = 168
    # A worker that is silent for this long loses its partitions and its jobs.
    session_timeout_s: int = 15

    kafka_tls: bool = False
    kafka_sasl: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] | None = None
    kafka_user: str | None = None
    # For TLS to both servers: a private authority, and a client's certificate with its key.
    ca_file: str | None = None
    cert_file: str | None = None

    def __post_init__(self) -> None:
        for name, (pattern, form) in _FORMS.items():
            if (value := getattr(self, name)) is not None and not re.fullmatch(pattern, value):
                raise MoodwatchError(f"cluster.{name} must be {form}")
        for name in ("partitions", "replicas", "retention_hours", "session_timeout_s"):
            if (value := getattr(self, name)) is not None and value < 1:
                raise MoodwatchError(f"cluster.{name} must be 1 or more")
        if (self.kafka is None) != (self.redis is None) or (self.archive and not self.redis):
            raise MoodwatchError("[cluster] needs both kafka and redis")
        if (self.kafka_sasl is None) != (self.kafka_user is None):
            raise MoodwatchError("cluster.kafka_sasl and cluster.kafka_user go together")

    @property
    def enabled(self) -> bool:
        """Whether the store is Redis, not SQLite."""
        return self.redis is not None

    def refuse(self, command: str) -> None:
        """Stop an embedded runner, which would race with the workers over each post."""
        if self.enabled:
            raise MoodwatchError(
                f"`{command}` fills an embedded store, and this configuration names a cluster: "
                "use `moodwatch ingest`"
            )

    def located(self, folder: Path) -> Self:
        paths = {name: getattr(self, name) for name in ("archive", "ca_file", "cert_file")}
        local = {
            name: path for name, path in paths.items() if path and not path.startswith("s3://")
        }
        return replace(self, **{name: beside(folder, path) for name, path in local.items()})


def secret(variable: str) -> str | None:
    """A secret from the environment, if it is set."""
    return os.environ.get(variable) or None
