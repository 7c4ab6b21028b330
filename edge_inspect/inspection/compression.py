"""Declining video that shows a codec's copy of the cloth.

Short of bits, a codec builds each frame from any nearby threads of the last one that look alike. The frames then
match well, but at a false, small shift: moving cloth seems to creep, jerk or stand.
"""

import math
from collections import deque

import cv2
import numpy as np

from edge_inspect.core.status import State
from edge_inspect.frames import Pixels, grey
from edge_inspect.inspection.lapse import Hindrance
from edge_inspect.motion.estimator import FALSE_STEP_PX
from edge_inspect.motion.observation import Observation, View

# Of the codec's step to the yarn's unevenness. Under the first, cloth is followed rightly; over the second, seldom.
FINE_RATIO, COARSE_RATIO = 1.8, 3
PATCH_PX, YARN_CYCLES = 128, (0.04, 0.2)  # a pixel: coarser is the lamp's, and finer mostly noise
MEASURED_EVERY_S, SMOOTHING = 0.5, 0.25
JERK_PX, MAX_JERKS = 8, 5  # no machine changes its step by so much, so often
CALM_S = 3
PROVING_S = 0.5  # coarse video is believed once it has shown large steps for this long

OVER_COMPRESSED = Hindrance(
    State.FAULT,
    "the video is too compressed to follow the cloth. Raise its bit rate, use MJPEG, or fit an encoder.",
    "the video is too compressed",
)


class CompressionCheck:
    def __init__(self) -> None:
        self._step = self._unevenness = 0.0
        self._last_px: float | None = None
        self._measured_s = self._declined_until_s = -math.inf
        self._jerks_s: deque[float] = deque(maxlen=MAX_JERKS)

    def declines(self, observation: Observation, view: View) -> bool:
        """For a frame that the detector could judge."""
        if not observation.compression:
            return False
        ratio, time_s = self._ratio(observation, observation.compression.quantiser_step), observation.time_s
        jerked = view.measured and (self._last_px is None or abs(view.step - self._last_px) > JERK_PX)
        self._last_px = view.step if view.measured else None
        if jerked and (ratio is None or ratio > FINE_RATIO):
            self._jerks_s.append(time_s)
            if len(self._jerks_s) == MAX_JERKS and time_s - self._jerks_s[0] < CALM_S:
                self._declined_until_s = time_s + CALM_S
        if ratio is not None and ratio > COARSE_RATIO and abs(self._last_px or 0) < FALSE_STEP_PX:
            self._declined_until_s = max(time_s + PROVING_S, self._declined_until_s)
        return time_s < self._declined_until_s

    def _ratio(self, observation: Observation, step: float) -> float | None:
        """None if the codec does not tell its step."""
        if step:
            self._step += (step - self._step) * (SMOOTHING if self._step else 1)
        if self._step and observation.time_s - self._measured_s >= MEASURED_EVERY_S:
            now = _unevenness(observation.pixels)
            self._unevenness += (now - self._unevenness) * (SMOOTHING if self._unevenness else 1)
            self._measured_s = observation.time_s
        return self._step / max(self._unevenness, 1e-3) if self._step else None


def _unevenness(pixels: Pixels) -> float:
    """In grey levels for each frequency. The median leaves out the few that the weave's own repeat has."""
    side = min(PATCH_PX, *pixels.shape[:2])
    top, left = ((length - side) // 2 for length in pixels.shape[:2])
    patch, window = (
        grey(pixels[top : top + side, left : left + side]),
        cv2.createHanningWindow((side, side), cv2.CV_64F),
    )
    amplitudes = np.abs(np.fft.rfft2((patch - patch.mean()) * window)) / np.linalg.norm(window)
    cycles = np.hypot(np.fft.fftfreq(side)[:, None], np.fft.rfftfreq(side))
    return float(np.median(amplitudes[(cycles > YARN_CYCLES[0]) & (cycles < YARN_CYCLES[1])]))
