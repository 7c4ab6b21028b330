"""A frame as the print detector keeps it: logarithms of its colours, at half size and smaller."""

import functools
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_inspect.detect.result import Box
from edge_inspect.frames import Pixels
from edge_inspect.kernels.planes import BLANK, Cells
from edge_inspect.kernels.warping import KNOWN, MARGIN

Floats = NDArray[np.float32]

CELL_PX = 2
FLOOR = 16  # grey levels. It quietens the noise of dark pixels.
LEVELS_PER_E = 255 / np.log1p(255 / FLOOR)  # so one level is a change of about 1%
BLUR_CELLS = 0.55, 1.5, 1.5  # or threads would beat against the cells. Cameras and compression spoil the finest hue.
NO_HUE, WHITE = 128, 253
ALIGNED_CELLS = 40_000  # at most. Cloth stretches smoothly, so a large frame is aligned at a smaller size.
THUMBNAIL_CELLS = 3000  # at most. A few degrees of skew then move its corners by about one cell.
MIN_THUMBNAIL_SIDE = 8
UNKNOWN_TONE = BLANK // 2  # so low that it outweighs its neighbours in a warp

_LOGS = np.rint(LEVELS_PER_E * np.log1p(np.arange(256) / FLOOR)).astype(np.uint8)
_OPPONENTS = np.array([[1 / 3, 1 / 3, 1 / 3, 0], [-1 / 2, 0, 1 / 2, NO_HUE], [-1 / 4, 1 / 2, -1 / 4, NO_HUE]])


class View:
    """Its `planes` are the tone, red over blue, green over both, and 255 where a cell is known. It begins unknown."""

    def __init__(self, rows: int, cols: int) -> None:
        self.shape = rows, cols
        self.padded = np.zeros((KNOWN + 1, rows + 2, cols + 2 * MARGIN), np.uint8)
        self.planes = self.padded[:, 1:-1, MARGIN:-MARGIN]

    @classmethod
    def of(cls, frame: Pixels) -> "View":
        view = cls(*(side // CELL_PX for side in frame.shape[:2]))
        rows, cols = view.shape
        logs = cv2.LUT(_halved(frame[: CELL_PX * rows, : CELL_PX * cols]), _LOGS)
        if frame.ndim == 3:
            cv2.split(cv2.transform(logs, _OPPONENTS), list(view.planes[:KNOWN]))
        else:
            view.planes[0], view.planes[1:KNOWN] = logs, NO_HUE
        for plane, blur in zip(view.planes, BLUR_CELLS, strict=False):
            cv2.GaussianBlur(plane.copy(), (3, 3), blur, plane)
        view.planes[KNOWN] = 255
        return view

    def without(self, boxes: Sequence[Box]) -> "View":
        """With these regions, in pixels, unknown."""
        if not boxes:
            return self
        view = View(*self.shape)
        view.planes[:] = self.planes
        for box in boxes:
            view.planes[KNOWN, *box.cells(CELL_PX)] = 0
        return view

    def picture(self) -> Pixels:
        """In BGR, at the frame's size."""
        logs = (np.dstack(list(self.planes[:KNOWN])) - _OPPONENTS[:, 3]) @ np.linalg.inv(_OPPONENTS[:, :3]).T
        return np.asarray(cv2.pyrUp(np.clip(_grey_levels(logs), 0, 255).astype(np.uint8)))

    @functools.cached_property
    def brightness(self) -> float:
        """The grey level of the brightest eighth."""
        tone = self.tones[max(self.tones)]
        return float(_grey_levels(np.sort(tone, axis=None)[tone.size * 7 // 8]))

    @functools.cached_property
    def clipped(self) -> float:
        """The share that is white."""
        tone = self.tones[min(self.tones)]
        return float(np.count_nonzero(tone >= WHITE) / tone.size)

    @functools.cached_property
    def tones(self) -> dict[int, Pixels]:
        """From the size at which it is aligned down to the thumbnail, each by how many cells it takes as one."""
        tone, step, tones = np.asarray(cv2.pyrDown(self.planes[0]), np.uint8), 2, {}  # threads would mislead it
        while tone.size > THUMBNAIL_CELLS and min(tone.shape) >= 2 * MIN_THUMBNAIL_SIDE:
            if tone.size <= ALIGNED_CELLS:
                tones[step] = tone
            tone, step = np.asarray(cv2.pyrDown(tone)), 2 * step
        return tones | {step: tone}

    @functools.cached_property
    def known_tones(self) -> dict[int, Cells]:
        """The same as int16, with UNKNOWN_TONE in its places."""
        return {
            step: np.where(self.planes[KNOWN, ::step, ::step] > 0, tone, np.int16(UNKNOWN_TONE))
            for step, tone in self.tones.items()
        }

    @functools.cached_property
    def small(self) -> Pixels:
        """As (rows, columns, planes), at half the size at which it is aligned."""
        planes = list(self.planes)
        for _ in range(min(self.tones).bit_length()):
            planes = [_halved(plane) for plane in planes]
        return np.asarray(cv2.merge(planes))


def _halved(picture: Pixels) -> Pixels:
    return np.asarray(cv2.resize(picture, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))


def _grey_levels(logs: Cells) -> Floats:
    return np.asarray(FLOOR * np.expm1(logs / LEVELS_PER_E), np.float32)
