"""Warping a good view of a print to lie on a frame, and lighting it like the frame.

Cloth stretches little from one end of a vector to the other, so a few shifted loads serve all of its lanes. It
stretches less still within a band of rows, so those share their flow and their light.
"""

import math

from edge_inspect.kernels.jit import LANES, entry, inlined
from edge_inspect.kernels.lanes import Lanes, largest, load, multiply_high, prefetch, registers, repeated, store, where
from edge_inspect.kernels.lanes import view as plane_in
from edge_inspect.kernels.planes import BLANK, Cells
from edge_inspect.kernels.views import COLOURS, KNOWN

FLOW_X, FLOW_Y = 3, 4  # the fields after the three colours' offsets
FIELDS, PLANES = FLOW_Y + 1, KNOWN + 1
MARGIN = LANES + 1  # unknown cells on both sides of a view. It also has an unknown row above and below.
MAX_TAPS = 16
BLOCK_CELLS = 4  # the rows of a band


@inlined
def _between(first: Lanes, second: Lanes, share_q13: Lanes) -> Lanes:
    return first + (multiply_high(second - first << 4, share_q13) + 1 >> 1)


@inlined
def _node(flow: Cells, offsets: Cells, shift: tuple[int, int], field: int, y: int, x: int) -> Lanes:
    value = 4 * offsets[field, y, x] if field < FLOW_X else 16 * (flow[field - FLOW_X, y, x] - shift[field - FLOW_X])
    return repeated(math.floor(value + 0.5))


@entry
def spread(flow: Cells, offsets: Cells, shift: tuple[int, int], columns: Cells, fields: Cells) -> None:
    """From rows of float nodes to rows of int16 `fields`: the offsets (q2), and the flow beyond `shift` (q4).

    For each of the fields' columns, `columns` gives the node before it, and its share (q13) of the
    way to the next, which must differ by under 2048. The last vector is left unfinished. All rounds to nearest.
    """
    x = 0
    while x < fields.shape[2] - LANES:
        node, shares_q13, end = columns[0, x], load(columns, 1, x), x + LANES
        for field in range(FIELDS):
            for y in range(fields.shape[1]):
                first, second = (
                    _node(flow, offsets, shift, field, y, node),
                    _node(flow, offsets, shift, field, y, node + 1),
                )
                store(fields[field], y, x, _between(first, second, shares_q13))
        while x < end and columns[0, x] == node:
            x += 1


@inlined
def _taps(flow_q4: Lanes) -> range:
    first = -largest(0 - flow_q4) >> 4
    return range(first, min((largest(flow_q4) + 31) >> 4, first + MAX_TAPS))


@inlined
def _interpolate(view: Cells, top: int, left: int, down_q4: Lanes, across_q4: Lanes, sums_q8: Cells) -> None:
    """Each row of a band, for each plane. The sums begin at BLANK, so that they fit in int16."""
    for i in range(PLANES * BLOCK_CELLS):
        store(sums_q8, i, 0, repeated(BLANK))
        prefetch(view[i % PLANES], top + i // PLANES + 2 * BLOCK_CELLS + (largest(down_q4) >> 4), left + MARGIN)
    for down in _taps(down_q4):
        row_weight_q4 = max(16 - abs(down_q4 - 16 * down), 0)
        for across in _taps(across_q4):
            column = min(max(left + across + MARGIN, 0), view.shape[2] - LANES)
            weight_q8 = row_weight_q4 * max(16 - abs(across_q4 - 16 * across), 0)
            for y in range(BLOCK_CELLS):
                row = min(max(top + y + down + 1, 0), view.shape[1] - 1)
                for plane in range(PLANES):
                    i = plane * BLOCK_CELLS + y
                    store(sums_q8, i, 0, load(sums_q8, i, 0) + load(view[plane], row, column) * weight_q8)


@entry
def warp(
    view: Cells, fields: Cells, bands: Cells, gain_q10: int, corner: tuple[int, int], wanted: Cells, warped_q2: Cells
) -> None:
    """Fill the int16 `warped_q2[colour, row, column]`, which is padded to whole bands and vectors.

    `view` is uint8, with its margins. With no flow, its cell at `corner` (y, x) would come first. `bands` does for the
    fields' rows what `columns` does in `spread`. The product with `gain_q10` rounds down.

    An unknown cell has a BLANK tone, and any hues. So has one that is 0 in the uint8 `wanted`, which has a row for
    each band.
    """
    sums_q8 = plane_in(registers(), (0, PLANES * BLOCK_CELLS, LANES, LANES))
    for band, top in enumerate(range(0, warped_q2.shape[1], BLOCK_CELLS)):
        above, below, share_q13 = fields[:, bands[0, band]], fields[:, bands[0, band] + 1], bands[1, band]
        for x in range(0, warped_q2.shape[2], LANES):
            asked = load(wanted, band, x)
            down_q4 = _between(load(above, FLOW_Y, x), load(below, FLOW_Y, x), share_q13)
            first_row = corner[0] + top + (largest(down_q4) >> 4)
            if not (largest(asked) and -BLOCK_CELLS < first_row < view.shape[1] + MAX_TAPS):
                for y in range(BLOCK_CELLS):
                    store(warped_q2[0], top + y, x, repeated(BLANK))
                continue
            across_q4 = _between(load(above, FLOW_X, x), load(below, FLOW_X, x), share_q13)
            _interpolate(view, corner[0] + top, corner[1] + x, down_q4, across_q4, sums_q8)
            gains_q10 = (asked > 0) & gain_q10  # a product with a constant compiles badly
            for colour in range(COLOURS):
                offset_q2 = _between(load(above, colour, x), load(below, colour, x), share_q13) + (gain_q10 >> 1)
                for y in range(BLOCK_CELLS):
                    lit_q2 = multiply_high(load(sums_q8, colour * BLOCK_CELLS + y, 0), gains_q10) + offset_q2
                    known = asked & (load(sums_q8, KNOWN * BLOCK_CELLS + y, 0) > BLANK + 255 * 255)
                    prefetch(warped_q2[colour], top + y, x + 2 * LANES)
                    store(warped_q2[colour], top + y, x, lit_q2 if colour else where(known, lit_q2, BLANK))
