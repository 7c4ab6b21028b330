"""A good view, aligned with a frame and lit like it."""

from typing import NamedTuple

import numpy as np

from edge_inspect.detect.prints import grids
from edge_inspect.detect.prints.lighting import Light
from edge_inspect.detect.prints.view import Floats, View
from edge_inspect.kernels.jit import LANES
from edge_inspect.kernels.planes import CELL_MAX, Cells
from edge_inspect.kernels.warping import KNOWN, warp


class Reference(NamedTuple):
    view: View
    planes_q2: Cells
    """What should be in a part of the frame, and in one more cell on every side."""
    top: int
    left: int

    @classmethod
    def of(cls, view: View, flow: Floats, light: Light, rows: slice, cols: slice) -> "Reference":
        width = cols.stop - cols.start + 2
        planes_q2 = np.empty((KNOWN + 1, rows.stop - rows.start + 2, width + -width % LANES), np.int16)
        x, y = shift = np.rint(flow.mean(axis=(1, 2)))
        nodes = np.concatenate([4 * light.offsets, 16 * (flow - shift[:, None, None])])
        to_cells = grids.interpolation(flow.shape[2], view.shape[1], LANES + 1)[:, LANES + cols.start :]
        fields = np.rint(np.clip(nodes @ to_cells[:, : planes_q2.shape[2]], -CELL_MAX, CELL_MAX)).astype(np.int16)
        warp(
            view.padded, fields, round(2048 * light.gain), (int(y), int(x)), (rows.start - 1, cols.start - 1), planes_q2
        )
        return cls(view, planes_q2[..., :width], rows.start, cols.start)

    def knows(self, step: int) -> Cells:
        """For each square of `step` cells, whether its first and last corners are known."""
        known = self.planes_q2[KNOWN]
        rows, cols = (np.minimum(np.arange(step + 1, side + step - 1, step), side - 1) for side in known.shape)
        return np.asarray(np.minimum(known[:-2:step, :-2:step], known[rows][:, cols]) > 0)

    def every(self, step: int, frame_grid: Cells) -> tuple[Cells, Cells]:
        """Each `step`th cell, and what lies on those in a like grid over the whole frame."""
        cells = self.planes_q2[:, 1:-1:step, 1:-1:step]
        return cells, frame_grid[..., self.top // step :, self.left // step :][..., : cells.shape[1], : cells.shape[2]]
