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

SAMPLES, RARE_SAMPLES = 2048, 4
ROUGHEST = 4  # levels. A flaw counts as no more, so that it cannot make itself usual.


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
