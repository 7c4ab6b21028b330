"""Telling a frozen picture from standing cloth."""

from collections import deque
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from edge_inspect.detect.result import Box
from edge_inspect.frames import Pixels, compared_rows, grey, repeats

STEADY_FRAMES, MIN_STEADY_PX, STEADY_SHARE = 3, 3, 0.8
STANDING_PX = 0.5
ROW_STEP = 16
NOISELESS_SHARE = 0.6  # of the pixels are the same as before; one grey level of noise leaves under a third
RECENT_FRAMES = 5  # a key frame is coded afresh, so most of these decide
SAME_PICTURE = 0.7  # as a correlation of fine detail


class FreezeCheck:
    """A live camera never gives the same frame twice. But compression can take all noise out of standing cloth,
    and can put some into a frozen picture. Then only the halt tells: no machine stops from one frame to the next.
    """

    def __init__(self, *, live: bool) -> None:
        self._live = live
        self._last: Pixels | None = None
        self._halted_on: Pixels | None = None
        self._steps: deque[float] = deque(maxlen=STEADY_FRAMES)
        self._noiseless: deque[bool] = deque(maxlen=RECENT_FRAMES)

    def is_frozen(self, pixels: Pixels, excluded: Sequence[Box]) -> bool:
        last, self._last = self._last, pixels
        if last is None or last.shape != pixels.shape:
            self._halted_on = None
            return False
        if repeats(pixels, last, excluded):
            self._halt_if_steady()
            return self._live or self._halted_on is not None
        if self._halted_on is None:
            return False
        compared = compared_rows(pixels, excluded, ROW_STEP)
        now, before, at_halt = (grey(it[::ROW_STEP])[compared].astype(float) for it in (pixels, last, self._halted_on))
        if _likeness(np.diff(now), np.diff(at_halt)) < SAME_PICTURE:
            self._halted_on = None
            return False
        self._noiseless.append(bool(np.mean(now == before) > NOISELESS_SHARE))
        return 2 * sum(self._noiseless) > RECENT_FRAMES

    def note_step(self, step_px: float) -> None:
        """How far the cloth moved, for a frame that was not frozen."""
        if abs(step_px) < STANDING_PX:
            self._halt_if_steady()
        self._steps.append(abs(step_px))

    def _halt_if_steady(self) -> None:
        steps = self._steps
        if len(steps) == STEADY_FRAMES and min(steps) >= max(MIN_STEADY_PX, STEADY_SHARE * max(steps)):
            self._halted_on = self._last
            self._noiseless.clear()
            steps.clear()


def _likeness(a: NDArray[np.float64], b: NDArray[np.float64]) -> float:
    spread = float(np.linalg.norm(a) * np.linalg.norm(b))
    return float(a @ b) / spread if spread else 0
