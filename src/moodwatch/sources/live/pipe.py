"""Standard input as a feed."""

from collections.abc import Iterator
from threading import Event
from typing import IO

from moodwatch.errors import MoodwatchError
from moodwatch.index.coverage import NO_SPANS
from moodwatch.sources.columns import post_roles
from moodwatch.sources.feed import Delivery
from moodwatch.sources.formats import read_text
from moodwatch.sources.live.pump import pump
from moodwatch.sources.posts import Reading

_CHUNK_BYTES = 1 << 20


class PipeFeed:
    """JSON Lines or CSV from a pipe, in UTF-8. It has no cursor, and ends with the pipe."""

    name = "standard input"
    is_prompt = False

    def __init__(self, stream: IO[bytes], reading: Reading) -> None:
        self._stream = stream
        self._roles = post_roles(reading.columns, reading.carry)

    def read(self, cursor: str, stop: Event) -> Iterator[Delivery]:
        """Deliver rows alone: only their times say when the other program was collecting."""
        return pump(self._deliveries, cursor, stop, self.is_prompt)

    def _deliveries(self, over: Event) -> Iterator[Delivery]:
        try:
            for rows in read_text(self._chunks(), "", self._roles):
                yield Delivery(rows, NO_SPANS, 0, "")
        except MoodwatchError as error:
            raise MoodwatchError(f"{self.name}: {error}") from error

    def _chunks(self) -> Iterator[bytes]:
        """The first has a whole line, by which the format is told."""
        head = b""
        while chunk := self._stream.read(_CHUNK_BYTES):
            head += chunk
            if b"\n" in head.lstrip() or len(head) >= _CHUNK_BYTES:
                break
        yield head.removeprefix(b"\xef\xbb\xbf")
        yield from iter(lambda: self._stream.read(_CHUNK_BYTES), b"")
