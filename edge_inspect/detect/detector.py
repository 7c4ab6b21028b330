"""What the station asks of a detector, whatever kind of cloth it is for."""

from typing import Protocol

from edge_inspect.detect.result import Result
from edge_inspect.frames import Pixels


class Detector(Protocol):
    def inspect(self, frame: Pixels) -> Result:
        """A frame's whole judgement. Raises InspectError if the frame does not suit the model."""
