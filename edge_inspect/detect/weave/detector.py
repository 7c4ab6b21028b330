"""Judging one frame of a weave."""

from edge_inspect import frames
from edge_inspect.detect.boxes import find_defects
from edge_inspect.detect.result import Box, Reason, Result, Verdict
from edge_inspect.detect.weave.features import FeatureBank
from edge_inspect.detect.weave.tables import Tables
from edge_inspect.errors import InspectError
from edge_inspect.frames import Pixels
from edge_inspect.kernels import blindness, channel, cloth
from edge_inspect.kernels.program import NO_COLOUR
from edge_inspect.kernels.thread_pool import ThreadPool

REASONS = {
    blindness.DARK: Reason.DARK,
    blindness.GLARE: Reason.GLARE,
    blindness.OUT_OF_FOCUS: Reason.OUT_OF_FOCUS,
    blindness.NO_CLOTH: Reason.NO_CLOTH,
    blindness.ANOTHER_CLOTH: Reason.ANOTHER_CLOTH,
}


class WeaveDetector:
    """Frames must suit the model. `maps` and `readings` are those of the last one."""

    def __init__(self, bank: FeatureBank, tables: Tables, whole: Box, threads: int) -> None:
        if bank.missing:  # without its last steps, the program would pass every frame
            raise InspectError(f"the model has no {bank.missing[0]} table. Calibrate again.")
        executable = bank.program.executable()
        self.readings = executable.cells(bank.readings)[0]
        self.maps = [(bank.maps[name], executable.cells(bank.maps[name])[0]) for name in bank.channels]
        self._executable = ThreadPool(executable, threads) if threads > 1 else executable
        self._report = executable.cells(bank.program.report)[0, 0]
        self._whole, self._edges = whole, []
        if bank.rectangles and tables.edges is not None:
            stairs = executable.cells(bank.rectangles)[0, 0 if tables.excluded is None else len(tables.excluded) :]
            self._edges = [
                (side, stairs[i * cloth.STAIRS : (i + 1) * cloth.STAIRS])
                for i, side in enumerate(tables.edges[:, cloth.SIDE].tolist())
            ]

    def inspect(self, frame: Pixels) -> Result:
        self._executable.run(*luma_and_colour(frame))
        reason, score, x, y = self._report.tolist()
        if reason != blindness.SEEING:
            return Result(Verdict.BLIND, score, (x, y), (), REASONS[reason], self._cloth())
        if score < channel.THRESHOLD:
            return Result(Verdict.GOOD, score, (x, y), (), None, self._cloth())
        defects = find_defects(self.maps, self.readings, self._whole)
        return Result(Verdict.DEFECT, score, (x, y), defects, None, self._cloth())

    def _cloth(self) -> Box:
        if not self._edges:
            return self._whole
        _, _, width, height = self._whole
        bounds = {cloth.LEFT: 0, cloth.TOP: 0, cloth.RIGHT: width, cloth.BOTTOM: height}
        for side, stairs in self._edges:
            inner_corner = {cloth.RIGHT: 0, cloth.BOTTOM: 1, cloth.LEFT: 2, cloth.TOP: 3}[side]
            length = height if inner_corner % 2 else width
            bounds[side] = min(max(sum(stairs[:, inner_corner].tolist()) // cloth.STAIRS, 0), length)
        left, top, right, bottom = bounds.values()
        return Box(left, top, max(right - left, 0), max(bottom - top, 0))


def luma_and_colour(frame: Pixels) -> tuple[Pixels, Pixels]:
    """What the kernels take."""
    return frames.grey(frame), NO_COLOUR if frame.ndim == 2 else frame.reshape(len(frame), -1)
