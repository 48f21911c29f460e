"""`doctor`: checks the settings and each connection, and names the fix for what is wrong."""

import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple, cast

import polars as pl

from moodwatch.config import Config
from moodwatch.errors import MoodwatchError
from moodwatch.interface.results import returns_pandas
from moodwatch.storage import progress
from moodwatch.storage.definitions import current_definitions
from moodwatch.storage.guard import MismatchError
from moodwatch.storage.sqlite import SqliteStore
from moodwatch.storage.workspace import DATABASE, Workspace, archive_files, open_workspace
from moodwatch.streaming.jobs import JOB_STATES
from moodwatch.streaming.pipeline import stored_pipeline
from moodwatch.streaming.queries import check_queries
from moodwatch.streaming.scoring import Scorer
from moodwatch.streaming.standing import check_agreement

if TYPE_CHECKING:
    from moodwatch.storage.redis import RedisStore

OK, NOTE, FAILED = "ok", "note", "failed"
_IDLE_S = 120  # The flush job runs every few seconds.


class _Finding(NamedTuple):
    status: str
    detail: str
    fix: str | None = None


@returns_pandas
def doctor(config: Config | None = None) -> pl.DataFrame:
    """A row for each `check`, with its `status` (ok, note or failed), `detail` and `fix`."""

    return pl.DataFrame(
        [(name, *finding) for name, finding in _findings(config or Config())],
        dict.fromkeys(("check", *_Finding._fields), pl.String),
        orient="row",
    )


def _findings(config: Config) -> Iterator[tuple[str, _Finding]]:
    yield "settings", _tried(lambda: _settings(config), "correct that setting")
    if config.cluster.enabled:
        fix = "start Kafka, or correct kafka, kafka_tls and kafka_sasl under [cluster]"
        yield "kafka", _tried(lambda: _kafka(config), fix)
    elif not any((config.data_path / name).exists() for name in (DATABASE, "archive")):
        fix = "fill one with `moodwatch run` or `watch`, or give --data"
        yield "store", _Finding(NOTE, f"there is none in {config.data_path} yet", fix)
        return
    with ExitStack() as stack:
        try:
            workspace = stack.enter_context(open_workspace(config))
        except (MoodwatchError, OSError) as error:
            fix = "start Redis 7 or later, or correct redis and ca_file under [cluster]"
            if isinstance(error, MismatchError) or not config.cluster.enabled:
                fix = "run `moodwatch rebuild`"
            yield "store", _Finding(FAILED, str(error), fix)
            return
        yield "store", _tried(lambda: _store(workspace), "see the server's log")
        fix = "give every process the key, the models and the settings that the store has"
        yield "key and models", _tried(lambda: _key_and_models(workspace), fix)
        fix = "correct the archive's place, its permissions or its credentials"
        yield "archive", _tried(lambda: _archive(workspace), fix)
        yield "jobs", _tried(lambda: _jobs(workspace), "see the store's check")


def _tried(check: Callable[[], _Finding], fix: str) -> _Finding:
    try:
        return check()
    except (MoodwatchError, OSError) as error:
        return _Finding(FAILED, str(error).partition("\n")[0], fix)


def _settings(config: Config) -> _Finding:
    check_queries(config)
    Scorer(config.models, config.lexicons)
    config.web.required_token()
    return _Finding(OK, "cluster" if config.cluster.enabled else "embedded")


def _kafka(config: Config) -> _Finding:
    from moodwatch.streaming.cluster.broker import POSTS, TOPICS, find_topics

    topics = find_topics(config.cluster)
    if missing := [topic for topic in TOPICS if topic not in topics]:
        fix = "start `moodwatch worker`, which creates them"
        return _Finding(NOTE, f"these topics do not exist yet: {', '.join(missing)}", fix)
    return _Finding(OK, f"{topics[POSTS].name} has {topics[POSTS].partitions} partitions")


def _store(workspace: Workspace) -> _Finding:
    if isinstance(backend := workspace.archive.store.backend, SqliteStore):
        backend.verify()
        return _Finding(OK, f"SQLite in {workspace.config.data_path}")
    facts = cast("RedisStore", backend).server_facts()
    if facts["maxmemory_policy"] != "noeviction":
        return _Finding(FAILED, "Redis may evict tallies", "set maxmemory-policy noeviction")
    if not facts["aof_enabled"]:
        return _Finding(FAILED, "Redis would lose tallies in a crash", "set appendonly yes")
    if facts["maxmemory"] and facts["used_memory"] > 0.9 * facts["maxmemory"]:
        return _Finding(FAILED, "Redis is nearly full", "raise maxmemory")
    if lost := progress.lost(workspace.store):
        fix = "send those posts again, and raise the topics' retention"
        return _Finding(NOTE, f"{lost:,} Kafka records expired unread", fix)
    return _Finding(OK, f"Redis {facts['redis_version']}, using {facts['used_memory_human']}")


def _key_and_models(workspace: Workspace) -> _Finding:
    definitions = current_definitions(workspace.store)
    if not definitions.topics:  # Asking for pseudonyms now would settle the key.
        return _Finding(OK, "the store is new")
    workspace.pseudonyms().check_key()
    stored_pipeline(workspace.store, definitions).check_scorer()
    if workspace.config.cluster.enabled:
        check_agreement(replace(workspace, config=workspace.config.as_standing()))
    return _Finding(OK, "they match the store")


def _archive(workspace: Workspace) -> _Finding:
    files, probe = archive_files(workspace.config), f".doctor-{secrets.token_hex(8)}"
    workspace.archive.check()
    workspace.archive.checkpoints.verify(workspace.archive.store)
    files.write(probe, b"probe")
    files.remove(probe)
    posts = sum(part.posts for part in workspace.archive.contents())
    return _Finding(OK, f"{posts:,} posts in {files}")


def _jobs(workspace: Workspace) -> _Finding:
    states = JOB_STATES.all(workspace.store)
    for name, state in states.items():
        if state.error:
            fix = "remove that cause; the job is tried again within a minute"
            return _Finding(FAILED, f"{name}: {state.error}", fix)
    latest = max((state.tried for state in states.values()), default=0)
    if workspace.config.cluster.enabled and time.time() - latest > _IDLE_S:
        return _Finding(NOTE, "no worker has run a job lately", "start `moodwatch worker`")
    return _Finding(OK, "none is failing")
