"""How a view must be warped to lie on a frame. Cloth stretches and skews, so one shift is not enough.

This is Lucas and Kanade's method, from coarse to fine. The flow is kept smooth, so that it cannot warp a flaw away.
Where the design gives it no hold, it follows the frame's overall stretch and skew.
"""

from typing import NamedTuple

import numpy as np

from edge_inspect.detect.prints import grids
from edge_inspect.detect.prints.placing import Place
from edge_inspect.detect.prints.view import CELL_PX, View, detail_of
from edge_inspect.detect.prints.warping import warped_q2
from edge_inspect.frames import Floats
from edge_inspect.kernels import slopes
from edge_inspect.kernels.flow import TERMS, add_local, fit_overall, weigh

NODE_CELLS = 8  # from one node of the flow to the next, at the finest size that is aligned
SMOOTHING_NODES = 1.2  # at the finest size, and twice as much at each coarser one


class Alignment(NamedTuple):
    flow: Floats
    """The x and the y, in cells, from each node of a grid over the frame to the same place in the view."""
    fit: float
    """How alike their details then are, up to 1."""


def align(frame: View, view: View, place: Place) -> Alignment:
    coarsest, *finer = steps = sorted(frame.pyramid, reverse=True)
    flow = np.empty((2, *(max(side // NODE_CELLS, 2) for side in frame.pyramid[steps[-1]].shape)), np.float32)
    flow[0], flow[1] = place.x / CELL_PX, place.y / CELL_PX
    nodes, basis = flow.reshape(2, -1), grids.affine_basis(*flow.shape[1:])
    rounds = 1 if len(finer) > 1 else 2  # of the thumbnail
    for step in [coarsest] * rounds + finer:
        blocks, fit = _evidence(frame.pyramid[step], view.pyramid[step], flow, step)
        evidence = grids.resized(blocks, flow.shape[1:])
        fit_overall(evidence.reshape(TERMS, -1), basis, nodes, np.zeros((6, 7)))
        if step < coarsest:
            add_local(grids.blurred(evidence, SMOOTHING_NODES * step / steps[-1]).reshape(TERMS, -1), nodes)
    return Alignment(flow, fit)


def _evidence(frame: View, view: View, flow: Floats, step: int) -> tuple[Floats, float]:
    """The light is taken from the difference. Taken from each picture, it would differ at their borders."""
    difference = np.empty_like(frame.tone)
    slopes.difference(frame.tone, warped_q2(view, flow / np.float32(step))[0], difference)
    sums = np.empty((slopes.SUMS, *(-(-side // slopes.BLOCK_CELLS) for side in frame.shape)), np.int32)
    columns = np.empty((slopes.SUMS, difference.shape[1] + slopes.BLOCK_CELLS), np.int32)
    slopes.slope_sums(frame.detail, detail_of(difference), sums, columns)
    evidence = np.empty((TERMS, *sums.shape[1:]), np.float32)
    return evidence, weigh(sums, step, evidence)
