"""Leaving a frame's faulty places out of calibration, and keeping the rest of it.

Each place is covered with good cloth from close by, so the steps that learn need no masks.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from edge_inspect.detect.result import Box
from edge_inspect.frames import Pixels, grey

MARGIN_PX = 16  # a fault fades out beyond its box
SEARCH_PX = 80  # over the repeat of a weave or a check
MAX_SHARE = 0.25  # of a frame
_UNUSABLE = -2  # below any correlation


def inpainted(frame: Pixels, faults: Sequence[Box]) -> Pixels | None:
    """None if too much of it is faulty."""
    frame, faulty = frame.copy(), np.zeros(frame.shape[:2], np.uint8)
    for fault in faults:
        faulty[_region(fault.grown(MARGIN_PX))] = 1
    if not 0 < faulty.mean() <= MAX_SHARE:
        return None
    for fault in faults:
        box = fault.grown(MARGIN_PX)
        place, around = frame[_region(box)], _region(box.grown(min(box.width, box.height) + SEARCH_PX))
        if (match := _best_match(place, frame[around], faulty[around])) is None:
            return None
        place[:] = np.minimum(match * (_border_level(place) + 1) / (_border_level(match) + 1) + 0.5, 255)
    return frame


def _best_match(place: Pixels, around: Pixels, faulty: Pixels) -> Pixels | None:
    """The sound part of `around` whose threads and pattern line up best with the place's."""
    height, width = place.shape[:2]
    likeness = cv2.matchTemplate(grey(around), grey(place), cv2.TM_CCOEFF_NORMED)
    faults_under = cv2.boxFilter(faulty, cv2.CV_32F, (width, height), anchor=(0, 0), normalize=False)
    likeness[faults_under[: len(likeness), : likeness.shape[1]] > 0] = _UNUSABLE
    _, best, _, (x, y) = cv2.minMaxLoc(likeness)
    return around[y : y + height, x : x + width] if best > _UNUSABLE else None


def _border_level(place: Pixels) -> np.ndarray:
    border = np.ones(place.shape[:2], bool)
    border[MARGIN_PX // 2 : -MARGIN_PX // 2, MARGIN_PX // 2 : -MARGIN_PX // 2] = False
    return np.asarray(place[border].mean(axis=0))


def _region(box: Box) -> tuple[slice, slice]:
    return slice(max(box.y, 0), box.y + box.height), slice(max(box.x, 0), box.x + box.width)
