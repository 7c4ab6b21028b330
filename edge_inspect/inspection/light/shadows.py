"""Following a shadow over the cloth.

Only a change of tone on the same piece of cloth is taken for light. A defect is in both frames, so it stays.
"""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_inspect.core.units import Size
from edge_inspect.frames import Pixels
from edge_inspect.inspection.light.overlap import PlacedFrame, log_tone, shared
from edge_inspect.phase_correlation import Floats

CELL_PX = 8
LINT_CELLS = 5  # what changes in under half of such a square is lint, and no light
LAMP_SHARE = 1 / 12  # of the view: the lamp's own falloff is smooth over this much
MIN_DEPTH = 0.02  # these two are logarithms
MAX_DEPTH = 0.7  # half the light: more gain would raise the noise to a defect
MIN_REACH = 0.5  # of the view's length or width: anything smaller may be a drop of oil
MOVING_CELLS, SETTLING_S = 12, 0.2


class Shadows:
    def __init__(self) -> None:
        self.present = False
        self._light: Floats | None = None
        """The change of light on each cell's cloth since `forget`, other than by the lamp's falloff."""
        self._lamp: Floats | None = None
        self._moved_s = -math.inf

    def forget(self) -> None:
        self._light, self.present = None, False

    def is_moving(self, time_s: float) -> bool:
        return time_s - self._moved_s < SETTLING_S

    def follow(self, earlier: PlacedFrame, frame: PlacedFrame, good: Pixels | None) -> Floats | None:
        """The light in this frame as a logarithm, if it holds a shadow. `good` is a frame without one."""
        size, shift = (frame.pixels.shape[1], frame.pixels.shape[0]), frame.shift_since(earlier)
        if self._light is None or self._lamp is None:
            self._lamp = _falloff(earlier.pixels if good is None else good, size)
            self._light = np.zeros_like(self._lamp)
        change = _change(earlier, frame, self._lamp)
        if _shaded(_smoothed(change)).sum() >= MOVING_CELLS:
            self._moved_s = frame.view.time_s
        self._light = change + _laid(self._light, (-shift[0], -shift[1]), size, size)
        light = _smoothed(self._light)
        shaded = _shaded(light)
        self.present = bool(max(shaded.any(axis=0).mean(), shaded.any(axis=1).mean()) >= MIN_REACH)
        return np.clip(light, -MAX_DEPTH, MAX_DEPTH) if self.present else None


def _change(earlier: PlacedFrame, frame: PlacedFrame, lamp: Floats) -> Floats:
    (height, width), (x, y) = frame.pixels.shape[:2], frame.shift_since(earlier)
    (rows_then, rows), (columns_then, columns) = shared(height, y), shared(width, x)
    size, common = (width, height), (width - abs(x), height - abs(y))
    change = log_tone(frame.pixels[rows, columns], _cells(common))
    change -= log_tone(earlier.pixels[rows_then, columns_then], _cells(common))
    lamp_then, lamp_now = (
        _laid(lamp, (-a.start, -b.start), size, common) for a, b in [(columns_then, rows_then), (columns, rows)]
    )
    return _laid(change - (lamp_now - lamp_then), (columns.start, rows.start), common, size)


def _falloff(pixels: Pixels, size: Size) -> Floats:
    tone = log_tone(pixels, _cells(size))
    down, across = (LAMP_SHARE * cells for cells in tone.shape)
    margin = math.ceil(3 * max(down, across))
    sloping_on = np.pad(cv2.blur(tone, (3, 3)), margin, "reflect", reflect_type="odd")
    return np.asarray(
        cv2.GaussianBlur(sloping_on, (0, 0), across, sigmaY=down)[margin:-margin, margin:-margin], np.float32
    )


def _laid(part: Floats, corner: tuple[int, int], part_size: Size, size: Size) -> Floats:
    """A map of one rectangle of pixels, in the cells of another. Beyond it, cloth is lit like the cloth beside it."""
    cells, to_cells = _cells(size), np.zeros((2, 3))
    for axis in 0, 1:
        cells_per_px = cells[axis] / size[axis]
        zoom = part_size[axis] / part.shape[1 - axis] * cells_per_px
        to_cells[axis, axis], to_cells[axis, 2] = zoom, corner[axis] * cells_per_px + (zoom - 1) / 2
    return np.asarray(cv2.warpAffine(part, to_cells, cells, borderMode=cv2.BORDER_REPLICATE), np.float32)


def _cells(size: Size) -> Size:
    return size[0] // CELL_PX, size[1] // CELL_PX


def _smoothed(light: Floats) -> Floats:
    return np.asarray(cv2.blur(cv2.medianBlur(light, LINT_CELLS), (3, 3)), np.float32)


def _shaded(light: Floats) -> NDArray[np.bool_]:
    return np.asarray(np.abs(light - np.median(light[::4, ::4])) > MIN_DEPTH)
