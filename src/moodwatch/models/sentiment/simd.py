"""Vectors of float32 for numba kernels, which LLVM maps to AVX-512, AVX2 or NEON registers.

numba's own vectoriser cannot keep a block of sums in registers; these types can. A vector
combines with a vector or a number. Positions count elements of the flattened array, unchecked.
Storing into an array of integers truncates.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core import cgutils, codegen
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray

from moodwatch.native import kernel

_FEATURES = config.CPU_FEATURES
if _FEATURES is None:
    _FEATURES = codegen.get_host_cpu_features()
LANES = 16 if "+avx512f" in _FEATURES else 8
HAS_BFLOAT16 = "+avx512bf16" in _FEATURES
TILE = 4 * LANES
WIDEST_LANES, WIDEST_TILE = 16, 64  # A model whose sizes divide by these runs on any processor.
CACHE_LINE = 16


class _Vector(types.Type):  # type: ignore[misc]
    def __init__(self, width: int, *, whole: bool = False) -> None:
        super().__init__(f"{'Sums' if whole else 'Vector'}{width}")
        self.width, self.whole = width, whole

    @property
    def llvm(self) -> Any:
        return ir.VectorType(cgutils.int32_t if self.whole else ir.FloatType(), self.width)


register_model(_Vector)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.llvm))


@kernel()
def aligned(rows: int, columns: int) -> NDArray[np.float32]:
    """An uninitialised matrix that starts on a cache line, so that no load straddles two."""
    spare = np.empty(rows * columns + CACHE_LINE, np.float32)
    start = -np.intp(spare.ctypes.data) // spare.itemsize % CACHE_LINE
    return spare[start : start + rows * columns].reshape(rows, columns)


def _address(context: Any, builder: Any, signature: Any, values: Any, target: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, values[0])
    return builder.bitcast(builder.gep(array.data, [values[1]]), target.as_pointer())


def _loader(vector: _Vector) -> Any:
    def load(_: Any, array: Any, at: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            stored = ir.VectorType(context.get_value_type(array.dtype), vector.width)
            loaded = builder.load(_address(context, builder, signature, values, stored), align=1)
            return loaded if array.dtype == types.float32 else builder.sitofp(loaded, vector.llvm)

        return vector(array, types.intp), emit

    return intrinsic(load)


load, load_tile = _loader(_Vector(LANES)), _loader(_Vector(TILE))


def _store(_: Any, array: Any, at: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        stored = ir.VectorType(context.get_value_type(array.dtype), vector.width)
        value = values[2] if array.dtype == types.float32 else builder.fptosi(values[2], stored)
        builder.store(value, _address(context, builder, signature, values, stored), 1)

    return types.void(array, types.intp, vector), emit


def _prefetch(_: Any, array: Any, at: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _address(context, builder, signature, values, cgutils.int8_t)
        arguments = [address, *map(cgutils.int32_t, (0, 3, 1))]  # Read, keep close, data.
        kind = ir.FunctionType(ir.VoidType(), [argument.type for argument in arguments])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, arguments)

    return types.void(array, types.intp), emit


store, prefetch = intrinsic(_store), intrinsic(_prefetch)


def _lanes(builder: Any, vector: Any, lanes: Sequence[int]) -> Any:
    chosen = ir.VectorType(cgutils.int32_t, len(lanes))(list(lanes))
    return builder.shuffle_vector(vector, vector, chosen)


def _spread(builder: Any, number: Any, width: int) -> Any:
    first = builder.insert_element(ir.VectorType(number.type, 1)(None), number, cgutils.int32_t(0))
    return _lanes(builder, first, [0] * width)


_SUMS = _Vector(TILE, whole=True)


def _no_sums(_: Any) -> Any:
    return _SUMS(), lambda *_: _SUMS.llvm(None)


def _add_pairs(_: Any, array: Any, at: Any, pair: Any, sums: Any) -> Any:
    """Each int32 of the tile, and `pair`, is two int16: add both products to the lane's sum."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        tile = builder.load(_address(context, builder, signature, values, _SUMS.llvm), align=1)
        short = ir.VectorType(ir.IntType(16), 2 * TILE)
        factors = [builder.bitcast(x, short) for x in (tile, _spread(builder, values[2], TILE))]

        def multiply(lanes: range) -> Any:
            wide = ir.VectorType(cgutils.int32_t, len(lanes))
            return builder.mul(*(builder.sext(_lanes(builder, x, lanes), wide) for x in factors))

        # The same sums, spelled as LLVM turns into x86's pmaddwd, or else into NEON's smlal.
        sides = range(0, 2 * TILE, 2), range(1, 2 * TILE, 2)
        if "+sse2" in _FEATURES:
            products = multiply(range(2 * TILE))
            halves = [_lanes(builder, products, side) for side in sides]
        else:
            halves = [multiply(side) for side in sides]
        return builder.add(values[3], builder.add(*halves))

    return _SUMS(array, types.intp, types.int32, _SUMS), emit


def _to_floats(_: Any, sums: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.sitofp(values[0], signature.return_type.llvm)

    return _Vector(TILE)(_SUMS), emit


no_sums, add_pairs, to_floats = intrinsic(_no_sums), intrinsic(_add_pairs), intrinsic(_to_floats)


def _define(function: Callable[..., Any], instruction: Callable[[Any, Any, Any], Any]) -> None:
    """Let `function` take a vector, then a vector or a number, and work lane by lane."""

    def result_type(left: Any, right: Any) -> Any:
        return left if isinstance(left, _Vector) else None

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        (vector, other), (left, right) = signature.args, values
        if other != vector:
            number = context.cast(builder, right, other, types.float32)
            right = _spread(builder, number, vector.width)
        return instruction(builder, left, right)

    type_callable(function)(lambda _: result_type)
    for other in (_Vector, types.Number):
        lower_builtin(function, _Vector, other)(emit)


def at_most(vector: Any, limit: Any) -> Any:
    """The smaller value in each lane."""
    return np.minimum(vector, limit)


def at_least(vector: Any, limit: Any) -> Any:
    """The larger value in each lane."""
    return np.maximum(vector, limit)


_FUSED = ("contract",)  # A product and a sum may become one instruction; nothing is reordered.
_define(operator.add, lambda builder, a, b: builder.fadd(a, b, flags=_FUSED))
_define(operator.mul, lambda builder, a, b: builder.fmul(a, b, flags=_FUSED))
_define(operator.truediv, lambda builder, a, b: builder.fdiv(a, b))
_define(at_most, lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
_define(at_least, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
