"""A simulated machine, under a camera with exposure and focus. The demo's page runs on it."""

import itertools
from collections.abc import Callable, Mapping

import cv2

from edge_inspect.simulation.camera import Simulated
from edge_inspect.simulation.cloth import Fabric, Flaw
from edge_inspect.sources.controls import Adjustable
from edge_inspect.sources.opening import RunningCamera
from edge_inspect.sources.source import Frame, Range, Setup, Source

BEST = {"exposure": 20.0, "focus": 50.0}
_RANGES = {"exposure": Range(1, 200, 1), "focus": Range(0, 100, 1)}
_FOCUS_PER_PX = 12  # of blur


class Simulator:
    """Any thread may set `speed_px`, the travel in each frame, and `flawless`. The roll outlasts its cameras."""

    def __init__(self, size: tuple[int, int], flaws: Callable[[int, int], list[Flaw]], speed_px: float) -> None:
        self.size, self.speed_px, self.flawless = size, speed_px, False
        self.position_px = 0.0
        self._fabrics = {False: Fabric(size[0], seed=2, flaws=flaws), True: Fabric(size[0], seed=2)}

    def open_camera(self, setup: Setup) -> Source:
        return RunningCamera(_Camera(self, setup.camera))

    def advance(self) -> float:
        self.position_px += self.speed_px
        return self.position_px

    @property
    def fabric(self) -> Fabric:
        return self._fabrics[self.flawless]


class _Camera(Adjustable):
    name = "simulated camera"

    def __init__(self, simulator: Simulator, settings: Mapping[str, float]) -> None:
        self._simulator, self.ranges, self.settings = simulator, _RANGES, dict(BEST)
        self._view = Simulated(
            simulator.fabric, simulator.size[1], (simulator.advance() for _ in itertools.count()), live=True
        )
        self.adjust(**settings)

    def read(self) -> Frame | None:
        self._view.fabric = self._simulator.fabric
        frame = self._view.read()
        assert frame
        if blur_px := abs(self.settings["focus"] - BEST["focus"]) / _FOCUS_PER_PX:
            cv2.GaussianBlur(frame.pixels, (0, 0), blur_px, frame.pixels)
        cv2.convertScaleAbs(frame.pixels, frame.pixels, self.settings["exposure"] / BEST["exposure"])
        return frame

    def _apply(self, values: Mapping[str, float]) -> dict[str, float]:
        return {name: round(value) for name, value in values.items()}
