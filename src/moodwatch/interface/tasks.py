"""Long work that a page starts, such as a fit. It runs in the background and reports progress."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock, Thread
from typing import Annotated, Literal

from msgspec import Struct
from pydantic import Base64Bytes, BaseModel, Field

from moodwatch.errors import MoodwatchError

# Takes the name of a step, and how much of its total is done; a total of 0 means unknown.
Progress = Callable[[str, int, int], None]
Work = Callable[[Progress], str]

log = logging.getLogger(__name__)


class Task(Struct, frozen=True):
    """`message` is the present step, the result, or why it failed. `done` is from 0 to 1."""

    state: Literal["running", "finished", "failed"]
    message: str
    done: float | None = None


class Tasks:
    """The latest task of each name. They run one at a time, to bound the memory in use."""

    def __init__(self, save: Callable[[], object] = lambda: None) -> None:
        """`save` is called after each task that succeeds, before that is reported."""
        self._save = save
        self.latest: dict[str, Task] = {}  # Replaced whole on each change, so safe to read.
        self._changing, self._running = Lock(), Lock()

    def start(self, name: str, work: Work) -> Task:
        """Run `work(progress)` on a thread. It returns a sentence, or raises `MoodwatchError`."""
        task = Task("running", "Waiting to start")
        with self._changing:
            if name in self.latest and self.latest[name].state == "running":
                raise MoodwatchError("this is already running: wait for it to finish")
            self.latest = self.latest | {name: task}
        Thread(target=self._run, args=(name, work), name=name, daemon=True).start()
        return task

    def _run(self, name: str, work: Work) -> None:
        def report(task: Task) -> None:
            with self._changing:
                self.latest = self.latest | {name: task}

        def progress(step: str, done: int, total: int) -> None:
            report(Task("running", step, done / total if total else None))

        with self._running:
            progress("Working", 0, 0)
            try:
                message = work(progress)
                self._save()
                report(Task("finished", message))
            except MoodwatchError as error:
                report(Task("failed", str(error)))
            except Exception:
                log.exception("The task '%s' failed.", name)
                report(Task("failed", "it failed unexpectedly: the server's log has the cause"))


class Upload(BaseModel):
    """A file chosen in a form, with its bytes in base 64."""

    name: Annotated[str, Field(pattern=r"^[^./\\:\x00][^/\\:\x00]*$", max_length=200)]
    content: Base64Bytes

    @contextmanager
    def as_file(self) -> Iterator[Path]:
        """The upload under its own name in a temporary folder, for readers that take a path."""
        with TemporaryDirectory(prefix="moodwatch-") as folder:
            path = Path(folder, self.name)
            try:
                path.write_bytes(self.content)
            except OSError as error:
                raise MoodwatchError(f"cannot take '{self.name}': {error.strerror}") from error
            yield path
