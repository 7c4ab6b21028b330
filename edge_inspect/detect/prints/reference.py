"""A good view, aligned with a frame and lit like it."""

from typing import NamedTuple

import cv2
import numpy as np

from edge_inspect.detect.prints.lighting import Light
from edge_inspect.detect.prints.view import View
from edge_inspect.detect.prints.warping import warped_q2
from edge_inspect.frames import Floats
from edge_inspect.kernels.jit import LANES
from edge_inspect.kernels.planes import Cells
from edge_inspect.kernels.warping import BLOCK_CELLS

MIN_CELLS = 32  # on a side: the widest vector


class Reference(NamedTuple):
    view: View
    flow: Floats
    light: Light
    planes_q2: Cells
    """What should be in a part of the frame, and in one more cell on every side."""
    top: int
    left: int

    @classmethod
    def of(cls, view: View, flow: Floats, light: Light, blocks: Cells) -> "Reference":
        """For the blocks of the frame that are 255 and not 0. Elsewhere it knows nothing."""
        x, y, width, height = cv2.boundingRect(blocks)
        rows, cols = _with_margin(y, height, view.shape[0]), _with_margin(x, width, view.shape[1])
        top, left = rows.start + 1, cols.start + 1
        blocks = blocks[top // BLOCK_CELLS :, left // BLOCK_CELLS :]
        padded = cv2.copyMakeBorder(blocks, 0, 1, 0, 1 + LANES // BLOCK_CELLS, cv2.BORDER_REPLICATE)
        wanted = cv2.merge([padded] * BLOCK_CELLS).reshape(len(padded), -1)
        return cls(view, flow, light, warped_q2(view, flow, light.gain, light.offsets, (rows, cols), wanted), top, left)

    def lay(self, blocks: View) -> Cells:
        """The view's `flats.blocks_of`, on the frame's. Only their tone gets the light's offsets."""
        offsets = np.zeros_like(self.light.offsets)
        offsets[0] = self.light.offsets[0]
        return warped_q2(blocks, self.flow / np.float32(BLOCK_CELLS), self.light.gain, offsets)

    def every(self, step: int, frame_grid: Cells) -> tuple[Cells, Cells]:
        """Each `step`th cell, and what lies on those in a like grid over the whole frame."""
        cells = self.planes_q2[:, 1:-1:step, 1:-1:step]
        return cells, frame_grid[..., self.top // step :, self.left // step :][..., : cells.shape[1], : cells.shape[2]]


def _with_margin(first_block: int, blocks: int, cells: int) -> range:
    """Some blocks, as cells within a side, and one more cell at both ends."""
    start = max(min(first_block * BLOCK_CELLS, cells - MIN_CELLS), 0)
    stop = max((first_block + blocks) * BLOCK_CELLS, start + MIN_CELLS)
    return range(start - start % BLOCK_CELLS - 1, min(stop, cells) + 1)
