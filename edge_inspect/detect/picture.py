"""How well one frame shows cloth: its focus, brightness and clipping. No model is needed."""

from dataclasses import dataclass
from enum import Enum

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_inspect import frames
from edge_inspect.frames import Pixels

DARKEST_GREY = 16
MAX_CLIPPED_SHARE = 0.1
BAND_PX = 128
STEP_PX = 7  # odd, so that the samples do not fall in step with a JPEG's blocks


class ImageProblem(Enum):
    """What is wrong, and what to do about it."""

    DARK = "too dark", "Add light or lengthen the exposure. For 10- or 12-bit image files, give --bits."
    CLIPPED = "clipped to white or black", "Change the exposure or the light until the threads show in grey."
    BLANK = "blank or out of focus", "Put cloth in the view and focus until the threads show."
    BLURRED = "blurred", "Focus until the threads show, and shorten the exposure if the cloth moves fast."


@dataclass(frozen=True, slots=True)
class Picture:
    focus: float
    """Detail at 2 px, as a share of the tone. It peaks at the best focus; how high depends on the cloth."""
    brightness: float
    """The mean grey level, from 0 to 255."""
    clipped: float
    """The share of pixels that are 0 or 255."""
    problem: ImageProblem | None
    """Why calibration would refuse such a frame."""


def measure(frame: Pixels) -> Picture:
    """Brightness and clipping of the whole frame, and focus on a band through its middle."""
    frame = frames.checked(frame)
    top = max((len(frame) - BAND_PX) // 2, 0)
    band = frames.grey(frame[top : top + BAND_PX])
    y, x = np.mgrid[: band.shape[0] : STEP_PX, : band.shape[1] : STEP_PX]
    return measure_band(band, y, x, frames.grey(frame[::STEP_PX, ::STEP_PX]))


def measure_band(band: Pixels, y: NDArray[np.integer], x: NDArray[np.integer], greys: Pixels) -> Picture:
    """Focus at these points of a grey band. Brightness and clipping are those of `greys`."""
    level, tone, details = band.astype(np.float32), band[y, x].mean() + 1, []
    for halvings in range(3):
        details.append(np.median(np.abs(cv2.Laplacian(level, -1)[y >> halvings, x >> halvings])) / tone)
        level = np.asarray(cv2.pyrDown(level))
    # Detail at 1, 2 and 4 px, as a share of the tone. Sharp cloth has over 4% at 2 px, and 0.7 times as
    # much as at 4 px or more. Sensor noise has five times as much at 1 px as at 2 px.
    finest, fine, coarse = details
    clipped = float(np.mean((greys == 0) | (greys == 255)))
    checks = {
        ImageProblem.DARK: np.percentile(greys, 90) < DARKEST_GREY,
        ImageProblem.CLIPPED: clipped > MAX_CLIPPED_SHARE,
        ImageProblem.BLANK: max(finest / 2, fine) < 0.007 or 4 * fine < finest < 0.09,
        ImageProblem.BLURRED: fine < min(0.05, 0.6 * coarse) and finest < 0.09,
    }
    return Picture(float(fine), float(greys.mean()), clipped, next((f for f, holds in checks.items() if holds), None))
