"""Whether a mark still has the same threads around it. That needs no travel, and no lens can distort it."""

import cv2
import numpy as np

from edge_inspect.detect.result import Box
from edge_inspect.frames import Pixels, grey
from edge_inspect.phase_correlation import correlation, phases

SIDE_PX, REACH_PX = 96, 24
MARGIN_PX = 4  # of the mark, beyond its box
LIGHT_PX = 9  # slower change than this is the lamp's
CLEAR_FIT, CLEAR_LEAD, PEAK_PX = 0.12, 1.5, 2
_TAPER = np.sqrt(np.abs(cv2.createHanningWindow((SIDE_PX, SIDE_PX), cv2.CV_32F)))


class Surroundings:
    """The cloth around a box's middle, without the box."""

    def __init__(self, pixels: Pixels, box: Box) -> None:
        left, top = box.x + (box.width - SIDE_PX) // 2, box.y + (box.height - SIDE_PX) // 2
        part = grey(pixels[max(top, 0) : top + SIDE_PX, max(left, 0) : left + SIDE_PX]).astype(np.float32)
        patch = np.zeros((SIDE_PX, SIDE_PX), np.float32)
        patch[max(-top, 0) :, max(-left, 0) :][: len(part), : part.shape[1]] = part - cv2.blur(part, (LIGHT_PX,) * 2)
        x, y, width, height = Box(box.x - left, box.y - top, box.width, box.height).grown(MARGIN_PX)
        patch[max(y, 0) : y + height, max(x, 0) : x + width] = 0
        self._phases = phases(patch * _TAPER)

    def slid_since(self, earlier: "Surroundings") -> tuple[int, int] | None:
        """How far the box has moved over the cloth, in x and y. None if the threads do not tell."""
        fits = np.roll(correlation(earlier._phases, self._phases), REACH_PX, (0, 1))[: 2 * REACH_PX, : 2 * REACH_PX]
        _, peak, _, (x, y) = cv2.minMaxLoc(fits)
        fits[max(y - PEAK_PX, 0) : y + PEAK_PX + 1, max(x - PEAK_PX, 0) : x + PEAK_PX + 1] = 0
        return (x - REACH_PX, y - REACH_PX) if peak >= max(CLEAR_FIT, CLEAR_LEAD * float(fits.max())) else None
