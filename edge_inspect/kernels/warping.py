"""Warping a good view of a print to lie on a frame, and lighting it like the frame.

Cloth stretches little from one end of a vector to the other, so a few shifted loads serve all of its lanes.
"""

from edge_inspect.kernels.jit import LANES, entry, inlined
from edge_inspect.kernels.lanes import Lanes, largest, load, multiply_high, repeated, store, where
from edge_inspect.kernels.planes import Cells

KNOWN = 3  # the plane after the tone and the two hues. It is 255 where a cell is known, or else 0.
FLOW_X, FLOW_Y = 3, 4  # the fields after the three colours' offsets
MARGIN = LANES + 1  # unknown cells on both sides of a view. It also has an unknown row above and below.
MAX_TAPS = 16


@inlined
def _field(rows: Cells, node: int, share_q13: int, x: int) -> Lanes:
    first = load(rows, node, x)
    return first + multiply_high(load(rows, node + 1, x) - first << 3, share_q13)


@inlined
def _taps(flow_q4: Lanes) -> range:
    first = -largest(0 - flow_q4) >> 4
    return range(first, min((largest(flow_q4) + 31) >> 4, first + MAX_TAPS))


@entry
def warp(
    view: Cells, fields: Cells, gain_q11: int, shift: tuple[int, int], corner: tuple[int, int], warped_q2: Cells
) -> None:
    """Fill the int16 `warped_q2[plane, row, column]`, which is whole vectors wide, for the frame's cells from `corner`.

    `view` is uint8, with its margins. The int16 `fields` hold the offsets (q2) and the flow beyond `shift` (q4), for
    each column of `warped_q2` and for evenly spaced rows of nodes. They are interpolated from row to row, and so
    must differ by under 4096. The view is interpolated in sixteenths of a cell. `gain_q11` is under 4096.
    Products round down. `shift` and `corner` are (y, x).
    """
    rows, nodes = view.shape[1] - 2, fields.shape[1]
    for y in range(warped_q2.shape[1]):
        place_q13 = ((2 * (corner[0] + y) + 1) * nodes << 12) // rows - 4096
        node = min(max(place_q13 >> 13, 0), nodes - 2)
        share_q13 = place_q13 - (node << 13)
        for x in range(0, warped_q2.shape[2], LANES):
            across_q4, down_q4 = _field(fields[FLOW_X], node, share_q13, x), _field(fields[FLOW_Y], node, share_q13, x)
            rows_taken, columns_taken = _taps(down_q4), _taps(across_q4)
            reached = (down_q4 < 16 * rows_taken.stop - 15) & (across_q4 < 16 * columns_taken.stop - 15)
            tone_q5, red_q5, green_q5, known = repeated(0), repeated(0), repeated(0), reached & 255
            for down in rows_taken:
                row = min(max(corner[0] + y + shift[0] + down + 1, 0), rows + 1)
                row_weight_q4 = max(16 - abs(down_q4 - 16 * down), 0)
                for across in columns_taken:
                    column = min(max(corner[1] + x + shift[1] + across + MARGIN, 0), view.shape[2] - LANES)
                    weight_q14 = row_weight_q4 * max(16 - abs(across_q4 - 16 * across), 0) << 6
                    tone_q5 += multiply_high(load(view[0], row, column) << 7, weight_q14)
                    red_q5 += multiply_high(load(view[1], row, column) << 7, weight_q14)
                    green_q5 += multiply_high(load(view[2], row, column) << 7, weight_q14)
                    known = where(weight_q14, min(known, load(view[KNOWN], row, column)), known)
            for colour, cells_q5 in enumerate((tone_q5, red_q5, green_q5)):
                lit_q2 = multiply_high(cells_q5 << 2, gain_q11) + _field(fields[colour], node, share_q13, x)
                store(warped_q2[colour], y, x, lit_q2)
            store(warped_q2[KNOWN], y, x, known)
