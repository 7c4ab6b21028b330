"""Judging one frame."""

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_inspect import frames
from edge_inspect.detect.model import Model
from edge_inspect.detect.result import Box, Reason, Result, Verdict
from edge_inspect.detect.weave.boxes import find_defects
from edge_inspect.errors import InspectError
from edge_inspect.frames import Pixels
from edge_inspect.kernels import blindness, channel, cloth
from edge_inspect.kernels.program import NO_COLOUR
from edge_inspect.kernels.thread_pool import ThreadPool

MIN_SENSITIVITY, MAX_SENSITIVITY = 0.25, 4.0
HEAT_CELL_PX = 4

_REASONS = {
    blindness.DARK: Reason.DARK,
    blindness.GLARE: Reason.GLARE,
    blindness.OUT_OF_FOCUS: Reason.OUT_OF_FOCUS,
    blindness.NO_CLOTH: Reason.NO_CLOTH,
    blindness.ANOTHER_CLOTH: Reason.ANOTHER_CLOTH,
}


class Inspector:
    """Judges frames against a model. It reuses one workspace, so give each calling thread its own.

    `sensitivity` multiplies every score. `threads` changes the time taken, never the result; each
    wants a free core.
    """

    def __init__(self, model: Model, threads: int = 1, sensitivity: float = 1) -> None:
        if threads < 1:
            raise InspectError(f"threads must be 1 or more, not {threads}.")
        self.model, self.threads, self.sensitivity = model, threads, checked_sensitivity(sensitivity)
        bank = model.feature_bank(sensitivity)
        if bank.missing:  # without its last steps, the program would pass every frame
            raise InspectError(f"the model has no {bank.missing[0]} table. Calibrate again.")
        executable = bank.program.executable()
        self._executable = ThreadPool(executable, threads) if threads > 1 else executable
        self._report = executable.cells(bank.program.report)[0, 0]
        self._readings = executable.cells(bank.readings)[0]
        self._maps = [(bank.maps[name], executable.cells(bank.maps[name])[0]) for name in bank.channels]
        self._whole = Box(0, 0, model.width, model.height)
        self._edges = []
        if bank.rectangles and model.tables.edges is not None:
            stairs = executable.cells(bank.rectangles)[0, len(model.excluded) :]
            self._edges = [
                (side, stairs[i * cloth.STAIRS : (i + 1) * cloth.STAIRS])
                for i, side in enumerate(model.tables.edges[:, cloth.SIDE].tolist())
            ]
        # Compile or load the kernels now, not while the first cloth passes.
        self.inspect(np.zeros((model.height, model.width, 3 if model.colour else 1), np.uint8))

    def inspect(self, frame: Pixels) -> Result:
        """Judge a uint8 frame, grey or BGR, of the calibrated size. The result owns its data."""
        self._executable.run(*kernel_inputs(frame, self.model))
        reason, score, x, y = self._report.tolist()
        if reason != blindness.SEEING:
            return Result(Verdict.BLIND, score, (x, y), (), _REASONS[reason], self._cloth())
        if score < channel.THRESHOLD:
            return Result(Verdict.GOOD, score, (x, y), (), None, self._cloth())
        defects = find_defects(self._maps, self._readings, self._whole)
        return Result(Verdict.DEFECT, score, (x, y), defects, None, self._cloth())

    def heat(self) -> NDArray[np.int16]:
        """The last frame's scores, one for each HEAT_CELL_PX square. What is not inspected scores 0."""
        size = (-(-self.model.width // HEAT_CELL_PX), -(-self.model.height // HEAT_CELL_PX))
        heat = np.zeros(size[::-1], np.float32)
        for (plane, cells), reading in zip(self._maps, self._readings.tolist(), strict=True):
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

    def _cloth(self) -> Box:
        if not self._edges:
            return self._whole
        bounds = {cloth.LEFT: 0, cloth.TOP: 0, cloth.RIGHT: self.model.width, cloth.BOTTOM: self.model.height}
        for side, stairs in self._edges:
            inner_corner = {cloth.RIGHT: 0, cloth.BOTTOM: 1, cloth.LEFT: 2, cloth.TOP: 3}[side]
            length = self.model.height if inner_corner % 2 else self.model.width
            bounds[side] = min(max(sum(stairs[:, inner_corner].tolist()) // cloth.STAIRS, 0), length)
        left, top, right, bottom = bounds.values()
        return Box(left, top, max(right - left, 0), max(bottom - top, 0))


def checked_sensitivity(sensitivity: float) -> float:
    if not MIN_SENSITIVITY <= sensitivity <= MAX_SENSITIVITY:
        raise InspectError(f"sensitivity must be from {MIN_SENSITIVITY} to {MAX_SENSITIVITY}, not {sensitivity}.")
    return sensitivity


def kernel_inputs(frame: Pixels, model: Model) -> tuple[Pixels, Pixels]:
    """The luma and the colour rows of a frame, once it is known to suit the model."""
    frame = frames.checked(frame)
    if frame.shape[:2] != (model.height, model.width):
        raise InspectError(
            f"the frame is {frame.shape[1]}x{frame.shape[0]}, but the model is for {model.width}x{model.height}. "
            "Use that size, or calibrate again."
        )
    if not model.colour:
        return frames.grey(frame), NO_COLOUR
    if frame.ndim == 2:
        raise InspectError("the frame is grey, but the model is for colour. Use colour frames, or calibrate again.")
    return frames.grey(frame), frame.reshape(model.height, -1)
