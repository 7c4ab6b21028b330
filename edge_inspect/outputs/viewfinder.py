"""A look at what the loop sees. The loop only leaves its latest frame here, and never waits for a viewer."""

import time
from typing import NamedTuple

from edge_inspect.core.status import EXPIRY_S
from edge_inspect.detect.model import Model
from edge_inspect.detect.result import Result
from edge_inspect.sources.source import Frame


class Snapshot(NamedTuple):
    frame: Frame
    result: Result | None
    """None if the frame was not inspected."""
    model: Model | None
    sensitivity: float
    shown_s: float


class Viewfinder:
    def __init__(self) -> None:
        self._latest: Snapshot | None = None

    def look(self) -> Snapshot | None:
        """None while no frames come."""
        latest = self._latest
        return latest if latest and time.monotonic() - latest.shown_s < EXPIRY_S else None

    def show(self, frame: Frame, result: Result | None, model: Model | None, sensitivity: float = 1) -> None:
        self._latest = Snapshot(frame, result, model, sensitivity, time.monotonic())
