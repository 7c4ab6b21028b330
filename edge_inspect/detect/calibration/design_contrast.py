"""Whether a frame shows a design, and not only threads, stripes or checks."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from edge_inspect.detect.result import Box
from edge_inspect.frames import Pixels, grey
from edge_inspect.kernels.views import FLOOR

# Blurs and lengths in cells of 4 px.
THREADS, LAMP, STRIPE = 1.5, 12, 33
CELL_PX, MAX_SIDE_PX = 4, 1024
# On six real prints the contrast is 0.08 to 0.24, and the ratio 0.8 to 1.8. On ten real weaves it is under 0.05.
FAINT, STRONG, BOLD_RATIO = 0.02, 0.06, 0.8


class DesignContrast(NamedTuple):
    shapes: float
    """The spread of the log tone at sizes from about 16 to 100 px, without stripes and checks."""
    threads: float
    """The same at finer sizes."""

    @classmethod
    def of(cls, frame: Pixels, excluded: Sequence[Box] = ()) -> "DesignContrast":
        top, left = (max(side - MAX_SIDE_PX, 0) // 2 for side in frame.shape[:2])
        middle = grey(frame[top : top + MAX_SIDE_PX, left : left + MAX_SIDE_PX])
        cells = cv2.pyrDown(cv2.pyrDown(middle))
        if excluded:  # a label or a part of the machine is no motif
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
        return cls(float(np.std(shapes)), float(np.std(tone - smooth)))

    @classmethod
    def typical(cls, contrasts: Sequence["DesignContrast"]) -> "DesignContrast":
        """That of a fairly busy frame: a design may have bare stretches."""
        return sorted(contrasts)[len(contrasts) * 3 // 4] if contrasts else cls(0, 0)

    @property
    def bold(self) -> bool:
        """The weave detector need not be tried."""
        return self.shapes > max(STRONG, BOLD_RATIO * self.threads)
