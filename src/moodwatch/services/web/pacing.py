"""When open pages must wait for their next refresh, so that collecting comes first."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic

_BACKLOG_POSTS_A_SECOND = 2000
_BACKLOG_GAP_S = 8.0
_CROWD = 8  # Requests at once: more than one browser makes.
_REST_FACTOR = 3
_LONGEST_REST_S = 20.0


class Pacing:
    """Pages share a process with `watch`, and on a busy machine they could take all of its time."""

    def __init__(self, clock: Callable[[], float] = monotonic) -> None:
        self._clock = clock
        self._kept, self._looked, self._shown, self._was_fast = math.inf, 0.0, 0.0, False
        self._requests, self._crowded_since, self._rest_until = 0, 0.0, 0.0

    @contextmanager
    def answering(self) -> Iterator[None]:
        """Count a request. While a crowd of them waits, three times as much rest is earned."""
        self._requests += 1
        if self._requests == _CROWD:
            self._crowded_since = self._clock()
        try:
            yield
        finally:
            if self._requests == _CROWD:
                now = self._clock()
                rest_s = _REST_FACTOR * (now - self._crowded_since)
                owed_s = max(0, self._rest_until - self._crowded_since)
                self._rest_until = now + min(owed_s + rest_s, _LONGEST_REST_S)
            self._requests -= 1

    def must_wait(self, kept: int) -> bool:
        """Whether to hold back a change, given the posts that this process has kept so far.

        That is during a rest, and while a backlog pours in. One large file is no backlog.
        """
        now = self._clock()
        is_fast = kept - self._kept > _BACKLOG_POSTS_A_SECOND * (now - self._looked)
        is_backlog = is_fast and self._was_fast and now - self._shown < _BACKLOG_GAP_S
        self._kept, self._looked, self._was_fast = kept, now, is_fast
        if is_backlog or self._requests >= _CROWD or now < self._rest_until:
            return True
        self._shown = now
        return False
