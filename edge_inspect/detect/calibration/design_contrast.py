"""Whether cloth shows a design, and not only threads, stripes or checks."""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from edge_inspect.detect.result import Box
from edge_inspect.frames import Floats, Pixels, grey
from edge_inspect.kernels.views import FLOOR

# Blurs and lengths in cells of 4 px.
THREADS, LAMP, STRIPE = 1.5, 12, 33
CELL_PX, MAX_SIDE_PX = 4, 1024
# On six real prints the contrast is 0.08 to 0.24, and the ratio 0.8 to 1.8. On ten real weaves it is under 0.05.
FAINT, STRONG, BOLD_RATIO = 0.02, 0.06, 0.8
REMEMBERED_FRAMES = 400


class DesignContrast(NamedTuple):
    shapes: float
    """The spread of the log tone at sizes from about 16 to 100 px, without stripes and checks."""
    threads: float
    """The same at finer sizes."""

    @property
    def bold(self) -> bool:
        """The weave detector need not be tried."""
        return self.shapes > max(STRONG, BOLD_RATIO * self.threads)


class DesignMeter:
    """Measures frames of other cloth in turn. What stays put, such as a label or a part of the machine, is no motif."""

    def __init__(self) -> None:
        self.any_shapes = False
        """Whether some frame may show a design."""
        self._contrasts: deque[DesignContrast] = deque(maxlen=REMEMBERED_FRAMES)
        self._frames, self._fixed = 0, np.zeros(1, np.float32)

    @property
    def typical(self) -> DesignContrast:
        """That of a fairly busy frame: a design may have bare stretches."""
        return sorted(self._contrasts)[len(self._contrasts) * 3 // 4] if self._contrasts else DesignContrast(0, 0)

    def add(self, frame: Pixels, excluded: Sequence[Box]) -> None:
        passing = _shapes_and_threads(frame, excluded) - self._fixed
        # The mean of only a few frames has some of their cloth in it.
        spreads = passing.std(axis=(1, 2)) / np.sqrt(1 + 1 / self._frames if self._frames else 1)
        if self._frames == 1:
            self._contrasts.clear()  # the first could not tell what stays put
        self._contrasts.append(DesignContrast(*spreads.tolist()))
        self.any_shapes |= self._contrasts[-1].shapes >= FAINT
        self._frames += 1
        self._fixed = self._fixed + passing / self._frames


def _shapes_and_threads(frame: Pixels, excluded: Sequence[Box]) -> Floats:
    top, left = (max(side - MAX_SIDE_PX, 0) // 2 for side in frame.shape[:2])
    middle = grey(frame[top : top + MAX_SIDE_PX, left : left + MAX_SIDE_PX])
    cells = cv2.pyrDown(cv2.pyrDown(middle))
    if excluded:
        hidden = np.zeros_like(cells)
        for box in excluded:
            x, y, width, height = (px // CELL_PX for px in (box.x - left, box.y - top, box.width, box.height))
            cv2.rectangle(hidden, (x - 2, y - 2), (x + width + 2, y + height + 2), 1, cv2.FILLED)
        cells = cv2.inpaint(cells, hidden, 3, cv2.INPAINT_TELEA)
    tone = np.log(cells.astype(np.float32) + FLOOR)
    smooth = cv2.GaussianBlur(tone, (0, 0), THREADS)
    shapes = smooth - cv2.GaussianBlur(smooth, (0, 0), LAMP)
    for window in (STRIPE, 1), (1, STRIPE):
        shapes = shapes - cv2.blur(shapes, window)
    return np.array([shapes, tone - smooth], np.float32)
