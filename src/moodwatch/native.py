"""What compiled inner loops share: the compiler's settings and a raw view of text columns."""

import logging
import sys
from collections.abc import Callable
from functools import cache
from importlib.metadata import version
from typing import Any, TypeVar, cast

import numba
import numpy as np
import polars as pl
import pyarrow as pa
from llvmlite import ir
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.extending import intrinsic
from numpy.typing import NDArray

Function = TypeVar("Function", bound=Callable[..., Any])
Bytes = NDArray[np.uint8]
Ints = NDArray[np.int64]
Item = TypeVar("Item", bound=np.generic)
log = logging.getLogger(__name__)


@cache
def _release() -> str:
    return version("moodwatch")


class _QuickCache(FunctionCache):  # type: ignore[misc]
    """Loads compiled code without first importing the whole compiler, which would add a seventh
    to a short command. A kernel that is not cached yet still compiles as usual.
    """

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        """numba watches only a kernel's own file, and not those of the helpers compiled into it."""
        return *super()._index_key(sig, codegen), _release()

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            if (loaded := self._load_overload(sig, target_context)) is None:
                _say_compiling()
            return loaded


@cache
def _say_compiling() -> None:
    if sys.stderr and sys.stderr.isatty():
        log.info("Compiling for this processor. It takes about ten seconds, and is done once.")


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


def to_utf8(texts: pl.Series) -> tuple[Bytes, Ints]:
    """All the texts as one run of bytes, and where each starts. A null counts as empty."""
    texts = texts.cast(pl.String)
    array = (texts.fill_null("") if texts.has_nulls() else texts).rechunk().to_arrow()
    _, offsets, data = array.buffers()
    bounds = np.frombuffer(offsets, np.int64)[array.offset : array.offset + len(array) + 1]
    return np.frombuffer(data or pa.py_buffer(b""), np.uint8), bounds


def from_utf8(data: Bytes, bounds: Ints) -> pl.Series:
    """The reverse of `to_utf8`. Raises `ValueError` if a text is not UTF-8."""
    buffers = [None, pa.py_buffer(bounds), pa.py_buffer(data)]
    array = pa.Array.from_buffers(pa.large_string(), len(bounds) - 1, buffers)
    array.validate(full=True)
    return pl.Series(array)


def to_lists(values: pl.Series, bounds: Ints) -> pl.Series:
    """A column of lists, the nth being `values[bounds[n]:bounds[n + 1]]`."""
    items = values.rechunk().to_arrow()
    buffers = [None, pa.py_buffer(bounds)]
    kind = pa.large_list(items.type)
    return pl.Series(pa.Array.from_buffers(kind, len(bounds) - 1, buffers, children=[items]))


_memchr = numba.types.ExternalFunction("memchr", numba.intp(numba.intp, numba.intc, numba.intp))
_memcpy = numba.types.ExternalFunction("memcpy", numba.intp(numba.intp, numba.intp, numba.intp))


@inlined
def find_byte(data: Bytes, byte: int, start: int, end: int) -> int:
    """The first place of a byte from `start` on, or `end` if it is not there before that."""
    base: int = numba.intp(data.ctypes.data)
    found: int = _memchr(base + start, byte, end - start)
    return found - base if found else end


@inlined
def copy_bytes(source: Bytes, at: int, target: Bytes, to: int, size: int) -> None:
    """`target[to : to + size] = source[at : at + size]`, which numba is slow to compile and run."""
    _memcpy(numba.intp(target.ctypes.data) + to, numba.intp(source.ctypes.data) + at, size)


def join_spans(values: NDArray[Item], starts: Ints, ends: Ints) -> tuple[NDArray[Item], Ints]:
    """Some slices of an array, one after another, and their bounds in the result."""
    bounds = running_total(ends - starts)
    joined, size = np.empty(bounds[-1], values.dtype), values.itemsize
    source = values.view(np.uint8)
    source.flags.writeable = False  # So that one compiled kernel serves all.
    _copy_spans(source, starts * size, joined.view(np.uint8), bounds * size)
    return joined, bounds


@kernel(_nrt=False)
def _copy_spans(
    source: Bytes,
    starts: Ints,
    target: Bytes,
    bounds: Ints,
) -> None:
    for span in range(len(starts)):
        copy_bytes(source, starts[span], target, bounds[span], bounds[span + 1] - bounds[span])


def running_total(sizes: NDArray[Any]) -> Ints:
    """The bounds of consecutive runs of these sizes, from 0."""
    bounds = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=bounds[1:])
    return bounds


def _load_eight(_: Any, data: Any, at: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        array = context.make_array(signature.args[0])(context, builder, values[0])
        address = builder.bitcast(builder.gep(array.data, [values[1]]), _INT64.as_pointer())
        return builder.load(address, align=1)

    return numba.int64(data, numba.intp), emit


def _trailing_zeros(_: Any, number: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.cttz(values[0], ir.IntType(1)(0))

    return numba.int64(numba.int64), emit


_INT64 = ir.IntType(64)
_unchecked_eight, trailing_zeros = intrinsic(_load_eight), intrinsic(_trailing_zeros)


@inlined
def eight_bytes(data: Bytes, at: int, end: int) -> int:
    """The next eight bytes as a little-endian number, with zeros for those from `end` on."""
    if at + 8 <= len(data):
        bits = 4 * min(end - at, 8)
        return _unchecked_eight(data, at) & ~(-1 << bits << bits)  # type: ignore[no-any-return]
    number = 0
    for step in range(min(end - at, 8)):
        number |= numba.int64(data[at + step]) << 8 * step
    return number
