"""Making a view of a print: uint8 planes of the tone, red over blue, green over both, and of what is known."""

from edge_inspect.kernels.hue import primary
from edge_inspect.kernels.jit import LANES, entry, inlined, kernel
from edge_inspect.kernels.lanes import Lanes, lane_numbers, load, multiply_high, prefetch, repeated, store
from edge_inspect.kernels.logarithm import OCTAVE, log2
from edge_inspect.kernels.planes import Cells, mirror_ends, mirrored, within
from edge_inspect.kernels.zones import pair_sums, sum_down

COLOURS = KNOWN = 3  # the plane after the colours is 255 where a cell is known, or else 0
FLOOR = 16  # grey levels. It quietens the noise of dark pixels.
LEVELS_PER_OCTAVE = 62.47  # white is then 255, and one level is a change of about 1%
NO_HUE = 128
# The share of each neighbour, or threads would beat against the cells. Cameras and compression spoil the finest hue.
BLURS_Q16 = 9060, 20170, 20170
_TO_LEVELS_Q16 = round(LEVELS_PER_OCTAVE / OCTAVE * 2**16)


@inlined
def _log(first: Lanes, second: Lanes) -> Lanes:
    """Of each cell, from the sums of its columns. Black is 0, and white 2090."""
    return log2(pair_sums(first, second) + 4 * FLOOR) - log2(repeated(4 * FLOOR))


@inlined
def _colours_q4(sums: Cells, x: int, in_colour: bool) -> tuple[Lanes, Lanes, Lanes]:
    if not in_colour:
        grey = _log(load(sums, 0, 2 * x), load(sums, 0, 2 * x + LANES))
        return multiply_high(grey << 3, 2 * _TO_LEVELS_Q16), repeated(16 * NO_HUE), repeated(16 * NO_HUE)
    blue = _log(primary(sums, 6 * x), primary(sums, 6 * x + 3 * LANES))
    green = _log(primary(sums, 6 * x + 1), primary(sums, 6 * x + 1 + 3 * LANES))
    red = _log(primary(sums, 6 * x + 2), primary(sums, 6 * x + 2 + 3 * LANES))
    return (
        multiply_high(blue + green + red << 2, 4 * _TO_LEVELS_Q16 // 3),
        multiply_high(red - blue << 3, _TO_LEVELS_Q16) + 16 * NO_HUE,
        multiply_high(green + green - red - blue << 2, _TO_LEVELS_Q16) + 16 * NO_HUE,
    )


@kernel
def _sharp_row(frame: Cells, y: int, cols: int, sums: Cells, colours_q4: Cells) -> None:
    for start in range(0, frame.shape[1], LANES):
        x = within(start, frame.shape[1])
        store(sums, 0, x, sum_down(frame, 2 * y, x, 2))
    cell_bytes = frame.shape[1] // cols
    for x in range(0, cols, LANES):
        for ahead in range(cell_bytes * x, cell_bytes * (x + LANES), 2 * LANES):  # a new frame is in no cache yet
            prefetch(frame, 2 * y + 2, ahead)
            prefetch(frame, 2 * y + 3, ahead)
        for colour, cells_q4 in enumerate(_colours_q4(sums, x, cell_bytes >= 6)):
            store(colours_q4, colour, x, cells_q4)


@inlined
def _blurred(before: Lanes, cells: Lanes, after: Lanes, colour: int) -> Lanes:
    return cells + multiply_high(before + after - (cells << 1), BLURS_Q16[colour])


@entry
def fill(frame: Cells, planes: Cells, scratch: Cells) -> None:
    """Each cell of `planes` is 2x2 pixels of a frame, whose rows are uint8 grey levels or B, G, R, B, ...

    The colours are blurred down and then across, with mirrored borders. Products round down, and the result to
    nearest. The int16 `scratch` is 4 by COLOURS rows, each with room for the frame's and 6 vectors more.
    """
    _, rows, cols = planes.shape
    line = scratch[3]
    _sharp_row(frame, 0, cols, line, scratch[0])
    for y in range(rows):
        if y + 1 < rows:
            _sharp_row(frame, y + 1, cols, line, scratch[(y + 1) % 3])
        above, here, below = scratch[mirrored(y - 1, rows) % 3], scratch[y % 3], scratch[mirrored(y + 1, rows) % 3]
        for colour in range(COLOURS):
            for x in range(0, cols, LANES):
                down = _blurred(load(above, colour, x), load(here, colour, x), load(below, colour, x), colour)
                store(line, 0, x + 1, down)
            mirror_ends(line, cols, 1)
            for start in range(0, cols, LANES):
                x = within(start, cols)
                across = _blurred(load(line, 0, x), load(line, 0, x + 1), load(line, 0, x + 2), colour)
                store(planes[colour], y, x, min(across + 9 >> 4, 255))
        for start in range(0, cols, LANES):
            store(planes[KNOWN], y, within(start, cols), repeated(255))


@entry
def reduce(planes: Cells, bits: int, means: Cells, scratch: Cells) -> None:
    """The means of squares of `1 << bits` cells, up to 64. Each halving across rounds down, and so does the result.

    A row of `planes`, `means` or the int16 `scratch` may be overrun by a vector, which in `means` gets zeros.
    """
    for plane in range(len(means)):
        for y in range(means.shape[1]):
            cols = means.shape[2] << bits
            for x in range(0, cols, LANES):
                store(scratch, 0, x, sum_down(planes[plane], y << bits, x, 1 << bits))
            while (cols := cols // 2) >= means.shape[2]:
                for x in range(0, cols, LANES):
                    store(scratch, 0, x, pair_sums(load(scratch, 0, 2 * x), load(scratch, 0, 2 * x + LANES)) >> 1)
            for x in range(0, means.shape[2], LANES):
                store(means[plane], y, x, load(scratch, 0, x) >> bits & (lane_numbers() < means.shape[2] - x))
