"""Vector lanes for kernels.

Window rows are too short for LLVM to vectorise by itself, so kernels say what a vector is. A
vector takes ``+ - * / & < <= >`` with another vector or a scalar, and ``v[i]`` reads a lane. The
types are LLVM's portable ones, so the same source runs on AVX2, AVX-512 and Arm.

The functions here run while a kernel compiles: each is given the *types* of its arguments, and
returns its signature and the code that it stands for.
"""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba.core import cgutils, codegen, config, types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import DTypeLike

from modeseek._compile.jit import helper

Vector: TypeAlias = Any
Pointer: TypeAlias = Any
_Lowering: TypeAlias = tuple[Any, Callable[..., Any]]

_FEATURES = codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
REGISTER_BYTES = 64 if "+avx512bw" in _FEATURES else 32  # AVX-512, or else AVX2's width

_CACHE_LINE = 64  # bytes
_INT32 = ir.IntType(32)
_operation = intrinsic(prefer_literal=True)


class VectorType(types.Type):
    """Numba's type for `lanes` values of the scalar type `element`."""

    def __init__(self, element: Any, lanes: int) -> None:
        self.element, self.lanes = types.unliteral(element), lanes
        super().__init__(f"Vector({self.element}, {lanes})")

    @property
    def is_float(self) -> bool:
        return isinstance(self.element, types.Float)


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: VectorType) -> None:
        element = manager.lookup(vector.element).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


# Memory


def empty_planes(rows: tuple[int, ...], n_bands: int, columns: int, dtype: DTypeLike) -> Any:
    """Room for an image as (*rows, band, column), where a load may overhang either end of a row."""
    line = _CACHE_LINE // np.dtype(dtype).itemsize
    if columns > 4 * line:
        # With an odd number of cache lines a row, the rows of a window do not evict each other.
        columns = (-(-columns // line) | 1) * line
    shape = (*rows, n_bands, columns)
    return np.zeros(math.prod(shape) + 2 * line, dtype)[line:-line].reshape(shape)


@_operation
def stack_array(_: Any, dtype: Any, rows: Any, columns: Any) -> _Lowering:
    """Scratch space of a constant size. It lives in registers where its loops unroll."""

    def emit(context: Any, builder: Any, _signature: Any, _args: Any) -> Any:
        element = context.get_data_type(dtype.instance_type)
        with builder.goto_entry_block():
            space = builder.alloca(
                ir.ArrayType(element, rows.literal_value * columns.literal_value)
            )
        space.align = REGISTER_BYTES
        return builder.bitcast(space, element.as_pointer())

    return types.CPointer(dtype.instance_type)(dtype, rows, columns), emit


@_operation
def load(_: Any, source: Any, index: Any, lanes: Any) -> _Lowering:
    """Read `lanes` values from a flat index of a contiguous array, with no check of bounds."""
    vector = VectorType(source.dtype, lanes.literal_value)

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        address = _address(context, builder, source, args[0], args[1], vector)
        return builder.load(address, align=1, typ=context.get_value_type(vector))

    return vector(source, types.intp, lanes), emit


@_operation
def store(_: Any, target: Any, index: Any, vector: Any) -> _Lowering:
    """Write a vector at a flat index of a contiguous array of its own element type."""
    assert target.dtype == vector.element

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> None:
        builder.store(
            args[2], _address(context, builder, target, args[0], args[1], vector), align=1
        )

    return types.void(target, types.intp, vector), emit


# Making vectors


@_operation
def splat(_: Any, value: Any, like: Any) -> _Lowering:
    """A vector of the type of `like`, with `value` in every lane."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _broadcast(context, builder, signature, args, like)[0]

    return like(value, like), emit


@_operation
def zeros(_: Any, dtype: Any, lanes: Any) -> _Lowering:
    """A vector of zeros. `dtype` may be an array, to stand for its element type."""
    vector = VectorType(dtype.dtype, lanes.literal_value)
    return vector(dtype, lanes), lambda context, *_: context.get_constant_null(vector)


@_operation
def lane_numbers(_: Any, like: Any) -> _Lowering:
    """The vector 0, 1, 2, ... of the type of `like`."""
    return like(like), lambda context, *_: context.get_value_type(like)(list(range(like.lanes)))


@_operation
def pack(_: Any, dtype: Any, values: Any) -> _Lowering:
    """A vector from a tuple of scalars."""
    vector = VectorType(dtype.dtype, len(values))

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        result = ir.Constant(context.get_value_type(vector), ir.Undefined)
        for lane, value in enumerate(cgutils.unpack_tuple(builder, args[1])):
            element = context.cast(builder, value, values[lane], vector.element)
            result = builder.insert_element(result, element, _INT32(lane))
        return result

    return vector(dtype, values), emit


@_operation
def convert(_: Any, vector: Any, dtype: Any) -> _Lowering:
    """Cast each lane to another element type. Integers count as signed."""
    result = VectorType(dtype.dtype, vector.lanes)

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        wider = result.element.bitwidth > vector.element.bitwidth
        cast = {
            (False, False): builder.sext if wider else builder.trunc,
            (False, True): builder.sitofp,
            (True, False): builder.fptosi,
            (True, True): builder.fpext if wider else builder.fptrunc,
        }[vector.is_float, result.is_float]
        return cast(args[0], context.get_value_type(result))

    return result(vector, dtype), emit


# Lane by lane


@_operation
def where(_: Any, mask: Any, chosen: Any, otherwise: Any) -> _Lowering:
    """Lanes of the vector `chosen` where `mask` holds, and `otherwise` elsewhere."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(*_broadcast(context, builder, signature, args, chosen))

    return chosen(mask, chosen, otherwise), emit


@_operation
def multiply_add(_: Any, a: Any, b: Any, c: Any) -> _Lowering:
    """``a * b + c`` of floats, in one instruction where the processor has it."""
    return a(a, b, c), _emit_call("fmuladd", a)


@_operation
def saturating_add(_: Any, a: Any, b: Any) -> _Lowering:
    """``a + b`` of unsigned integers, stopping at the largest value instead of wrapping."""
    return a(a, b), _emit_call("uadd.sat", a)


@_operation
def rint(_: Any, vector: Any) -> _Lowering:
    """Round half to even."""
    return vector(vector), _emit_call("rint", vector)


@_operation
def sqrt(_: Any, vector: Any) -> _Lowering:
    """The square root of each lane."""
    return vector(vector), _emit_call("sqrt", vector)


@_operation
def floor(_: Any, vector: Any) -> _Lowering:
    """Round down. Numba's scalar form is a library call."""
    return vector(vector), _emit_call("floor", vector)


@helper
def maximum(a: Vector, b: Vector) -> Vector:
    """The larger in each lane."""
    return where(a > b, a, b)


@helper
def minimum(a: Vector, b: Vector) -> Vector:
    """The smaller in each lane."""
    return where(a < b, a, b)


@helper
def add_square(value: Vector, total: Vector) -> Vector:
    """``total + value ** 2``."""
    return multiply_add(value, value, total)


# Across lanes


@_operation
def lane_bits(_: Any, mask: Any) -> _Lowering:
    """An integer with a bit set for each lane in which `mask` holds. There are up to 32."""

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.zext(builder.bitcast(args[0], ir.IntType(mask.lanes)), ir.IntType(64))

    return types.int64(mask), emit


@_operation
def lowest_bit(_: Any, bits: Any) -> _Lowering:
    """The position of the lowest bit that is set."""
    return bits(bits), lambda _c, builder, _s, args: builder.cttz(args[0], cgutils.true_bit)


@_operation
def any_lane(_: Any, mask: Any) -> _Lowering:
    """Whether `mask` holds in any lane."""

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        bits = builder.bitcast(args[0], ir.IntType(mask.lanes))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return types.boolean(mask), emit


@_operation
def add_pairs(_: Any, vector: Any) -> _Lowering:
    """The sums of neighbouring uint16 or uint32 lanes, as half as many int32 lanes."""
    result = VectorType(types.int32, vector.lanes // 2)

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        if vector.element.bitwidth == 16:
            # As two halves of one 32-bit lane, which needs no shuffle.
            pairs = builder.bitcast(args[0], ir.VectorType(_INT32, result.lanes))
            low = builder.and_(pairs, pairs.type([0xFFFF] * result.lanes))
            return builder.add(low, builder.lshr(pairs, pairs.type([16] * result.lanes)))
        even, odd = (list(range(first, vector.lanes, 2)) for first in (0, 1))
        return builder.add(*(_shuffle(builder, args[0], args[0], lanes) for lanes in (even, odd)))

    return result(vector), emit


@_operation
def totals(_: Any, vectors: Any) -> _Lowering:
    """The sum of each of a tuple of 1, 2, 4 or 8 vectors, as the lanes of one vector.

    Summing them together shares the shuffles, which cost more than the additions.
    """
    vector = vectors[0]

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        add = builder.fadd if vector.is_float else builder.add

        def fold(a: Any, b: Any, kept: int, run: int) -> Any:
            # a and b hold runs of partial sums; add the halves of each run.
            low = [lane for lane in range(kept) if lane % run < run // 2]
            high = [lane + run // 2 for lane in low]
            return add(_shuffle(builder, a, b, low), _shuffle(builder, a, b, high))

        parts, run = cgutils.unpack_tuple(builder, args[0]), vector.lanes
        while run > 1:
            width = parts[0].type.count
            if len(parts) == 1:
                parts = [fold(parts[0], parts[0], width, run)]
            else:
                pairs = zip(parts[::2], parts[1::2], strict=True)
                parts = [fold(a, b, 2 * width, run) for a, b in pairs]
            run //= 2
        while len(parts) > 1:  # there were more vectors than lanes
            lanes, pairs = range(2 * parts[0].type.count), zip(parts[::2], parts[1::2], strict=True)
            parts = [_shuffle(builder, a, b, list(lanes)) for a, b in pairs]
        return parts[0]

    return VectorType(vector.element, len(vectors))(vectors), emit


@type_callable(operator.getitem)
def _type_lane(_: Any) -> Callable[..., Any]:
    return lambda vector, lane: vector.element if isinstance(vector, VectorType) else None


@lower_builtin(operator.getitem, VectorType, types.Integer)
def _emit_lane(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
    return builder.extract_element(*args)


# Operators


def _define_operator(functions: Sequence[Any], for_integers: str, for_floats: str) -> None:
    """Give vectors an operator, named by its IRBuilder methods or by its comparison sign."""
    compares = not for_floats.isidentifier()

    def result_type(a: Any, b: Any) -> VectorType | None:
        if isinstance(a, VectorType) and (b == a or isinstance(b, types.Number)):
            return VectorType(types.boolean, a.lanes) if compares else a
        return None

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = signature.args[0]
        a, b = _broadcast(context, builder, signature, args, vector)
        if not compares:
            return getattr(builder, for_floats if vector.is_float else for_integers)(a, b)
        if vector.is_float:
            return builder.fcmp_ordered(for_floats, a, b)
        compare = builder.icmp_signed if vector.element.signed else builder.icmp_unsigned
        return compare(for_integers, a, b)

    for function in functions:
        type_callable(function)(lambda _: result_type)
        lower_builtin(function, VectorType, types.Any)(emit)


_define_operator([operator.add, operator.iadd], "add", "fadd")
_define_operator([operator.sub, operator.isub], "sub", "fsub")
_define_operator([operator.mul, operator.imul], "mul", "fmul")
_define_operator([operator.truediv], "sdiv", "fdiv")
_define_operator([operator.and_], "and_", "and_")
_define_operator([operator.lt], "<", "<")
_define_operator([operator.le], "<=", "<=")
_define_operator([operator.gt], ">", ">")


# Building blocks


def _address(context: Any, builder: Any, kind: Any, memory: Any, index: Any, vector: Any) -> Any:
    if isinstance(kind, types.Array):
        assert kind.layout == "C"
        memory = context.make_array(kind)(context, builder, memory).data
    element = builder.gep(memory, [index], inbounds=True)
    return builder.bitcast(element, context.get_value_type(vector).as_pointer())


def _shuffle(builder: Any, a: Any, b: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(a, b, ir.VectorType(_INT32, len(lanes))(lanes))


def _broadcast(context: Any, builder: Any, signature: Any, args: Any, vector: Any) -> list[Any]:
    """The arguments, with each scalar among them cast and copied to the lanes of `vector`."""
    empty = ir.Constant(context.get_value_type(vector), ir.Undefined)

    def spread(value: Any, kind: Any) -> Any:
        if isinstance(kind, VectorType):
            return value
        element = context.cast(builder, value, kind, vector.element)
        first = builder.insert_element(empty, element, _INT32(0))
        return _shuffle(builder, first, empty, [0] * vector.lanes)

    return [spread(value, kind) for value, kind in zip(args, signature.args, strict=True)]


def _emit_call(name: str, vector: VectorType) -> Callable[..., Any]:
    """Code that calls one of LLVM's lane-wise intrinsics."""
    suffix = f"v{vector.lanes}{'f' if vector.is_float else 'i'}{vector.element.bitwidth}"

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values = _broadcast(context, builder, signature, args, vector)
        kind = ir.FunctionType(values[0].type, [value.type for value in values])
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.{suffix}")
        return builder.call(function, values)

    return emit
