"""Running a half-made model on calibration frames, to learn its next tables from what the kernels see."""

from collections.abc import Iterator, Sequence

import numpy as np

from edge_inspect.detect.inspector import kernel_inputs
from edge_inspect.detect.model import Model
from edge_inspect.frames import Pixels
from edge_inspect.kernels.planes import Plane
from edge_inspect.kernels.program import Executable


def spread(frames: Sequence[Pixels], count: int) -> list[Pixels]:
    """Up to `count` of the frames, evenly spaced."""
    return [frames[i] for i in np.unique(np.linspace(0, len(frames) - 1, count).astype(int))]


class CalibrationRun:
    """A draft's program, to which steps may be added before it is run."""

    def __init__(self, draft: Model) -> None:
        self.draft = draft
        self.bank = draft.feature_bank()
        self.program = self.bank.program

    def mask(self, shape: Plane) -> Plane:
        """A plane that is BLANK wherever a plane of this shape sees something other than cloth."""
        mask = self.program.new(shape._replace(layers=1))
        self.bank.blank_all_but_plain_cloth(mask)
        return mask

    def run(self, frames: Sequence[Pixels]) -> Iterator[Executable]:
        executable = self.program.executable()
        for frame in frames:
            if self.bank.rectangles:
                executable.work[:] = 0  # the masks
            executable.run(*kernel_inputs(frame, self.draft))
            yield executable
