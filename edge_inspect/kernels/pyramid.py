"""Halving a plane without letting the threads alias into moiré."""

from edge_inspect.kernels.jit import LANES, inlined, kernel
from edge_inspect.kernels.lanes import Lanes, evens, load, prefetch, store
from edge_inspect.kernels.planes import Cells, mirror_ends, mirrored, within


@inlined
def _binomial(a: Lanes, b: Lanes, c: Lanes, d: Lanes, e: Lanes) -> Lanes:
    """The adding operator [1 1] four times over: 1-4-6-4-1."""
    return a + e + (c << 1) + (b + c + d << 2)


@inlined
def _across(row: Cells, x: int) -> Lanes:
    return _binomial(
        load(row, 0, x), load(row, 0, x + 1), load(row, 0, x + 2), load(row, 0, x + 3), load(row, 0, x + 4)
    )


@kernel
def halve(source: Cells, target: Cells, rows: range, scratch: Cells) -> None:
    """Smooth with mirrored borders, and keep every second row and column.

    Each direction rounds to nearest. Cells within ±CELL_MAX stay so; uint8 pixels gain three
    fraction bits, which makes white 2040.
    """
    height, width = source.shape
    scratch = scratch[:, -2 % LANES :]  # so that the stores, two cells in, are aligned
    shift = 1 if source.itemsize == 1 else 4
    for y in rows:
        a, b, c = mirrored(2 * y - 2, height), mirrored(2 * y - 1, height), 2 * y
        d, e = mirrored(2 * y + 1, height), mirrored(2 * y + 2, height)
        for start in range(0, width, LANES):
            x = within(start, width)
            prefetch(source, 2 * y + 5, x)  # a new frame is in no cache yet
            prefetch(source, 2 * y + 6, x)
            down = _binomial(
                load(source, a, x), load(source, b, x), load(source, c, x), load(source, d, x), load(source, e, x)
            )
            store(scratch, 0, x + 2, down + (1 << shift - 1) >> shift)
        mirror_ends(scratch, width, 2)
        for x in range(0, target.shape[1], LANES):
            prefetch(target, y + 2, x)
            store(target, y, x, evens(_across(scratch, 2 * x), _across(scratch, 2 * x + LANES)) + 8 >> 4)
