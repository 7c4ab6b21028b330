"""Whether a calibration frame shows cloth well enough to learn from."""

from collections.abc import Sequence

import cv2
import numpy as np

from edge_inspect import frames as frame_checks
from edge_inspect.detect.calibration.run import CalibrationRun
from edge_inspect.detect.model import Model
from edge_inspect.detect.picture import BAND_PX, ImageProblem, measure_band
from edge_inspect.frames import Pixels
from edge_inspect.kernels.cloth import CELL_PX
from edge_inspect.kernels.planes import BLANK, Cells

GREY_CAMERA_LEVELS = 3


def has_colour(frames: Sequence[Pixels]) -> bool:
    """A grey camera's channels differ by a level or two, and only through compression."""
    if any(frame.ndim == 2 for frame in frames):
        return False
    some = [frame[:: max(len(frame) // 32, 1)] for frame in frames]
    differences = [np.percentile(cv2.absdiff(rows[..., 0::2], rows[..., [1, 1]]), 99) for rows in some]
    return bool(np.median(differences) > GREY_CAMERA_LEVELS)


def problems(draft: Model, frames: Sequence[Pixels]) -> list[ImageProblem | None]:
    run = CalibrationRun(draft)
    mask = run.mask(run.bank.contrasts)
    pairs = zip(frames, run.run(frames), strict=True)
    return [_problem(frame, *np.nonzero(executable.cells(mask)[0] != BLANK)) for frame, executable in pairs]


def _problem(frame: Pixels, rows: Cells, cols: Cells) -> ImageProblem | None:
    """Judged on a band through the middle of the cloth, at the given cells."""
    if not len(rows):
        return ImageProblem.BLANK
    top = max(CELL_PX * int(rows[len(rows) // 2]) - BAND_PX // 2, 0)
    y, x = CELL_PX * rows + CELL_PX // 2 - top, CELL_PX * cols + CELL_PX // 2
    y, x = y[(y >= 0) & (y < BAND_PX)], x[(y >= 0) & (y < BAND_PX)]
    band = frame_checks.grey(frame[top : top + BAND_PX])
    return measure_band(band, y, x, band[y, x]).problem
