"""Whether a calibration frame shows cloth well enough to learn from."""

from collections.abc import Sequence
from enum import Enum

import cv2
import numpy as np

from edge_inspect import frames as frame_checks
from edge_inspect.detect.calibration.rig import Rig
from edge_inspect.detect.model import Model
from edge_inspect.frames import Pixels
from edge_inspect.kernels.cloth import CELL_PX
from edge_inspect.kernels.planes import BLANK, Cells

DARKEST_GREY = 16
MOST_CLIPPED_SHARE = 0.1
BAND_PX = 128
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
    mask = rig.mask(rig.features.contrasts)
    pairs = zip(frames, rig.run(frames), strict=True)
    return [_flaw(frame, *np.nonzero(machine.cells(mask)[0] != BLANK)) for frame, machine in pairs]


def _flaw(frame: Pixels, rows: Cells, cols: Cells) -> Flaw | None:
    """Judged on a band through the middle of the cloth, at the given cells."""
    if not len(rows):
        return Flaw.BLANK
    top = max(CELL_PX * int(rows[len(rows) // 2]) - BAND_PX // 2, 0)
    y, x = CELL_PX * rows + CELL_PX // 2 - top, CELL_PX * cols + CELL_PX // 2
    y, x = y[(y >= 0) & (y < BAND_PX)], x[(y >= 0) & (y < BAND_PX)]
    level = frame_checks.grey(frame[top : top + BAND_PX]).astype(np.float32)
    greys, details = level[y, x], []
    for halvings in range(3):
        details.append(np.median(np.abs(cv2.Laplacian(level, -1)[y >> halvings, x >> halvings])) / (greys.mean() + 1))
        level = np.asarray(cv2.pyrDown(level))
    # Detail at 1, 2 and 4 px, as a share of the tone. Sharp cloth has over 4% at 2 px, and 0.7 times as
    # much as at 4 px or more. Sensor noise has five times as much at 1 px as at 2 px.
    finest, fine, coarse = details
    checks = {
        Flaw.DARK: np.percentile(greys, 90) < DARKEST_GREY,
        Flaw.CLIPPED: np.mean((greys == 0) | (greys == 255)) > MOST_CLIPPED_SHARE,
        Flaw.BLANK: max(finest / 2, fine) < 0.007 or 4 * fine < finest < 0.09,
        Flaw.BLURRED: fine < min(0.05, 0.6 * coarse) and finest < 0.09,
    }
    return next((flaw for flaw, holds in checks.items() if holds), None)
