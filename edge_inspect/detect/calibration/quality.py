"""Whether a calibration frame shows cloth well enough to learn from."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_inspect.detect.calibration.run import CalibrationRun
from edge_inspect.detect.model import Model
from edge_inspect.detect.picture import ImageProblem, measure
from edge_inspect.frames import Pixels
from edge_inspect.kernels.planes import BLANK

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
    return [_problem(frame, executable.cells(mask)[0] != BLANK) for frame, executable in pairs]


def _problem(frame: Pixels, on_cloth: NDArray[np.bool_]) -> ImageProblem | None:
    return measure(frame, on_cloth).problem if on_cloth.any() else ImageProblem.BLANK
