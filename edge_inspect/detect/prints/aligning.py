"""How a view must be warped to lie on a frame. Cloth stretches and skews, so one shift is not enough.

This is Lucas and Kanade's method, from coarse to fine. The flow is kept smooth, so that it cannot warp a flaw away.
Where the design gives it no hold, it follows the frame's overall stretch and skew.
"""

from typing import NamedTuple

import cv2
import numpy as np

from edge_inspect.detect.prints import grids
from edge_inspect.detect.prints.placing import LIGHT_WINDOW, Place, detail_of
from edge_inspect.detect.prints.view import CELL_PX, UNKNOWN_TONE, Floats, View
from edge_inspect.kernels import slopes
from edge_inspect.kernels.planes import Cells

NODE_CELLS = 8  # from one node of the flow to the next, at the finest size that is aligned
THUMBNAIL_ROUNDS = 2
NOISE_ENERGY = 9  # of a cell on bare cloth, in levels squared
SLOPE_ERROR = 0.1  # a sharp edge never fits exactly
SMOOTHING_NODES = 1.2  # at the finest size, and twice as much at each coarser one
HALF_EVIDENCE = 0.02  # with this much, a node moves half way from the overall stretch and skew to its own
INERTIA = 0.01  # of each node, towards no stretch and no skew


class Alignment(NamedTuple):
    flow: Floats
    """The x and the y, in cells, from each node of a grid over the frame to the same place in the view."""
    fit: float
    """How alike their details then are, up to 1."""


def align(frame: View, view: View, place: Place) -> Alignment:
    coarsest, *finer = steps = sorted(frame.tones, reverse=True)
    flow = np.empty((2, *(max(side // NODE_CELLS, 2) for side in frame.tones[steps[-1]].shape)), np.float32)
    flow[0], flow[1] = place.x / CELL_PX, place.y / CELL_PX
    for step in [coarsest] * THUMBNAIL_ROUNDS + finer:
        detail = detail_of(frame.tones[step])
        sums = np.empty((slopes.SUMS, *(-(-side // slopes.BLOCK_CELLS) for side in detail.shape)), np.int32)
        slopes.slope_sums(
            detail,
            _their_detail(detail, frame.known_tones[step], warped(view.known_tones[step], flow, step, UNKNOWN_TONE)),
            sums,
        )
        evidence = _evidence(sums.astype(np.float32), flow, step)
        flow = _overall(evidence, flow)
        if step < coarsest:
            flow += _local(evidence, flow, SMOOTHING_NODES * step / steps[-1])
    product, energy, cells = sums[slopes.PRODUCT :].sum(axis=(1, 2)).tolist()
    return Alignment(flow, (2 * product + NOISE_ENERGY * cells) / (energy + NOISE_ENERGY * cells + 1))


def warped(cells: Cells, flow: Floats, step: int, outside: int = 0) -> Cells:
    """`cells` each take `step` of the view's as one."""
    x, y = (cv2.resize(each, cells.shape[1::-1]) for each in flow / step)
    return cv2.remap(cells, x, y, cv2.INTER_LINEAR | cv2.WARP_RELATIVE_MAP, borderValue=(outside,) * 4)


def _their_detail(our_detail: Cells, ours: Cells, theirs: Cells) -> Cells:
    """The light is taken from the difference. Taken from each picture, it would differ at their borders."""
    known = np.minimum(ours, theirs) >= 0
    difference = (theirs - ours) * known
    sums, counts = (cv2.boxFilter(each, cv2.CV_32F, LIGHT_WINDOW) for each in (difference, known.view(np.uint8)))
    detail = our_detail + difference - (sums / (counts + 1e-3)).astype(np.int16)
    return np.where(known, np.clip(detail, slopes.LOWEST, -slopes.LOWEST), np.int16(UNKNOWN_TONE))


def _evidence(sums: Floats, flow: Floats, step: int) -> Floats:
    """For each node xx, xy, yy, p and q: the pictures ask that [[xx, xy], [xy, yy]] times its flow be (p, q)."""
    xx, _, yy, _, _, product, energy, cells = sums
    # A block that fits badly, such as one with a flaw, has little say.
    misfit = 16 * (energy - 2 * product + NOISE_ENERGY * cells + 1) + SLOPE_ERROR * (xx + yy)
    evidence = grids.resized(sums[: slopes.PRODUCT] / misfit, flow.shape[1:])
    evidence[3:] = 4 * step * evidence[3:] + _times(evidence, flow)
    return evidence


def _overall(evidence: Floats, flow: Floats) -> Floats:
    """The one stretch, skew and shift that suits all nodes best."""
    basis = grids.affine_basis(*flow.shape[1:])
    inert = evidence[[0, 1, 1, 2]].reshape(4, 1, -1) + np.array([INERTIA, 0, 0, INERTIA])[:, None, None]
    normal = ((inert * basis.T) @ basis).reshape(2, 2, 3, 3).transpose(0, 2, 1, 3).reshape(6, 6)
    wishes = (evidence[3:] + INERTIA * flow.mean(axis=(1, 2), keepdims=True)).reshape(2, -1) @ basis
    return np.asarray(np.linalg.solve(normal, wishes.ravel()).reshape(2, 3) @ basis.T, np.float32).reshape(flow.shape)


def _local(evidence: Floats, flow: Floats, nodes: float) -> Floats:
    """What each node and its neighbours ask for beyond the flow."""
    xx, xy, yy, p, q = grids.blurred(np.concatenate([evidence[:3], evidence[3:] - _times(evidence, flow)]), nodes)
    xx, yy = xx + HALF_EVIDENCE, yy + HALF_EVIDENCE
    return np.asarray(np.array([yy * p - xy * q, xx * q - xy * p]) / (xx * yy - xy * xy), np.float32)


def _times(evidence: Floats, flow: Floats) -> Floats:
    return np.asarray(evidence[:2] * flow[0] + evidence[1:3] * flow[1], np.float32)
