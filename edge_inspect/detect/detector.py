"""What the station asks of a detector, whatever kind of cloth it is for."""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from edge_inspect.detect.result import Result
from edge_inspect.frames import Pixels


class Detector(Protocol):
    def inspect(self, frame: Pixels) -> Result:
        """A frame's whole judgement. Raises InspectError if the frame does not suit the model."""

    def heat(self) -> NDArray[np.int16]:
        """The last frame's scores, one for each HEAT_CELL_PX square."""
