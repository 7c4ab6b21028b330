"""Quantiles of a plane, from a fixed sample of its cells."""

from edge_inspect.kernels.jit import LANES, inlined, kernel
from edge_inspect.kernels.lanes import load, repeated, store, subtract_saturating, total
from edge_inspect.kernels.planes import BLANK, CELL_MAX, INT16_MAX, Cells, clamp

SAMPLES = 512
LOW_Q8, MEDIAN_Q8, HIGH_Q8 = 32, 128, 224
USUAL, WIDEST_SPREAD = 0, 1


@inlined
def sampled_place(number: int, rows: int, cols: int) -> tuple[int, int]:
    """Irrational steps spread places evenly, and cannot fall in with a pattern's repeat as a grid could."""
    return (number * 49471 & 0xFFFF) * rows >> 16, (number * 37345 & 0xFFFF) * cols >> 16


@kernel
def sample(plane: Cells, scratch: Cells) -> int:
    """Copy SAMPLES cells to `scratch`, and return how many are not BLANK."""
    count = 0
    for i in range(SAMPLES):
        cell = plane[sampled_place(i, plane.shape[0], plane.shape[1])]
        scratch[0, i] = cell
        count += cell != BLANK
    return count


@kernel
def quantile(scratch: Cells, count: int, share_q8: int) -> int:
    """The sampled cell that has `share_q8` of the others below it; BLANK if there is none."""
    rank = SAMPLES - count + (count * share_q8 >> 8)  # blanks sort first
    value, step = BLANK, INT16_MAX + 1
    while step and count:
        below = repeated(0)
        for x in range(0, SAMPLES, LANES):
            below -= load(scratch, 0, x) < value + step
        if total(below) <= rank:
            value += step
        step >>= 1
    return value


@kernel
def centre(plane: Cells, expected: Cells, scratch: Cells) -> int:
    """Subtract the level of the cloth from a plane, and return that level.

    It is the median, unless the plane is spread wider than `expected[WIDEST_SPREAD]`: then a stain
    may cover most of it, and the cloth is the end that is nearer to `expected[USUAL]`.
    """
    count = sample(plane, scratch)
    low, high = quantile(scratch, count, LOW_Q8), quantile(scratch, count, HIGH_Q8)
    if high - low <= expected[WIDEST_SPREAD]:
        level = quantile(scratch, count, MEDIAN_Q8)
    else:
        level = min(max(int(expected[USUAL]), low), high)
    for y in range(plane.shape[0]):
        for x in range(0, plane.shape[1], LANES):
            store(plane, y, x, clamp(subtract_saturating(load(plane, y, x), level), CELL_MAX))
    return level
