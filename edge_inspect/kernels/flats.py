"""Faint marks in a print's flat areas. As on plain cloth, signed sums let the threads cancel.

Planes are int16, and padded by 8 vectors. A map holds squared means, as q4.
"""

from edge_inspect.kernels.jit import LANES, entry, kernel
from edge_inspect.kernels.lanes import load, multiply_high, store, where
from edge_inspect.kernels.planes import BLANK, CELL_MAX, Cells, clamp
from edge_inspect.kernels.prints import CLASS_WIDTH_Q2, TONE_CLASSES, by_class
from edge_inspect.kernels.quantiles import sampled_place
from edge_inspect.kernels.slants import deal_columns, slants_across, slants_down
from edge_inspect.kernels.zones import slits_across, slits_down, zone_sums

TONE, PATTERN, RANGE = range(3)
SAMPLES, RARE_SAMPLES = 2048, 4
ROUGHEST = 4  # levels. A flaw counts as no more, so that it cannot make itself usual.


@entry
def add_view(tone: Cells, blocks_q2: Cells, weights_q13: Cells, shades_q6: Cells, patterns: Cells) -> None:
    """Take in a view's blocks, which `warping.warp` laid on the frame's: their TONE, PATTERN and RANGE.

    `patterns` keeps the highest pattern, from -1. `shades_q6` keeps the difference in tone that is nearest to 0.
    An edge never fits exactly, so an eighth of the range is forgiven. The rest is held within ±255 (q2), and weighted
    as in `prints.keep_nearest`.
    """
    for y in range(shades_q6.shape[0]):
        for x in range(0, shades_q6.shape[1], LANES):
            theirs_q2, before_q6 = load(blocks_q2[TONE], y, x), load(shades_q6, y, x)
            known = min(theirs_q2, load(tone, y, x)) > BLANK
            difference_q2, slack_q2 = (load(tone, y, x) << 2) - theirs_q2, load(blocks_q2[RANGE], y, x) >> 3
            excess_q2 = clamp(difference_q2 - min(max(difference_q2, 0 - slack_q2), slack_q2), 255)
            shade_q6 = clamp(multiply_high(excess_q2 << 7, by_class(weights_q13, 0, theirs_q2)), CELL_MAX)
            nearer = (load(patterns, y, x) < 0) + (abs(shade_q6) < abs(before_q6))
            store(shades_q6, y, x, where(known & nearer, shade_q6, before_q6))
            store(patterns, y, x, max(load(patterns, y, x), where(known, max(load(blocks_q2[PATTERN], y, x), 0), -1)))


@entry
def in_spreads(tone: Cells, detail: Cells, target_q6: Cells, tallies: Cells) -> None:
    """Each cell's detail, in units of one level more than is usual on such a ground. It is 0 where it is BLANK.

    What is usual comes from a sample, and is ROUGHEST for a rare tone. The product rounds down, and is held within
    ±CELL_MAX. `tallies` is 2 by TONE_CLASSES int64 zeros.
    """
    for number in range(SAMPLES):
        y, x = sampled_place(number, target_q6.shape[0], target_q6.shape[1])
        if detail[y, x] > BLANK:
            tone_class = min(max(4 * (tone[y, x] - detail[y, x]) // CLASS_WIDTH_Q2, 0), TONE_CLASSES - 1)
            tallies[0, tone_class] += min(abs(detail[y, x]), ROUGHEST)
            tallies[1, tone_class] += 1
    for tone_class in range(TONE_CLASSES):
        total, count = tallies[0, tone_class] + ROUGHEST * RARE_SAMPLES, tallies[1, tone_class] + RARE_SAMPLES
        tallies[0, tone_class] = (count << 14) // (total + count)
    for y in range(target_q6.shape[0]):
        for x in range(0, target_q6.shape[1], LANES):
            cells = load(detail, y, x)
            weight_q14 = by_class(tallies, 0, load(tone, y, x) - cells << 2)
            cells_q6 = clamp(multiply_high(clamp(cells, 127) << 8, weight_q14), CELL_MAX)
            store(target_q6, y, x, where(cells > BLANK, cells_q6, 0))


@kernel
def _square(means_q6: Cells, squares_q4: Cells) -> None:
    for y in range(squares_q4.shape[0]):
        for x in range(0, squares_q4.shape[1], LANES):
            means_q10 = load(means_q6, y, x) << 4
            store(squares_q4, y, x, multiply_high(means_q10, means_q10))


@kernel
def _zone_map(cells_q6: Cells, squares_q4: Cells, scratch: Cells) -> None:
    """For the zones of `zone_sums`, of up to 16 cells a side."""
    zone_sums(cells_q6, squares_q4, range(len(squares_q4)), scratch)
    _square(squares_q4, squares_q4)


zone_map = entry(_zone_map)


@entry
def line_maps(cells_q6: Cells, maps: tuple[Cells, ...], gains_q16: Cells, slits: Cells, dealt: Cells) -> None:
    """Lines of 16 cells, from every eighth cell on: down, across, and the strongest of the slants near each of those.

    `gains_q16` is a sixteenth for each slant. `slits` is like the cells, and `dealt` is for `deal_columns`.
    """
    (rows, cols), (down, across, steep, shallow) = cells_q6.shape, maps
    slits_down(cells_q6, slits[: rows // 8], 3, range(rows // 8))
    _zone_map(slits[: rows // 8], down, slits[-1:])
    slits_across(cells_q6, slits[:, : cols // 8], 3, range(rows))
    _zone_map(slits[:, : cols // 8], across, dealt)
    slants_down(cells_q6, steep, gains_q16, range(len(steep)))
    _square(steep, steep)
    deal_columns(cells_q6, dealt, range(rows))
    slants_across(dealt, shallow, gains_q16, range(len(shallow)))
    _square(shallow, shallow)
