"""Seeing the cloth run out of the view, or come into it."""

import cv2
import numpy as np

from edge_inspect.frames import Pixels, grey

END_SHARE = 1 / 8  # of the view, at each of its ends
CONTRAST_RATIO = 3  # a lamp or a lens changes the contrast much less from end to end


def shows_cloth_end(pixels: Pixels, along_x: bool) -> bool:
    """Whether there are threads at one end of the view, and none at the other."""
    upright = grey(pixels).T if along_x else grey(pixels)
    rows = max(round(END_SHARE * len(upright)), 1)
    low, high = sorted(_contrast(np.ascontiguousarray(end)) for end in (upright[:rows], upright[-rows:]))
    return high > CONTRAST_RATIO * low


def _contrast(part: Pixels) -> float:
    smooth = cv2.pyrDown(part.astype(np.float32))  # so that the sensor's noise counts less
    return float(np.median(np.abs(smooth - cv2.blur(smooth, (5, 5))).mean(axis=0)))  # a clock in a corner has no say
