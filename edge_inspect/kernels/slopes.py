"""The sums from which Lucas and Kanade's method finds how far each block of a picture has moved.

Pictures are int16 planes within ±255. They are BLANK where unknown, and in their padding of at least one cell.
"""

from edge_inspect.kernels.jit import LANES, entry, inlined, kernel
from edge_inspect.kernels.lanes import Lanes, add_products, load, repeated, store, where
from edge_inspect.kernels.planes import BLANK, Cells, clamp
from edge_inspect.kernels.zones import sum_across

XX, XY, YY, X_ERROR, Y_ERROR, PRODUCT, ENERGY, CELLS = range(8)
SUMS = 8
BLOCK_CELLS = 4
LOWEST = -255
LIGHT_CELLS = 9  # at any size. Slower change than this may be the lamp's.
LIGHT_REACH = LIGHT_CELLS // 2


@entry
def masked(tone: Cells, known: Cells, picture: Cells) -> None:
    """Fill a picture from two uint8 planes of its shape."""
    for y in range(picture.shape[0]):
        for x in range(0, picture.shape[1], LANES):
            store(picture, y, x, where(load(known, y, x), load(tone, y, x), BLANK))


@inlined
def _mean(total: Lanes, count: Lanes) -> Lanes:
    """To nearest, by long division."""
    total, mean = total + (count >> 1), repeated(-256)
    for bit in range(8, -1, -1):
        mean = where(total < (mean + (1 << bit)) * count, mean, mean + (1 << bit))
    return mean


@kernel
def _slide(picture: Cells, y: int, sign: int, columns: Cells) -> None:
    """Add a row to the totals and the counts of the known cells, or take it away."""
    for x in range(0, picture.shape[1] * (0 <= y < picture.shape[0]), LANES):
        counted = (load(picture, y, x) > BLANK) & sign
        store(columns, 0, x + LIGHT_REACH, load(columns, 0, x + LIGHT_REACH) + counted * load(picture, y, x))
        store(columns, 1, x + LIGHT_REACH, load(columns, 1, x + LIGHT_REACH) + counted)


@entry
def detail(picture: Cells, target: Cells, columns: Cells) -> None:
    """Each cell less the mean of the known ones around it, within ±255. `columns` is two longer rows of zeros."""
    for y in range(-LIGHT_REACH, picture.shape[0]):
        _slide(picture, y + LIGHT_REACH, 1, columns)
        _slide(picture, y - LIGHT_REACH - 1, -1, columns)
        for x in range(0, picture.shape[1] * (y >= 0), LANES):
            total, count = sum_across(columns, 0, x, LIGHT_CELLS), sum_across(columns, 1, x, LIGHT_CELLS)
            cells = load(picture, y, x)
            store(target, y, x, where(cells > BLANK, clamp(cells - _mean(total, count), -LOWEST), BLANK))


@entry
def difference(ours: Cells, theirs_q2: Cells, target: Cells) -> None:
    """The tone of a view that `warping.warp` made, less ours, to nearest."""
    for y in range(ours.shape[0]):
        for x in range(0, ours.shape[1], LANES):
            cells, tones_q2 = load(ours, y, x), load(theirs_q2, y, x)
            store(target, y, x, where(min(cells, tones_q2) > BLANK, (tones_q2 + 2 >> 2) - cells, BLANK))


@inlined
def _both(first: Cells, change: Cells, y: int, x: int) -> Lanes:
    """The sum of the two pictures, or BLANK."""
    cells, step = load(first, y, x), load(change, y, x)
    return where(step > BLANK, cells + clamp(cells + step, -LOWEST), BLANK)


@entry
def slope_sums(first: Cells, change: Cells, sums: Cells, columns: Cells) -> None:
    """Fill the int32 `sums[SUMS, row, column]` of each block. The second picture is `first + change`, within ±255.

    Slopes are those of the pictures' sum over two cells, so four times the true ones, and within ±1020. The error is
    the first less the second. The outermost cells are left out, and so is any at or beside an unknown change.
    `columns` is int32, with SUMS rows that are as long as the pictures'.
    """
    for row in range(sums.shape[1]):
        columns[:] = 0
        for y in range(max(row * BLOCK_CELLS, 1), min((row + 1) * BLOCK_CELLS, first.shape[0] - 1)):
            for x in range(0, first.shape[1], LANES):
                before, after = _both(first, change, y, x - 1), _both(first, change, y, x + 1)
                above, below = _both(first, change, y - 1, x), _both(first, change, y + 1, x)
                here = _both(first, change, y, x)
                counted = min(min(min(before, after), min(above, below)), here) > BLANK
                across, down = counted & after - before, counted & below - above
                a = counted & load(first, y, x)
                b = counted & here - a
                add_products(columns, XX, x, across, across)
                add_products(columns, XY, x, across, down)
                add_products(columns, YY, x, down, down)
                add_products(columns, X_ERROR, x, across, a - b)
                add_products(columns, Y_ERROR, x, down, a - b)
                add_products(columns, PRODUCT, x, a, b)
                add_products(columns, ENERGY, x, a, a)
                add_products(columns, ENERGY, x, b, b)
                add_products(columns, CELLS, x, counted, counted)
        for i in range(SUMS):
            for column in range(sums.shape[2]):
                total = 0
                for x in range(BLOCK_CELLS):
                    total += columns[i, BLOCK_CELLS * column + x]
                sums[i, row, column] = total
