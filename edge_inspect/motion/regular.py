"""Travel on cloth so regular that it fits itself at every thread. Only a mark, or the last speed, says which fit."""

from collections.abc import Sequence

import cv2
import numpy as np

from edge_inspect.detect.result import Box
from edge_inspect.frames import Floats, Pixels, grey

BAND_PX = 32
ALIKE = 0.85  # as a correlation
EXACTLY_REGULAR = 0.96  # uneven yarn keeps other cloth of the same weave below this
DOUBT_PER_PX, DOUBT_OF_STANDING = 0.01, 0.02
JITTER_PX = 8  # how much a box's edge varies between frames
MAX_MARKS = 4


def mark_shift(earlier: Sequence[Box], marks: Sequence[Box], along_x: bool, cloth: Box) -> float | None:
    """How far a mark that is in both frames moved towards x or y = 0. One that moves outvotes lint."""
    shifts, cloth = [], _upright(cloth, along_x)
    for then in earlier[:MAX_MARKS]:
        fits = [_shift(_upright(then, along_x), _upright(now, along_x), cloth) for now in marks[:MAX_MARKS]]
        shifts += sorted((shift for shift in fits if shift is not None), key=abs)[:1]
    return next((shift for shift in shifts if abs(shift) > JITTER_PX), shifts[0] if shifts else None)


def likeness(earlier: Pixels, pixels: Pixels, along_x: bool, cloth: Box) -> float:
    """The correlation of two frames as they lie, in a band through the cloth's middle."""
    return _likeness(_band(earlier, along_x, cloth), _band(pixels, along_x, cloth), 0)


def weave_shift(
    earlier: Pixels, pixels: Pixels, along_x: bool, cloth: Box, expected: float, min_likeness: float
) -> int | None:
    """The shift near the expected one, or 0, at which the frames look alike. None if there is none."""
    then, now = _band(earlier, along_x, cloth), _band(pixels, along_x, cloth)
    near = range(round(expected) - JITTER_PX, round(expected) + JITTER_PX + 1)
    fits = {shift: _likeness(then, now, shift) for shift in (0, *near) if abs(shift) < len(now) - BAND_PX}
    best = max(fits, key=lambda shift: fits[shift] - DOUBT_PER_PX * abs(shift - expected))
    best = 0 if fits[0] - DOUBT_OF_STANDING > fits[best] else best
    return best if fits[best] >= min_likeness else None


def _shift(then: Box, now: Box, cloth: Box) -> float | None:
    """An end that the edge of the view cuts off says nothing."""
    across = then.x - now.x, then.x + then.width - now.x - now.width
    if max(map(abs, across)) > 1.5 * JITTER_PX:
        return None
    ends = [(then.y, now.y), (then.y + then.height, now.y + now.height)]
    clear = [
        a - b for a, b in ends if cloth.y + JITTER_PX < min(a, b) and max(a, b) < cloth.y + cloth.height - JITTER_PX
    ]
    if not clear and max(then.height, now.height) > cloth.height / 2:
        return None
    shifts = clear or [max((a - b for a, b in ends), key=abs)]
    return sum(shifts) / len(shifts)


def _band(pixels: Pixels, along_x: bool, cloth: Box) -> Floats:
    cloth = _upright(cloth, along_x)
    first = cloth.x + max(cloth.width - BAND_PX, 0) // 2
    across = slice(first, first + BAND_PX)
    band = np.ascontiguousarray(grey(pixels[across]).T if along_x else grey(pixels[:, across]), np.float32)
    return np.asarray(band - cv2.blur(band, (BAND_PX // 2, BAND_PX // 2)))  # uneven light stays put


def _likeness(then: Floats, now: Floats, shift: int) -> float:
    shared = len(now) - abs(shift)
    then, now = then[max(shift, 0) :][:shared], now[max(-shift, 0) :][:shared]
    spread = cv2.norm(then) * cv2.norm(now)
    return float(np.vdot(then, now)) / spread if spread else 0


def _upright(box: Box, along_x: bool) -> Box:
    """With y along the travel."""
    return Box(box.y, box.x, box.height, box.width) if along_x else box
