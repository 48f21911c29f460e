"""Periodic jobs. Each is idempotent and works out for itself what is left to do."""

import logging
import math
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from msgspec import Struct
from msgspec.structs import replace

from moodwatch.errors import MoodwatchError
from moodwatch.storage.records import Records
from moodwatch.storage.store import Change, ConflictError, Store
from moodwatch.storage.workspace import UPKEEP, Workspace

_RETRY_S = 60
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Job:
    """Work that is due every so often. Both modes run the same jobs."""

    name: str
    every_s: float
    # Does one part of the work.
    run: Callable[[Workspace, str], object]
    # Names the parts, which different workers may run at the same time.
    parts: Callable[[Workspace], Sequence[str]] = lambda _: [""]
    # Jobs in one lane run one at a time. Whatever settles days or rewrites files is in "upkeep".
    lane: str = UPKEEP
    at_stop: bool = False  # Whether a collector that is told to stop runs it first.


class JobState(Struct, frozen=True):
    """How a job has fared. Times are in seconds since 1970."""

    tried: float = 0
    succeeded: float = 0
    failures: int = 0  # In all.
    error: str | None = None  # Of the last try.


JOB_STATES = Records("jobs", JobState)


def due(store: Store, jobs: Iterable[Job], now: float) -> list[Job]:
    """The jobs whose time has come, however long ago. A clock set back makes them due too."""
    states = JOB_STATES.all(store)

    def is_due(job: Job) -> bool:
        state = states.get(job.name, JobState())
        wait = min(job.every_s, _RETRY_S) if state.error else job.every_s
        return not 0 <= now - state.tried < wait

    return list(filter(is_due, jobs))


def run_job(
    workspace: Workspace, job: Job, parts: Sequence[str] | None = None, since: float = math.inf
) -> None:
    """Run some or all of a job's parts, and record the outcome. A failure is logged, not raised.

    The failure of another part `since` some time still stands.
    """
    error = None
    try:
        for part in job.parts(workspace) if parts is None else parts:
            job.run(workspace, part)
    except Exception as failure:
        is_foreseen = isinstance(failure, MoodwatchError | OSError | ConflictError)
        log.error("The job '%s' failed: %s", job.name, failure, exc_info=not is_foreseen)
        error = str(failure) or type(failure).__name__
    while True:
        with suppress(ConflictError):
            now, change = time.time(), Change()
            state = JOB_STATES.get(workspace.store, job.name, unchanged_in=change) or JobState()
            if error:
                state = replace(state, error=error, failures=state.failures + 1)
            elif not (state.error and state.tried >= since):
                state = replace(state, error=None, succeeded=now)
            return workspace.store.apply(
                JOB_STATES.put(change, job.name, replace(state, tried=now))
            )
