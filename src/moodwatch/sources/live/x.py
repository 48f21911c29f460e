"""The filtered stream of the X API v2, with recent search for what it missed."""

import logging
import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from datetime import UTC, datetime
from functools import partial
from threading import Lock
from typing import Any

import msgspec

from moodwatch.config.live import Live
from moodwatch.errors import MoodwatchError
from moodwatch.index.coverage import NO_SPANS, Spans
from moodwatch.sources.blocks import whole_lines
from moodwatch.sources.feed import Delivery
from moodwatch.sources.live.network import Interrupted, NetworkFeed
from moodwatch.sources.live.service import Reply, Service
from moodwatch.sources.live.spans import post_times, span
from moodwatch.sources.live.x_rules import rules_for
from moodwatch.sources.rows import NO_ROWS, Rows

TOKEN_VARIABLE = "MOODWATCH_X_TOKEN"
DEFAULT_URL = "https://api.x.com"
SEARCH_DELAY_S = 12  # A search must end at least ten seconds ago.
_STREAM, _SEARCH = "/2/tweets/search/stream", "/2/tweets/search/recent"
_TAG = "moodwatch"
_STALL_S = 30  # Keep-alives come every 20.
_LATENESS_S = 30  # A post can reach the stream this long after it was made.
_IDLE_SEARCH_S = 5
_OTHER_FIELDS = {"user.fields": "username,location", "place.fields": "full_name,country_code"}
# X is renaming tweets to posts, one endpoint at a time.
_TWEET_FIELDS = _OTHER_FIELDS | {
    "tweet.fields": "created_at,lang,author_id,note_tweet,"
    "referenced_tweets,in_reply_to_user_id,geo,public_metrics",
    "expansions": "author_id,in_reply_to_user_id,geo.place_id,"
    "referenced_tweets.id,referenced_tweets.id.author_id",
}
_POST_FIELDS = _OTHER_FIELDS | {
    "post.fields": "created_at,lang,note_post,geo,public_metrics",
    "expansions": "author_id,in_reply_to_user_id,geo.place_id,referenced_posts",
}
log = logging.getLogger(__name__)


class _Cursor(msgspec.Struct):
    reached: float = 0
    gaps: list[tuple[int, int]] = []  # Still to be searched, oldest first.


class _Rule(msgspec.Struct):
    id: str
    value: str
    tag: str | None = None


class _Meta(msgspec.Struct):
    next_token: str | None = None


class _Rules(msgspec.Struct):
    data: list[_Rule] = []
    errors: list[dict[str, Any]] = []
    meta: _Meta | None = None


class _Results(msgspec.Struct):
    meta: _Meta


class XFeed(NetworkFeed):
    """Only rules tagged `moodwatch` are ever removed from the server."""

    name = "x"

    def __init__(self, settings: Live, queries: Sequence[str], carried: Sequence[str] = ()) -> None:
        super().__init__(carried)
        url, stall_s = settings.url or DEFAULT_URL, settings.stall_s or _STALL_S
        self._service = Service(url, TOKEN_VARIABLE, "your app's bearer token", stall_s)
        self._settings = settings
        self._rules = list(settings.x_rules) or rules_for(queries)
        self._is_synced, self._syncing = False, Lock()
        # The search under way: its rules, how many of them are done, and the next page.
        self._search: tuple[list[str], int, str | None] = [], 0, None
        self._search_after = 0.0
        self._fields = {_STREAM: _TWEET_FIELDS, _SEARCH: _POST_FIELDS}  # As the spec has them.

    def select(self, queries: Sequence[str]) -> None:
        rules = list(self._settings.x_rules) or rules_for(queries)
        with self._syncing:
            if self._is_synced and rules != self._rules:
                try:
                    self._sync(rules)
                except Interrupted as failure:
                    raise MoodwatchError(f"X's rules could not be changed: {failure}") from failure
            self._rules = rules

    def _resume(self, cursor: str) -> None:
        self._at = msgspec.json.decode(cursor or "{}", type=_Cursor)

    def _pause(self, failure: Interrupted, earlier_failures: int) -> float:
        """The schedule that X documents."""
        doubled = 2 ** min(earlier_failures, 6)
        if failure.status is None:
            return min(0.25 * earlier_failures, 16)
        return float(min(60 * doubled, 960) if failure.status == 429 else 5 * doubled)

    def _session(self) -> Iterator[Delivery]:
        with self._service.needing_access():
            with self._syncing:
                if not self._is_synced:
                    self._sync(self._rules)
            with ExitStack() as stack:
                connect = partial(self._service.stream, self._service.url + _STREAM)
                chunks = self._in_either_names(
                    _STREAM, lambda fields: stack.enter_context(connect(fields))
                )
                at, now = self._at, time.time()
                if at.reached and self._settings.x_gap_fill_hours:
                    at.gaps.append((int(at.reached - _LATENESS_S), math.ceil(now)))
                at.reached = max(at.reached, now)
                for block in whole_lines(chunks):
                    rows, before = self._rows_of(block), at.reached
                    posts = post_times(rows)
                    # Posts may have waited unread; a keep-alive says that none is waiting.
                    at.reached = max([before, *(posts.tolist() if len(rows) else [time.time()])])
                    if b'"errors"' in block.data and b'"data"' not in block.data:
                        raise Interrupted(f"the server reports {block.data[:200]!r}")
                    yield self._deliver(rows, span(before, at.reached, posts))
                    yield from self._fill_gaps(0 if len(rows) else _IDLE_SEARCH_S)

    def _in_either_names(self, path: str, request: Callable[[dict[str, str]], Reply]) -> Reply:
        """Make a request with the field names that last worked there, or else with the others."""
        try:
            return request(self._fields[path])
        except Interrupted as failure:
            if failure.status != 400:
                raise
        others = _POST_FIELDS if self._fields[path] is _TWEET_FIELDS else _TWEET_FIELDS
        reply, self._fields[path] = request(others), others
        return reply

    def _sync(self, rules: list[str]) -> None:
        """Add before removing, so that nothing is missed between the two."""
        if not rules:
            raise MoodwatchError("X sends only what it is asked for: give a --topic")
        present = list(self._present_rules())
        values = {rule.value for rule in present}
        if added := [{"value": rule, "tag": _TAG} for rule in rules if rule not in values]:
            self._change_rules({"add": added})
        others = [rule for rule in present if rule.value not in rules]
        if stale := [rule.id for rule in others if rule.tag == _TAG]:
            self._change_rules({"delete": {"ids": stale}})
        if foreign := len(others) - len(stale):
            log.warning("x: the app has %d other rules, whose posts are charged too.", foreign)
        self._is_synced = True

    def _present_rules(self) -> Iterator[_Rule]:
        query: dict[str, str] = {}
        while True:
            page = self._service.fetch(f"{_STREAM}/rules", query, _Rules)[0]
            yield from page.data
            if not (page.meta and page.meta.next_token):
                return
            query = {"pagination_token": page.meta.next_token}

    def _change_rules(self, change: dict[str, Any]) -> None:
        for error in self._service.fetch(f"{_STREAM}/rules", {}, _Rules, change)[0].errors:
            cause = error.get("details") or error.get("detail") or error.get("title")
            raise MoodwatchError(f"X refused the rule {error.get('value')!r}: {cause!r}")

    def _fill_gaps(self, budget_s: float) -> Iterator[Delivery]:
        """Search for a page or for some time, since the stream is not being read meanwhile."""
        gaps, began = self._at.gaps, time.time()
        while gaps and time.time() >= max(gaps[0][1] + SEARCH_DELAY_S, self._search_after):
            try:
                yield self._next_page()
            except Interrupted as failure:
                if failure.is_refusal:
                    log.warning("x: search is refused (%s), so the outage is a gap.", failure)
                    self._search = [], 0, None
                    del gaps[0]
                else:
                    self._search_after = time.time() + (failure.wait_s or self._pause(failure, 2))
                    log.warning("x: search failed (%s), and will be tried again.", failure)
            if time.time() - began >= budget_s:
                return

    def _next_page(self) -> Delivery:
        gaps, (rules, done, token) = self._at.gaps, self._search
        if rules != self._rules:
            earliest = int(time.time() - 3600 * self._settings.x_gap_fill_hours)
            rules, done, token = self._rules, 0, None
            gaps[0] = max(gaps[0][0], earliest), gaps[0][1]
        (start, end), rows = gaps[0], NO_ROWS
        if start < end:
            query = {"query": rules[done], "start_time": _iso(start), "end_time": _iso(end)}
            query |= {"max_results": "100"} | ({"next_token": token} if token else {})
            results, page = self._in_either_names(
                _SEARCH, lambda fields: self._service.fetch(_SEARCH, query | fields, _Results)
            )
            rows, token = self._rows([page]), results.meta.next_token
        self._search = rules, done + (not token), token
        if self._search[1] < len(rules):
            return self._deliver(rows, NO_SPANS)
        self._search = [], 0, None
        return self._deliver(rows, span(*gaps.pop(0)))

    def _deliver(self, rows: Rows, covered: Spans) -> Delivery:
        at = self._at
        watermark = min([at.reached - _LATENESS_S, *(start for start, _ in at.gaps)])
        return Delivery(rows, covered, watermark, msgspec.json.encode(at).decode())


def _iso(seconds: int) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%SZ}"
