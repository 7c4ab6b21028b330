"""The contrast of the threads: energies of the 2x2 Hadamard operators, relative to the tone."""

from edge_inspect.kernels.jit import LANES, inlined, kernel
from edge_inspect.kernels.lanes import Lanes, add_saturating, load, repeated, store
from edge_inspect.kernels.logarithm import OCTAVE, log2
from edge_inspect.kernels.planes import CELL_MAX, Cells, clamp, within
from edge_inspect.kernels.zones import sums_of_eight, sums_of_four

CONTRAST_OCTAVE = OCTAVE // 2
ZERO_CONTRAST = 3 * CONTRAST_OCTAVE  # an energy of one eighth of the tone reads as 0
ENERGY_FLOOR = 20
TONE_FLOOR = 128


@inlined
def _log_of_sums(scratch: Cells, channel: int, x: int, side: int, floor: int) -> Lanes:
    sums = sums_of_eight(scratch, channel, 8 * x) if side == 8 else sums_of_four(scratch, channel, 4 * x)
    return log2(add_saturating(sums, floor))


@kernel
def weave_contrasts(source: Cells, targets: Cells, rows: range, scratch: Cells) -> None:
    """For each 8 px cell, the log of each zero-sum operator's summed magnitude over the summed tone.

    `source` is the frame, or the frame halved. `targets` holds three planes, one below the other:
    change down the frame, across it, and diagonally. Sums saturate; results are within ±CELL_MAX.
    """
    side = 8 if source.itemsize == 1 else 4
    height, width = targets.shape[0] // 3, source.shape[1] - 1
    for y in rows:
        for start in range(0, width, LANES):
            x = within(start, width)
            left, right = load(source, side * y, x), load(source, side * y, x + 1)
            sum_above, difference_above = left + right, left - right
            down = across = diagonal = tone = repeated(0)
            for row in range(1, side + 1):
                tone += left
                left, right = load(source, side * y + row, x), load(source, side * y + row, x + 1)
                down += abs(sum_above - (left + right))
                across += abs(difference_above + (left - right))
                diagonal += abs(difference_above - (left - right))
                sum_above, difference_above = left + right, left - right
            store(scratch, 0, x, down)
            store(scratch, 1, x, across)
            store(scratch, 2, x, diagonal)
            store(scratch, 3, x, tone)
        for x in range(0, targets.shape[1], LANES):
            tone = _log_of_sums(scratch, 3, x, side, TONE_FLOOR)
            for channel in range(3):
                contrast = _log_of_sums(scratch, channel, x, side, ENERGY_FLOOR) - tone >> 1
                store(targets, channel * height + y, x, clamp(contrast + ZERO_CONTRAST, CELL_MAX))
