"""A model's program as plain arrays, laid out for a target's number of lanes."""

from typing import NamedTuple

from edge_inspect.detect.model import Model
from edge_inspect.firmware.child import in_child
from edge_inspect.firmware.packing import packed
from edge_inspect.kernels.planes import Cells, Record


class Layout(NamedTuple):
    width: int
    height: int
    colour: bool
    steps: Record
    planes: Record
    constants: Cells
    work_cells: int

    @property
    def frame_bytes(self) -> int:
        return self.width * self.height * (3 if self.colour else 1)

    @property
    def workspace_words(self) -> int:
        """Of 32 bits. A colour frame's luma follows the kernels' planes."""
        return -(-(2 * self.work_cells + self.colour * self.width * self.height) // 4)


def lay_out(model: Model, sensitivity: float, lanes: int) -> Layout:
    return in_child(lanes, _lay_out, model.to_bytes(), sensitivity)


def _lay_out(content: bytes, sensitivity: float) -> Layout:
    model = Model.from_bytes(content)
    executable = model.feature_bank(sensitivity).program.executable()
    planes, work_cells = packed(executable)
    return Layout(model.width, model.height, model.colour, executable.steps, planes, executable.constants, work_cells)
