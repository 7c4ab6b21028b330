"""Whether a calibration frame shows cloth well enough to learn from."""

import itertools
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_inspect.detect.calibration.run import CalibrationRun, spread
from edge_inspect.detect.model import Model
from edge_inspect.detect.picture import DARKEST_GREY, ImageProblem, differ_in_cloth, measure
from edge_inspect.frames import Pixels, grey
from edge_inspect.kernels.planes import BLANK

GREY_CAMERA_LEVELS = 3
GLANCE_TILES = 4  # enough to pass most cloth
STILL_FRAMES = 6
DESIGN_PX = 16
DESIGN_CONTRAST = 0.04  # of the tone, at that scale. Plain cloth has under half as much.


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
    if not on_cloth.any():
        return ImageProblem.BLANK
    return measure(frame, on_cloth, GLANCE_TILES).problem and measure(frame, on_cloth).problem


def stands_still(frames: Sequence[Pixels]) -> bool:
    """Whether the frames differ only by noise. On fine cloth, that can be enough to pass for other pictures."""
    pairs = itertools.pairwise(spread(frames, STILL_FRAMES))
    return not any(differ_in_cloth(*pair) for pair in pairs)


def blunting_cause(frames: Sequence[Pixels]) -> str:
    """Why a model of these frames might miss gross faults, and what to do."""
    frames = spread(frames, 8)
    if np.median([measure(frame).brightness for frame in frames]) < 2 * DARKEST_GREY:
        return "The cloth is too dark for a fault to show. Add light, or lengthen the exposure."
    if has_design(frames):
        return "The picture varies too much. Flatten any folds, or move the camera back from very coarse threads."
    return "The likely cause is faulty or mixed cloth, or too narrow a strip of it. Fill the view with good cloth."


def has_design(frames: Sequence[Pixels]) -> bool:
    """Whether the tone varies over more than threads do."""
    return bool(np.median([_design_contrast(frame) for frame in spread(frames, 8)]) > DESIGN_CONTRAST)


def _design_contrast(frame: Pixels) -> float:
    cells = cv2.resize(grey(frame), None, fx=1 / DESIGN_PX, fy=1 / DESIGN_PX, interpolation=cv2.INTER_AREA)
    tones = np.log1p(cells, dtype=np.float32)
    return float(np.mean(np.abs(tones - cv2.blur(tones, (5, 5)))))
