"""Progress on standard error: a bar on a terminal, an occasional line in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click

_LINE_INTERVAL_S = 5


@contextmanager
def progress() -> Iterator[Callable[[str, int, int], None]]:
    """A function to call with the name of a step, and how much of its total is done."""
    if not sys.stderr.isatty():
        due = 0.0

        def write_line(step: str, done: int, total: int) -> None:
            nonlocal due
            if time.monotonic() >= due:
                click.echo(f"{step}: {done / max(total, 1):.0%}", err=True)
                due = time.monotonic() + _LINE_INTERVAL_S

        yield write_line
        return

    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bars:
        task = bars.add_task("Starting", total=None)
        yield lambda step, done, total: bars.update(
            task, description=step, completed=done, total=total
        )
