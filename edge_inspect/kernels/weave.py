"""The contrast of the threads: energies of the 2x2 Hadamard operators, relative to the tone."""

from edge_inspect.kernels.jit import LANES, inlined, kernel, unrolled
from edge_inspect.kernels.lanes import Lanes, add_saturating, load, prefetch, repeated, store
from edge_inspect.kernels.logarithm import OCTAVE, log2
from edge_inspect.kernels.planes import CELL_MAX, Cells, clamp, within
from edge_inspect.kernels.zones import sum_down, sums_of_eight, sums_of_four

CONTRAST_OCTAVE = OCTAVE // 2
ZERO_CONTRAST = 3 * CONTRAST_OCTAVE  # an energy of one eighth of the tone reads as 0
ENERGY_FLOOR = 20
TONE_FLOOR = 128


@unrolled
def _energies_down(source: Cells, y: int, side: int, sums: Cells) -> None:
    """Down each column of one row of cells, add the magnitudes of the three zero-sum operators."""
    width = source.shape[1] - 1
    for start in range(0, width, LANES):
        x = within(start, width)
        left, right = load(source, side * y, x), load(source, side * y, x + 1)
        sum_above, difference_above = left + right, left - right
        down = across = diagonal = repeated(0)
        for row in range(1, side + 1):
            prefetch(source, side * (y + 1) + row, x)
            left, right = load(source, side * y + row, x), load(source, side * y + row, x + 1)
            down += abs(sum_above - (left + right))
            across += abs(difference_above + (left - right))
            diagonal += abs(difference_above - (left - right))
            sum_above, difference_above = left + right, left - right
        store(sums, 0, x, down)
        store(sums, 1, x, across)
        store(sums, 2, x, diagonal)


@inlined
def _contrast(energy: Lanes, log_tone: Lanes) -> Lanes:
    return clamp((log2(add_saturating(energy, ENERGY_FLOOR)) - log_tone >> 1) + ZERO_CONTRAST, CELL_MAX)


@kernel
def weave_contrasts(frame: Cells, half: Cells, targets: Cells, rows: range, scratch: Cells) -> None:
    """For each 8 px cell, the log of each zero-sum operator's summed magnitude over the summed tone.

    `targets` holds six planes, one below the other: change down, across and diagonally, first in the
    uint8 frame and then in its halving. Sums saturate; results are within ±CELL_MAX.
    """
    height, width = targets.shape[0] // 6, targets.shape[1]
    for y in rows:
        for x in range(0, half.shape[1], LANES):
            store(scratch, 0, x, sum_down(half, 4 * y, x, 4))
        for x in range(0, width, LANES):
            store(scratch, 3, x, log2(add_saturating(sums_of_four(scratch, 0, 4 * x), TONE_FLOOR)))
        _energies_down(frame, y, 8, scratch)
        for channel in range(3):
            for x in range(0, width, LANES):
                # 64 pixels sum to half as much as 16 cells with three fraction bits.
                contrast = _contrast(sums_of_eight(scratch, channel, 8 * x), load(scratch, 3, x) - OCTAVE)
                store(targets, channel * height + y, x, contrast)
        _energies_down(half, y, 4, scratch)
        for channel in range(3):
            for x in range(0, width, LANES):
                contrast = _contrast(sums_of_four(scratch, channel, 4 * x), load(scratch, 3, x))
                store(targets, (3 + channel) * height + y, x, contrast)
