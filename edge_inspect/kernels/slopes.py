"""The sums from which Lucas and Kanade's method finds how far each block of a picture has moved."""

from edge_inspect.kernels.jit import entry
from edge_inspect.kernels.planes import Cells

XX, XY, YY, X_ERROR, Y_ERROR, PRODUCT, ENERGY, CELLS = range(8)
SUMS = 8
BLOCK_CELLS = 4
LOWEST = -255


@entry
def slope_sums(first: Cells, second: Cells, sums: Cells) -> None:
    """Fill the int32 `sums[SUMS, row, column]` of each block, from two int16 pictures within ±255.

    Slopes are those of the pictures' sum over two cells, so four times the true ones, and within ±1020. The error is
    `first - second`. The outermost cells are left out, and so is any at or beside one that is under LOWEST.
    """
    rows, cols = first.shape
    for row in range(sums.shape[1]):
        for column in range(sums.shape[2]):
            xx = xy = yy = x_error = y_error = product = energy = cells = 0
            for y in range(max(row * BLOCK_CELLS, 1), min((row + 1) * BLOCK_CELLS, rows - 1)):
                for x in range(max(column * BLOCK_CELLS, 1), min((column + 1) * BLOCK_CELLS, cols - 1)):
                    a, b = first[y, x], second[y, x]
                    before, after = first[y, x - 1] + second[y, x - 1], first[y, x + 1] + second[y, x + 1]
                    above, below = first[y - 1, x] + second[y - 1, x], first[y + 1, x] + second[y + 1, x]
                    if min(a + b, before, after, above, below) >= 2 * LOWEST:
                        across, down = after - before, below - above
                        xx, xy, yy = xx + across * across, xy + across * down, yy + down * down
                        x_error, y_error = x_error + across * (a - b), y_error + down * (a - b)
                        product, energy, cells = product + a * b, energy + a * a + b * b, cells + 1
            for i, total in enumerate((xx, xy, yy, x_error, y_error, product, energy, cells)):
                sums[i, row, column] = total
