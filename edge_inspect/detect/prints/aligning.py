"""How a view must be warped to lie on a frame. Cloth stretches and skews, so one shift is not enough.

This is Lucas and Kanade's method, from coarse to fine. The flow is kept smooth, so that it cannot warp a flaw away.
Where the design gives it no hold, it follows the frame's overall stretch and skew.
"""

import functools
from typing import NamedTuple

import cv2
import numpy as np

from edge_inspect.detect.prints.placing import Place
from edge_inspect.detect.prints.view import CELL_PX, Floats, View
from edge_inspect.kernels import slopes
from edge_inspect.kernels.planes import BLANK, Cells

NODE_CELLS = 8  # from one node of the flow to the next, at the finest size that is aligned
RIGID_ROUNDS, FINEST_ROUNDS = 2, 2
NOISE_ENERGY = 9  # of a cell on bare cloth, in levels squared
SLOPE_ERROR = 0.1  # a sharp edge never fits exactly
# Each smoothing is a blur in nodes, and the least evidence that moves the flow half way.
WIDE, NARROW = (4.8, 0.01), (1.2, 0.05)
INERTIA = 0.002


class Alignment(NamedTuple):
    flow: Floats
    """For each node of a grid over the frame, the x and y from there to the same place in the view, in cells."""
    fit: float
    """How alike their details then are, up to 1."""


def align(frame: View, view: View, place: Place) -> Alignment:
    steps = sorted(frame.details, reverse=True)
    nodes = [max(side // NODE_CELLS, 2) for side in frame.details[steps[-1]].shape]
    flow = np.full((*nodes, 2), (place.x / CELL_PX, place.y / CELL_PX), np.float32)
    for number, step in enumerate([steps[0]] * RIGID_ROUNDS + steps + [steps[-1]] * (FINEST_ROUNDS - 1)):
        detail = frame.details[step]
        sums = np.empty((*(-(-side // slopes.BLOCK_CELLS) for side in detail.shape), slopes.SUMS), np.int32)
        slopes.slope_sums(detail, warped(view.details[step], flow, step, detail.shape, BLANK // 2), sums)
        flow = _improved(flow, sums.astype(np.float32), step, step // steps[-1], rigid=number < RIGID_ROUNDS)
    product, energy, cells = sums[..., slopes.PRODUCT :].sum(axis=(0, 1)).tolist()
    return Alignment(flow, (2 * product + NOISE_ENERGY * cells) / (energy + NOISE_ENERGY * cells + 1))


def warped(cells: Cells, flow: Floats, step: int, shape: tuple[int, ...], outside: int = 0) -> Cells:
    """`cells` each take `step` of the view's as one."""
    places = cv2.resize(flow / step, shape[1::-1])
    return cv2.remap(cells, places, None, cv2.INTER_LINEAR | cv2.WARP_RELATIVE_MAP, borderValue=(outside,) * 4)


def _improved(flow: Floats, sums: Floats, step: int, coarseness: int, *, rigid: bool) -> Floats:
    xx, _, yy, _, _, product, energy, cells = np.moveaxis(sums, 2, 0)
    # A block that fits badly, such as one with a flaw, has little say.
    trust = 1 / (energy - 2 * product + NOISE_ENERGY * cells + SLOPE_ERROR / 16 * (xx + yy) + 1)
    scales = np.array([1 / 16, 1 / 16, 1 / 16, step / 4, step / 4], np.float32)
    terms = (sums[..., : slopes.PRODUCT] * trust[..., None] * scales).transpose(2, 0, 1)
    xx, xy, yy, x_error, y_error = (cv2.resize(t, flow.shape[1::-1], interpolation=cv2.INTER_AREA) for t in terms)
    x, y = flow[..., 0], flow[..., 1]
    # Each node asks that [[xx, xy], [xy, yy]] times its flow be this.
    x_wish, y_wish = x_error + xx * x + xy * y, y_error + xy * x + yy * y

    basis, squares = affine_basis(*x.shape)
    a, b, c = (np.stack([xx + INERTIA, xy, yy + INERTIA]).reshape(3, -1) @ squares).reshape(3, 3, 3)
    wishes = np.stack([x_wish + INERTIA * x, y_wish + INERTIA * y]).reshape(2, -1) @ basis
    affine = np.linalg.solve(np.vstack([np.hstack([a, b]), np.hstack([b, c])]), wishes.ravel())
    x, y = (affine.reshape(2, 3) @ basis.T).reshape(2, *x.shape).astype(np.float32)

    for blur, least in () if rigid else (WIDE, (NARROW[0] * max(coarseness / 2, 1), NARROW[1])):
        down, across = blur_matrix(len(x), blur), blur_matrix(x.shape[1], blur)
        terms = np.stack([xx, xy, yy, x_wish - xx * x - xy * y, y_wish - xy * x - yy * y])
        a, b, c, x_rest, y_rest = down @ terms @ across.T
        a, c = a + least, c + least
        x, y = x + (c * x_rest - b * y_rest) / (a * c - b * b), y + (a * y_rest - b * x_rest) / (a * c - b * b)
    return np.dstack([x, y])


@functools.lru_cache(maxsize=4)
def affine_basis(rows: int, cols: int) -> tuple[np.ndarray, np.ndarray]:
    """1, x and y for each node, and their products."""
    y, x = np.mgrid[:rows, :cols]
    basis = np.stack([np.ones(x.size), x.ravel() / cols - 0.5, y.ravel() / rows - 0.5], axis=1)
    return basis, (basis[:, :, None] * basis[:, None]).reshape(-1, 9)


@functools.lru_cache(maxsize=32)
def blur_matrix(size: int, sigma: float) -> Floats:
    """A Gaussian blur as a matrix, which is the quickest way on so small a grid."""
    weights = np.exp(-0.5 * (np.subtract.outer(np.arange(size), np.arange(size)) / sigma) ** 2)
    weights[weights < 1e-3] = 0
    return np.asarray(weights / weights.sum(axis=1, keepdims=True), np.float32)
