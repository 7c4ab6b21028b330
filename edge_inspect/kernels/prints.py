"""Comparing a frame of a print with a reference, which `warping.warp` made.

The frame is uint8, as (plane, row, column). The reference lies on it from `top` and `left`, and has one more cell on
every side. Its cells are within ±4096.
"""

from edge_inspect.kernels.channel import find_peak
from edge_inspect.kernels.jit import LANES, entry, inlined
from edge_inspect.kernels.lanes import Lanes, add_saturating, load, multiply_high, repeated, store, where
from edge_inspect.kernels.planes import BLANK, INT16_MAX, Cells, clamp, within
from edge_inspect.kernels.quantiles import sampled_place
from edge_inspect.kernels.warping import KNOWN
from edge_inspect.kernels.zones import zone_sums

COLOURS = 3
TONE_CLASSES, CLASS_WIDTH_Q2 = 8, 128
SAMPLED_RUNS, RUN_CELLS = 1024, 4
FLAT_RANGE_Q4 = 64  # threads alone seldom span four usual differences
UNSEEN = INT16_MAX  # the distance of a cell that no reference has covered


@entry
def count_differences(frame: Cells, reference_q2: Cells, top: int, left: int, counts: Cells) -> None:
    """Add a sample of cells to the int32 `counts[colour, class of tone, difference_q2]`. The last bin is open."""
    for number in range(SAMPLED_RUNS):
        y, first = sampled_place(number, reference_q2.shape[1] - 2, reference_q2.shape[2] - 1 - RUN_CELLS)
        for x in range(first, first + RUN_CELLS):
            if reference_q2[KNOWN, y + 1, x + 1] and frame[KNOWN, top + y, left + x]:
                tone_class = min(max(reference_q2[0, y + 1, x + 1] // CLASS_WIDTH_Q2, 0), TONE_CLASSES - 1)
                for colour in range(COLOURS):
                    difference_q2 = abs(4 * frame[colour, top + y, left + x] - reference_q2[colour, y + 1, x + 1])
                    counts[colour, tone_class, min(difference_q2, counts.shape[2] - 1)] += 1


@inlined
def _range_around(plane: Cells, y: int, x: int) -> tuple[Lanes, Lanes]:
    low = high = load(plane, y, x)
    for row in range(y, y + 3):
        for column in range(x, x + 3):
            low, high = min(low, load(plane, row, column)), max(high, load(plane, row, column))
    return low, high


@inlined
def _by_class(table: Cells, colour: int, tones_q2: Lanes) -> Lanes:
    chosen = repeated(table[colour, 0])
    for tone_class in range(1, TONE_CLASSES):
        chosen = where(tones_q2 < tone_class * CLASS_WIDTH_Q2, chosen, table[colour, tone_class])
    return chosen


@inlined
def _weighted_q4(difference_q2: Lanes, weight_q13: Lanes) -> Lanes:
    return clamp(multiply_high(clamp(difference_q2, 1023) << 5, weight_q13), 511)


@entry
def keep_nearest(
    frame: Cells, reference_q2: Cells, top: int, left: int, weights_q13: Cells, nearest_q4: Cells, residual_q4: Cells
) -> None:
    """Lower each known cell of the int16 `nearest_q4` to its squared distance from the reference.

    In each colour, that is how far it lies outside the reference's range over 3x3 cells, times the int16
    `weights_q13[colour, class of tone]`. It is held under 32 before it is squared, and the sum saturates. Products
    round down. The reference must cover at least LANES columns.

    The int16 `residual_q4` gets the weighted difference in tone, within ±511. It is 0 on an edge of the design, and
    BLANK where a cell is not known.
    """
    rows, cols = reference_q2.shape[1] - 2, reference_q2.shape[2] - 2
    for y in range(rows):
        for start in range(0, cols, LANES):
            x, distance_q4, signed_q4 = within(start, cols), repeated(0), repeated(0)
            tones_q2 = load(reference_q2[0], y + 1, x + 1)
            for colour in range(COLOURS):
                low_q2, high_q2 = _range_around(reference_q2[colour], y, x)
                cells_q2 = load(frame[colour], top + y, left + x) << 2
                weight_q13 = _by_class(weights_q13, colour, tones_q2)
                excess_q10 = _weighted_q4(max(max(cells_q2 - high_q2, low_q2 - cells_q2), 0), weight_q13) << 6
                distance_q4 = add_saturating(distance_q4, multiply_high(excess_q10, excess_q10))
                if colour == 0:
                    flat = _weighted_q4(high_q2 - low_q2, weight_q13) < FLAT_RANGE_Q4
                    signed_q4 = flat & _weighted_q4(cells_q2 - tones_q2, weight_q13)
            known = min(_range_around(reference_q2[KNOWN], y, x)[0], load(frame[KNOWN], top + y, left + x))
            store(residual_q4, top + y, left + x, where(known, signed_q4, BLANK))
            distance_q4 = where(known, min(distance_q4, UNSEEN - 1), UNSEEN)
            store(nearest_q4, top + y, left + x, min(distance_q4, load(nearest_q4, top + y, left + x)))


highest = entry(find_peak)


@entry
def zone_means(nearest: Cells, seen: Cells, spots: Cells, patches: Cells, scratch: Cells) -> None:
    """`zone_sums` for two sizes of zone, in which UNSEEN counts as 0. All are int16, with LANES of padding."""
    for y in range(nearest.shape[0]):
        for x in range(0, nearest.shape[1], LANES):
            store(seen, y, x, where(load(nearest, y, x) < UNSEEN, load(nearest, y, x), 0))
    zone_sums(seen, spots, range(spots.shape[0]), scratch)
    zone_sums(seen, patches, range(patches.shape[0]), scratch)
