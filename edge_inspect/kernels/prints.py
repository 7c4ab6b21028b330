"""Comparing a frame of a print with a reference: a good view, warped to lie on it.

Both are uint8 arrays of (4, rows, columns): the tone, two hues, and 255 where the cell is known. A reference may be a
part of the frame, at `top` and `left`, and has one more cell on every side. To match the frame's light, it is
multiplied by `gain_q6`, at most 127, and its int16 `offsets_q2`, within ±2047, are added.
"""

from edge_inspect.kernels.jit import LANES, entry, inlined
from edge_inspect.kernels.lanes import Lanes, add_saturating, load, multiply_high, repeated, store, where
from edge_inspect.kernels.planes import BLANK, INT16_MAX, Cells, clamp, within
from edge_inspect.kernels.quantiles import sampled_place
from edge_inspect.kernels.zones import zone_sums

COLOURS = 3
KNOWN = 3  # the fourth plane
TONE_CLASSES, TONES_PER_CLASS = 8, 32
DIFFERENCE_SAMPLES = 8192
FLAT_RANGE_Q4 = 64  # threads alone seldom span four usual differences
UNSEEN = INT16_MAX  # the distance of a cell that no reference has covered


@entry
def count_differences(
    frame: Cells, reference: Cells, gain_q6: int, offsets_q2: Cells, top: int, left: int, counts: Cells
) -> None:
    """Add a sample of cells to the int32 `counts[colour, class of tone, difference_q2]`. The last bin is open."""
    for number in range(DIFFERENCE_SAMPLES):
        y, x = sampled_place(number, offsets_q2.shape[1], offsets_q2.shape[2])
        if min(reference[KNOWN, y + 1, x + 1], frame[KNOWN, top + y, left + x]) == 255:
            tone_class = reference[0, y + 1, x + 1] // TONES_PER_CLASS
            for colour in range(COLOURS):
                expected = (reference[colour, y + 1, x + 1] * gain_q6 >> 4) + offsets_q2[colour, y, x]
                difference = abs(4 * frame[colour, top + y, left + x] - expected)
                counts[colour, tone_class, min(difference, counts.shape[2] - 1)] += 1


@inlined
def _range_around(plane: Cells, y: int, x: int) -> tuple[Lanes, Lanes]:
    low = high = load(plane, y, x)
    for row in range(y, y + 3):
        for column in range(x, x + 3):
            low, high = min(low, load(plane, row, column)), max(high, load(plane, row, column))
    return low, high


@inlined
def _by_class(table: Cells, colour: int, tones: Lanes) -> Lanes:
    chosen = repeated(table[colour, 0])
    for tone_class in range(1, TONE_CLASSES):
        chosen = where(tones < tone_class * TONES_PER_CLASS, chosen, table[colour, tone_class])
    return chosen


@inlined
def _weighted_q4(difference_q2: Lanes, weight_q13: Lanes) -> Lanes:
    return clamp(multiply_high(clamp(difference_q2, 1023) << 5, weight_q13), 511)


@entry
def keep_nearest(
    frame: Cells, reference: Cells, gain_q6: int, offsets_q2: Cells, top: int, left: int,
    weights_q13: Cells, nearest_q4: Cells, residual_q4: Cells,
) -> None:  # fmt: skip
    """Lower each known cell of the int16 `nearest_q4` to its squared distance from the reference.

    In each colour, that is how far it lies outside the reference's range over 3x3 cells, times the int16
    `weights_q13[colour, class of tone]`. It is held under 32 before it is squared, and the sum saturates. Shifts
    round down. The part must be at least LANES cells wide.

    The int16 `residual_q4` gets the weighted difference in tone, within ±511. It is 0 on an edge of the design, and
    BLANK where a cell is not known.
    """
    rows, cols = offsets_q2.shape[1:]
    for y in range(rows):
        for start in range(0, cols, LANES):
            x, distance_q4 = within(start, cols), repeated(0)
            tones, signed_q4 = load(reference[0], y + 1, x + 1), repeated(0)
            for colour in range(COLOURS):
                low, high = _range_around(reference[colour], y, x)
                cells_q2 = (load(frame[colour], top + y, left + x) << 2) - load(offsets_q2[colour], y, x)
                excess_q2 = max(max(cells_q2 - (high * gain_q6 >> 4), (low * gain_q6 >> 4) - cells_q2), 0)
                weight_q13 = _by_class(weights_q13, colour, tones)
                excess_q10 = _weighted_q4(excess_q2, weight_q13) << 6
                distance_q4 = add_saturating(distance_q4, multiply_high(excess_q10, excess_q10))
                if colour == 0:
                    flat = _weighted_q4(high - low << 2, weight_q13) < FLAT_RANGE_Q4
                    signed_q4 = flat & _weighted_q4(cells_q2 - (tones * gain_q6 >> 4), weight_q13)
            known = min(_range_around(reference[KNOWN], y, x)[0], load(frame[KNOWN], top + y, left + x))
            store(residual_q4, top + y, left + x, where(known < 255, BLANK, signed_q4))
            distance_q4 = where(known < 255, UNSEEN, min(distance_q4, UNSEEN - 1))
            store(nearest_q4, top + y, left + x, min(distance_q4, load(nearest_q4, top + y, left + x)))


@entry
def zone_means(nearest: Cells, seen: Cells, spots: Cells, patches: Cells, scratch: Cells) -> None:
    """`zone_sums` for two sizes of zone, in which UNSEEN counts as 0. All are int16, with LANES of padding."""
    for y in range(nearest.shape[0]):
        for x in range(0, nearest.shape[1], LANES):
            store(seen, y, x, where(load(nearest, y, x) < UNSEEN, load(nearest, y, x), 0))
    zone_sums(seen, spots, range(spots.shape[0]), scratch)
    zone_sums(seen, patches, range(patches.shape[0]), scratch)
