"""Hue as two opponent channels, which no change of brightness moves."""

from edge_inspect.kernels.jit import LANES, inlined, kernel
from edge_inspect.kernels.lanes import Lanes, load, store, thirds
from edge_inspect.kernels.logarithm import log2
from edge_inspect.kernels.planes import CELL_MAX, Cells, clamp, within
from edge_inspect.kernels.zones import pair_sums, sum_down

PRIMARY_FLOOR = 64


@inlined
def primary(row: Cells, x: int) -> Lanes:
    """Every third cell from `x` on."""
    return thirds(load(row, 0, x), load(row, 0, x + LANES), load(row, 0, x + 2 * LANES))


@kernel
def _log_of_primary(row: Cells, x: int) -> Lanes:
    front = pair_sums(primary(row, x), primary(row, x + 3 * LANES))
    back = pair_sums(primary(row, x + 6 * LANES), primary(row, x + 9 * LANES))
    return log2(pair_sums(front, back) + PRIMARY_FLOOR)


@kernel
def hues(colour: Cells, targets: Cells, rows: range, scratch: Cells) -> None:
    """For each 4 px cell, the logs of blue over green and of red over green, within ±CELL_MAX.

    `colour` has rows of uint8 B, G, R, B, ... `targets` holds the two planes, one below the other.
    """
    height = targets.shape[0] // 2
    for y in rows:
        for start in range(0, colour.shape[1], LANES):
            x = within(start, colour.shape[1])
            store(scratch, 0, x, sum_down(colour, 4 * y, x, 4))
        for x in range(0, targets.shape[1], LANES):
            green = _log_of_primary(scratch, 12 * x + 1)
            store(targets, y, x, clamp(_log_of_primary(scratch, 12 * x) - green, CELL_MAX))
            store(targets, height + y, x, clamp(_log_of_primary(scratch, 12 * x + 2) - green, CELL_MAX))
