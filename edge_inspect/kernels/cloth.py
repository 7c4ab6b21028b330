"""Finding where the cloth ends, and blanking what lies beyond."""

from edge_inspect.kernels.jit import LANES, inlined, kernel
from edge_inspect.kernels.lanes import add_saturating, load, multiply_high, store
from edge_inspect.kernels.planes import CELL_MAX, INT16_MAX, Cells, Record, clamp
from edge_inspect.kernels.quantiles import MEDIAN_Q8, quantile, sample

TOP, BOTTOM, LEFT, RIGHT = range(4)
SIDE, USUAL_DISTANCE, DEEPEST_PX, SELVEDGE_PX = range(4)  # an edge's settings
STAIRS = 4  # rectangles that follow one slanting edge
CELL_PX = 8
FOREIGN_RATIO = 4
VOTERS = 12


@kernel
def _middle_median(cells: Cells, scratch: Cells) -> int:
    """The middle of the view is taken to be cloth."""
    rows, cols = cells.shape
    count = sample(cells[rows // 3 : rows - rows // 3, cols // 3 : cols - cols // 3], scratch)
    return quantile(scratch, count, MEDIAN_Q8)


@kernel
def add_tone_distance(tone: Cells, distances: Cells, gain: int, scratch: Cells) -> None:
    """Add `(gain * difference)² >> 16`, where the difference is from the tone in the middle of the view."""
    level = _middle_median(tone, scratch)
    for y in range(distances.shape[0]):
        for x in range(0, distances.shape[1], LANES):
            axis = clamp(load(tone, y, x) - level, INT16_MAX // gain) * gain
            store(distances, y, x, add_saturating(load(distances, y, x), multiply_high(axis, axis)))


@inlined
def _cell(distances: Cells, side: int, depth: int, along: int) -> int:
    if side < LEFT:
        return int(distances[depth if side == TOP else -1 - depth, along])
    return int(distances[along, depth if side == LEFT else -1 - depth])


@kernel
def _edge_depth(distances: Cells, side: int, deepest: int, limit: int, first: int, length: int) -> int:
    """The depth, in cells, that leaves the most foreign cells outside and the most cloth inside."""
    best = votes = best_votes = 0
    for depth in range(deepest):
        for voter in range(VOTERS):
            along = first + (2 * voter + 1) * length // (2 * VOTERS)
            votes += 1 if _cell(distances, side, depth, along) > limit else -1
        if votes > best_votes:
            best, best_votes = depth + 1, votes
    return best


@kernel
def find_edge(distances: Cells, edge: Cells, rectangles: Cells, scratch: Cells) -> None:
    """Cover one side's background and selvedge with STAIRS rectangles: left, top, right, bottom.

    `distances` says how unlike the cloth each 8 px cell is. The edge is a straight line through the
    frame's two halves, so that a tear or a stain at the edge does not move it, and is inspected.
    """
    rows, cols = distances.shape
    limit = FOREIGN_RATIO * max(_middle_median(distances, scratch), int(edge[USUAL_DISTANCE]))
    side = int(edge[SIDE])
    length, breadth = (cols, rows) if side < LEFT else (rows, cols)
    deepest = min(edge[DEEPEST_PX] // CELL_PX, breadth)
    first = _edge_depth(distances, side, deepest, limit, 0, length // 2)
    second = _edge_depth(distances, side, deepest, limit, length // 2, length - length // 2)
    for stair in range(STAIRS):
        # The halves' middles are at stairs 1 and 3; each stair takes the deeper of its two ends.
        deeper_end = stair + 1 if second > first else stair
        inner = (first * (3 - deeper_end) + second * (deeper_end - 1)) * CELL_PX // 2 + edge[SELVEDGE_PX]
        near, far = (-INT16_MAX, inner) if side % 2 == 0 else (breadth * CELL_PX - inner, INT16_MAX)
        begin = stair * length * CELL_PX // STAIRS
        end = (stair + 1) * length * CELL_PX // STAIRS if stair < STAIRS - 1 else INT16_MAX
        x = 1 if side < LEFT else 0
        rectangles[stair, x], rectangles[stair, x + 2] = near, far
        rectangles[stair, 1 - x], rectangles[stair, 3 - x] = begin, end


@inlined
def _touching(begin: int, end: int, origin: int, size: int, step: int, cells: int) -> range:
    return range(max((begin - origin - size) // step + 1, 0), min((end - 1 - origin) // step + 1, cells))


@inlined
def _covered(cells: Cells, plane: Record, rectangle: Cells) -> tuple[range, range]:
    """The rows and columns of the cells that depend on a pixel in the rectangle."""
    rows = _touching(rectangle[1], rectangle[3], plane["top"], plane["height"], plane["step_y"], cells.shape[0])
    return rows, _touching(rectangle[0], rectangle[2], plane["left"], plane["width"], plane["step_x"], cells.shape[1])


@kernel
def blank(cells: Cells, plane: Record, rectangles: Cells, value: int) -> None:
    """Set to `value` every cell that depends on a pixel in one of the rectangles."""
    for rectangle in rectangles:
        rows, columns = _covered(cells, plane, rectangle)
        for y in rows:
            for x in columns:
                cells[y, x] = value


@kernel
def continue_stripes(cells: Cells, plane: Record, rectangles: Cells) -> None:
    """Fill those cells from the row and the column beside each rectangle, within ±CELL_MAX."""
    for rectangle in rectangles:
        rows, columns = _covered(cells, plane, rectangle)
        beside_y = rows.start - 1 if rows.start else rows.stop
        beside_x = columns.start - 1 if columns.start else columns.stop
        has_row, has_column = 0 <= beside_y < cells.shape[0], 0 <= beside_x < cells.shape[1]
        for y in rows:
            for x in columns:
                value = (cells[beside_y, x] if has_row else 0) + (cells[y, beside_x] if has_column else 0)
                value -= cells[beside_y, beside_x] if has_row and has_column else 0
                cells[y, x] = min(max(value, -CELL_MAX), CELL_MAX)
