"""A look at what the loop sees. It costs the loop nothing while nobody looks."""

import threading
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge_inspect.detect.inspector import Inspector
from edge_inspect.detect.result import Result
from edge_inspect.sources.source import Frame


class Snapshot(NamedTuple):
    frame: Frame
    result: Result | None
    """None, like `heat`, while there is no model or one is being learnt."""
    heat: NDArray[np.int16] | None


class Viewfinder:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._wanted = self._with_heat = False
        self._snapshot: Snapshot | None = None

    def look(self, timeout_s: float = 1, *, heat: bool = True) -> Snapshot | None:
        """Wait for the next frame; None if none comes. All who wait share it. Only `heat` costs the loop time."""
        with self._changed:
            earlier = self._snapshot
            self._wanted, self._with_heat = True, self._with_heat or heat
            return self._snapshot if self._changed.wait_for(lambda: self._snapshot is not earlier, timeout_s) else None

    def show(self, frame: Frame, result: Result | None, inspector: Inspector | None) -> None:
        if self._wanted:
            with self._changed:
                heat = inspector.heat() if inspector and result and self._with_heat else None
                self._snapshot, self._wanted, self._with_heat = Snapshot(frame, result, heat), False, False
                self._changed.notify_all()
