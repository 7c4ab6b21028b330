"""A frame as the print detector keeps it: logarithms of its colours, at half size and smaller."""

import functools
from collections.abc import Iterable

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_inspect.detect.result import Box
from edge_inspect.frames import Pixels
from edge_inspect.kernels.planes import BLANK, Cells
from edge_inspect.kernels.prints import KNOWN

Floats = NDArray[np.float32]

CELL_PX = 2
FLOOR = 16  # grey levels. It quietens the noise of dark pixels.
LEVELS_PER_E = 255 / np.log1p(255 / FLOOR)  # so one level is a change of about 1%
NO_HUE, WHITE = 128, 253
ALIGNED_CELLS = 40_000  # at most. Cloth stretches smoothly, so a large frame is aligned at a smaller size.
THUMBNAIL_CELLS = 3000  # at most. A few degrees of skew then move its corners by about one cell.
MIN_THUMBNAIL_SIDE = 8
LIGHT_CELLS = 9  # at each size, slower change than this may be the lamp's

_LOGS = np.rint(LEVELS_PER_E * np.log1p(np.arange(256) / FLOOR)).astype(np.uint8)
_OPPONENTS = np.array([[1 / 3, 1 / 3, 1 / 3, 0], [-1 / 2, 0, 1 / 2, NO_HUE], [-1 / 4, 1 / 2, -1 / 4, NO_HUE]])


class View:
    """`cells` are (rows, columns, 4): the tone, red over blue, green over both, and 255 where the cell is known."""

    def __init__(self, cells: Pixels) -> None:
        self.cells = cells
        self.shape: tuple[int, int] = cells.shape[:2]

    @classmethod
    def of(cls, frame: Pixels) -> "View":
        if frame.ndim == 3:
            halves = cv2.merge([cv2.pyrDown(plane) for plane in cv2.split(frame)])  # quicker than all at once
            return cls(np.asarray(cv2.cvtColor(cv2.transform(cv2.LUT(halves, _LOGS), _OPPONENTS), cv2.COLOR_BGR2BGRA)))
        tone = cv2.LUT(cv2.pyrDown(frame), _LOGS)
        return cls(np.asarray(cv2.merge([tone, *(np.full_like(tone, level) for level in (NO_HUE, NO_HUE, 255))])))

    def without(self, boxes: Iterable[Box]) -> "View":
        """With these regions, in pixels, unknown."""
        cells = self.cells
        for box in boxes:
            cells = cells.copy() if cells is self.cells else cells
            cells[*spans(box, CELL_PX), KNOWN] = 0
        return self if cells is self.cells else View(cells)

    def picture(self) -> Pixels:
        """In BGR, at the frame's size."""
        logs = (self.cells[..., :KNOWN] - _OPPONENTS[:, 3]) @ np.linalg.inv(_OPPONENTS[:, :3]).T
        return np.asarray(cv2.pyrUp(np.clip(_grey_levels(logs), 0, 255).astype(np.uint8)))

    @functools.cached_property
    def brightness(self) -> float:
        """The grey level of the brightest eighth."""
        tone = self.tones[max(self.tones)]
        return float(_grey_levels(np.sort(tone, axis=None)[tone.size * 7 // 8]))

    @functools.cached_property
    def clipped(self) -> float:
        """The share that is white."""
        return float(np.mean(self.tones[min(self.tones)] >= WHITE))

    @functools.cached_property
    def tones(self) -> dict[int, Pixels]:
        """From the size at which it is aligned down to the thumbnail, each by how many cells it takes as one."""
        tone, step, tones = np.asarray(cv2.extractChannel(self.cells, 0), np.uint8), 1, {}
        while tone.size > THUMBNAIL_CELLS and min(tone.shape) >= 2 * MIN_THUMBNAIL_SIDE:
            if tone.size <= ALIGNED_CELLS:
                tones[step] = tone
            tone, step = np.asarray(cv2.pyrDown(tone)), 2 * step
        return tones | {step: tone}

    @functools.cached_property
    def details(self) -> dict[int, Cells]:
        """The tones less their surroundings, as int16. Unknown cells are far below any other."""
        details = {}
        for step, tone in self.tones.items():
            details[step] = cv2.subtract(tone, cv2.blur(tone, (LIGHT_CELLS, LIGHT_CELLS)), dtype=cv2.CV_16S)
            details[step][self.cells[::step, ::step, KNOWN] < 255] = BLANK // 2
            if step < max(self.tones):  # near the border, the surroundings are a guess
                edge = LIGHT_CELLS // 2
                details[step] = cv2.copyMakeBorder(details[step][edge:-edge, edge:-edge], *[edge] * 4, cv2.BORDER_CONSTANT, value=BLANK // 2)
        return details

    @functools.cached_property
    def small(self) -> Pixels:
        """The cells, at the size at which it is aligned."""
        cells = self.cells
        for _ in range(min(self.tones).bit_length() - 1):
            cells = np.asarray(cv2.resize(cells, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
        return cells


def _grey_levels(logs: Cells) -> Floats:
    return np.asarray(FLOOR * np.expm1(logs / LEVELS_PER_E), np.float32)


def spans(box: Box, cell_px: int) -> tuple[slice, slice]:
    """The rows and columns of all cells that a box touches."""
    x, y, width, height = box
    return (
        slice(max(y // cell_px, 0), max(-(-(y + height) // cell_px), 0)),
        slice(max(x // cell_px, 0), max(-(-(x + width) // cell_px), 0)),
    )
