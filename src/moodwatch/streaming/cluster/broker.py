"""Kafka as kafka-python sees it: logging in, creating the topics, and sending."""

import ssl
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from typing import Any, NamedTuple

from kafka import KafkaAdminClient, KafkaProducer
from kafka.errors import KafkaError, TopicAlreadyExistsError

from moodwatch.config.cluster import KAFKA_PASSWORD_VARIABLE, Cluster, secret
from moodwatch.errors import MoodwatchError
from moodwatch.storage.redis import UnavailableError

POSTS, SCORED, REJECTED, JOBS, ALERTS = TOPICS = ("posts", "scored", "rejected", "jobs", "alerts")
MAX_RECORD_BYTES = 8 << 20
_JOB_PARTITIONS = 12
_HOUR_MS = 3_600_000
_TIMEOUT_MS = 10_000


class Topic(NamedTuple):
    """A topic that exists. One that is deleted and made again has another `id`."""

    name: str
    id: str
    partitions: int


class Message(NamedTuple):
    """A record to send. `topic` is one of `TOPICS`, without the prefix."""

    topic: str
    partition: int | None
    value: bytes
    headers: Sequence[tuple[str, bytes]] = ()
    key: bytes | None = None


def connection(cluster: Cluster) -> dict[str, Any]:
    """Where the brokers are and how to log in, as both kafka-python and aiokafka spell it."""
    protocol = "SSL" if cluster.kafka_tls else "PLAINTEXT"
    settings: dict[str, Any] = {
        "bootstrap_servers": [server.strip() for server in str(cluster.kafka).split(",")],
        "client_id": "moodwatch",
        "security_protocol": f"SASL_{protocol}" if cluster.kafka_sasl else protocol,
    }
    if cluster.kafka_tls:
        try:
            settings["ssl_context"] = ssl.create_default_context(cafile=cluster.ca_file)
            if cluster.cert_file:
                settings["ssl_context"].load_cert_chain(cluster.cert_file)
        except OSError as error:
            raise MoodwatchError(f"cannot load cluster.ca_file or cert_file: {error}") from error
    if cluster.kafka_sasl:
        if not (password := secret(KAFKA_PASSWORD_VARIABLE)):
            raise MoodwatchError(
                f"cluster.kafka_sasl needs a password in {KAFKA_PASSWORD_VARIABLE}"
            )
        settings["sasl_mechanism"] = cluster.kafka_sasl
        settings["sasl_plain_username"] = cluster.kafka_user
        settings["sasl_plain_password"] = password
    return settings


def find_topics(cluster: Cluster, *, create: bool = False) -> dict[str, Topic]:
    """Those of `TOPICS` that exist."""
    with _explained(cluster), closing(KafkaAdminClient(**_client_settings(cluster))) as admin:
        names = {cluster.prefix + topic: topic for topic in TOPICS}
        present = names.keys() & set(admin.list_topics())
        if create and (missing := names.keys() - present):
            for name in missing:
                try:
                    admin.create_topics({name: _topic_options(cluster, names[name])})
                except TopicAlreadyExistsError:
                    continue  # Another process is starting too.
            admin.wait_for_topics(list(missing))
            present |= missing
        return {
            names[found["name"]]: Topic(
                found["name"], str(found.get("topic_id") or found["name"]), len(found["partitions"])
            )
            for found in (admin.describe_topics(list(present)) if present else ())
        }


def _topic_options(cluster: Cluster, topic: str) -> dict[str, Any]:
    partitions = {POSTS: cluster.partitions, SCORED: cluster.partitions, JOBS: _JOB_PARTITIONS}
    retention_ms = cluster.retention_hours * _HOUR_MS
    configs = {
        "cleanup.policy": "delete",
        "retention.ms": retention_ms,
        "segment.ms": retention_ms // 24,  # Only whole segments expire.
        # A producer that stamps records with the posts' own times must not make them expire.
        "message.timestamp.type": "LogAppendTime",
        "max.message.bytes": MAX_RECORD_BYTES,
    }
    return {
        "num_partitions": partitions.get(topic, 1),
        "replication_factor": cluster.replicas or -1,
        "configs": {name: str(value) for name, value in configs.items()},
    }


class Sender:
    """A producer for one thread. It connects on first use, and afresh after any failure."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._producer: Any = None

    def send(self, messages: Iterable[Message]) -> list[int]:
        """Return the messages' offsets once every replica in sync has them."""
        try:
            with _explained(self._cluster):
                sent = [self._start(message) for message in messages]
                return [future.get().offset for future in sent]
        except UnavailableError:
            self.close()
            raise

    def close(self) -> None:
        producer, self._producer = self._producer, None
        if producer is not None:
            with suppress(KafkaError):  # What is still unsent has not been counted as sent.
                producer.close(timeout=0)

    def _start(self, message: Message) -> Any:
        self._producer = self._producer or KafkaProducer(
            **_client_settings(self._cluster),
            compression_type="zstd",
            max_request_size=MAX_RECORD_BYTES,
            max_block_ms=_TIMEOUT_MS,
            delivery_timeout_ms=3 * _TIMEOUT_MS,
            allow_auto_create_topics=False,
            metrics_enabled=False,
        )
        topic, partition, value, headers, key = message
        return self._producer.send(
            self._cluster.prefix + topic, value, key, list(headers), partition
        )


def _client_settings(cluster: Cluster) -> dict[str, Any]:
    return connection(cluster) | {
        "bootstrap_timeout_ms": _TIMEOUT_MS,
        "request_timeout_ms": _TIMEOUT_MS,
        "reconnect_backoff_max_ms": 1000,
    }


@contextmanager
def _explained(cluster: Cluster) -> Iterator[None]:
    try:
        yield
    except KafkaError as error:
        cause = str(error).partition("\n")[0][:300]
        raise UnavailableError(f"cannot use Kafka at {cluster.kafka}: {cause}") from error
