"""Bluesky: Jetstream's events, v1 and v2, and the posts of its API."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from operator import attrgetter

import msgspec
from msgspec import Raw, field

from moodwatch.sources.platforms.post import NOTICE, Count, Format, Found, Post, Shape, deletion
from moodwatch.sources.rows import IN_THE_FUTURE, NOT_A_POST

POSTS = "app.bsky.feed.post"
# How far a post's own date may be behind its event: to be ignored, and to be counted at all.
_PROMPT, _OLDEST = timedelta(hours=1), timedelta(days=1)
_FURTHEST_AHEAD = timedelta(days=2)
_MINUTE_US = 60_000_000


class _Span(Shape):
    byteStart: int
    byteEnd: int


class _Feature(Shape):
    uri: str = ""


class _Facet(Shape):
    index: _Span
    features: list[_Feature]


_START = attrgetter("index.byteStart")
_SHOWN_LINK = re.compile(rb"[^ .]*\.[^ ]*").fullmatch
_read_facets = msgspec.json.Decoder(list[_Facet]).decode


class _Link(Shape):
    uri: str = ""


class _Reply(Shape):
    parent: _Link | None = None


class _Record(Shape):
    text: str = ""
    createdAt: str = ""
    langs: list[str] | None = None
    tags: list[str] | None = None
    reply: _Reply | None = None
    facets: Raw = Raw()


class _Account(Shape):
    status: str | None = None


class _Commit(Shape):
    operation: str = ""
    collection: str = ""
    rkey: str = ""
    record: _Record | None = None


class _Event(Shape):
    did: str
    time_us: int
    commit: _Commit | None = None
    account: _Account | None = None


class _Payload(_Commit):
    did: str = ""
    time: str = ""
    account: _Account | None = None


class _Frame(Shape):
    type: str = field(name="$type")
    payload: _Payload | None = None
    error: Raw = Raw()


@lru_cache(maxsize=256)
def _usual_dates(minute: int | str) -> tuple[str, str]:
    """The range of a client's dates in UTC that agree with an event in this minute."""
    try:
        if isinstance(minute, int):
            moment = datetime.fromtimestamp(minute * 60, UTC)
        else:
            moment = datetime.fromisoformat(minute)
        return (moment - _PROMPT).isoformat()[:16], (moment + _PROMPT).isoformat()[:16]
    except (ValueError, OverflowError, OSError):
        return "", ""


def _dated(post: Post, created: str) -> Post:
    """A post whose own date is far from its event's.

    An old one was imported, or is a resynced account's history. Those are no sample of their own
    days, nor of the day on which they came.
    """
    with suppress(ValueError, OverflowError, OSError):
        time = post.time or ""
        sent = datetime.fromtimestamp(int(time) / 1e6, UTC) if time.isdecimal() else _moment(time)
        lag = sent - (own := _moment(created))
        if sent > datetime.now(UTC) + _OLDEST:
            return post  # The event's own time is false, and decoding rejects it.
        if lag > _OLDEST:
            return NOTICE
        if lag > _PROMPT:
            post.time = own.isoformat()
        elif lag <= -_FURTHEST_AHEAD:
            post.problem = IN_THE_FUTURE
    return post


def _moment(written: str) -> datetime:
    moment = datetime.fromisoformat(written)
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _with_links(text: str, facets: Raw) -> str:
    """The app shortens a link and drops its scheme, which leaves words. A facet has it whole."""
    try:
        data, added, done = text.encode(), 0, 0
        listed = _read_facets(facets)
        for facet in sorted(listed, key=_START) if len(listed) > 1 else listed:
            start, end = facet.index.byteStart + added, facet.index.byteEnd + added
            for feature in facet.features:
                # A link may also be laid over words, which stay.
                if feature.uri[:4] == "http" and start >= done and _SHOWN_LINK(data, start, end):
                    link = feature.uri.replace(" ", "%20").encode()
                    data, done = data[:start] + link + data[end:], start + len(link)
                    added += done - end
        return data.decode()
    except (msgspec.DecodeError, UnicodeError, OverflowError):
        return text


def _change(did: str, commit: _Commit, time: str, minute: int | str) -> Post:
    uri, record = f"at://{did}/app.bsky.feed.post/{commit.rkey}", commit.record
    if record is None or commit.operation != "create":
        return deletion(uri) if commit.operation == "delete" else NOTICE
    text, langs, reply, created = record.text, record.langs, record.reply, record.createdAt
    if record.facets and b"#link" in bytes(record.facets):
        text = _with_links(text, record.facets)
    if record.tags:
        text += "".join(f" #{tag}" for tag in record.tags)
    if not text:
        return NOTICE
    post = Post(uri, time, text, did, ",".join(langs) if langs else None)
    if reply and reply.parent:
        post.reply_to = reply.parent.uri[5:].partition("/")[0]
    earliest, latest = _usual_dates(minute)
    return post if earliest < created < latest and created[-1] == "Z" else _dated(post, created)


def _account(did: str, account: _Account) -> Post:
    """Other inactive states can be undone, and an erasure cannot."""
    return Post(deleted_author=did, problem=NOT_A_POST) if account.status == "deleted" else NOTICE


def _read_event(event: _Event) -> Found:
    commit = event.commit
    if commit is None:
        return _account(event.did, event.account) if event.account else NOTICE
    if commit.collection != POSTS:
        return NOTICE
    return _change(event.did, commit, str(event.time_us), event.time_us // _MINUTE_US)


def _read_payload(event: _Payload) -> Found:
    if event.collection == POSTS:
        return _change(event.did, event, event.time, event.time[:16])
    return _account(event.did, event.account) if event.account else NOTICE


def _read_frame(frame: _Frame) -> Found:
    return _read_payload(frame.payload) if frame.payload else NOTICE if frame.error else None


class _Brief(Shape):
    """An event of another collection, whose record may give the same keys other types."""

    class Commit(Shape):
        collection: str

    commit: Commit | None = None
    payload: Commit | None = None


def _read_brief(event: _Brief) -> Found:
    commit = event.commit or event.payload
    return NOTICE if commit and commit.collection != POSTS else None


class _View(Shape):
    uri: str
    record: _Record | None = None
    value: _Record | None = None
    indexedAt: str | None = None
    likeCount: Count = None
    repostCount: Count = None


def _read_view(view: _View) -> Found:
    record = view.record or view.value
    if not (record and view.uri.startswith("at://")):
        return None
    did, is_post, rkey = view.uri[5:].partition(f"/{POSTS}/")
    commit, time = _Commit("create", POSTS, rkey, record), view.indexedAt or record.createdAt
    post = _change(did, commit, time, time[:16]) if is_post else NOTICE
    if post is not NOTICE:
        post.likes, post.reposts = view.likeCount, view.repostCount
    return post


FORMATS = (
    Format(_Event, _read_event, "did time_us"),
    Format(_Frame, _read_frame, "$type payload", "$type error"),
    Format(_Payload, lambda event: _read_payload(event) if event.did else None, "did seq time"),
    Format(_Brief, _read_brief, "did time_us", "$type payload"),
    Format(_View, _read_view, "uri record", "uri value"),
)
