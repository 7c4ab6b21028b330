"""The kernels as LLVM code that takes plain pointers and suits any processor."""

import functools
from typing import Any

import llvmlite.binding as llvm
import numba
import numpy as np
from numba import types
from numba.core import cgutils
from numba.core.typing.builtins import Range
from numba.extending import intrinsic

from edge_inspect.detect.result import Verdict
from edge_inspect.detect.weave import detector as weave
from edge_inspect.firmware.child import in_child
from edge_inspect.kernels import blindness, channel, steps
from edge_inspect.kernels.jit import kernel
from edge_inspect.kernels.lanes import view
from edge_inspect.kernels.planes import PLANE, extent

Address = Any

# Zero is blind, so that a result which nothing has filled in never reads as good.
VERDICTS = (Verdict.BLIND, Verdict.GOOD, Verdict.DEFECT)
_BLIND, _GOOD, _DEFECT = range(3)
REASONS = {"SEEING": blindness.SEEING} | {reason.name: code for code, reason in weave.REASONS.items()}
RESULT_FIELDS = ("verdict", "reason", "score", "peak_x", "peak_y")
_BLUE_Q15, _GREEN_Q15, _RED_Q15 = 3735, 19235, 9798  # OpenCV's

_run = kernel(steps.run.py_func)  # type: ignore[attr-defined]


@intrinsic  # type: ignore[untyped-decorator]
def _array(typing: Any, address: Any, rows_and_cols: Any, dtype: Any) -> Any:
    """As `numba.carray`, which needs numba's runtime."""
    kind = types.Array(dtype.dtype, len(rows_and_cols), "C")

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        array, shape = context.make_array(kind)(context, builder), cgutils.unpack_tuple(builder, values[1])
        size = cgutils.intp_t(context.get_abi_sizeof(context.get_data_type(kind.dtype)))
        strides = [*(builder.mul(cols, size) for cols in shape[1:]), size]
        data = builder.bitcast(values[0], array.data.type)
        context.populate_array(array, data=data, shape=shape, strides=strides, itemsize=size, meminfo=None)
        return array._getvalue()

    return kind(address, types.UniTuple(types.intp, kind.ndim), dtype), lower


def make_luma(colour: Address, luma: Address, pixels: int) -> None:
    """As `cv2.cvtColor` with COLOR_BGR2GRAY."""
    source, target = _array(colour, (pixels, 3), np.uint8), _array(luma, (pixels,), np.uint8)
    for i in range(pixels):
        target[i] = source[i, 0] * _BLUE_Q15 + source[i, 1] * _GREEN_Q15 + source[i, 2] * _RED_Q15 + (1 << 14) >> 15


def run_step(
    luma: Address,
    colour: Address,
    step: Address,
    planes: Address,
    constants: Address,
    work: Address,
    width: int,
    height: int,
) -> None:
    """The kernels take every length from the planes, so the flat arrays need none."""
    _run(
        _array(luma, (height, width), np.uint8),
        _array(colour, (height, 3 * width), np.uint8),
        _array(step, (1,), steps.STEP),
        _array(planes, (0,), PLANE),
        _array(constants, (0,), np.int16),
        _array(work, (0,), np.int16),
    )


def read_report(planes: Address, work: Address, result: Address) -> None:
    """Fill in RESULT_FIELDS."""
    report = view(_array(work, (0,), np.int16), extent(_array(planes, (0,), PLANE)[steps.REPORT]))[0]
    reason, score = report[steps.REASON], report[steps.SCORE]
    fields = _array(result, (len(RESULT_FIELDS),), np.int32)
    fields[0] = _BLIND if reason != blindness.SEEING else _GOOD if score < channel.THRESHOLD else _DEFECT
    fields[1], fields[2], fields[3], fields[4] = reason, score, report[steps.PEAK_X], report[steps.PEAK_Y]


@functools.cache
def entries_code(lanes: int) -> str:
    """The three functions above, under their own names. Each first takes numba's two result pointers."""
    return in_child(lanes, _compile)


def _compile() -> str:
    # Loops count cells, so 32 bits suffice, and spare a small processor's registers. Arithmetic keeps 64.
    Range.cases = [case for case in Range.cases if case.return_type == types.range_state32_type]
    # numba steps through memory in 64-bit integers, which hides from LLVM what a pointer belongs to.
    cgutils.pointer_add = _pointer_add
    module = llvm.parse_assembly("")
    for function in make_luma, run_step, read_report:
        kinds = (types.intp if kind is int else types.voidptr for kind in [*function.__annotations__.values()][:-1])
        options = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True, "no_cpython_wrapper": True}
        (compiled,) = numba.njit(types.void(*kinds), **options)(function).overloads.values()
        part = llvm.parse_assembly(compiled.library.get_llvm_str())
        part.get_function(compiled.fndesc.mangled_name).name = function.__name__
        module.link_in(part)
    return str(module)


def _pointer_add(builder: Any, pointer: Any, offset: Any, return_type: Any = None) -> Any:
    offset = cgutils.intp_t(offset) if isinstance(offset, int) else offset
    moved = builder.gep(builder.bitcast(pointer, cgutils.voidptr_t), [offset])
    return builder.bitcast(moved, return_type or pointer.type)
