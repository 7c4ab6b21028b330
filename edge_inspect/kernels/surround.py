"""How far a zone stands out from the cloth around it: the best match for a round spot or patch."""

from edge_inspect.kernels.jit import LANES, inlined, kernel, unrolled
from edge_inspect.kernels.lanes import Lanes, load, multiply_high, prefetch, store
from edge_inspect.kernels.planes import CELL_MAX, Cells, clamp, mirror_ends, mirrored
from edge_inspect.kernels.zones import sum_across


@inlined
def _mean(cells: Lanes, reach: int, gain_q16: int) -> Lanes:
    return multiply_high(cells, gain_q16) if reach else cells


@unrolled
def _stand_out(source: Cells, target: Cells, inner: int, outer: int, rows: range, scratch: Cells) -> None:
    height, width = source.shape
    inner_gain_q16, outer_gain_q16 = 65536 // (2 * inner + 1), 65536 // (2 * outer + 1)
    near, far = scratch[0:1, -inner % LANES :], scratch[1:2, -outer % LANES :]  # so that the stores are aligned
    for x in range(0, width, LANES):
        cells = load(source, mirrored(rows.start - outer - 1, height), x)
        for y in range(rows.start - outer, rows.start + outer):
            cells += load(source, mirrored(y, height), x)
        store(scratch, 2, x, cells)
    for y in rows:
        entering, leaving = mirrored(y + outer, height), mirrored(y - outer - 1, height)
        for x in range(0, width, LANES):
            cells = load(scratch, 2, x) + load(source, entering, x) - load(source, leaving, x)
            store(scratch, 2, x, cells)
            store(far, 0, outer + x, _mean(cells, outer, outer_gain_q16))
            cells = load(source, y, x)
            for distance in range(1, inner + 1):
                cells += load(source, mirrored(y - distance, height), x) + load(
                    source, mirrored(y + distance, height), x
                )
            store(near, 0, inner + x, _mean(cells, inner, inner_gain_q16))
        mirror_ends(near, width, inner)
        mirror_ends(far, width, outer)
        for x in range(0, width, LANES):
            centre = _mean(sum_across(near, 0, x, 2 * inner + 1), inner, inner_gain_q16)
            around = _mean(sum_across(far, 0, x, 2 * outer + 1), outer, outer_gain_q16)
            prefetch(target, y + 2, x)
            store(target, y, x, clamp(centre - around, CELL_MAX))


@kernel
def stand_out(source: Cells, target: Cells, inner: int, outer: int, rows: range, scratch: Cells) -> None:
    """The mean of the cells up to `inner` away, less the mean of those up to `outer` away.

    Borders are mirrored. A reach is at most 7, so that cells within ±CELL_MAX add up within int16.
    Each direction's mean rounds down, and the result is within ±CELL_MAX.
    """
    # The reaches of the largest planes get their own code, except where flash is scarcer than time.
    if LANES > 1 and inner == 0 and outer == 2:
        _stand_out(source, target, 0, 2, rows, scratch)
    elif LANES > 1 and inner == 1 and outer == 5:
        _stand_out(source, target, 1, 5, rows, scratch)
    else:
        _stand_out(source, target, inner, outer, rows, scratch)
