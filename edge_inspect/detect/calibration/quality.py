"""Whether a calibration frame shows cloth well enough to learn from."""

from collections.abc import Sequence
from enum import Enum

import cv2
import numpy as np

from edge_inspect import frames as frame_checks
from edge_inspect.detect.calibration.rig import Rig
from edge_inspect.detect.model import Model
from edge_inspect.frames import Pixels
from edge_inspect.kernels.planes import BLANK
from edge_inspect.kernels.weave import CONTRAST_OCTAVE, ZERO_CONTRAST

DARKEST_GREY = 16
MOST_CLIPPED_SHARE = 0.1
FAINTEST_CONTRAST = 0.008
SMOOTHEST = 0.3  # of diagonal to straight contrast: blur leaves slopes, and no corners
GREY_CAMERA_LEVELS = 3


class Flaw(Enum):
    """What is wrong, and what to do about it."""

    DARK = "too dark", "Add light or lengthen the exposure. For 10- or 12-bit image files, give --bits."
    CLIPPED = "clipped to white or black", "Change the exposure or the light until the threads show in grey."
    BLANK = "blank or out of focus", "Put cloth in the view and focus until the threads show."
    BLURRED = "blurred", "Focus until the threads show, and shorten the exposure if the cloth moves fast."


def has_colour(frames: Sequence[Pixels]) -> bool:
    """A grey camera's channels differ by a level or two, and only through compression."""
    if any(frame.ndim == 2 for frame in frames):
        return False
    some = [frame[:: max(len(frame) // 32, 1)] for frame in frames]
    differences = [np.percentile(cv2.absdiff(rows[..., 0::2], rows[..., [1, 1]]), 99) for rows in some]
    return bool(np.median(differences) > GREY_CAMERA_LEVELS)


def flaws(draft: Model, frames: Sequence[Pixels]) -> list[Flaw | None]:
    rig = Rig(draft)
    plane = rig.features.contrasts
    mask = rig.mask(plane)
    found: list[Flaw | None] = []
    for frame, machine in zip(frames, rig.run(frames), strict=True):
        y, x = np.nonzero(machine.cells(mask)[0] != BLANK)
        y, x = (cells[:: len(cells) // 4000 + 1] for cells in (y, x))
        if not len(y):
            found.append(Flaw.BLANK)
            continue
        greys = frame_checks.grey(frame[plane.step_y * y, plane.step_x * x][None])
        logs = np.median(machine.cells(plane)[3:, y, x], axis=1)
        down, across, diagonal = 2 ** ((logs - ZERO_CONTRAST) / CONTRAST_OCTAVE)
        checks = {
            Flaw.DARK: np.percentile(greys, 90) < DARKEST_GREY,
            Flaw.CLIPPED: np.mean((greys == 0) | (greys == 255)) > MOST_CLIPPED_SHARE,
            Flaw.BLANK: max(down, across) < FAINTEST_CONTRAST,
            Flaw.BLURRED: diagonal < SMOOTHEST * min(down, across),
        }
        found.append(next((flaw for flaw, holds in checks.items() if holds), None))
    return found
