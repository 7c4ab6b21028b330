"""Comparing a frame of a print with a reference, which `warping.warp` made.

The frame is uint8, as (plane, row, column). The reference lies on it from `top` and `left`, and has one more cell on
every side. Its cells are within ±4096, but for a BLANK tone where it is unknown.
"""

from edge_inspect.kernels.channel import find_peak
from edge_inspect.kernels.jit import LANES, entry, inlined, kernel
from edge_inspect.kernels.lanes import (
    Lanes,
    add_saturating,
    largest,
    load,
    multiply_high,
    prefetch,
    repeated,
    store,
    where,
)
from edge_inspect.kernels.planes import BLANK, Cells, clamp, within
from edge_inspect.kernels.quantiles import sampled_place
from edge_inspect.kernels.residuals import SLIT_CELLS, keep_smallest
from edge_inspect.kernels.views import COLOURS, KNOWN
from edge_inspect.kernels.warping import BLOCK_CELLS
from edge_inspect.kernels.zones import sums_of_zones

SPOT_CELLS, PATCH_CELLS = 2, 8
TONE_CLASSES, CLASS_WIDTH_Q2 = 8, 128
SAMPLED_RUNS, RUN_CELLS = 1024, 4
SAMPLED_ROWS = 24
OUTLYING_RATIO = 4  # of the median difference: a flaw counts as no more, so that it cannot make itself usual
CLASS_PRIOR = 32  # a class of tone with fewer samples than this follows the others
DARKER_NOISE_Q4 = 16, 23, 33, 46, 66, 94, 135, 192  # the logarithm magnifies it in each darker class
MIN_USUAL_Q2 = 4  # rounding and compression reach this
EVEN_RANGE_Q4 = 64  # threads alone seldom span four usual differences
UNSEEN = -1  # the distance of a cell that no reference has covered. In a zone it counts for next to nothing.


@entry
def count_differences(frame: Cells, reference_q2: Cells, top: int, left: int, counts: Cells) -> None:
    """Add a sample of cells to the int32 `counts[colour, class of tone, difference_q2]`. The last bin is open."""
    for number in range(SAMPLED_RUNS):
        y, first = sampled_place(number, reference_q2.shape[1] - 2, reference_q2.shape[2] - 1 - RUN_CELLS)
        for x in range(first, first + RUN_CELLS):
            if reference_q2[0, y + 1, x + 1] > BLANK and frame[KNOWN, top + y, left + x]:
                tone_class = min(max(reference_q2[0, y + 1, x + 1] // CLASS_WIDTH_Q2, 0), TONE_CLASSES - 1)
                for colour in range(COLOURS):
                    difference_q2 = abs(4 * frame[colour, top + y, left + x] - reference_q2[colour, y + 1, x + 1])
                    counts[colour, tone_class, min(difference_q2, counts.shape[2] - 1)] += 1


@inlined
def _total(counts: Cells) -> int:
    total = 0
    for count in counts:
        total += count
    return total


@entry
def usual_differences(counts: Cells, usual_q2: Cells) -> None:
    """From those counts, the mean difference for each colour and class of tone, to nearest."""
    commonest = 0
    for tone_class in range(TONE_CLASSES):
        commonest = tone_class if _total(counts[0, tone_class]) > _total(counts[0, commonest]) else commonest
    for colour in range(COLOURS):
        median, above = 0, 0
        for tone_class in range(TONE_CLASSES):
            above += _total(counts[colour, tone_class])
        while (above := above - 2 * _total(counts[colour, :, median])) > 0:
            median += 1
        for tone_class in range(TONE_CLASSES):
            total = CLASS_PRIOR * max(median, 1) * DARKER_NOISE_Q4[max(commonest - tone_class, 0)] >> 4
            for difference_q2, count in enumerate(counts[colour, tone_class]):
                total += count * min(difference_q2, OUTLYING_RATIO * median + MIN_USUAL_Q2)
            samples = CLASS_PRIOR + _total(counts[colour, tone_class])
            usual_q2[colour, tone_class] = (total + samples // 2) // samples


@entry
def slope_energies(frame: Cells, reference_q2: Cells, top: int, left: int) -> tuple[int, int]:
    """The squared steps of the tone along some rows, as q4: the frame's and the reference's."""
    ours_q4 = theirs_q4 = 0
    for y in range(0, reference_q2.shape[1] - 2, max(reference_q2.shape[1] // SAMPLED_ROWS, 1)):
        ours, known, theirs_q2 = frame[0, top + y, left:], frame[KNOWN, top + y, left:], reference_q2[0, y + 1, 1:-1]
        for x in range(len(theirs_q2) - 1):
            if known[x] and known[x + 1] and min(theirs_q2[x], theirs_q2[x + 1]) > BLANK:
                ours_q4 += (4 * ours[x + 1] - 4 * ours[x]) ** 2
                theirs_q4 += (theirs_q2[x + 1] - theirs_q2[x]) ** 2
    return ours_q4, theirs_q4


@entry
def count_opinions(reference_q2: Cells, top: int, left: int, opinions: Cells) -> None:
    """Add 1 for each of the frame's blocks whose first and last corners are known."""
    tones_q2 = reference_q2[0]
    for y in range(0, len(tones_q2) - 2, BLOCK_CELLS):
        first, last = tones_q2[y], tones_q2[min(y + BLOCK_CELLS + 1, len(tones_q2) - 1)]
        counts = opinions[(top + y) // BLOCK_CELLS, left // BLOCK_CELLS :]
        for block, x in enumerate(range(0, len(first) - 2, BLOCK_CELLS)):
            counts[block] += min(first[x], last[min(x + BLOCK_CELLS + 1, len(last) - 1)]) > BLANK


@inlined
def _range_around(plane: Cells, y: int, x: int) -> tuple[Lanes, Lanes]:
    low = high = load(plane, y, x)
    for row in range(y, y + 3):
        for column in range(x, x + 3):
            low, high = min(low, load(plane, row, column)), max(high, load(plane, row, column))
    return low, high


@inlined
def by_class(table: Cells, colour: int, tones_q2: Lanes) -> Lanes:
    chosen = repeated(table[colour, 0])
    for tone_class in range(1, TONE_CLASSES):
        chosen = where(tones_q2 < tone_class * CLASS_WIDTH_Q2, chosen, table[colour, tone_class])
    return chosen


@inlined
def _weighted_q4(difference_q2: Lanes, weight_q13: Lanes) -> Lanes:
    return clamp(multiply_high(clamp(difference_q2, 1023) << 5, weight_q13), 511)


@inlined
def _compare(frame: Cells, reference_q2: Cells, weights_q13: Cells, y: int, x: int) -> tuple[Lanes, Lanes]:
    """The squared distance, and the signed difference in tone. `frame` is the part under the reference."""
    tones_q2, distance_q4, signed_q4 = load(reference_q2[0], y + 1, x + 1), repeated(0), repeated(0)
    for colour in range(COLOURS):
        prefetch(reference_q2[colour], y + 3, x)
        prefetch(frame[colour], y + 1, x)
        low_q2, high_q2 = _range_around(reference_q2[colour], y, x)
        cells_q2, weight_q13 = load(frame[colour], y, x) << 2, by_class(weights_q13, colour, tones_q2)
        excess_q10 = _weighted_q4(max(max(cells_q2 - high_q2, low_q2 - cells_q2), 0), weight_q13) << 6
        distance_q4 = add_saturating(distance_q4, multiply_high(excess_q10, excess_q10))
        if colour == 0:
            even = _weighted_q4(high_q2 - low_q2, weight_q13) < EVEN_RANGE_Q4
            signed_q4 = even & _weighted_q4(cells_q2 - tones_q2, weight_q13)
    return distance_q4, signed_q4


@entry
def keep_nearest(
    frame: Cells,
    reference_q2: Cells,
    top: int,
    left: int,
    weights_q13: Cells,
    nearest_q4: Cells,
    down: Cells,
    across: Cells,
    scratch: Cells,
) -> None:
    """Lower each known cell of the int16 `nearest_q4` to its squared distance from the reference.

    In each colour, that is how far it lies outside the reference's range over 3x3 cells, times the int16
    `weights_q13[colour, class of tone]`. It is held under 32 before it is squared, and the sum saturates. Products
    round down. The reference must cover at least LANES columns.

    The weighted difference in tone, which is 0 on an edge of the design, goes to `residuals.keep_smallest` for the
    slits `down` and `across`. `scratch` is two slits high.
    """
    rows, cols, part = reference_q2.shape[1] - 2, reference_q2.shape[2] - 2, frame[:, top:, left:]
    residual_q4, spare = scratch[:SLIT_CELLS], scratch[SLIT_CELLS:]
    for first in range(top - top % SLIT_CELLS, top + rows, SLIT_CELLS):
        for y in range(SLIT_CELLS):
            for x in range(0, residual_q4.shape[1], LANES):
                store(residual_q4, y, x, repeated(BLANK))
        for y in range(max(first - top, 0), min(first - top + SLIT_CELLS, rows)):
            for start in range(0, cols, LANES):
                x = within(start, cols)
                known = (_range_around(reference_q2[0], y, x)[0] > BLANK) & load(part[KNOWN], y, x)
                if largest(known):
                    prefetch(nearest_q4, top + y + 1, left + x)
                    distance_q4, signed_q4 = _compare(part, reference_q2, weights_q13, y, x)
                    before_q4 = load(nearest_q4, top + y, left + x)
                    distance_q4 = where(before_q4 < 0, distance_q4, min(distance_q4, before_q4))
                    store(nearest_q4, top + y, left + x, where(known, distance_q4, before_q4))
                    store(residual_q4, top + y - first, left + x, where(known, signed_q4, BLANK))
        keep_smallest(residual_q4, down[first // SLIT_CELLS :][:1], across[first : first + SLIT_CELLS], spare)


highest = entry(find_peak)


@kernel
def _zone_means(nearest: Cells, side: int, means: Cells, scratch: Cells) -> None:
    """As `zone_sums`, for a spot or a patch. All are int16, with LANES of padding."""
    if side == SPOT_CELLS:  # each size is compiled by itself
        sums_of_zones(nearest, means, SPOT_CELLS, SPOT_CELLS, range(len(means)), scratch)
    else:
        sums_of_zones(nearest, means, PATCH_CELLS, PATCH_CELLS, range(len(means)), scratch)


zone_means = entry(_zone_means)


@entry
def zone_peak(nearest: Cells, side: int, scratch: Cells) -> tuple[int, int, int]:
    """The `highest` of the `zone_means`, made a few rows at a time in `scratch`, which stays in the cache."""
    rows, peak, peak_y, peak_x = len(nearest) + 1 - side, BLANK, 0, 0
    for top in range(0, rows, len(scratch) - 1):
        means = scratch[1 : 1 + rows - top, : nearest.shape[1] + 1 - side]
        _zone_means(nearest[top:], side, means, scratch)
        mean, y, x = find_peak(means)
        if mean > peak:
            peak, peak_y, peak_x = mean, top + y, x
    return peak, peak_y, peak_x
