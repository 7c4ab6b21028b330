"""A look at what the loop sees. The loop only leaves its latest frame here, and never waits for a viewer."""

import time
from typing import NamedTuple

from edge_inspect.detect.inspector import Inspector
from edge_inspect.detect.result import Result
from edge_inspect.sources.source import Frame

STALE_S = 2


class Snapshot(NamedTuple):
    frame: Frame
    result: Result | None
    """None if the frame was not inspected."""
    inspector: Inspector | None
    """The loop's own: only its model and sensitivity are for other threads."""
    shown_s: float


class Viewfinder:
    def __init__(self) -> None:
        self._latest: Snapshot | None = None

    def look(self) -> Snapshot | None:
        """None while no frames come."""
        latest = self._latest
        return latest if latest and time.monotonic() - latest.shown_s < STALE_S else None

    def show(self, frame: Frame, result: Result | None, inspector: Inspector | None) -> None:
        self._latest = Snapshot(frame, result, inspector, time.monotonic())
