"""Following a shadow over the cloth.

Only a change of tone on the same piece of cloth is taken for light. A defect is in both frames, so it stays.
"""

import cv2
import numpy as np

from edge_inspect.inspection.light.overlap import PlacedFrame, log_tone, shared
from edge_inspect.phase_correlation import Floats

CELL_PX = 8
LINT_CELLS = 5  # what changes in under half of such a square is lint, and no light
MIN_DEPTH = 0.02  # as a logarithm
MAX_DEPTH = 0.7  # half the light: more gain would raise the noise to a defect
MIN_REACH = 0.5  # of the view's length or width: anything smaller may be a drop of oil


class Shadows:
    def __init__(self) -> None:
        self.present = False
        self._light: Floats | None = None
        """The change of light on each cell's cloth, since the last frame that needed no help."""

    def forget(self) -> None:
        self._light, self.present = None, False

    def follow(self, earlier: PlacedFrame, frame: PlacedFrame) -> Floats | None:
        """The light in this frame as a logarithm, if it holds a shadow. The frames must overlap."""
        (height, width), (x, y) = frame.pixels.shape[:2], frame.shift_since(earlier)
        cells = width // CELL_PX, height // CELL_PX
        (rows_then, rows), (columns_then, columns) = shared(height, y), shared(width, x)
        common = (width - abs(x)) // CELL_PX, (height - abs(y)) // CELL_PX
        change = log_tone(frame.pixels[rows, columns], common) - log_tone(
            earlier.pixels[rows_then, columns_then], common
        )
        change = np.asarray(cv2.blur(cv2.medianBlur(change, LINT_CELLS), (3, 3)))
        light = _laid(change, (columns.start, rows.start), (width - abs(x), height - abs(y)), (width, height), cells)
        if self._light is not None:
            light += _laid(self._light, (-x, -y), (width, height), (width, height), cells)
        self._light = light
        shaded = np.abs(light - np.median(light)) > MIN_DEPTH
        reach = max(shaded.any(axis=0).mean(), shaded.any(axis=1).mean())
        self.present = bool(reach >= MIN_REACH)
        return np.clip(light, -MAX_DEPTH, MAX_DEPTH) if self.present else None


def _laid(
    part: Floats, corner: tuple[int, int], size: tuple[int, int], frame: tuple[int, int], cells: tuple[int, int]
) -> Floats:
    """A map of a part of the frame, in the cells of the whole. New cloth is lit like the cloth beside it."""
    to_cells = np.zeros((2, 3))
    for axis in 0, 1:
        zoom = size[axis] / part.shape[1 - axis] * cells[axis] / frame[axis]
        to_cells[axis, axis], to_cells[axis, 2] = zoom, corner[axis] * cells[axis] / frame[axis] + (zoom - 1) / 2
    return np.asarray(cv2.warpAffine(part, to_cells, cells, borderMode=cv2.BORDER_REPLICATE), np.float32)
