"""Taking out what is no fault: the lamp, the lens, the rim, woven stripes."""

from edge_inspect.kernels.jit import LANES, inlined, kernel
from edge_inspect.kernels.lanes import Lanes, load, repeated, store
from edge_inspect.kernels.planes import CELL_MAX, Cells, clamp, mirror_ends, mirrored
from edge_inspect.kernels.quantiles import MEDIAN_Q8, quantile, sample
from edge_inspect.kernels.zones import sum_across

RIM_CELLS = 4
TILT_CELLS = 4
RULING_REACH = 16


@kernel
def subtract_field(plane: Cells, field: Cells, rows: range) -> None:
    """Subtract a flat field. Both, and the result, are within ±CELL_MAX."""
    for y in rows:
        for x in range(0, plane.shape[1], LANES):
            store(plane, y, x, clamp(load(plane, y, x) - load(field, y, x), CELL_MAX))


@kernel
def _tilt(source: Cells, down: int, across: int, steps: Cells, scratch: Cells) -> int:
    """The median step to the cell that far down and across."""
    rows, cols = source.shape[0] - down, source.shape[1] - across
    for y in range(rows):
        for x in range(0, cols, LANES):
            store(steps, y, x, load(source, y + down, x + across) - load(source, y, x))
    return quantile(scratch, sample(steps[:rows, :cols], scratch), MEDIAN_Q8) if rows > 0 and cols > 0 else 0


@kernel
def untilt(source: Cells, target: Cells, scratch: Cells) -> None:
    """Subtract light that falls off to one side. Medians keep a stain's edge from counting as a slope."""
    rows, cols = source.shape
    down, across = _tilt(source, TILT_CELLS, 0, target, scratch), _tilt(source, 0, TILT_CELLS, target, scratch)
    for y in range(rows):
        for x in range(cols):
            light = ((y - rows // 2) * down + (x - cols // 2) * across) // TILT_CELLS
            target[y, x] = min(max(source[y, x] - light, -CELL_MAX), CELL_MAX)


@kernel
def quieten_rim(distances: Cells, gains_q8: Cells) -> None:
    """Scale the outermost rows and columns of a map, rounding down.

    A mirrored border breaks the rhythm of the threads, so windows there read higher on good cloth.
    `gains_q8[side, depth]`, for top, bottom, left and right, is at most 256.
    """
    rows, cols = distances.shape
    for side in range(4):
        for depth in range(min(RIM_CELLS, rows if side < 2 else cols)):
            gain_q8 = gains_q8[side, depth]
            if gain_q8 < 256:
                place = depth if side % 2 == 0 else -1 - depth
                for along in range(cols if side < 2 else rows):
                    y, x = (place, along) if side < 2 else (along, place)
                    distances[y, x] = distances[y, x] * gain_q8 >> 8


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
