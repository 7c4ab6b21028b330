"""What the station asks of a detector, whatever kind of cloth it is for."""

from typing import Protocol

from edge_inspect.detect.result import Box, Result
from edge_inspect.frames import Pixels


class Detector(Protocol):
    def inspect(self, frame: Pixels) -> Result:
        """A frame's whole judgement. Raises InspectError if the frame does not suit the model."""

    def score_in(self, place: Box) -> int:
        """The last frame's highest score in a part of it."""
