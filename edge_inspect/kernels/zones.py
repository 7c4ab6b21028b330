"""Zonal sums: additions and shifts only."""

from edge_inspect.kernels.jit import LANES, inlined, kernel, unrolled
from edge_inspect.kernels.lanes import Lanes, add_saturating, evens, load, odds, prefetch, store
from edge_inspect.kernels.planes import Cells


@inlined
def pair_sums(first: Lanes, second: Lanes) -> Lanes:
    """Add neighbours in two vectors laid end to end, saturating."""
    return add_saturating(evens(first, second), odds(first, second))


@inlined
def sums_of_four(plane: Cells, y: int, x: int) -> Lanes:
    """One sum for each four cells from `x` on."""
    front = pair_sums(load(plane, y, x), load(plane, y, x + LANES))
    return pair_sums(front, pair_sums(load(plane, y, x + 2 * LANES), load(plane, y, x + 3 * LANES)))


@inlined
def sums_of_eight(plane: Cells, y: int, x: int) -> Lanes:
    return pair_sums(sums_of_four(plane, y, x), sums_of_four(plane, y, x + 4 * LANES))


@unrolled
def sum_down(plane: Cells, y: int, x: int, count: int) -> Lanes:
    result = load(plane, y, x)
    for row in range(y + 1, y + count):
        result = add_saturating(result, load(plane, row, x))
    return result


@unrolled
def sum_across(plane: Cells, y: int, x: int, count: int) -> Lanes:
    result = load(plane, y, x)
    for column in range(x + 1, x + count):
        result = add_saturating(result, load(plane, y, column))
    return result


@inlined
def _bits(count: int) -> int:
    """How far a sum of `count` cells is shifted, so that it is no larger than its largest cell."""
    bits = 0
    while 1 << bits < count:
        bits += 1
    return bits


@kernel
def slits_down(source: Cells, target: Cells, shift: int, rows: range) -> None:
    """Add each eight rows into one, saturating, and shift right."""
    for y in rows:
        for x in range(0, target.shape[1], LANES):
            prefetch(target, y + 1, x)
            store(target, y, x, sum_down(source, 8 * y, x, 8) >> shift)


@kernel
def slits_across(source: Cells, target: Cells, shift: int, rows: range) -> None:
    """Add each eight columns into one, saturating, and shift right."""
    for y in rows:
        for x in range(0, target.shape[1], LANES):
            store(target, y, x, sums_of_eight(source, y, 8 * x) >> shift)


@kernel
def cap(plane: Cells, highest: int, rows: range) -> None:
    for y in rows:
        for x in range(0, plane.shape[1], LANES):
            store(plane, y, x, min(load(plane, y, x), highest))


@kernel
def add_layers(sources: Cells, target: Cells, rows: range) -> None:
    """Add up to 8 planes that lie one below the other, and divide by 8. Cells stay within ±CELL_MAX."""
    for y in rows:
        for x in range(0, target.shape[1], LANES):
            cells = load(sources, y, x)
            for row in range(y + target.shape[0], sources.shape[0], target.shape[0]):
                cells += load(sources, row, x)
            store(target, y, x, cells >> 3)


@unrolled
def sums_of_zones(source: Cells, target: Cells, down: int, across: int, rows: range, scratch: Cells) -> None:
    down_bits, across_bits = _bits(down), _bits(across)
    for y in rows:
        for x in range(0, source.shape[1], LANES):
            store(scratch, 0, x, sum_down(source, y, x, down) >> down_bits)
        for x in range(0, target.shape[1], LANES):
            prefetch(target, y + 4, x)
            store(target, y, x, sum_across(scratch, 0, x, across) >> across_bits)


@kernel
def zone_sums(source: Cells, target: Cells, rows: range, scratch: Cells) -> None:
    """Sum a sliding zone, whose size is what makes `target` smaller than `source`.

    Each direction saturates at the int16 limits, then shifts right by the zone's size rounded up to
    a power of two.
    """
    down, across = source.shape[0] - target.shape[0] + 1, source.shape[1] - target.shape[1] + 1
    if down == across == 2:  # the commonest zone, on the largest planes
        sums_of_zones(source, target, 2, 2, rows, scratch)
    elif LANES > 1 and down == 1 and across == 6:  # the slits' zones
        sums_of_zones(source, target, 1, 6, rows, scratch)
    elif LANES > 1 and down == 6 and across == 1:
        sums_of_zones(source, target, 6, 1, rows, scratch)
    else:
        sums_of_zones(source, target, down, across, rows, scratch)
