"""Judging one frame, with the detector that its model is for."""

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_inspect import frames
from edge_inspect.detect.model import Model
from edge_inspect.detect.prints.detector import PrintDetector
from edge_inspect.detect.result import Box, Result
from edge_inspect.detect.weave.detector import WeaveDetector, luma_and_colour
from edge_inspect.errors import InspectError
from edge_inspect.frames import Pixels
from edge_inspect.kernels import channel

MIN_SENSITIVITY, MAX_SENSITIVITY = 0.25, 4.0
HEAT_CELL_PX = 4


class Inspector:
    """Judges frames against a model. It reuses one workspace, so give each calling thread its own.

    `sensitivity` multiplies every score. `threads` changes the time taken, never the result; each
    wants a free core. A print uses one.
    """

    def __init__(self, model: Model, threads: int = 1, sensitivity: float = 1) -> None:
        if threads < 1:
            raise InspectError(f"threads must be 1 or more, not {threads}.")
        self.model, self.threads, self.sensitivity = model, threads, checked_sensitivity(sensitivity)
        whole = Box(0, 0, model.width, model.height)
        self._detector = (
            PrintDetector(model.design, whole, model.excluded, sensitivity)
            if model.design
            else WeaveDetector(model.feature_bank(sensitivity), model.tables, whole, threads)
        )
        # Compile or load the kernels now, not while the first cloth passes.
        self.inspect(np.zeros((model.height, model.width, 3 if model.colour else 1), np.uint8))

    def inspect(self, frame: Pixels) -> Result:
        """Judge a uint8 frame, grey or BGR, of the calibrated size. The result owns its data."""
        return self._detector.inspect(suited(frame, self.model))

    def heat(self) -> NDArray[np.int16]:
        """The last frame's scores, one for each HEAT_CELL_PX square. What is not inspected scores 0."""
        size = (-(-self.model.width // HEAT_CELL_PX), -(-self.model.height // HEAT_CELL_PX))
        heat = np.zeros(size[::-1], np.float32)
        for (plane, cells), reading in zip(self._detector.maps, self._detector.readings.tolist(), strict=True):
            base, limit = reading[channel.BASE], reading[channel.LIMIT]
            scores = (np.maximum(cells, base) - base) * np.float32(channel.THRESHOLD / (limit - base))
            to_pixels = [
                [plane.step_x, 0, plane.left + plane.width // 2],
                [0, plane.step_y, plane.top + plane.height // 2],
            ]
            # Only small windows speak for the border beyond their middles.
            border = cv2.BORDER_REPLICATE if max(plane.width, plane.height) < 64 else cv2.BORDER_CONSTANT
            placed = cv2.warpAffine(scores, np.array(to_pixels) / HEAT_CELL_PX, size, borderMode=border)
            np.maximum(heat, placed, out=heat)
        return np.minimum(heat, np.iinfo(np.int16).max).astype(np.int16)


def checked_sensitivity(sensitivity: float) -> float:
    if not MIN_SENSITIVITY <= sensitivity <= MAX_SENSITIVITY:
        raise InspectError(f"sensitivity must be from {MIN_SENSITIVITY} to {MAX_SENSITIVITY}, not {sensitivity}.")
    return sensitivity


def kernel_inputs(frame: Pixels, model: Model) -> tuple[Pixels, Pixels]:
    """The luma and the colour rows of a frame, once it is known to suit the model."""
    return luma_and_colour(suited(frame, model))


def suited(frame: Pixels, model: Model) -> Pixels:
    """The frame in the model's colours. Raises InspectError if it does not suit the model."""
    frame = frames.checked(frame)
    if frame.shape[:2] != (model.height, model.width):
        raise InspectError(
            f"the frame is {frame.shape[1]}x{frame.shape[0]}, but the model is for {model.width}x{model.height}. "
            "Use that size, or calibrate again."
        )
    if not model.colour:
        return frames.grey(frame)
    if frame.ndim == 2:
        raise InspectError("the frame is grey, but the model is for colour. Use colour frames, or calibrate again.")
    return frame
