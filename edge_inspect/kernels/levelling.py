"""Taking out what is no fault: the lamp, the lens, the border, woven stripes."""

from edge_inspect.kernels.jit import LANES, inlined, kernel
from edge_inspect.kernels.lanes import Lanes, load, prefetch, repeated, store
from edge_inspect.kernels.planes import CELL_MAX, Cells, clamp, mirror_ends, mirrored
from edge_inspect.kernels.quantiles import MEDIAN_Q8, quantile, sample
from edge_inspect.kernels.zones import sum_across

BORDER_CELLS = 4
TILT_CELLS = 4
STRIPE_REACH = 16
DRIFT_CELLS = 12  # in each of the two stretches whose means give the drift of a stripe


@kernel
def subtract_field(plane: Cells, field: Cells, rows: range) -> None:
    """Subtract a flat field. Both, and the result, are within ±CELL_MAX."""
    for y in rows:
        for x in range(0, plane.shape[1], LANES):
            prefetch(field, y + 4, x)
            store(plane, y, x, clamp(load(plane, y, x) - load(field, y, x), CELL_MAX))


@kernel
def _median(cells: Cells, scratch: Cells) -> int:
    return quantile(scratch, sample(cells, scratch), MEDIAN_Q8) if cells.size else 0


@kernel
def _slopes(source: Cells, down: int, across: int, steps: Cells, scratch: Cells) -> tuple[int, int]:
    """The median step to the cell that far down and across, in the plane's first half and in its second."""
    rows, cols = max(source.shape[0] - down, 0), max(source.shape[1] - across, 0)
    for y in range(rows):
        for x in range(0, cols, LANES):
            store(steps, y, x, load(source, y + down, x + across) - load(source, y, x))
    if down:
        return _median(steps[: rows // 2, :cols], scratch), _median(steps[rows - rows // 2 : rows, :cols], scratch)
    return _median(steps[:rows, : cols // 2], scratch), _median(steps[:rows, cols - cols // 2 : cols], scratch)


@inlined
def _light(place: int, size: int, slopes: tuple[int, int]) -> int:
    """The parabola that has those two slopes, rounded down, and 0 in the middle."""
    offset, steps = 2 * place - (size - 1), max(size - TILT_CELLS, 1)
    rise = (slopes[0] + slopes[1]) * offset * steps + (slopes[1] - slopes[0]) * offset * offset
    return min(max(rise // (4 * TILT_CELLS * steps), -CELL_MAX), CELL_MAX)


@kernel
def untilt(source: Cells, target: Cells, scratch: Cells) -> None:
    """Subtract light that falls off to one side or towards the corners: a parabola along each axis.

    Medians keep a stain's edge from counting as a slope. The result is within ±CELL_MAX.
    """
    rows, cols = source.shape
    down, across = _slopes(source, TILT_CELLS, 0, target, scratch), _slopes(source, 0, TILT_CELLS, target, scratch)
    for x in range(cols):
        scratch[0, x] = _light(x, cols, across)
    for y in range(rows):
        light = _light(y, rows, down)
        for x in range(0, cols, LANES):
            store(target, y, x, clamp(load(source, y, x) - load(scratch, 0, x) - light, CELL_MAX))


@kernel
def damp_border(distances: Cells, gains_q8: Cells) -> None:
    """Scale the outermost rows and columns of a map, rounding down.

    A mirrored border breaks the rhythm of the threads, so windows there read higher on good cloth.
    `gains_q8[side, depth]`, for top, bottom, left and right, is at most 256.
    """
    rows, cols = distances.shape
    for side in range(4):
        for depth in range(min(BORDER_CELLS, rows if side < 2 else cols)):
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
def destripe_down(source: Cells, target: Cells, rows: range) -> None:
    """Subtract the mean of the 16 cells above and the 16 below, which removes stripes along y."""
    height = source.shape[0]
    for x in range(0, source.shape[1], LANES):
        above = below = repeated(0)
        for distance in range(1, STRIPE_REACH + 1):
            above += load(source, mirrored(rows.start - distance, height), x)
            below += load(source, mirrored(rows.start + distance, height), x)
        for y in rows:
            cells = load(source, y, x)
            store(target, y, x, _less_mean(cells, above, below))
            above += cells - load(source, mirrored(y - STRIPE_REACH, height), x)
            below += load(source, mirrored(y + 1 + STRIPE_REACH, height), x) - load(source, mirrored(y + 1, height), x)


@kernel
def destripe_across(source: Cells, target: Cells, rows: range, scratch: Cells) -> None:
    """Subtract the mean of the 16 cells on either side, which removes stripes along x."""
    width = source.shape[1]
    for y in rows:
        for x in range(0, width, LANES):
            store(scratch, 0, STRIPE_REACH + x, load(source, y, x))
        mirror_ends(scratch, width, STRIPE_REACH)
        for x in range(0, width, LANES):
            before = sum_across(scratch, 0, x, STRIPE_REACH)
            after = sum_across(scratch, 0, x + STRIPE_REACH + 1, STRIPE_REACH)
            store(target, y, x, _less_mean(load(source, y, x), before, after))


@kernel
def follow_skew(source: Cells, destriped: Cells, down: int) -> None:
    """Correct the ends of the columns (1) or rows (0) that were destriped.

    A skewed stripe drifts steadily, and the mirror turns that drift back. This adds what the mean would have
    had if the drift had gone on. The result is within ±CELL_MAX.
    """
    length, lines = source.shape if down else source.shape[::-1]
    for line in range(lines if length >= 2 * DRIFT_CELLS else 0):
        for end in range(2):
            drift = 0
            for depth in range(2 * DRIFT_CELLS):
                cell = source[_from_end(line, depth, end, length, down)]
                drift += cell if depth >= DRIFT_CELLS else -cell
            for depth in range(STRIPE_REACH):
                place, mirrored_cells = _from_end(line, depth, end, length, down), STRIPE_REACH - depth
                missed = drift * mirrored_cells * (mirrored_cells + 1) // (2 * STRIPE_REACH * DRIFT_CELLS**2)
                destriped[place] = min(max(destriped[place] + missed, -CELL_MAX), CELL_MAX)


@inlined
def _from_end(line: int, depth: int, end: int, length: int, down: int) -> tuple[int, int]:
    along = length - 1 - depth if end else depth
    return (along, line) if down else (line, along)
