"""Mastodon's statuses, and the events of its streams."""

import html
import re
from collections.abc import Iterator

import msgspec

from moodwatch.sources.blocks import Block
from moodwatch.sources.platforms.post import (
    NOTICE,
    Count,
    Format,
    Found,
    Post,
    Shape,
    deletion,
    reposted,
)
from moodwatch.sources.rows import NOT_A_POST

_TAG = re.compile(r"<[^<>]*>")
_BREAK = re.compile(r"<br[^<>]*>|</(?:p|li|blockquote|h\d)>")
_LINK = re.compile(r'<a (?>[^<>]*?href=")([^"<>]*)"[^<>]*>(?:[^<]|</?span[^<>]*>)*+</a>')


class _Account(Shape):
    acct: str
    id: str | int = ""
    url: str | None = None

    @property
    def address(self) -> str:
        """The same on every server: a server leaves its own domain out."""
        host = (self.url or "").partition("://")[2].partition("/")[0].partition(":")[0]
        return self.acct if "@" in self.acct or not host else f"{self.acct}@{host}"


class _Status(Shape):
    id: str | int
    created_at: str
    account: _Account
    content: str
    uri: str | None = None
    spoiler_text: str | None = None
    language: str | None = None
    in_reply_to_account_id: str | int | None = None
    mentions: tuple[_Account, ...] = ()
    favourites_count: Count = None
    reblogs_count: Count = None
    reblog: "_Status | None" = None


def _text(status: _Status) -> str:
    """The content warning and the content as plain text, with each mention in full."""
    named = {account.url: f"@{account.address}" for account in status.mentions}
    text = _LINK.sub(lambda link: named.get(link[1], link[0]), status.content)
    text = html.unescape(_TAG.sub("", _BREAK.sub("\n", text)))
    return f"{status.spoiler_text or ''}\n{text}".strip()


def _read_status(status: _Status) -> Found:
    original = status.reblog or status
    if not (text := _text(original)):
        return Post(str(status.id), problem=NOT_A_POST)  # The id is its place in the timeline.
    post = Post(str(status.id), status.created_at, text, status.account.address, original.language)
    post.uri = status.uri  # The id is one server's own.
    post.likes, post.reposts = status.favourites_count, status.reblogs_count
    if status.reblog:
        post.repost_of = original.account.address
        post.text = reposted(post.repost_of, text)
    for account in (status.account, *status.mentions):
        if account.id == status.in_reply_to_account_id:
            post.reply_to = account.address
    return post


class _Event(Shape):
    event: str
    payload: msgspec.Raw


def _read_event(event: _Event) -> Found:
    payload = bytes(event.payload)
    if payload.startswith(b'"'):  # As the WebSocket sends it.
        payload = msgspec.json.decode(payload, type=str).encode()
    if event.event == "update":
        return _read_status(msgspec.json.decode(payload, type=_Status))
    return deletion(payload.decode()) if event.event == "delete" else NOTICE


def is_event_stream(head: bytes) -> bool:
    """Whether text begins like server-sent events."""
    return re.match(rb"(:.*\n|\s)*+event:", head[:10_000]) is not None


def events_as_json(blocks: Iterator[Block]) -> Iterator[Block]:
    """Server-sent events in the WebSocket's form, line for line. Heartbeats become blank."""
    event = b'"message"'
    for block in blocks:
        lines = block.data.split(b"\n")
        for number, line in enumerate(lines):
            name, colon, value = (part.strip() for part in line.partition(b":"))
            if name == b"data":
                payload = _quoted(value) if event == b'"delete"' else value
                lines[number] = b'{"event":%b,"payload":%b}' % (event, payload)
            elif colon and name in (b"", b"event", b"id", b"retry"):
                event, lines[number] = _quoted(value) if name == b"event" else event, b""
        yield block._replace(data=b"\n".join(lines))


def _quoted(text: bytes) -> bytes:
    return msgspec.json.encode(text.decode(errors="replace"))


FORMATS = (
    Format(_Status, _read_status, "account content created_at"),
    Format(_Event, _read_event, "event payload"),
)
