"""Short vectors for numba: `LANES` floats that add, multiply and compare like one number.

Numba's auto-vectoriser cannot keep a tile of sums in registers or iterate until every lane has
converged. These are plain LLVM vectors, which compile to whatever the CPU offers. A scalar beside
a vector is broadcast to its precision, so one formula serves float32 and float64.
"""

import math
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable
from numpy.typing import DTypeLike, NDArray

from smapflow.entropy.kernel.compiled import CPU_FEATURES

# The most at which the nine sums of a covariance matrix fit the registers.
LANES = 32 if "+avx512f" in CPU_FEATURES else 8
CACHE_LINE_BYTES = 64

Vector: TypeAlias = Any  # exists in compiled code only
Mask: TypeAlias = Any
_INDEX = ir.IntType(32)
# An intrinsic's first parameter is numba's own, and callers do not pass it.
intrinsic: Callable[[Any], Callable[..., Any]] = extending.intrinsic


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """An array that starts on a cache line, so that no vector straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.zeros(size + CACHE_LINE_BYTES, np.uint8)
    start = -memory.ctypes.data % CACHE_LINE_BYTES
    return memory[start : start + size].view(dtype).reshape(shape)


class VectorType(types.Type):
    def __init__(self, element: Any) -> None:
        self.element = element
        super().__init__(f"Vector[{element}]")


_MASK = VectorType(types.boolean)


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: VectorType) -> None:
        element = manager.lookup(vector.element).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, LANES))


def _shuffle(builder: Any, first: Any, second: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(_INDEX, LANES), order))


def _as_vector(context: Any, builder: Any, value: Any, given: Any, wanted: VectorType) -> Any:
    llvm_type = context.get_value_type(wanted)
    if given == wanted:
        return value
    if isinstance(given, VectorType):
        resize = builder.fpext if wanted.element == types.float64 else builder.fptrunc
        return resize(value, llvm_type)
    scalar = context.cast(builder, value, given, wanted.element)
    first_lane = builder.insert_element(llvm_type(ir.Undefined), scalar, _INDEX(0))
    return _shuffle(builder, first_lane, first_lane, [0] * LANES)


def _call(builder: Any, name: str, returns: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(returns, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def _suffix(vector: Any) -> str:
    return f"v{LANES}{vector.type.element.intrinsic_name}"


def _first_vector(*operands: Any) -> VectorType | None:
    return next((operand for operand in operands if isinstance(operand, VectorType)), None)


def _define(function: Any, emit: Callable[..., Any], returns: VectorType | None = None) -> None:
    """Teach numba a binary operator on vectors, or on a vector and a scalar."""

    def typer(left: Any, right: Any) -> VectorType | None:
        vector = _first_vector(left, right)
        return vector and (returns or vector)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = _first_vector(*signature.args)
        assert vector is not None
        operands = zip(values, signature.args, strict=True)
        return emit(builder, *(_as_vector(context, builder, *each, vector) for each in operands))

    type_callable(function)(lambda _: typer)
    for pair in (VectorType, VectorType), (VectorType, types.Number), (types.Number, VectorType):
        lower_builtin(function, *pair)(lower)


def _arithmetic(instruction: str) -> Callable[..., Any]:
    return lambda builder, a, b: getattr(builder, instruction)(a, b, flags=["contract"])


def _comparison(symbol: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.fcmp_ordered(symbol, a, b)


def _extreme(symbol: str) -> Callable[..., Any]:
    """As the hardware has it: the second operand wins where the first is NaN."""
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(symbol, a, b), a, b)


_define(operator.add, _arithmetic("fadd"))
_define(operator.iadd, _arithmetic("fadd"))
_define(operator.sub, _arithmetic("fsub"))
_define(operator.mul, _arithmetic("fmul"))
_define(operator.truediv, _arithmetic("fdiv"))
_define(operator.lt, _comparison("<"), _MASK)
_define(operator.gt, _comparison(">"), _MASK)
_define(operator.ne, _comparison("!="), _MASK)
_define(operator.and_, lambda builder, a, b: builder.and_(a, b))
_define(operator.or_, lambda builder, a, b: builder.or_(a, b))
_define(min, _extreme("<"))
_define(max, _extreme(">"))


def _address(context: Any, builder: Any, array_type: Any, array: Any, offset: Any) -> Any:
    start = context.make_array(array_type)(context, builder, array).data
    vector = context.get_value_type(VectorType(array_type.dtype))
    return builder.bitcast(builder.gep(start, [offset]), vector.as_pointer())


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    """`array.flat[offset : offset + LANES]` of a contiguous array."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, *values), align=4)

    return VectorType(array.dtype)(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, offset: Any, vector: Any) -> Any:
    """The reverse of `load`. Rounds to the array's precision."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        rounded = _as_vector(context, builder, values[2], vector, VectorType(array.dtype))
        builder.store(rounded, _address(context, builder, array, *values[:2]), align=4)

    return types.void(array, types.intp, vector), emit


def _for_each_cache_line(array: Any, action: Callable[[Any, Any], Any]) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        start = builder.bitcast(_address(context, builder, array, *values), cgutils.voidptr_t)
        for byte in range(0, LANES * array.dtype.bitwidth // 8, CACHE_LINE_BYTES):
            action(builder, builder.gep(start, [_INDEX(byte)]))

    return types.void(array, types.intp), emit


@intrinsic
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    """Ask for a vector's cache lines without waiting. A busy CPU may ignore it."""
    read_data_into_all_caches = [_INDEX(0), _INDEX(3), _INDEX(1)]
    return _for_each_cache_line(
        array,
        lambda builder, line: _call(
            builder, "llvm.prefetch.p0", ir.VoidType(), line, *read_data_into_all_caches
        ),
    )


@intrinsic
def touch(_: Any, array: Any, offset: Any) -> Any:
    """Fetch a vector's cache lines, by loads that neither the compiler nor the CPU may drop."""
    return _for_each_cache_line(
        array, lambda builder, line: builder.load_atomic(line, "monotonic", align=1)
    )


@intrinsic
def like(_: Any, model: Any, value: Any) -> Any:
    """A scalar or vector as a vector in the precision of `model`, itself a scalar or vector."""
    result = model if isinstance(model, VectorType) else VectorType(model)

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return _as_vector(context, builder, values[1], value, result)

    return result(model, value), emit


@intrinsic
def lane_numbers(_: Any) -> Any:
    """0, 1, 2, ... in float32."""
    numbers = ir.VectorType(ir.FloatType(), LANES)([float(lane) for lane in range(LANES)])
    return VectorType(types.float32)(), lambda *_: numbers


@intrinsic
def where(_: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    result = _first_vector(chosen, otherwise)
    assert result is not None

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.select(
            values[0],
            _as_vector(context, builder, values[1], chosen, result),
            _as_vector(context, builder, values[2], otherwise, result),
        )

    return result(mask, chosen, otherwise), emit


@intrinsic
def any_lane(_: Any, mask: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        bits = ir.IntType(LANES)
        return builder.icmp_unsigned("!=", builder.bitcast(values[0], bits), bits(0))

    return types.boolean(mask), emit


@intrinsic
def sqrt(_: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return _call(builder, f"llvm.sqrt.{_suffix(values[0])}", values[0].type, values[0])

    return vector(vector), emit


@intrinsic
def least_lane(_: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        least, half = values[0], LANES // 2
        while half:
            others = _shuffle(builder, least, least, [lane ^ half for lane in range(LANES)])
            least, half = _extreme("<")(builder, least, others), half // 2
        return builder.extract_element(least, _INDEX(0))

    return vector.element(vector), emit


@intrinsic
def interleave(_: Any, first: Any, second: Any) -> Any:
    """a0 b0 a1 b1 ..., as two vectors."""
    result = types.UniTuple(first, 2)
    order = [lane + offset for lane in range(LANES) for offset in (0, LANES)]

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        halves = [
            _shuffle(builder, values[0], values[1], part) for part in (order[:LANES], order[LANES:])
        ]
        return context.make_tuple(builder, result, halves)

    return result(first, second), emit
