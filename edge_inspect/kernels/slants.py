"""Sums along short straight lines at every slant: the best match for a hair or a crease."""

import numpy as np

from edge_inspect.kernels.jit import LANES, inlined, kernel, unrolled
from edge_inspect.kernels.lanes import (
    Lanes,
    constant,
    evens,
    load,
    multiply_high,
    odds,
    prefetch,
    registers,
    repeated,
    store,
    view,
)
from edge_inspect.kernels.planes import Cells

LENGTH = 16  # cells, which add up within int16
SLANTS = 8  # within 45 degrees of an axis, and none on it: there the yarn's own streaks would drown the rest
BREADTH = 15  # cells that the steepest lines cross
PHASES = 8  # lines start at every eighth cell along their axis


@inlined
def _dealt(a: Lanes, b: Lanes, c: Lanes, d: Lanes) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """Of four vectors laid end to end, every fourth cell: from the first on, from the second on, and so forth."""
    front, back, odd_front, odd_back = evens(a, b), evens(c, d), odds(a, b), odds(c, d)
    return evens(front, back), evens(odd_front, odd_back), odds(front, back), odds(odd_front, odd_back)


@inlined
def _dealt_from(plane: Cells, y: int, x: int) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    return _dealt(
        load(plane, y, x), load(plane, y, x + LANES), load(plane, y, x + 2 * LANES), load(plane, y, x + 3 * LANES)
    )


@kernel
def deal_columns(source: Cells, targets: Cells, rows: range) -> None:
    """Deal the columns out in turn to PHASES planes, which lie one below the other."""
    height = source.shape[0]
    for y in rows:
        for x in range(0, targets.shape[1], LANES):
            front, back = _dealt_from(source, y, PHASES * x), _dealt_from(source, y, PHASES * x + 4 * LANES)
            for phase in range(PHASES):
                prefetch(targets, phase * height + y + 2, x)
            for phase in range(4):
                store(targets, phase * height + y, x, evens(front[phase], back[phase]))
                store(targets, (4 + phase) * height + y, x, odds(front[phase], back[phase]))


@inlined
def _sideways(slant: int, along: int) -> int:
    """Where a line is, from 0 to BREADTH - 1. Its slope is an odd number of eighths."""
    return BREADTH // 2 + ((2 * along + 1 - LENGTH) * (2 * slant + 1 - SLANTS) + 8 >> 4)


# The lines near the y axis written out, for calibration.
SLANT_OPERATORS = np.array([[np.arange(BREADTH) == _sideways(s, i) for i in range(LENGTH)] for s in range(SLANTS)])


@unrolled
def _strongest_slants(source: Cells, target: Cells, gains_q16: Cells, down: bool, rows: range) -> None:
    phase_height, sums = source.shape[0] // PHASES, view(registers(), (0, SLANTS, LANES, LANES))
    for y in rows:
        for x in range(0, target.shape[1], LANES):
            for slant in range(SLANTS):
                store(sums, slant, 0, repeated(0))
            for along in range(LENGTH):
                row = PHASES * y + along if down else along % PHASES * phase_height + y
                for slant in range(SLANTS):
                    side = _sideways(slant, along)
                    cells = load(source, row, x + side) if down else load(source, row + side, x + along // PHASES)
                    store(sums, slant, 0, load(sums, slant, 0) + cells)
            strongest = repeated(0)
            for slant in range(SLANTS):
                strongest = max(strongest, multiply_high(abs(load(sums, slant, 0)), constant(gains_q16, 0, slant)))
            store(target, y, x, strongest)


@kernel
def slants_down(source: Cells, target: Cells, gains_q16: Cells, rows: range) -> None:
    """The largest magnitude among the sums near the y axis, each times its gain. Cells are within ±CELL_MAX."""
    _strongest_slants(source, target, gains_q16, True, rows)


@kernel
def slants_across(dealt: Cells, target: Cells, gains_q16: Cells, rows: range) -> None:
    """The same near the x axis, from dealt columns: a vector then holds only the lines that are wanted."""
    _strongest_slants(dealt, target, gains_q16, False, rows)
