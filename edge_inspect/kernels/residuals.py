"""Faint lines along the warp and weft of a print, among its motifs too. Signed sums let the threads cancel.

A residual is an int16 plane, padded for `zones.slits_across`, whose cells are within ±511 or else BLANK.
"""

from edge_inspect.kernels.jit import LANES, entry, kernel
from edge_inspect.kernels.lanes import load, multiply_high, store, where
from edge_inspect.kernels.planes import Cells
from edge_inspect.kernels.zones import slits_across, slits_down, zone_sums

SLIT_CELLS = 8
UNSEEN = -4096  # what a sum with a BLANK cell in it stays under, since eight others are within ±4088


@kernel
def _keep_smaller(new: Cells, kept: Cells) -> None:
    for y in range(kept.shape[0]):
        for x in range(0, kept.shape[1], LANES):
            cells, before = max(load(new, y, x), UNSEEN), load(kept, y, x)
            store(kept, y, x, where(abs(cells) < abs(before), cells, before))


@kernel
def keep_smallest(residual: Cells, down: Cells, across: Cells, spare: Cells) -> None:
    """Sum slits down and across. Each replaces the one that was kept, which begins as UNSEEN, if it is nearer to 0."""
    slits_across(residual, spare[: len(across), : across.shape[1]], 0, range(len(across)))
    _keep_smaller(spare, across)
    slits_down(residual, spare[: len(down)], 0, range(len(down)))
    _keep_smaller(spare, down)


@entry
def squared_means(kept: Cells, squares: Cells, spare: Cells, scratch: Cells) -> None:
    """`zone_sums` of the kept sums, in which UNSEEN counts as 0. Each is held within ±2047, squared, and shifted
    right by 8. `spare` is like `kept`.
    """
    for y in range(kept.shape[0]):
        for x in range(0, kept.shape[1], LANES):
            store(spare, y, x, where(load(kept, y, x) > UNSEEN, load(kept, y, x), 0))
    zone_sums(spare, squares, range(squares.shape[0]), scratch)
    for y in range(squares.shape[0]):
        for x in range(0, squares.shape[1], LANES):
            means = min(abs(load(squares, y, x)), 2047) << 4
            store(squares, y, x, multiply_high(means, means))
