"""`Lanes`: a vector of int16 cells, for use inside kernels.

numba widens scalar arithmetic to 64 bits and leaves vectorising to chance. Lanes stay 16 bits wide
and become AVX, NEON or plain instructions, whichever the processor has.

`+ - * & << >> < >`, `abs`, `min` and `max` work lane by lane and wrap like NumPy's int16. An integer
operand is repeated in every lane.
"""

import operator
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from edge_inspect.kernels.jit import LANES

Lanes: TypeAlias = Any

_CELL, _WORD = ir.IntType(16), ir.IntType(32)
_VECTOR, _WIDE_VECTOR = ir.VectorType(_CELL, LANES), ir.VectorType(_WORD, LANES)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


_LANES = _LanesType()


def _pick(builder: Any, first: Any, second: Any, indices: Iterable[int]) -> Any:
    chosen = list(indices)
    return builder.shuffle_vector(first, second, ir.VectorType(_WORD, len(chosen))(chosen))


def _as_vector(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == _LANES:
        return value
    cell = context.cast(builder, value, kind, types.int16)
    first_lane = builder.insert_element(_VECTOR(None), cell, _WORD(0))
    return _pick(builder, first_lane, first_lane, [0] * LANES)


def _llvm(name: str, result: Any = _VECTOR) -> Callable[..., Any]:
    def emit(builder: Any, *operands: Any) -> Any:
        kind = ir.FunctionType(result, [operand.type for operand in operands])
        declared = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}i16")
        return builder.call(declared, operands)

    return emit


def _overload(function: Any, emit: Callable[..., Any]) -> None:
    """Teach a two-argument operator or builtin to take lanes."""

    def result_type(a: Any, b: Any) -> Any:
        return _LANES if _LANES in (a, b) else None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, *(_as_vector(context, builder, *pair) for pair in pairs))

    type_callable(function)(lambda context: result_type)
    for operands in (_LANES, _LANES), (_LANES, types.Integer), (types.Integer, _LANES):
        lower_builtin(function, *operands)(lower)


for _function, _emit in {
    operator.add: ir.IRBuilder.add,
    operator.iadd: ir.IRBuilder.add,
    operator.sub: ir.IRBuilder.sub,
    operator.isub: ir.IRBuilder.sub,
    operator.and_: ir.IRBuilder.and_,
    operator.mul: ir.IRBuilder.mul,
    operator.lshift: ir.IRBuilder.shl,
    operator.rshift: ir.IRBuilder.ashr,
    operator.lt: lambda builder, a, b: builder.sext(builder.icmp_signed("<", a, b), _VECTOR),
    operator.gt: lambda builder, a, b: builder.sext(builder.icmp_signed(">", a, b), _VECTOR),
    min: _llvm("smin"),
    max: _llvm("smax"),
}.items():
    _overload(_function, _emit)

type_callable(abs)(lambda context: lambda a: _LANES if a == _LANES else None)
lower_builtin(abs, _LANES)(
    lambda context, builder, signature, values: _llvm("abs")(builder, *values, cgutils.false_bit)
)


def _operation(kinds: tuple[Any, ...], emit: Callable[..., Any], result: Any = _LANES) -> Any:
    """The signature and the code of an intrinsic whose operands are all lanes or integers."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, kinds, strict=True)
        return emit(builder, *(_as_vector(context, builder, *pair) for pair in pairs))

    return result(*kinds), lower


def _address(context: Any, builder: Any, kind: Any, plane: Any, y: Any, x: Any) -> Any:
    array = context.make_array(kind)(context, builder, plane)
    row = cgutils.pointer_add(builder, array.data, builder.mul(y, builder.extract_value(array.strides, 0)))
    vector = ir.VectorType(context.get_data_type(kind.dtype), LANES)
    return builder.bitcast(builder.gep(row, [x]), vector.as_pointer())


@intrinsic
def view(typing: Any, memory: Any, extent: Any) -> Any:
    """A plane inside int16 `memory`, from a tuple of its start, rows, columns and stride, in cells."""
    kind = types.Array(types.int16, 2, "A")

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        start, rows, cols, stride = cgutils.unpack_tuple(builder, values[1])
        data = builder.gep(context.make_array(memory)(context, builder, values[0]).data, [start])
        plane, cell_bytes = context.make_array(kind)(context, builder), stride.type(2)
        strides = [builder.mul(stride, cell_bytes), cell_bytes]
        context.populate_array(plane, data=data, shape=[rows, cols], strides=strides, itemsize=2, meminfo=None)
        return plane._getvalue()

    return kind(memory, types.UniTuple(types.intp, 4)), lower


@intrinsic
def registers(typing: Any) -> Any:
    """Memory on the stack for a `view` of 16 vectors. With constant indices, LLVM needs no memory for it at all."""
    kind = types.Array(types.int16, 1, "C")

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = builder.bitcast(cgutils.alloca_once(builder, ir.ArrayType(_VECTOR, 16)), _CELL.as_pointer())
        memory, shape = context.make_array(kind)(context, builder), [cgutils.intp_t(16 * LANES)]
        context.populate_array(memory, data=data, shape=shape, strides=[cgutils.intp_t(2)], itemsize=2, meminfo=None)
        return memory._getvalue()

    return kind(), lower


@intrinsic
def load(typing: Any, plane: Any, y: Any, x: Any) -> Any:
    """`plane[y, x : x + LANES]`, from int16 or uint8 cells, unchecked."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        cells = builder.load(_address(context, builder, plane, *values), align=plane.dtype.bitwidth // 8)
        return cells if plane.dtype == types.int16 else builder.zext(cells, _VECTOR)

    return _LANES(plane, types.intp, types.intp), lower


@intrinsic
def prefetch(typing: Any, plane: Any, y: Any, x: Any) -> Any:
    """Ask for `plane[y, x]` to be brought into the cache. Any place is safe to ask for."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        if LANES >= 8:  # a processor without vectors has no cache worth the instruction
            place = builder.bitcast(_address(context, builder, plane, *values), cgutils.voidptr_t)
            kind = ir.FunctionType(ir.VoidType(), [place.type, _WORD, _WORD, _WORD])
            for_reading, keep, data = _WORD(0), _WORD(3), _WORD(1)
            hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
            builder.call(hint, [place, for_reading, keep, data])

    return types.void(plane, types.intp, types.intp), lower


@intrinsic
def constant(typing: Any, table: Any, y: Any, x: Any) -> Any:
    """`table[y, x]`, which no kernel writes. Knowing that, LLVM reads it once, outside the loops."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        cell = builder.load(builder.bitcast(_address(context, builder, table, *values), _CELL.as_pointer()), align=2)
        cell.set_metadata("invariant.load", builder.module.add_metadata([]))
        return cell

    return types.int16(table, types.intp, types.intp), lower


@intrinsic
def store(typing: Any, plane: Any, y: Any, x: Any, cells: Any) -> Any:
    """`plane[y, x : x + LANES] = cells`, into int16 or uint8 cells, unchecked."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        narrowed = builder.trunc(values[3], ir.VectorType(context.get_data_type(plane.dtype), LANES))
        builder.store(narrowed, _address(context, builder, plane, *values[:3]), align=plane.dtype.bitwidth // 8)

    return types.void(plane, types.intp, types.intp, _LANES), lower


@intrinsic
def add_products(typing: Any, sums: Any, y: Any, x: Any, a: Any, b: Any) -> Any:
    """`sums[y, x : x + LANES] += a * b`, in int32 cells, unchecked."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _address(context, builder, sums, *values[:3])
        products = builder.mul(*(builder.sext(factor, _WIDE_VECTOR) for factor in values[3:]))
        builder.store(builder.add(builder.load(address, align=4), products), address, align=4)

    return types.void(sums, types.intp, types.intp, _LANES, _LANES), lower


@intrinsic
def repeated(typing: Any, value: Any) -> Any:
    """`value` in every lane."""
    return _operation((value,), lambda builder, vector: vector)


@intrinsic
def lane_numbers(typing: Any) -> Any:
    """0, 1, 2, ..."""
    return _operation((), lambda builder: _VECTOR(list(range(LANES))))


@intrinsic
def add_saturating(typing: Any, a: Any, b: Any) -> Any:
    """`a + b`, held within int16."""
    return _operation((a, b), _llvm("sadd.sat"))


@intrinsic
def subtract_saturating(typing: Any, a: Any, b: Any) -> Any:
    """`a - b`, held within int16."""
    return _operation((a, b), _llvm("ssub.sat"))


@intrinsic
def multiply_high(typing: Any, a: Any, b: Any) -> Any:
    """`a * b >> 16`, from the full 32-bit product."""

    def emit(builder: Any, a: Any, b: Any) -> Any:
        product = builder.mul(builder.sext(a, _WIDE_VECTOR), builder.sext(b, _WIDE_VECTOR))
        return builder.trunc(builder.ashr(product, _WIDE_VECTOR([16] * LANES)), _VECTOR)

    return _operation((a, b), emit)


@intrinsic
def where(typing: Any, condition: Any, chosen: Any, otherwise: Any) -> Any:
    """As `numpy.where`. `a < b` gives such a condition: -1 where it holds, else 0."""

    def emit(builder: Any, condition: Any, chosen: Any, otherwise: Any) -> Any:
        return builder.select(builder.icmp_signed("!=", condition, _VECTOR(None)), chosen, otherwise)

    return _operation((condition, chosen, otherwise), emit)


@intrinsic
def evens(typing: Any, first: Any, second: Any) -> Any:
    """Cells 0, 2, 4, ... of two vectors laid end to end."""
    return _operation((first, second), lambda builder, a, b: _pick(builder, a, b, range(0, 2 * LANES, 2)))


@intrinsic
def odds(typing: Any, first: Any, second: Any) -> Any:
    """Cells 1, 3, 5, ... of two vectors laid end to end."""
    return _operation((first, second), lambda builder, a, b: _pick(builder, a, b, range(1, 2 * LANES, 2)))


@intrinsic
def thirds(typing: Any, first: Any, second: Any, third: Any) -> Any:
    """Cells 0, 3, 6, ... of three vectors laid end to end."""

    def emit(builder: Any, a: Any, b: Any, c: Any) -> Any:
        front, back = _pick(builder, a, b, range(2 * LANES)), _pick(builder, c, c, range(2 * LANES))
        return _pick(builder, front, back, range(0, 3 * LANES, 3))

    return _operation((first, second, third), emit)


@intrinsic
def total(typing: Any, cells: Any) -> Any:
    """The sum of all lanes, as an int16."""
    return _operation((cells,), _llvm("vector.reduce.add", _CELL), types.int16)


@intrinsic
def largest(typing: Any, cells: Any) -> Any:
    """The highest lane."""
    return _operation((cells,), _llvm("vector.reduce.smax", _CELL), types.int16)
