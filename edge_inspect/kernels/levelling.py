"""Taking out of a log plane what is no fault: the lamp, the lens, the rim, woven stripes."""

import numpy as np

from edge_inspect.kernels.jit import LANES, inlined, kernel
from edge_inspect.kernels.lanes import Lanes, load, repeated, store
from edge_inspect.kernels.planes import CELL_MAX, Cells, clamp, mirror_ends, mirrored
from edge_inspect.kernels.zones import sum_across

RIM_CELLS = 2
RULING_REACH = 16


@kernel
def subtract_field(plane: Cells, field: Cells, rows: range) -> None:
    """Subtract a flat field. Both, and the result, are within ±CELL_MAX."""
    for y in rows:
        for x in range(0, plane.shape[1], LANES):
            store(plane, y, x, clamp(load(plane, y, x) - load(field, y, x), CELL_MAX))


@inlined
def _damped(outer: int, inner: int, gain_q8: int) -> int:
    return int(inner + ((np.int32(outer) - inner) * gain_q8 >> 8))


@kernel
def damp_rim(plane: Cells, gains_q8: Cells) -> None:
    """Pull the outermost cells towards their inner neighbours, rounding down.

    A mirrored border breaks the rhythm of the threads, so those cells are noisier than the rest.
    `gains_q8[side, depth]`, for top, bottom, left and right, is at most 256: cells stay in range.
    """
    bottom, right = plane.shape[0] - 1, plane.shape[1] - 1
    for depth in range(RIM_CELLS - 1, -1, -1):
        for x in range(right + 1):
            plane[depth, x] = _damped(plane[depth, x], plane[depth + 1, x], gains_q8[0, depth])
            plane[bottom - depth, x] = _damped(
                plane[bottom - depth, x], plane[bottom - depth - 1, x], gains_q8[1, depth]
            )
        for y in range(bottom + 1):
            plane[y, depth] = _damped(plane[y, depth], plane[y, depth + 1], gains_q8[2, depth])
            plane[y, right - depth] = _damped(plane[y, right - depth], plane[y, right - depth - 1], gains_q8[3, depth])


@inlined
def _less_mean(cells: Lanes, before: Lanes, after: Lanes) -> Lanes:
    return clamp(cells - ((before >> 1) + (after >> 1) + 8 >> 4), CELL_MAX)


@kernel
def unrule_down(source: Cells, target: Cells, rows: range) -> None:
    """Subtract the mean of the 16 cells above and the 16 below, which removes stripes along y."""
    height = source.shape[0]
    for x in range(0, source.shape[1], LANES):
        above = below = repeated(0)
        for distance in range(1, RULING_REACH + 1):
            above += load(source, mirrored(rows.start - distance, height), x)
            below += load(source, mirrored(rows.start + distance, height), x)
        for y in rows:
            cells = load(source, y, x)
            store(target, y, x, _less_mean(cells, above, below))
            above += cells - load(source, mirrored(y - RULING_REACH, height), x)
            below += load(source, mirrored(y + 1 + RULING_REACH, height), x) - load(source, mirrored(y + 1, height), x)


@kernel
def unrule_across(plane: Cells, rows: range, scratch: Cells) -> None:
    """Subtract the mean of the 16 cells on either side, which removes stripes along x."""
    width = plane.shape[1]
    for y in rows:
        for x in range(0, width, LANES):
            store(scratch, 0, RULING_REACH + x, load(plane, y, x))
        mirror_ends(scratch, width, RULING_REACH)
        for x in range(0, width, LANES):
            before = sum_across(scratch, 0, x, RULING_REACH)
            after = sum_across(scratch, 0, x + RULING_REACH + 1, RULING_REACH)
            store(plane, y, x, _less_mean(load(plane, y, x), before, after))
