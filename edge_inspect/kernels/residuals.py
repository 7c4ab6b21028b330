"""Faint lines and patches in a print's flat areas. Signed sums let the threads cancel, which distances do not.

A residual is an int16 plane, padded for `zones.slits_across`, whose cells are within ±511 or else BLANK.
"""

from edge_inspect.kernels.jit import LANES, entry, kernel
from edge_inspect.kernels.lanes import load, multiply_high, store, where
from edge_inspect.kernels.planes import Cells
from edge_inspect.kernels.quantiles import MEDIAN_Q8, quantile, sample
from edge_inspect.kernels.zones import slits_across, slits_down, zone_sums

SLIT_CELLS = 8
UNSEEN = -4096  # what a sum with a BLANK cell in it stays under, since eight others are within ±4088


@kernel
def _keep_smaller(new: Cells, kept: Cells) -> None:
    for y in range(kept.shape[0]):
        for x in range(0, kept.shape[1], LANES):
            cells, before = max(load(new, y, x), UNSEEN), load(kept, y, x)
            store(kept, y, x, where(abs(cells) < abs(before), cells, before))


@entry
def keep_smallest(residual: Cells, down: Cells, across: Cells, blocks: Cells, spare: Cells) -> None:
    """Sum slits down and across, and square blocks. Each replaces the one that was kept, if it is nearer to 0.

    The kept ones begin as UNSEEN. A block is the mean of its eight slits, rounded down. `spare` is like `residual`.
    """
    rows, cols = blocks.shape
    slits_across(residual, spare[: len(across), :cols], 0, range(len(across)))
    _keep_smaller(spare, across)
    slits_down(residual, spare[:rows], 0, range(rows))
    _keep_smaller(spare, down)
    for y in range(rows):
        for x in range(0, spare.shape[1], LANES):
            store(spare, y, x, where(load(spare, y, x) < UNSEEN, 2 * UNSEEN, load(spare, y, x) >> 3))
    slits_across(spare, spare[rows : 2 * rows, :cols], 0, range(rows))
    _keep_smaller(spare[rows:], blocks)


@entry
def squared_means(kept: Cells, squares: Cells, spare: Cells, scratch: Cells) -> int:
    """`zone_sums` of the kept sums, in which UNSEEN counts as 0. Each is held within ±2047, squared, and shifted
    right by 8. Returns the median of a sample of them.
    """
    seen = spare[: kept.shape[0], : kept.shape[1]]
    for y in range(kept.shape[0]):
        for x in range(0, kept.shape[1], LANES):
            store(seen, y, x, where(load(kept, y, x) < UNSEEN + 1, 0, load(kept, y, x)))
    zone_sums(seen, squares, range(squares.shape[0]), scratch)
    for y in range(squares.shape[0]):
        for x in range(0, squares.shape[1], LANES):
            means = min(abs(load(squares, y, x)), 2047) << 4
            store(squares, y, x, multiply_high(means, means))
    return quantile(scratch, sample(squares, scratch), MEDIAN_Q8)
