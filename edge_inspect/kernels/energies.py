"""What tells textures apart: the log energies of 64 channels, from a picture at 1, 2 and 4 px.

Each scale has the 15 zero-sum 4x4 Hadamard operators and, on the middle 2x2 cells, four differences
of pairs, and how far the brightest and the darkest cell stand out. The first channel is the tone.
"""

from edge_inspect.kernels.jit import LANES, entry, inlined, kernel
from edge_inspect.kernels.lanes import Lanes, load, repeated, store
from edge_inspect.kernels.logarithm import log2
from edge_inspect.kernels.operators import square_operators
from edge_inspect.kernels.planes import Cells
from edge_inspect.kernels.pyramid import halve

SCALES = 3
PER_SCALE = 21
CHANNELS = 1 + SCALES * PER_SCALE
FLOOR_Q4 = 32  # keeps the log of a blank picture finite, and its noise quiet
OPERATOR_ROWS, SCRATCH_ROWS = 16, 1 + PER_SCALE
SPARE_COLUMNS = CHANNELS + 4 * LANES  # that planes and scratch need beyond the picture's width
_ROWS_AT_ONCE = 16  # each response is within CELL_MAX


@inlined
def _gather(columns: Cells, channel: int, x: int, response: Lanes) -> None:
    store(columns, channel, x, load(columns, channel, x) + response)


@kernel
def _column_sums(plane: Cells, rows: range, width: int, operators: Cells, columns: Cells) -> None:
    """Add each channel down some rows. Row 0 of `columns` gets the tone."""
    for x in range(0, width, LANES):
        for channel in range(SCRATCH_ROWS):
            store(columns, channel, x, repeated(0))
        for y in rows:
            square_operators(plane, y, x, operators)
            _gather(columns, 0, x, load(operators, 0, 0) >> 4)
            for channel in range(1, 16):
                _gather(columns, channel, x, abs(load(operators, channel, 0)) >> 3)
            a, b = load(plane, y + 1, x + 1), load(plane, y + 1, x + 2)
            c, d = load(plane, y + 2, x + 1), load(plane, y + 2, x + 2)
            # Magnitudes of Hadamard operators cannot tell one diagonal from the other, nor specks from pits.
            _gather(columns, 16, x, abs(a - b))
            _gather(columns, 17, x, abs(a - c))
            _gather(columns, 18, x, abs(a - d))
            _gather(columns, 19, x, abs(b - c))
            mean = a + b + c + d >> 2
            _gather(columns, 20, x, max(max(a, b), max(c, d)) - mean)
            _gather(columns, 21, x, mean - min(min(a, b), min(c, d)))


@kernel
def _cell_sums(plane: Cells, scale: int, first: int, side: int, operators: Cells, columns: Cells, sums: Cells) -> None:
    for row in range(sums.shape[0]):
        top = first + row * side
        for y in range(top, top + side, _ROWS_AT_ONCE):
            rows = range(y, min(y + _ROWS_AT_ONCE, top + side))
            _column_sums(plane, rows, first + sums.shape[1] * side, operators, columns)
            for channel in range(min(scale, 1), SCRATCH_ROWS):
                for col in range(sums.shape[1]):
                    cell, total = columns[channel, first + col * side :], 0
                    for x in range(side):
                        total += cell[x]
                    sums[row, col, scale * PER_SCALE + channel] += total


@kernel
def _log_means(sums: Cells, gains_q24: Cells, scratch: Cells, features: Cells) -> None:
    span = sums.shape[0] - features.shape[0] + 1
    for row in range(features.shape[0]):
        for col in range(features.shape[1]):
            zone = sums[row, col]  # no later zone holds this cell, so it can take the total
            for i in range(1, span * span):
                neighbour = sums[row + i // span, col + i % span]
                for channel in range(CHANNELS):
                    zone[channel] += neighbour[channel]
            for channel in range(CHANNELS):
                scratch[0, channel] = (zone[channel] * gains_q24[channel] >> 24) + FLOOR_Q4
            for x in range(0, CHANNELS, LANES):
                store(scratch, 0, x, log2(load(scratch, 0, x)))
            for channel in range(CHANNELS):
                features[row, col, channel] = scratch[0, channel]


@entry
def log_energies(
    pictures: Cells, cells: Cells, gains_q24: Cells, planes: Cells, operators: Cells, scratch: Cells, sums: Cells,
    features: Cells,
) -> None:  # fmt: skip
    """For each uint8 picture and each zone of cells, OCTAVE * log2(FLOOR_Q4 + a channel's sum * its gain).

    `cells` has a row for each scale: where its square cells start, and their side. A zone's size is what
    makes the int16 `features` of a picture smaller than the int32 `sums`, which hold cells of up to
    256 px. The gains must bring a sum to at most 16 times its mean.
    """
    for number in range(len(pictures)):
        height, width = pictures.shape[1:]
        for y in range(height):
            pixels, row = pictures[number, y], planes[0, y]
            for x in range(width):
                row[x] = pixels[x] << 3
        sums[:] = 0
        for scale in range(SCALES):
            if scale:
                finer = planes[scale - 1, :height, :width]
                height, width = (height + 1) // 2, (width + 1) // 2
                halve(finer, planes[scale, :height, :width], range(height), scratch)
            _cell_sums(planes[scale], scale, cells[scale, 0], cells[scale, 1], operators, scratch, sums)
        _log_means(sums, gains_q24, scratch, features[number])
