"""Quietening what a line-scan camera does to whole rows when the cloth changes speed or jerks.

A row's *level* comes from its thirds, and one high third never raises it. The camera changes one row from end to
end. A fault seldom does, since the weft is never quite square to the camera.

A table has three levels: the usual one on good cloth, a high one, and the highest that speed can explain. A row
above the high one is brought back to it, but by no more than a row at the highest would be.
"""

from edge_inspect.kernels.jit import LANES, inlined, kernel, unrolled
from edge_inspect.kernels.lanes import load, multiply_high, store, subtract_saturating
from edge_inspect.kernels.planes import BLANK, INT16_MAX, Cells, mirror_ends
from edge_inspect.kernels.quantiles import MEDIAN_Q8, quantile, sample
from edge_inspect.kernels.zones import sum_across

USUAL, HIGH, HIGHEST = range(3)
FRAME_RANGE = 2  # a whole frame may be this many times rougher or smoother than is usual
SAMPLES = 32  # from each third
STEP_GAIN = 16
CALM_REACH = 2


@unrolled
def _third_level(plane: Cells, y: int, third: int, of_steps: bool) -> int:
    width = plane.shape[1] - of_steps
    first, levels, count = third * (width - max(width // 3, 1)) // 2, 0, 0
    for i in range(SAMPLES):
        x = first + i * (width // 3) // SAMPLES
        cell = int(plane[y, x])
        if of_steps or cell != BLANK:
            levels, count = levels + (STEP_GAIN * abs(plane[y, x + 1] - cell) if of_steps else cell), count + 1
    return min(levels // count, INT16_MAX) if count else BLANK


@inlined
def _median(a: int, b: int, c: int) -> int:
    return min(max(b, min(a, c)), max(a, c))


@kernel
def row_roughness(tone: Cells, levels: Cells, rows: range) -> None:
    """For each row, the median third's step from one cell to the next, times STEP_GAIN."""
    for y in rows:
        left, right = _third_level(tone, y, 0, True), _third_level(tone, y, 2, True)
        levels[y, 0] = _median(left, _third_level(tone, y, 1, True), right)


@kernel
def row_distances(distances: Cells, levels: Cells, patchy: int, rows: range) -> None:
    """For each row, the lower of its outer thirds; the median third if speed raises the row only in patches.

    The middle third stands in for one that is BLANK.
    """
    for y in rows:
        left, right = _third_level(distances, y, 0, False), _third_level(distances, y, 2, False)
        middle = _third_level(distances, y, 1, False) if patchy or min(left, right) == BLANK else BLANK
        left, right = left if left != BLANK else middle, right if right != BLANK else middle
        levels[y, 0] = _median(left, middle, right) if patchy else min(left, right)


@kernel
def _high_level(levels: Cells, table: Cells, scratch: Cells) -> int:
    """It follows the frame's own median row. Quietening most rows would make the others stand out."""
    usual = int(table[USUAL])
    median = quantile(scratch, sample(levels, scratch), MEDIAN_Q8)
    return min(int(table[HIGH]) * min(max(median, usual // FRAME_RANGE), FRAME_RANGE * usual) // usual, INT16_MAX)


@inlined
def _kept_q15(level: int, high: int, table: Cells) -> int:
    return max(INT16_MAX * high // level, INT16_MAX * int(table[HIGH]) // int(table[HIGHEST]))


@kernel
def calm_rows(tone: Cells, levels: Cells, table: Cells, rows: range, scratch: Cells) -> None:
    """Draw the cells of a rough row towards the mean of their neighbours in it. A bar keeps its tone."""
    high, width, length = _high_level(levels, table, scratch), tone.shape[1], 2 * CALM_REACH + 1
    for y in rows:
        if levels[y, 0] > high:
            share_q15 = INT16_MAX - _kept_q15(int(levels[y, 0]), high, table)
            for x in range(0, width, LANES):
                store(scratch, 0, CALM_REACH + x, load(tone, y, x))
            mirror_ends(scratch, width, CALM_REACH)
            for x in range(0, width, LANES):
                mean, cells = multiply_high(sum_across(scratch, 0, x, length), 65536 // length), load(tone, y, x)
                store(tone, y, x, cells + multiply_high(mean - cells << 1, share_q15))


@kernel
def damp_rows(distances: Cells, levels: Cells, table: Cells, band: int, rows: range, scratch: Cells) -> None:
    """Scale down a raised row's cells, as far as the high level. It must be as raised `band` rows above or below."""
    high, last = _high_level(levels, table, scratch), levels.shape[0] - 1
    most_taken = min(2 * int(table[HIGHEST]), INT16_MAX)  # so that a gross fault keeps its outline
    for y in rows:
        above, below = levels[y - band, 0] if y >= band else 0, levels[y + band, 0] if y + band <= last else 0
        level = int(min(levels[y, 0], max(above, below)))
        if level > high:
            kept_q15 = _kept_q15(level, high, table)
            for x in range(0, distances.shape[1], LANES):
                cells = load(distances, y, x)
                damped = max(multiply_high(cells, kept_q15) << 1, subtract_saturating(cells, most_taken))
                store(distances, y, x, min(cells, max(damped, high)))
