"""The command line. Commands import what they need when they run, so `--help` stays instant."""

import atexit
import ctypes
import gc
import logging
import os
import pkgutil
import platform
import sys
from contextlib import suppress
from importlib import import_module
from typing import Any

import click

from moodwatch import analyses
from moodwatch.errors import MoodwatchError
from moodwatch.interface import options

# One heap for all threads (M_ARENA_MAX), from which batches reuse each other's memory instead of
# asking the system again (M_MMAP_THRESHOLD, M_TRIM_THRESHOLD).
_MALLOC_OPTIONS = {-8: 1, -3: 32 << 20, -1: 64 << 20}


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        """Report what a user can put right as one line, with no traceback."""
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (MoodwatchError, OSError) as error:
            raise click.ClickException(str(error)) from error
        except UnicodeEncodeError as error:
            raise click.ClickException(
                f"{error.object[:80]!a} is not text in this locale: use UTF-8, or set PYTHONUTF8=1"
            ) from error


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="moodwatch")
@options.place
def main(data: str | None, config_file: str | None) -> None:
    """Daily mood indices from social posts."""
    _tune_process()
    logging.basicConfig(format="%(message)s", handlers=[_StandardError()])
    logging.getLogger("moodwatch").setLevel(logging.INFO)


class _StandardError(logging.Handler):
    """Looks the stream up each time: a progress bar replaces it, to keep lines above itself."""

    def emit(self, record: logging.LogRecord) -> None:
        with suppress(OSError):
            print(self.format(record), file=sys.stderr, flush=True)


def _tune_process() -> None:
    """Settings that suit a process of our own. They take effect before the libraries load."""
    # The pipeline runs its own threads; idle BLAS threads would only spin beside them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("NUMPY_MADVISE_HUGEPAGE", "0")  # Buffers are large, and barely touched.
    # Polars' allocator otherwise holds on to freed batches once for each thread.
    os.environ.setdefault("_RJEM_MALLOC_CONF", "narenas:1,muzzy_decay_ms:0")
    if platform.libc_ver()[0] == "glibc":
        for option, value in _MALLOC_OPTIONS.items():
            ctypes.CDLL(None).mallopt(option, value)
    # Work is in large arrays, so searching for cycles of small objects is mostly wasted time.
    gc.set_threshold(500_000)
    # torch would take the skipped search at exit for a leak.
    atexit.register(lambda: None if "torch" in sys.modules else gc.freeze())


# Each module of this package, and each analysis, lists its own commands.
for _module in pkgutil.iter_modules(__path__, f"{__name__}."):
    for _command in getattr(import_module(_module.name), "COMMANDS", ()):
        main.add_command(_command)
for _command in analyses.commands():
    main.add_command(_command)
