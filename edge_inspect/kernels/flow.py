"""From the blocks' `slopes.slope_sums` to a better flow: the x and the y for each node of a grid over the frame.

This only aligns, so it may use floats. Evidence asks that [[XX, XY], [XY, YY]] times a change of the flow be
(X_ERROR, Y_ERROR).
"""

from edge_inspect.kernels.jit import entry, inlined, kernel
from edge_inspect.kernels.planes import Cells
from edge_inspect.kernels.slopes import CELLS, ENERGY, PRODUCT, X_ERROR, XX, XY, Y_ERROR, YY

TERMS = Y_ERROR + 1
NOISE_ENERGY = 9  # of a cell on bare cloth, in levels squared
SLOPE_ERROR = 0.1  # a sharp edge never fits exactly
INERTIA = 0.01  # of each node, towards no stretch and no skew
HALF_EVIDENCE = 0.02  # with this much, a node moves half way from the overall stretch and skew to its own


@entry
def weigh(sums: Cells, step: int, evidence: Cells) -> float:
    """Each block's evidence, where a cell takes `step` of the flow's. Returns how alike the pictures are, up to 1."""
    alike, whole = 0, 1
    for y in range(sums.shape[1]):
        for x in range(sums.shape[2]):
            block = sums[:, y, x]
            noise = NOISE_ENERGY * block[CELLS]
            alike, whole = alike + 2 * block[PRODUCT] + noise, whole + block[ENERGY] + noise
            # A block that fits badly, such as one with a flaw, has little say.
            say = 1 / (16 * (block[ENERGY] - 2 * block[PRODUCT] + noise + 1) + SLOPE_ERROR * (block[XX] + block[YY]))
            for term in range(TERMS):
                evidence[term, y, x] = block[term] * say * (4 * step if term >= X_ERROR else 1)
    return alike / whole


@kernel
def solve(equations: Cells) -> None:
    """Gauss and Jordan's method. The columns beyond the square become the unknowns."""
    size, width = equations.shape
    for pivot in range(size):
        for column in range(width - 1, pivot - 1, -1):
            equations[pivot, column] /= equations[pivot, pivot]
            for row in range(size):
                equations[row, column] -= (row != pivot) * equations[row, pivot] * equations[pivot, column]


@inlined
def _times(node: Cells, x: float, y: float) -> tuple[float, float]:
    return node[XX] * x + node[XY] * y, node[XY] * x + node[YY] * y


@entry
def fit_overall(evidence: Cells, basis: Cells, flow: Cells, equations: Cells) -> None:
    """Replace the flow by the one stretch, skew and shift that suits all nodes best, and leave the evidence the rest.

    Nodes are in one row. `basis` has 1, x and y for each, and `equations` is 6 by 7 zeros.
    """
    mean_x, mean_y = 0.0, 0.0
    for n in range(len(basis)):
        mean_x, mean_y = mean_x + flow[0, n] / len(basis), mean_y + flow[1, n] / len(basis)
    for n in range(len(basis)):
        node = evidence[:, n]
        p, q = _times(node, flow[0, n], flow[1, n])
        for i in range(3):
            for j in range(3):
                moment = basis[n, i] * basis[n, j]
                equations[i, j] += (node[XX] + INERTIA) * moment
                equations[i, 3 + j] = equations[3 + i, j] = equations[i, 3 + j] + node[XY] * moment
                equations[3 + i, 3 + j] += (node[YY] + INERTIA) * moment
            equations[i, 6] += (node[X_ERROR] + p + INERTIA * mean_x) * basis[n, i]
            equations[3 + i, 6] += (node[Y_ERROR] + q + INERTIA * mean_y) * basis[n, i]
    solve(equations)
    for n in range(len(basis)):
        node, x, y = evidence[:, n], 0.0, 0.0
        for i in range(3):
            x, y = x + equations[i, 6] * basis[n, i], y + equations[3 + i, 6] * basis[n, i]
        p, q = _times(node, x - flow[0, n], y - flow[1, n])
        node[X_ERROR], node[Y_ERROR], flow[0, n], flow[1, n] = node[X_ERROR] - p, node[Y_ERROR] - q, x, y


@entry
def add_local(evidence: Cells, flow: Cells) -> None:
    """Move each node, of one row of them, as its own evidence asks."""
    for n in range(flow.shape[1]):
        xx, xy, yy = evidence[XX, n] + HALF_EVIDENCE, evidence[XY, n], evidence[YY, n] + HALF_EVIDENCE
        flow[0, n] += (yy * evidence[X_ERROR, n] - xy * evidence[Y_ERROR, n]) / (xx * yy - xy * xy)
        flow[1, n] += (xx * evidence[Y_ERROR, n] - xy * evidence[X_ERROR, n]) / (xx * yy - xy * xy)
