"""What compiled inner loops share: the compiler's settings and a raw view of text columns."""

from collections.abc import Callable
from functools import cache
from importlib.metadata import version
from typing import Any, TypeVar, cast

import numba
import numpy as np
import polars as pl
import pyarrow as pa
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numpy.typing import NDArray

Function = TypeVar("Function", bound=Callable[..., Any])


@cache
def _release() -> str:
    return version("moodwatch")


class _QuickCache(FunctionCache):  # type: ignore[misc]
    """Loads compiled code without first importing the whole compiler, which is a third of the
    time of a short command. A kernel that is not cached yet still compiles as usual.
    """

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        """numba watches only a kernel's own file, and not those of the helpers compiled into it."""
        return *super()._index_key(sig, codegen), _release()

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


def kernel(**options: Any) -> Callable[[Function], Function]:
    """Compile a function on first use, keep the result on disk, and run it without the GIL."""

    def compiled(function: Function) -> Function:
        settings = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, **options}
        dispatcher = numba.njit(**settings)(function)
        dispatcher._cache = _QuickCache(function)
        return cast("Function", dispatcher)

    return compiled


def inlined(function: Function) -> Function:
    """Compile a helper that only kernels call, and that allocates nothing."""
    return kernel(no_cpython_wrapper=True, forceinline=True, _nrt=False)(function)


def to_utf8(texts: pl.Series) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
    """All the texts as one run of bytes, and where each starts. A null counts as empty."""
    array = texts.cast(pl.String).fill_null("").rechunk().to_arrow()
    _, offsets, data = array.buffers()
    bounds = np.frombuffer(offsets, np.int64)[array.offset : array.offset + len(array) + 1]
    return np.frombuffer(data or pa.py_buffer(b""), np.uint8), bounds


def from_utf8(data: NDArray[np.uint8], bounds: NDArray[np.int64]) -> pl.Series:
    """The reverse of `to_utf8`. Raises `ValueError` if a text is not UTF-8."""
    buffers = [None, pa.py_buffer(bounds), pa.py_buffer(data)]
    array = pa.Array.from_buffers(pa.large_string(), len(bounds) - 1, buffers)
    array.validate(full=True)
    return pl.Series(array)


def to_lists(values: pl.Series, bounds: NDArray[np.int64]) -> pl.Series:
    """A column of lists, the nth being `values[bounds[n]:bounds[n + 1]]`."""
    items = values.rechunk().to_arrow()
    buffers = [None, pa.py_buffer(bounds)]
    kind = pa.large_list(items.type)
    return pl.Series(pa.Array.from_buffers(kind, len(bounds) - 1, buffers, children=[items]))


_memchr = numba.types.ExternalFunction("memchr", numba.intp(numba.intp, numba.intc, numba.intp))


@inlined
def find_byte(data: NDArray[np.uint8], byte: int, start: int, end: int) -> int:
    """The first place of a byte from `start` on, or `end` if it is not there before that."""
    base: int = numba.intp(data.ctypes.data)
    found: int = _memchr(base + start, byte, end - start)
    return found - base if found else end
