"""Bluesky: Jetstream's events, v1 and v2, and the posts of its API."""

from datetime import date, timedelta
from functools import lru_cache

from msgspec import Raw, field

from moodwatch.sources.platforms.post import NOTICE, Count, Format, Found, Post, Shape, deletion
from moodwatch.sources.rows import IN_THE_FUTURE, NOT_A_POST

POSTS = "app.bsky.feed.post"
_DAY_US = 86_400_000_000
_NEVER = ":"  # Sorts after any date.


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


@lru_cache(maxsize=64)
def _too_late(day: int | str) -> str:
    """A client's date from here on is false. Otherwise it is ignored: days go by the event."""
    try:
        if isinstance(day, int):
            return (date(1970, 1, 3) + timedelta(day)).isoformat()
        return (date.fromisoformat(day) + timedelta(2)).isoformat()
    except (ValueError, OverflowError):
        return _NEVER


def _change(did: str, commit: _Commit, time: str, too_late: str) -> Post:
    uri, record = f"at://{did}/app.bsky.feed.post/{commit.rkey}", commit.record
    if record is None or commit.operation != "create":
        return deletion(uri) if commit.operation == "delete" else NOTICE
    text, langs, reply = record.text, record.langs, record.reply
    if record.tags:
        text += "".join(f" #{tag}" for tag in record.tags)
    if not text:
        return NOTICE
    post = Post(uri, time, text, did, langs[0] if langs else None)
    if reply and reply.parent:
        post.reply_to = reply.parent.uri[5:].partition("/")[0]
    if too_late <= record.createdAt < _NEVER:
        post.problem = IN_THE_FUTURE
    return post


def _account(did: str, account: _Account) -> Post:
    """Other inactive states can be undone, and an erasure cannot."""
    return Post(deleted_author=did, problem=NOT_A_POST) if account.status == "deleted" else NOTICE


def _read_event(event: _Event) -> Found:
    commit = event.commit
    if commit is None:
        return _account(event.did, event.account) if event.account else NOTICE
    if commit.collection != POSTS:
        return NOTICE
    return _change(event.did, commit, str(event.time_us), _too_late(event.time_us // _DAY_US))


def _read_payload(event: _Payload) -> Found:
    if event.collection == POSTS:
        return _change(event.did, event, event.time, _too_late(event.time[:10]))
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
    post = _change(did, commit, time, _NEVER) if is_post else NOTICE
    if post is not NOTICE:
        post.likes, post.reposts = view.likeCount, view.repostCount
    return post


FORMATS = (
    Format(_Event, _read_event, "did time_us"),
    Format(_Frame, _read_frame, "$type payload", "$type error"),
    Format(_Payload, lambda it: _read_payload(it) if it.did else None, "did seq time"),
    Format(_Brief, _read_brief, "did time_us", "$type payload"),
    Format(_View, _read_view, "uri record", "uri value"),
)
